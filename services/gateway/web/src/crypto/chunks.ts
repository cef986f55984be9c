import { type Bytes, concat, sha256 } from "./bytes";
import type { Keyring } from "./keyring";

const CHUNK_BYTES = 1 << 20;
const ENVELOPE_OVERHEAD = 33;

/** Seals or opens an attachment. Each chunk is bound to the envelope before it, and says if it is the last. */
export async function convertChunks(
  keyring: Keyring,
  direction: "seal" | "open",
  id: string,
  version: number,
  input: Blob,
): Promise<Bytes[]> {
  const step = direction === "seal" ? CHUNK_BYTES : CHUNK_BYTES + ENVELOPE_OVERHEAD;
  const output: Bytes[] = [];
  let previous: Bytes = new Uint8Array(32);
  for (let at = 0; at === 0 || at < input.size; at += step) {
    const chunk = new Uint8Array(await input.slice(at, at + step).arrayBuffer());
    const binding = concat([previous, Uint8Array.of(at + step >= input.size ? 1 : 0)]);
    const converted = await keyring[direction]({ purpose: "asset", id, version, binding }, chunk);
    previous = await sha256(direction === "seal" ? converted : chunk);
    output.push(converted);
  }
  return output;
}
