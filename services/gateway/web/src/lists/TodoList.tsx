import { useMemo, useState } from "preact/hooks";
import type { ReadItemsResponse } from "../api/generated/todo";
import { plainWords } from "../markdown/Markdown";
import { OptionList } from "../ui/Form";
import { Loaded } from "../ui/Loaded";
import { contextMenu, MenuButton, type MenuItem } from "../ui/Menu";
import { Empty } from "../ui/Notice";
import { Tabs } from "../ui/Tabs";
import { toast } from "../ui/toast";
import { VirtualList } from "../ui/VirtualList";
import { folded } from "../ui/words";
import type { File } from "../workspace/catalog";
import { carried, dragSource, dropTarget, Handle } from "./dragging";
import { AddForm, askToEdit, Fields, ItemsPage } from "./parts";
import { newRow, patched, type Row, reordered, siblingsOf, toRows } from "./rows";
import { type Items, readPages, useItems } from "./useItems";

const STATES = [
  ["all", "All"],
  ["open", "Open"],
  ["done", "Done"],
] as const;

async function readList(documentId: string): Promise<Row[]> {
  return toRows((await readPages<ReadItemsResponse>("todo_read", documentId)).flatMap((page) => page.items));
}

function ItemRow({ row, rows, items: { edit, frozen } }: { row: Row; rows: Row[]; items: Items<Row[]> }) {
  const words = useMemo(() => plainWords(row.title), [row.title]);
  const tick = () => {
    const done = !row.done;
    const change = {
      tool: "todo_set_done",
      args: { done },
      summary: `${done ? "Tick" : "Untick"}: ${row.title}`,
    };
    edit(row, change, (old) => patched(old, row, { done }));
  };
  const open = () =>
    askToEdit(row, "todo_update_item", (change, fields) =>
      edit(row, change, (old) => patched(old, row, fields)),
    );
  const move = (moved: Row, target?: Row) => {
    const siblings = siblingsOf(rows, moved);
    const current = siblings.find(({ key }) => key === moved.key);
    if (!target || !current) return;
    const position = siblings.indexOf(target);
    edit(current, { tool: "todo_reorder_item", args: { position }, summary: `Move: ${moved.title}` }, () =>
      reordered(rows, current, target),
    );
    toast(`Moved to place ${position + 1} of ${siblings.length}.`);
  };
  const step = (by: number) => () => {
    const siblings = siblingsOf(rows, row);
    move(row, siblings[siblings.indexOf(row) + by]);
  };
  const menu: MenuItem[] = [
    { label: "Edit", icon: "edit", action: open, disabled: frozen },
    { label: "Move up", icon: "up", action: step(-1), disabled: frozen },
    { label: "Move down", icon: "down", action: step(1), disabled: frozen },
  ];
  const isSibling = (other: Row) => other.key !== row.key && siblingsOf([row], other).length > 0;
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the handle and the menu button do the same by keyboard.
    <div
      class={row.done ? "item row done" : "item row"}
      style={{ paddingLeft: `${Math.min(row.depth, 6) * 1.7}rem` }}
      onContextMenu={contextMenu(menu)}
      {...dragSource(row, !frozen)}
      {...dropTarget(isSibling, (moved) => move(moved, row))}
    >
      <Handle row={row} disabled={frozen} moves={{ ArrowUp: step(-1), ArrowDown: step(1) }} />
      <input type="checkbox" aria-label={words} checked={row.done} disabled={frozen} onChange={tick} />
      <button
        type="button"
        class="bare clip"
        title={words}
        aria-disabled={frozen}
        onClick={() => frozen || open()}
      >
        <span class="title">{words}</span> <span class="muted small">{row.body.split("\n", 1)[0]}</span>
      </button>
      <span class="row roomy">
        <Fields row={row} />
      </span>
      <MenuButton label={`Actions for ${words}`} items={menu} />
    </div>
  );
}

/** The rows, with a heading before each run of one section. */
function withHeadings(rows: Row[]): (Row | { key: string; heading: string })[] {
  return rows.flatMap((row, index) =>
    row.section && row.section !== rows[index - 1]?.section
      ? [{ key: `#${row.key}`, heading: row.section }, row]
      : [row],
  );
}

function List({ rows, items }: { rows: Row[]; items: Items<Row[]> }) {
  const [state, setState] = useState<"all" | "open" | "done">("all");
  const [filter, setFilter] = useState("");
  const [chosen, setChosen] = useState("");
  const lines = useMemo(() => {
    const wanted = folded(filter.trim());
    const inState = rows.filter((row) => state === "all" || row.done === (state === "done"));
    return withHeadings(
      wanted ? inState.filter((row) => folded(`${row.title} ${row.body}`).includes(wanted)) : inState,
    );
  }, [rows, state, filter]);
  // New items are open, so they never go under DONE.
  const sections = useMemo(
    () => [
      ...new Set(
        rows.flatMap(({ section }) => (section && section.toUpperCase() !== "DONE" ? [section] : [])),
      ),
    ],
    [rows],
  );
  const section = sections.includes(chosen) ? chosen : sections[0];
  const add = (title: string) => {
    const row = newRow(title, section);
    const change = { tool: "todo_create_item", args: { title, section }, summary: `Add: ${title}` };
    items.edit(row, change, (old) =>
      old.toSpliced(old.findLastIndex((other) => (other.section ?? undefined) === section) + 1, 0, row),
    );
  };
  return (
    <div class="stack listing">
      {!items.frozen && (
        <AddForm label="New item" placeholder="Add an item" onAdd={add}>
          {sections.length > 1 && (
            <select
              aria-label="Section for the new item"
              value={section}
              onChange={(event) => setChosen(event.currentTarget.value)}
            >
              <OptionList options={sections.map((name) => [name, name])} />
            </select>
          )}
          <button type="submit" class="primary">
            Add
          </button>
        </AddForm>
      )}
      <div class="card flush stack">
        <div class="row toolbar">
          <Tabs label="Show" tabs={STATES} value={state} onChange={setState} />
          <span class="grow muted small roomy">
            {rows.filter((row) => row.done).length.toLocaleString()} of {rows.length.toLocaleString()} done
          </span>
          <input
            type="search"
            aria-label="Filter items"
            placeholder="Filter"
            onInput={(event) => setFilter(event.currentTarget.value)}
          />
        </div>
        {lines.length === 0 ? (
          <Empty
            icon="todo"
            title="Nothing here"
            text={
              rows.length
                ? "No item matches. Change the filter."
                : "Add the first item above, or connect an agent to do it."
            }
          />
        ) : (
          <VirtualList
            label="Items"
            rows={lines}
            rowHeight={42}
            keyOf={({ key }) => key}
            reveal={lines.findIndex(({ key }) => key === carried.value)}
          >
            {(line) =>
              "heading" in line ? (
                <h2 class="clip">{line.heading}</h2>
              ) : (
                <ItemRow row={line} rows={rows} items={items} />
              )
            }
          </VirtualList>
        )}
      </div>
    </div>
  );
}

export function TodoList({ file }: { file: File }) {
  const items = useItems(file, readList);
  return (
    <ItemsPage file={file} back="lists" unsaved={items.unsaved}>
      <Loaded from={items.loading}>{(rows) => <List rows={rows} items={items} />}</Loaded>
    </ItemsPage>
  );
}
