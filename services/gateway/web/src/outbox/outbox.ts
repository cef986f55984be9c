import { signal } from "@preact/signals";

/** One change that a person made, with the base that it was made on. */
export interface Edit<Change> {
  fileId: string;
  path: string;
  /** Names a series of edits, each made on the result of the one before. */
  series: string;
  /** What the first edit of the series was made on: a document's version, or an item's ref. */
  base: string;
  change: Change;
  /** The change holds all that the one before it in the series did, and may take its place. */
  supersedes?: boolean;
}

export interface Entry<Change> extends Edit<Change> {
  /** Sorts in the order made, and serves as the idempotency key. */
  id: string;
  /** It may have reached the server, so it must be retried exactly as it is. */
  sent?: boolean;
  /** Why the server refused it. Nothing more is written to the file until the person has seen it. */
  refusal?: string;
  /** The person has reloaded the file. The text stays for review, and holds nothing up. */
  setAside?: boolean;
}

export type Outcome =
  | { kind: "accepted"; base: string }
  | { kind: "refused"; reason: string }
  /** Offline, signed out or without a key session: try again later. */
  | { kind: "later" };

export interface Storage<Change> {
  /** Writes and removes entries, all or nothing. */
  update(put: Entry<Change>[], remove: string[]): Promise<void>;
}

/**
 * Keeps edits until the server has them. A base only ever advances to the result of the person's own
 * previous edit, never to what the server holds when the edit is sent, so nobody's work is overwritten.
 */
export class Outbox<Change> {
  readonly entries = signal<readonly Entry<Change>[]>([]);
  private readonly advanced = new Map<string, string>();
  private stored: Promise<unknown> = Promise.resolve();
  private flushing: Promise<void> | null = null;
  private flushAgain = false;
  private clock = 0;

  constructor(
    private readonly storage: Storage<Change>,
    private readonly send: (entry: Entry<Change>) => Promise<Outcome>,
    recovered: Entry<Change>[],
  ) {
    this.entries.value = recovered.toSorted((a, b) => (a.id < b.id ? -1 : 1));
  }

  /** The entries of a file that have not been set aside. */
  of(fileId: string): Entry<Change>[] {
    return this.entries.value.filter((entry) => entry.fileId === fileId && !entry.setAside);
  }

  /** The base that a series' accepted edits have reached. */
  reached(series: string): string | undefined {
    return this.advanced.get(series);
  }

  /** Resolves once the edit is on disk. */
  add(edit: Edit<Change>): Promise<void> {
    const last = this.of(edit.fileId).at(-1);
    if (edit.supersedes && last?.series === edit.series && (!last.sent || last.refusal)) {
      return this.update([{ ...last, change: edit.change }]);
    }
    this.clock = Math.max(this.clock + 1, Date.now());
    const base = this.advanced.get(edit.series) ?? edit.base;
    return this.update([{ ...edit, base, id: `${this.clock}-${crypto.randomUUID()}` }]);
  }

  /** Lets a file be written again, keeping its refused edits, and those behind them, for review. */
  setAside(fileId: string): Promise<void> {
    const held = this.of(fileId);
    const replaced = (entry: Entry<Change>, index: number) =>
      held[index + 1]?.supersedes && held[index + 1]?.series === entry.series;
    return this.update(
      held.filter((entry, index) => !replaced(entry, index)).map((entry) => ({ ...entry, setAside: true })),
      held.filter(replaced).map((entry) => entry.id),
    );
  }

  discard(id: string): Promise<void> {
    return this.update([], [id]);
  }

  /** Sends what can be sent, in order within each file. */
  flush(): Promise<void> {
    this.flushAgain = true;
    this.flushing ??= this.drain().finally(() => (this.flushing = null));
    return this.flushing;
  }

  private async drain() {
    while (this.flushAgain) {
      this.flushAgain = false;
      const waiting = new Set<string>();
      for (let entry = this.next(waiting); entry; entry = this.next(waiting)) {
        if (!(await this.deliver(entry))) waiting.add(entry.fileId);
      }
    }
  }

  private next(waiting: Set<string>): Entry<Change> | undefined {
    const live = this.entries.value.filter((entry) => !entry.setAside);
    const refused = new Set(live.filter((entry) => entry.refusal).map((entry) => entry.fileId));
    return live.find((entry) => !refused.has(entry.fileId) && !waiting.has(entry.fileId));
  }

  private async deliver(entry: Entry<Change>): Promise<boolean> {
    if (!entry.sent) await this.update([{ ...entry, sent: true }]);
    const outcome = await this.send(entry);
    if (outcome.kind === "refused") await this.update([{ ...entry, refusal: outcome.reason }]);
    if (outcome.kind !== "accepted") return false;
    this.advanced.set(entry.series, outcome.base);
    const followers = this.of(entry.fileId).filter(
      ({ id, series }) => series === entry.series && id !== entry.id,
    );
    await this.update(
      followers.map((follower) => ({ ...follower, base: outcome.base })),
      [entry.id],
    );
    return true;
  }

  private update(put: Entry<Change>[], remove: string[] = []): Promise<void> {
    const entries = new Map([...this.entries.value, ...put].map((entry) => [entry.id, entry]));
    for (const id of remove) entries.delete(id);
    this.entries.value = [...entries.values()];
    const written = this.stored.then(() => this.storage.update(put, remove));
    // The caller hears of a failure; later writes must still be tried.
    this.stored = written.catch(() => {});
    return written;
  }
}
