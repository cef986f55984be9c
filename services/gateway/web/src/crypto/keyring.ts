import { type Bytes, base64, concat, fromBase64, fromUtf8, random, sha256, utf8 } from "./bytes";
import { type Context, importCipherKey, labelled, open, seal } from "./envelope";
import { parsePath } from "./path";
import { hkdf } from "./secrets";
import { applySplices } from "./splices";

const KEY_BYTES = 32;

type Place = Omit<Context, "workspace">;

/** A path as the server holds it. Bytes are in base64. */
export interface SealedPath {
  fileId: string;
  lifecycle: number;
  pathMac: string;
  sealedPath: string;
}

export const generateKeyring = () => random(2 * KEY_BYTES);

export const keyringProof = (keyring: Bytes) =>
  hkdf(keyring.subarray(0, KEY_BYTES), "leasehold/keyring/proof");

/** A workspace's data keys, which scripts can use but not read. */
export class Keyring {
  private constructor(
    private readonly workspace: string,
    private readonly index: CryptoKey,
    private readonly content: (CryptoKey | null)[],
  ) {}

  static async import(workspace: string, raw: Bytes): Promise<Keyring> {
    const key = (id: number) => raw.subarray(id * KEY_BYTES, (id + 1) * KEY_BYTES);
    const index = await crypto.subtle.importKey("raw", key(0), { name: "HMAC", hash: "SHA-256" }, false, [
      "sign",
    ]);
    const content = Array.from({ length: raw.length / KEY_BYTES }, (_, id) =>
      id ? importCipherKey(key(id)) : null,
    );
    return new Keyring(workspace, index, await Promise.all(content));
  }

  seal(place: Place, plaintext: Bytes): Promise<Bytes> {
    return seal(this.content, { ...place, workspace: this.workspace }, plaintext);
  }

  open(place: Place, envelope: Bytes): Promise<Bytes> {
    return open(this.content, { ...place, workspace: this.workspace }, envelope);
  }

  async mac(purpose: string, data: Bytes): Promise<Bytes> {
    return new Uint8Array(await crypto.subtle.sign("HMAC", this.index, concat([labelled(purpose), data])));
  }

  async sealPath(fileId: string, lifecycle: number, path: string): Promise<SealedPath> {
    const bytes = utf8(parsePath(path));
    const binding = await this.mac("path", bytes);
    const sealed = await this.seal({ purpose: "path", id: fileId, version: lifecycle, binding }, bytes);
    return { fileId, lifecycle, pathMac: base64(binding), sealedPath: base64(sealed) };
  }

  async openPath({ fileId, lifecycle, pathMac, sealedPath }: SealedPath): Promise<string> {
    const place = { purpose: "path", id: fileId, version: lifecycle, binding: fromBase64(pathMac) };
    const bytes = await this.open(place, fromBase64(sealedPath));
    const path = fromUtf8(bytes);
    if (parsePath(path) !== path || base64(await this.mac("path", bytes)) !== pathMac) {
      throw new Error("A stored path does not match its index entry.");
    }
    return path;
  }

  /** Opens `version` of a file from a snapshot and the lists of splices that lead from it to that version. */
  async openVersion(id: string, version: number, snapshot: Bytes, chain: Bytes[]): Promise<Bytes> {
    let at = version - chain.length;
    let previous = snapshot;
    let content = await this.open({ purpose: "snapshot", id, version: at }, snapshot);
    for (const splices of chain) {
      const place = { purpose: "splices", id, version: ++at, binding: await sha256(previous) };
      content = applySplices(content, await this.open(place, splices));
      previous = splices;
    }
    return content;
  }
}
