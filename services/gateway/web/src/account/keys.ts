import type { GetKeyringResponse } from "../api/generated/keyvault";
import { AUTOMATION, call, scope } from "../api/http";
import { type Bytes, base64, fromBase64, fromHex, hex } from "../crypto/bytes";
import { Keyring, keyringProof } from "../crypto/keyring";
import { Passphrase, type Secret, SecretCode } from "../crypto/secrets";

const KEYRING = `${AUTOMATION}/keyring`;

/** In this tab's memory only: closing or reloading it locks the console. */
let held: { passphrase: Passphrase; keyring: Keyring } | undefined;

export function keys() {
  if (!held) throw new Error("The console is locked. Reload the page and give your passphrase.");
  return held;
}

const fetchWrappings = () => call<GetKeyringResponse>("GET", KEYRING);

async function hold(passphrase: Passphrase, raw: Bytes) {
  held = { passphrase, keyring: await Keyring.import(scope.workspaceId, raw) };
}

async function withPassphrase<T>(text: string, use: (raw: Bytes, passphrase: Passphrase) => Promise<T>) {
  const stored = await fetchWrappings();
  const passphrase = await Passphrase.from(text, fromHex(stored.encryptionSalt), stored.iterations);
  return passphrase.unwrap(scope.workspaceId, fromBase64(stored.wrappedKeyring), (raw) =>
    use(raw, passphrase),
  );
}

async function storeWrapping(method: "POST" | "PUT", raw: Bytes, text: string, recovery?: SecretCode) {
  const passphrase = await Passphrase.from(text);
  const wrap = async (secret: Secret) => base64(await secret.wrap(scope.workspaceId, raw));
  await call(method, KEYRING, {
    encryptionSalt: hex(passphrase.salt),
    iterations: passphrase.iterations,
    wrappedKeyring: await wrap(passphrase),
    recoveryKeyring: recovery && (await wrap(recovery)),
    proof: base64(await keyringProof(raw)),
  });
  await hold(passphrase, raw);
}

export function unlock(text: string): Promise<void> {
  return withPassphrase(text, (raw, passphrase) => hold(passphrase, raw));
}

/** Stores a member's first wrapping of the keyring, and gives their recovery code. */
export async function enrol(raw: Bytes, text: string): Promise<SecretCode> {
  const recovery = SecretCode.generate();
  await storeWrapping("POST", raw, text, recovery);
  return recovery;
}

export function changePassphrase(current: string, next: string): Promise<void> {
  return withPassphrase(current, (raw) => storeWrapping("PUT", raw, next));
}

/** Sets a new passphrase with the recovery code, and gives the code that replaces it. */
export async function recover(code: SecretCode, text: string): Promise<SecretCode> {
  const recovery = SecretCode.generate();
  const wrapped = fromBase64((await fetchWrappings()).recoveryKeyring);
  await code.unwrap(scope.workspaceId, wrapped, (raw) => storeWrapping("PUT", raw, text, recovery));
  return recovery;
}

export async function wrapForInvite(code: SecretCode): Promise<Bytes> {
  const wrapped = fromBase64((await fetchWrappings()).wrappedKeyring);
  return keys().passphrase.unwrap(scope.workspaceId, wrapped, (raw) => code.wrap(scope.workspaceId, raw));
}
