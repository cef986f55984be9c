import { batch, computed, signal } from "@preact/signals";
import { keys } from "../account/keys";
import type { CatalogResponse, SealedFile } from "../api/generated/docs";
import { address, call } from "../api/http";

export const SYNC = "workspaces/{workspace}/sync";
const RECONNECT_MS = 3000;
/** Each change makes the open page load again, so a busy agent's are taken together. */
const GATHER_MS = 250;

export interface File extends SealedFile {
  path: string;
}

/** Every file that the person may see, deleted ones too, by id. Paths are decrypted here. */
export const catalog = signal<ReadonlyMap<string, File>>(new Map());

/** Moves whenever anything in the workspace changes. */
export const cursor = signal(0);

/** How many files have a path that does not decrypt. */
export const unreadable = signal(0);

export const connected = signal(true);

export let historyId = "";

const byName = new Intl.Collator(undefined, { numeric: true }).compare;
let known = new Map<string, File>();
let sorted: string[] = [];

/** The paths of live files in order. It stays the same array while only contents change. */
export const paths = computed(() => {
  const live = liveFiles.value;
  if (live.size !== sorted.length || sorted.some((path) => !live.has(path)))
    sorted = [...live.keys()].sort(byName);
  return sorted;
});

export const liveFiles = computed(
  () => new Map([...catalog.value.values()].filter((file) => !file.deleted).map((file) => [file.path, file])),
);

async function reveal(file: SealedFile) {
  const before = known.get(file.fileId);
  try {
    const path = before?.lifecycle === file.lifecycle ? before.path : await keys().keyring.openPath(file);
    known.set(file.fileId, { ...file, path });
  } catch {
    unreadable.value++;
  }
}

async function catchUp() {
  let afterCursor = cursor.peek();
  for (let more = true; more; ) {
    const page = await call<CatalogResponse>("GET", `${SYNC}/catalog`, { afterCursor });
    const restored = historyId !== "" && historyId !== page.historyId;
    historyId = page.historyId;
    if (restored) {
      known = new Map();
      afterCursor = 0;
      continue;
    }
    await Promise.all(page.files.map(reveal));
    for (const id of page.hiddenFileIds) known.delete(id);
    afterCursor = page.cursor;
    more = page.hasMore;
  }
  batch(() => {
    catalog.value = new Map(known);
    cursor.value = afterCursor;
  });
}

let running: Promise<unknown> = Promise.resolve();
let queued: Promise<void> | null = null;

/** Resolves once the catalog holds every change made before the call. Calls made meanwhile share one fetch. */
export function refreshCatalog(): Promise<void> {
  if (!queued) {
    queued = running.then(() => {
      queued = null;
      return catchUp();
    });
    running = queued.catch(() => {});
  }
  return queued;
}

/** Follows the change stream while the tab is in view: a browser allows a host only six connections. */
export function followChanges() {
  let stream: EventSource | undefined;
  let gathering = false;
  let retry: ReturnType<typeof setTimeout> | undefined;
  // Only a fetch says whether the server is there: a laptop with no network still reaches localhost.
  const check = () =>
    refreshCatalog().then(
      () => (connected.value = true),
      () => {
        connected.value = false;
        reconnectSoon();
      },
    );
  const disconnect = () => {
    stream?.close();
    clearTimeout(retry);
  };
  const reconnectSoon = () => {
    disconnect();
    retry = setTimeout(connect, RECONNECT_MS);
  };
  const connect = () => {
    disconnect();
    check();
    if (document.hidden) return;
    stream = new EventSource(address(`${SYNC}/watch`));
    stream.onmessage = () => {
      if (gathering) return;
      gathering = true;
      setTimeout(() => {
        gathering = false;
        check();
      }, GATHER_MS);
    };
    stream.onerror = reconnectSoon;
  };
  document.addEventListener("visibilitychange", connect);
  addEventListener("online", connect);
  addEventListener("offline", connect);
  connect();
}
