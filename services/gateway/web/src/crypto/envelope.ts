// The formats in this folder are specified in docs/formats.md.
import { type Bytes, bigEndian, concat, fromHex, random, utf8 } from "./bytes";

/** The place that an envelope belongs to. It opens nowhere else. */
export interface Context {
  purpose: string;
  workspace: string;
  id?: string;
  version?: number;
  binding?: Bytes;
}

const FORMAT = 1;
const HEADER_BYTES = 5;
const NONCE_BYTES = 12;

const uuid = (text?: string) => (text ? fromHex(text.replaceAll("-", "")) : new Uint8Array(16));

export function labelled(purpose: string): Bytes {
  const bytes = utf8(purpose);
  return concat([bigEndian(bytes.length, 4), bytes]);
}

function parameters(header: Bytes, iv: Bytes, { purpose, workspace, id, version, binding }: Context) {
  const place = [labelled(purpose), uuid(workspace), uuid(id), bigEndian(version ?? 0, 8)];
  return { name: "AES-GCM", iv, additionalData: concat([header, ...place, binding ?? new Uint8Array()]) };
}

export function importCipherKey(raw: Bytes): Promise<CryptoKey> {
  return crypto.subtle.importKey("raw", raw, "AES-GCM", false, ["encrypt", "decrypt"]);
}

/** Seals under the last key. A key's id is its index. */
export async function seal(keys: (CryptoKey | null)[], context: Context, plaintext: Bytes): Promise<Bytes> {
  const key = keys.at(-1);
  if (!key) throw new Error("The keyring has no content key.");
  const header = concat([Uint8Array.of(FORMAT), bigEndian(keys.length - 1, 4)]);
  const nonce = random(NONCE_BYTES);
  const sealed = await crypto.subtle.encrypt(parameters(header, nonce, context), key, plaintext);
  return concat([header, nonce, new Uint8Array(sealed)]);
}

export async function open(keys: (CryptoKey | null)[], context: Context, envelope: Bytes): Promise<Bytes> {
  const body = HEADER_BYTES + NONCE_BYTES;
  const known = envelope.length > body && envelope[0] === FORMAT;
  const key = known && keys[new DataView(envelope.buffer, envelope.byteOffset).getUint32(1)];
  if (!key) throw new Error("This data is in a format, or under a key, that this console does not have.");
  const header = envelope.subarray(0, HEADER_BYTES);
  const nonce = envelope.subarray(HEADER_BYTES, body);
  try {
    return new Uint8Array(
      await crypto.subtle.decrypt(parameters(header, nonce, context), key, envelope.subarray(body)),
    );
  } catch {
    throw new Error("This data does not decrypt: it was damaged, or moved from somewhere else.");
  }
}
