import { signal } from "@preact/signals";
import { attempt } from "../ui/Button";
import type { File } from "../workspace/catalog";
import { flush, outbox } from "../workspace/edits";
import { baseOf, readText } from "../workspace/files";

const STORE_AFTER_MS = 200;
const SEND_AFTER_MS = 1200;

/** A document's text together with the base that it describes. */
export class Draft {
  readonly text = signal<string | undefined>(undefined);
  /** Typed, and not yet in the outbox. */
  readonly unstored = signal(false);
  private origin = { series: "", base: "" };
  private timers: ReturnType<typeof setTimeout>[] = [];
  private keystrokes = 0;

  constructor(private file: File) {
    const waiting = outbox.of(file.fileId).at(-1);
    if (waiting && "text" in waiting.change) {
      this.origin = { series: waiting.series, base: waiting.base };
      this.text.value = waiting.change.text;
    }
  }

  /** Whether the server has yet to accept some of the text. */
  get unsaved(): boolean {
    return (
      this.unstored.value ||
      outbox.of(this.file.fileId).some((entry) => entry.series === this.origin.series && !entry.setAside)
    );
  }

  /** Takes the file's newest text and base together, unless that would drop something typed. */
  async follow(file: File) {
    this.file = file;
    if (this.unsaved) return;
    const reached = outbox.reached(this.origin.series) ?? this.origin.base;
    const [history, version] = reached.split("/");
    const base = baseOf(file);
    // The catalog may not have heard of this draft's own write yet.
    const behind = base.startsWith(`${history}/`) && file.version < Number(version);
    if (!this.refused && (base === reached || behind)) return;
    const keystrokes = this.keystrokes;
    const text = await readText(file);
    if (keystrokes !== this.keystrokes) return;
    this.origin = { series: crypto.randomUUID(), base };
    this.refused = false;
    this.text.value = text;
  }

  /** Set when the server refuses this draft, whose text then no longer matches any version. */
  refused = false;

  type(text: string) {
    this.keystrokes++;
    this.text.value = text;
    this.unstored.value = true;
    this.timers.forEach(clearTimeout);
    this.timers = [setTimeout(() => this.store(), STORE_AFTER_MS), setTimeout(flush, SEND_AFTER_MS)];
  }

  /** Stores and sends at once what the timers would have. */
  save() {
    this.store();
    flush();
  }

  private store() {
    if (!this.unstored.value) return;
    const { fileId, path } = this.file;
    attempt(() =>
      outbox.add({ fileId, path, ...this.origin, change: { text: this.text.value ?? "" }, supersedes: true }),
    );
    this.unstored.value = false;
  }
}
