import { keys } from "../account/keys";
import type { Asset, ListAssetsResponse } from "../api/generated/docs";
import { call, send } from "../api/http";
import { convertChunks } from "../crypto/chunks";
import { isDocument } from "../workspace/files";

const ASSETS = "/api/assets";
const MAX_ASSET_MIB = 256;

export interface Attachment extends Asset {
  path: string;
}

const known = new Map<string, Attachment>();
let afterCursor = 0;
let listing: Promise<Attachment[]> | null = null;

async function catchUp(): Promise<Attachment[]> {
  const reveal = async (asset: Asset) => {
    if (asset.deleted || asset.folder) known.delete(asset.assetId);
    else
      known.set(asset.assetId, {
        ...asset,
        path: await keys().keyring.openPath({ ...asset, fileId: asset.assetId }),
      });
  };
  for (let more = true; more; ) {
    const page = await call<ListAssetsResponse>("GET", ASSETS, {
      afterCursor,
      includeDeleted: true,
      limit: 5000,
    });
    // One whose path does not decrypt is left out, so that it cannot hide the rest.
    await Promise.allSettled(page.assets.map(reveal));
    afterCursor = page.cursor;
    more = page.hasMore;
  }
  return [...known.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** Every attachment, in path order. Calls made together share one request. */
export function listAttachments(): Promise<Attachment[]> {
  listing ??= catchUp().finally(() => (listing = null));
  return listing;
}

export async function readAttachment({ assetId, version }: Attachment, type = ""): Promise<Blob> {
  const sealed = await (await send("GET", `${ASSETS}/${assetId}`, { version })).blob();
  return new Blob(await convertChunks(keys().keyring, "open", assetId, version, sealed), { type });
}

export async function uploadAttachment(path: string, content: Blob) {
  if (isDocument(path)) throw new Error(`${path} is a document, not an attachment. Make it under Documents.`);
  if (content.size > MAX_ASSET_MIB << 20) throw new Error(`${path} is larger than ${MAX_ASSET_MIB} MiB.`);
  const id = crypto.randomUUID();
  const { pathMac, sealedPath } = await keys().keyring.sealPath(id, 1, path);
  const body = new Blob(await convertChunks(keys().keyring, "seal", id, 1, content), {
    type: "application/octet-stream",
  });
  await send("PUT", `${ASSETS}/${id}`, { pathMac, sealedPath }, { body });
}

export function deleteAttachment({ assetId, version }: Attachment) {
  return call("DELETE", `${ASSETS}/${assetId}`, { baseVersion: version });
}
