import { type Bytes, concat } from "./bytes";

export function applySplices(base: Bytes, encoded: Bytes): Bytes {
  const numbers = new DataView(encoded.buffer, encoded.byteOffset, encoded.length);
  const parts: Bytes[] = [];
  let consumed = 0;
  for (let next = 0; next < encoded.length; ) {
    const at = numbers.getUint32(next);
    const end = at + numbers.getUint32(next + 4);
    const inserted = next + 12;
    next = inserted + numbers.getUint32(next + 8);
    if (at < consumed || end > base.length || next > encoded.length)
      throw new Error("A stored edit is malformed.");
    parts.push(base.subarray(consumed, at), encoded.subarray(inserted, next));
    consumed = end;
  }
  return concat([...parts, base.subarray(consumed)]);
}
