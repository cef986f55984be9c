import { useEffect } from "preact/hooks";
import { PICTURE, resolveTarget } from "../markdown/links";
import { useLoad } from "../ui/Loaded";
import { Badge } from "../ui/Notice";
import { listAttachments, readAttachment } from "./assets";

async function pictureUrl(target: string, from: string): Promise<string | null> {
  const extension = PICTURE.exec(target)?.[1];
  if (!extension) return null;
  const attachments = await listAttachments();
  const path = resolveTarget(
    target,
    from,
    attachments.map((attachment) => attachment.path),
  );
  const found = attachments.find((attachment) => attachment.path === path);
  return found ? URL.createObjectURL(await readAttachment(found, `image/${extension}`)) : null;
}

/** A picture from the workspace's own attachments, decrypted here. */
export function AttachedImage({ target, from, alt }: { target: string; from: string; alt: string }) {
  const url = useLoad(() => pictureUrl(target, from), [target, from]).value;
  useEffect(() => () => URL.revokeObjectURL(url ?? ""), [url]);
  return url ? <img src={url} alt={alt} /> : <Badge icon="image">{alt || target}</Badge>;
}
