import { useMemo } from "preact/hooks";
import { AttachedImage } from "../attachments/AttachedImage";
import { resolveTarget } from "../markdown/links";
import type { Locate } from "../markdown/Markdown";
import { href } from "../shell/router";
import { liveFiles, paths } from "./catalog";

export function documentHref(path: string): string | undefined {
  const file = liveFiles.peek().get(path);
  return file && href("documents", file.fileId);
}

/** Resolves the links in the document at `from`. */
export function useLocate(from: string): Locate {
  const all = paths.value;
  return useMemo<Locate>(
    () => ({
      address: (target) => documentHref(resolveTarget(target, from, all) ?? ""),
      image: (target, alt) => <AttachedImage target={target} from={from} alt={alt} />,
    }),
    [from, all],
  );
}
