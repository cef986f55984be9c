import { useRef, useState } from "preact/hooks";
import { canWrite } from "../account/account";
import { attempt } from "../ui/Button";
import { useLoad } from "../ui/Loaded";
import { connected, type File } from "../workspace/catalog";
import { callTool, flush, outbox, type ToolChange } from "../workspace/edits";
import { refusalOf } from "../workspace/Review";
import type { Row } from "./rows";

const PAGE_SIZE = 1000;
const MAX_READ_ATTEMPTS = 5;

/** Every page of a read tool's answer, all of one revision. */
export async function readPages<Page extends { revision: number; nextCursor?: string | null }>(
  tool: string,
  documentId: string,
): Promise<Page[]> {
  for (let attempts = 0; attempts < MAX_READ_ATTEMPTS; attempts++) {
    const pages: Page[] = [];
    do {
      pages.push(
        await callTool(tool, { documentId, limit: PAGE_SIZE, cursor: pages.at(-1)?.nextCursor ?? undefined }),
      );
    } while (pages.at(-1)?.nextCursor);
    if (pages[0]?.revision === pages.at(-1)?.revision) return pages;
  }
  throw new Error("This list is changing faster than it can be read. It will show when the changes pause.");
}

/** Keeps a view of a file's items current. The person's edits show at once, and go through the outbox. */
export function useItems<View>(file: File, read: (documentId: string) => Promise<View>) {
  const [view, setView] = useState<View>();
  const edits = useRef(0);
  const unsaved = outbox.of(file.fileId).length > 0;
  const loading = useLoad(async () => {
    // A read must not replace edits that the server has yet to see.
    if (view && (unsaved || !connected.value)) return;
    const before = edits.current;
    const fresh = await read(file.fileId);
    if (before === edits.current) setView(fresh);
  }, [file.version, unsaved, connected.value]);

  const edit = (row: Row, change: ToolChange, apply: (view: View) => View) => {
    edits.current++;
    setView((old) => old && apply(old));
    attempt(() =>
      outbox.add({ fileId: file.fileId, path: file.path, series: row.series, base: row.ref, change }),
    );
    flush();
  };
  return {
    loading: { ...loading, value: view },
    edit,
    unsaved,
    frozen: !canWrite.value || refusalOf(file.fileId) !== undefined,
  };
}

export type Items<View> = ReturnType<typeof useItems<View>>;
