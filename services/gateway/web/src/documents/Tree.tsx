import { signal } from "@preact/signals";
import { useEffect, useMemo } from "preact/hooks";
import { Icon } from "../ui/Icon";
import { VirtualList } from "../ui/VirtualList";
import { folded } from "../ui/words";
import { documentHref } from "../workspace/addresses";
import { paths } from "../workspace/catalog";
import { fileName } from "../workspace/files";
import { type TreeRow, treeRows } from "./treeRows";

/** A workspace this small starts with its folders open. */
const FEW_FILES = 30;

const opened = signal<ReadonlyMap<string, boolean>>(new Map());

function setOpen(folders: string[], open: boolean) {
  opened.value = new Map([...opened.value, ...folders.map((folder) => [folder, open] as const)]);
}

/** The paths that hold every word of the filter. */
export function useFiltered(all: readonly string[], filter: string): readonly string[] {
  const searchable = useMemo(() => all.map(folded), [all]);
  return useMemo(() => {
    const words = folded(filter).split(/\s+/);
    return all.filter((_, index) => words.every((word) => searchable[index]?.includes(word)));
  }, [all, searchable, filter]);
}

export function Tree({ filter, current }: { filter: string; current?: string }) {
  const matching = useFiltered(paths.value, filter);
  const isOpen = (folder: string) => opened.value.get(folder) ?? paths.value.length <= FEW_FILES;
  const rows = useMemo(() => treeRows(matching, filter ? () => true : isOpen), [matching, opened.value]);
  useEffect(() => {
    if (current)
      setOpen(
        [...current.matchAll(/\//g)].map(({ index }) => current.slice(0, index + 1)),
        true,
      );
  }, [current]);

  // Found when the file or its own folders open, so that opening other folders scrolls nothing.
  const listed = rows.some(({ path }) => path === current);
  const revealed = useMemo(() => rows.findIndex(({ path }) => path === current), [current, listed]);

  const row = ({ path, name, depth }: TreeRow) => {
    const style = { paddingLeft: `${0.5 + depth}rem` };
    if (!path.endsWith("/")) {
      return (
        <a
          class="branch"
          style={style}
          href={documentHref(path)}
          title={path}
          aria-current={path === current ? "page" : undefined}
        >
          <Icon name={path.endsWith(".canvas") ? "board" : "file"} />
          <span class="clip">{fileName(path).replace(/\.md$/, "")}</span>
        </a>
      );
    }
    const open = filter !== "" || isOpen(path);
    return (
      <button
        type="button"
        class="branch"
        style={style}
        aria-expanded={open}
        onClick={() => setOpen([path], !open)}
      >
        <Icon name={open ? "expanded" : "collapsed"} />
        <span class="clip">{name}</span>
      </button>
    );
  };
  if (rows.length === 0)
    return filter ? <p class="muted small">No path matches. Press Enter to search the text.</p> : null;
  return (
    <VirtualList label="Files" rows={rows} rowHeight={32} keyOf={({ path }) => path} reveal={revealed}>
      {row}
    </VirtualList>
  );
}
