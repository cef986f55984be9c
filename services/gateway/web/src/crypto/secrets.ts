import { type Bytes, base64, random, utf8 } from "./bytes";
import { importCipherKey, open, seal } from "./envelope";

export const KDF_ITERATIONS = 600_000;
const MAX_KDF_ITERATIONS = 10_000_000;
const CODE_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const CODE_SYMBOLS = 32;

export async function hkdf(secret: Bytes, label: string): Promise<Bytes> {
  const key = await crypto.subtle.importKey("raw", secret, "HKDF", false, ["deriveBits"]);
  const parameters = { name: "HKDF", hash: "SHA-256", salt: new Uint8Array(), info: utf8(label) };
  return new Uint8Array(await crypto.subtle.deriveBits(parameters, key, 256));
}

/** Something that a person knows, under which a workspace's keyring can be wrapped. */
export abstract class Secret {
  protected abstract readonly whenWrong: string;
  protected abstract wrappingKey(): Promise<Bytes>;

  async wrap(workspace: string, keyring: Bytes): Promise<Bytes> {
    return seal(
      [await importCipherKey(await this.wrappingKey())],
      { purpose: "keyring", workspace },
      keyring,
    );
  }

  /** Lends the keyring's bytes to `use`, then wipes them. */
  async unwrap<T>(workspace: string, wrapped: Bytes, use: (keyring: Bytes) => Promise<T>): Promise<T> {
    const key = await importCipherKey(await this.wrappingKey());
    const keyring = await open([key], { purpose: "keyring", workspace }, wrapped).catch(() => {
      throw new Error(this.whenWrong);
    });
    return use(keyring).finally(() => keyring.fill(0));
  }
}

/** A passphrase, held as a non-extractable key. Its derived keys exist only while they are being used. */
export class Passphrase extends Secret {
  protected readonly whenWrong = "That is not your passphrase. Try again, or use your recovery code.";

  private constructor(
    private readonly key: CryptoKey,
    readonly salt: Bytes,
    readonly iterations: number,
  ) {
    super();
  }

  static async from(text: string, salt = random(32), iterations = KDF_ITERATIONS): Promise<Passphrase> {
    if (salt.length < 16 || !(iterations >= KDF_ITERATIONS && iterations <= MAX_KDF_ITERATIONS)) {
      throw new Error("The server asked for unsafe key derivation, so your passphrase was not used.");
    }
    const key = await crypto.subtle.importKey("raw", utf8(text.normalize("NFC")), "PBKDF2", false, [
      "deriveBits",
    ]);
    return new Passphrase(key, salt, iterations);
  }

  private async derive<T>(use: (keys: Bytes) => T): Promise<Awaited<T>> {
    const parameters = { name: "PBKDF2", hash: "SHA-256", salt: this.salt, iterations: this.iterations };
    const keys = new Uint8Array(await crypto.subtle.deriveBits(parameters, this.key, 96 * 8));
    const result = await use(keys);
    keys.fill(0);
    return result;
  }

  protected wrappingKey() {
    return this.derive((keys) => hkdf(keys, "leasehold/wrap/passphrase"));
  }

  /** What the server needs to open a key session, or to unlock a connection. */
  leaseKeys() {
    return this.derive((keys) => ({
      encryptionKeyB64: base64(keys.subarray(0, 32)),
      hmacKeyB64: base64(keys.subarray(32, 64)),
      pathKeyB64: base64(keys.subarray(64)),
    }));
  }
}

/** A recovery code, or an invite's secret. */
export class SecretCode extends Secret {
  protected readonly whenWrong = "That code does not open this workspace. Check it for typing mistakes.";

  private constructor(private readonly symbols: string) {
    super();
  }

  static generate(): SecretCode {
    return new SecretCode(Array.from(random(CODE_SYMBOLS), (byte) => CODE_ALPHABET[byte % 32]).join(""));
  }

  static parse(typed: string): SecretCode {
    const symbols = typed.toUpperCase().replace(/[\s-]/g, "").replace(/O/g, "0").replace(/[IL]/g, "1");
    if (!new RegExp(`^[${CODE_ALPHABET}]{${CODE_SYMBOLS}}$`).test(symbols)) {
      throw new Error("A code is eight groups of four letters and digits. Check that you have all of it.");
    }
    return new SecretCode(symbols);
  }

  get printed(): string {
    return this.symbols.replace(/.{4}(?!$)/g, "$&-");
  }

  protected wrappingKey() {
    return hkdf(utf8(this.symbols), "leasehold/wrap/code");
  }

  inviteProof(): Promise<Bytes> {
    return hkdf(utf8(this.symbols), "leasehold/invite/proof");
  }
}
