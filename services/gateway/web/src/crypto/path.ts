import { utf8 } from "./bytes";

const MAX_PATH_BYTES = 1024;
const MAX_SEGMENT_BYTES = 255;

/** The path in NFC, or an error that says how it breaks the path grammar. */
export function parsePath(text: string): string {
  const path = text.normalize("NFC");
  const segments = path.split("/");
  if (segments.some((segment) => ["", ".", ".."].includes(segment))) {
    throw new Error("Give the path from the top of the workspace, such as notes/plan.md.");
  }
  if (/[\\\p{Cc}]/u.test(path)) throw new Error("A path cannot hold a backslash or a control character.");
  if (utf8(path).length > MAX_PATH_BYTES || segments.some((name) => utf8(name).length > MAX_SEGMENT_BYTES)) {
    throw new Error("The path, or a name in it, is too long. Shorten it.");
  }
  return path;
}
