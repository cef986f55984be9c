import { expect, test } from "vitest";
import vectors from "../../../../../crates/crypto/tests/vectors.json";
import { base64, fromBase64, fromHex, fromUtf8, hex, utf8 } from "./bytes";
import { Keyring, keyringProof } from "./keyring";
import { parsePath } from "./path";
import { Passphrase, SecretCode } from "./secrets";
import { applySplices } from "./splices";

const { workspace, file } = vectors;
const keyring = await Keyring.import(workspace, fromHex(vectors.keyring.keys));
const asHex = async (bytes: Uint8Array<ArrayBuffer>) => hex(bytes);

test("a passphrase gives the frozen keys and unwraps the keyring", async () => {
  const { text, salt, iterations, keys, wrappedKeyring } = vectors.passphrase;
  const passphrase = await Passphrase.from(text, fromHex(salt), iterations);
  expect(
    Object.values(await passphrase.leaseKeys())
      .map((key) => hex(fromBase64(key)))
      .join(""),
  ).toBe(keys);
  expect(await passphrase.unwrap(workspace, fromHex(wrappedKeyring), asHex)).toBe(vectors.keyring.keys);
  const wrong = await Passphrase.from(`${text}!`, fromHex(salt));
  await expect(wrong.unwrap(workspace, fromHex(wrappedKeyring), asHex)).rejects.toThrow(
    "not your passphrase",
  );
});

test("weak derivation parameters are refused", async () => {
  await expect(Passphrase.from("x", new Uint8Array(32), 599_999)).rejects.toThrow("unsafe");
  await expect(Passphrase.from("x", new Uint8Array(15))).rejects.toThrow("unsafe");
});

test("a code, however it is typed, unwraps the keyring and proves an invite", async () => {
  const code = SecretCode.parse(
    ` ${vectors.code.printed.toLowerCase().replaceAll("-", " ").replace("1", "l")}\n`,
  );
  expect(code.printed).toBe(vectors.code.printed);
  expect(hex(await code.inviteProof())).toBe(vectors.code.inviteProof);
  expect(await code.unwrap(workspace, fromHex(vectors.code.wrappedKeyring), asHex)).toBe(
    vectors.keyring.keys,
  );
  expect(() => SecretCode.parse("4NYW")).toThrow("eight groups");
});

test("proofs and MACs match", async () => {
  expect(hex(await keyringProof(fromHex(vectors.keyring.keys)))).toBe(vectors.keyring.proof);
  expect(hex(await keyring.mac(vectors.mac.purpose, utf8(vectors.mac.data)))).toBe(vectors.mac.mac);
});

test("a path opens only for its file and lifecycle", async () => {
  const { text, lifecycle, mac, sealed } = vectors.path;
  const stored = {
    fileId: file,
    lifecycle,
    pathMac: base64(fromHex(mac)),
    sealedPath: base64(fromHex(sealed)),
  };
  expect(await keyring.openPath(stored)).toBe(text);
  await expect(keyring.openPath({ ...stored, lifecycle: lifecycle + 1 })).rejects.toThrow("does not decrypt");
  const resealed = await keyring.sealPath(file, lifecycle, text.normalize("NFD"));
  expect(resealed.pathMac).toBe(stored.pathMac);
  expect(await keyring.openPath(resealed)).toBe(text);
});

test("a snapshot and its splices open only as their own version", async () => {
  const snapshot = fromHex(vectors.snapshot.sealed);
  const chain = [fromHex(vectors.splices.sealed)];
  expect(fromUtf8(await keyring.openVersion(file, 1, snapshot, []))).toBe(vectors.snapshot.text);
  expect(fromUtf8(await keyring.openVersion(file, 2, snapshot, chain))).toBe(vectors.splices.text);
  await expect(keyring.openVersion(file, 3, snapshot, chain)).rejects.toThrow("does not decrypt");
  expect(() => applySplices(utf8("ab"), fromHex(vectors.splices.encoded))).toThrow("malformed");
});

test("the path grammar is the server's", () => {
  for (const path of vectors.validPaths) expect(parsePath(path)).toBe(path);
  for (const path of vectors.invalidPaths) expect(() => parsePath(path)).toThrow();
});
