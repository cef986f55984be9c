// Reads and writes over the opaque routes: the server sees ciphertext only.
import { keys } from "../account/keys";
import type { PullResponse, PushResponse, SealedWrite } from "../api/generated/docs";
import { call } from "../api/http";
import { base64, fromBase64, fromUtf8, utf8 } from "../crypto/bytes";
import { parsePath } from "../crypto/path";
import { catalog, type File, historyId, liveFiles, refreshCatalog, SYNC } from "./catalog";

const DOCUMENT_EXTENSION = /\.(md|canvas|txt)$/i;

export const isDocument = (path: string) => DOCUMENT_EXTENSION.test(path);

/** The state of a file that an edit is made on. */
export const baseOf = (file: Pick<File, "version" | "lifecycle">, history = historyId) =>
  `${history}/${file.version}/${file.lifecycle}`;

/** The text of one version, or null if that version is no longer kept. */
async function pull(fileId: string, version: number): Promise<string | null> {
  const { chains } = await call<PullResponse>("POST", `${SYNC}/pull`, { files: [{ fileId, version }] });
  const [snapshot, ...splices] = chains[0]?.links.map((link) => fromBase64(link.body)) ?? [];
  if (!snapshot) return null;
  const bytes = await keys().keyring.openVersion(fileId, version, snapshot, splices);
  try {
    return fromUtf8(bytes);
  } catch {
    throw new Error(
      "This file is not UTF-8 text, so the console cannot show it. Open it in a synced folder.",
    );
  }
}

export async function readText({ fileId, version }: Pick<File, "fileId" | "version">): Promise<string> {
  const text = await pull(fileId, version);
  if (text === null) throw new Error(`Version ${version} is no longer kept.`);
  return text;
}

async function push(write: Partial<SealedWrite>, history = historyId): Promise<boolean> {
  const { results } = await call<PushResponse>("POST", `${SYNC}/push`, {
    historyId: history,
    writes: [write],
  });
  return results[0]?.landed === true;
}

async function sealText(id: string, version: number, text: string): Promise<string> {
  return base64(await keys().keyring.seal({ purpose: "snapshot", id, version }, utf8(text)));
}

/** Replaces a file's text if it is still at `base`. Gives the new base, or null if someone else got there first. */
export async function writeText(fileId: string, base: string, text: string): Promise<string | null> {
  const [history, ...numbers] = base.split("/");
  const [baseVersion = 0, baseLifecycle = 0] = numbers.map(Number);
  const version = baseVersion + 1;
  const landed = await push(
    { fileId, baseVersion, baseLifecycle, body: await sealText(fileId, version, text) },
    history,
  );
  // An earlier try may have landed, and its reply been lost.
  const saved = landed || (await pull(fileId, version)) === text;
  return saved ? baseOf({ version, lifecycle: baseLifecycle }, history) : null;
}

async function change(
  file: Pick<File, "fileId" | "version" | "lifecycle" | "deleted">,
  write: Partial<SealedWrite>,
) {
  const base = {
    fileId: file.fileId,
    baseVersion: file.version,
    baseLifecycle: file.lifecycle,
    baseDeleted: file.deleted,
  };
  const landed = await push({ ...base, ...write });
  await refreshCatalog();
  if (!landed)
    throw new Error("The file changed just now, or another has that path. Look again, then retry.");
}

/** Checks a path that a person typed, and makes it Markdown unless it names another kind of document. */
function freePath(typed: string, leaving?: string): string {
  const name = typed.trim();
  const path = parsePath(isDocument(name) ? name : `${parsePath(name)}.md`);
  if (liveFiles.value.has(path)) throw new Error(`${path} already exists. Choose another path.`);
  const other = [...liveFiles.value.keys()].find(
    (live) => live !== leaving && (live.startsWith(`${path}/`) || path.startsWith(`${live}/`)),
  );
  if (other)
    throw new Error(
      `${path} and ${other} would need one name for both a document and a folder. Choose another path.`,
    );
  return path;
}

/** Gives the id of the new file. A path that was deleted continues its old history. */
export async function createFile(typed: string, text: string): Promise<string> {
  const path = freePath(typed);
  const tombstone = [...catalog.value.values()].findLast((file) => file.path === path);
  const base = tombstone ?? { fileId: crypto.randomUUID(), version: 0, lifecycle: 0, deleted: false };
  const sealed = await keys().keyring.sealPath(base.fileId, base.lifecycle + 1, path);
  const body = await sealText(base.fileId, base.version + 1, text);
  await change(base, { pathMac: sealed.pathMac, sealedPath: sealed.sealedPath, body });
  return base.fileId;
}

export async function moveFile(file: File, typed: string) {
  const { pathMac, sealedPath } = await keys().keyring.sealPath(
    file.fileId,
    file.lifecycle + 1,
    freePath(typed, file.path),
  );
  await change(file, { pathMac, sealedPath });
}

export function deleteFile(file: File) {
  return change(file, { delete: true });
}

export const fileName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

export const fileTitle = (path: string) => fileName(path).replace(DOCUMENT_EXTENSION, "");
