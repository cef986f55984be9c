import { type Bytes, fromUtf8, utf8 } from "../crypto/bytes";
import type { Keyring } from "../crypto/keyring";
import type { Entry, Storage } from "./outbox";

interface Row {
  id: string;
  /** The tab that sends this entry. It holds a lock of that name for as long as it lives. */
  tab: string;
  sealed: Bytes;
}

const TABLE = "entries";
const PLACE = { purpose: "outbox" };

function result<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

function write(database: IDBDatabase, put: Row[], remove: string[]): Promise<void> {
  const transaction = database.transaction(TABLE, "readwrite", { durability: "strict" });
  for (const row of put) transaction.objectStore(TABLE).put(row);
  for (const id of remove) transaction.objectStore(TABLE).delete(id);
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve();
    transaction.onabort = () =>
      reject(new Error("This browser could not store your edit. Keep this tab open until it is saved."));
  });
}

/** Takes over the entries of tabs that have closed or reloaded. */
function adoptOrphans(database: IDBDatabase, tab: string): Promise<Row[]> {
  return navigator.locks.request("outbox-adoption", async () => {
    const rows: Row[] = await result(database.transaction(TABLE).objectStore(TABLE).getAll());
    const { held = [] } = await navigator.locks.query();
    const orphans = rows
      .filter((row) => !held.some((lock) => lock.name === row.tab))
      .map((row) => ({ ...row, tab }));
    await write(database, orphans, []);
    return orphans;
  });
}

/** Opens one person's outbox in IndexedDB. Paths and text are sealed under the workspace's keyring. */
export async function openStorage<Change>(owner: string, keyring: Keyring) {
  const opening = indexedDB.open(`outbox/${owner}`);
  opening.onupgradeneeded = () => opening.result.createObjectStore(TABLE, { keyPath: "id" });
  const database = await result(opening);
  const tab = crypto.randomUUID();
  await new Promise((held) => navigator.locks.request(tab, () => new Promise(() => held(tab))));

  const seal = async (entry: Entry<Change>) => ({
    id: entry.id,
    tab,
    sealed: await keyring.seal(PLACE, utf8(JSON.stringify(entry))),
  });
  const unseal = async (row: Row): Promise<Entry<Change>> =>
    JSON.parse(fromUtf8(await keyring.open(PLACE, row.sealed)));
  const storage: Storage<Change> = {
    update: async (put, remove) => write(database, await Promise.all(put.map(seal)), remove),
  };
  return { storage, recovered: await Promise.all((await adoptOrphans(database, tab)).map(unseal)) };
}
