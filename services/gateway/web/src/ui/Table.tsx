import type { ComponentChildren } from "preact";

export interface Column<T> {
  title: string;
  cell: (row: T) => ComponentChildren;
  /** Left out at phone width. */
  roomy?: boolean;
  /** Holds buttons: as narrow as they allow, and titled for screen readers only. */
  actions?: boolean;
}

export function Table<T>({
  rows,
  columns,
  keyOf,
}: {
  rows: readonly T[];
  columns: Column<T>[];
  keyOf: (row: T) => string | number;
}) {
  const look = (column: Column<T>) => (column.roomy ? "roomy muted" : column.actions ? "actions" : undefined);
  return (
    <div class="card flush">
      <table class="table">
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column.title} class={look(column)}>
                <span class={column.actions ? "unseen" : undefined}>{column.title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {columns.map((column) => (
                <td key={column.title} class={look(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
