import type { Item } from "../api/generated/todo";

/** An item or card as it was read, with the person's unsent edits applied. */
export interface Row extends Item {
  /** Stays the same from one read to the next where it can, so that focus stays put. */
  key: string;
  /** Edits of this row follow on from the ref that it was read with. */
  series: string;
  depth: number;
}

export function toRows(items: Item[]): Row[] {
  const read = crypto.randomUUID();
  const depths = new Map<string, number>();
  const twins = new Map<string, number>();
  return items.map((item, index) => {
    const name = item.id ?? item.title;
    const depth = item.parent ? (depths.get(item.parent) ?? 0) + 1 : 0;
    depths.set(item.ref, depth);
    twins.set(name, (twins.get(name) ?? 0) + 1);
    return { ...item, depth, key: `${twins.get(name)}:${name}`, series: `${read}:${index}` };
  });
}

/** A row for an item that the server has yet to make. It gets its ref from the reply. */
export function newRow(title: string, section?: string | null): Row {
  const series = crypto.randomUUID();
  return { ref: "", title, body: "", done: false, status: " ", section, depth: 0, key: series, series };
}

export function siblingsOf(rows: Row[], row: Row): Row[] {
  return rows.filter(
    (other) =>
      (other.section ?? null) === (row.section ?? null) && (other.parent ?? null) === (row.parent ?? null),
  );
}

export function patched(rows: Row[], row: Row, fields: Partial<Row>): Row[] {
  return rows.map((other) => (other.key === row.key ? { ...other, ...fields } : other));
}

/** Moves a row, with its children, to where its sibling `target` is. */
export function reordered(rows: Row[], row: Row, target: Row): Row[] {
  const end = (start: number) => {
    const next = rows.findIndex((other, index) => index > start && other.depth <= row.depth);
    return next < 0 ? rows.length : next;
  };
  const [from, to] = [rows.indexOf(row), rows.indexOf(target)];
  const moved = rows.slice(from, end(from));
  const rest = rows.toSpliced(from, moved.length);
  return rest.toSpliced(to < from ? to : end(to) - moved.length, 0, ...moved);
}
