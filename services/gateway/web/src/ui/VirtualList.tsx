import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

interface Props<T> {
  label: string;
  rows: readonly T[];
  rowHeight: number;
  keyOf: (row: T) => string;
  children: (row: T) => ComponentChildren;
  /** The index of a row to keep in view. */
  reveal?: number;
}

/** Rows drawn beyond each edge, so that Tab and fast scrolling always find one. */
const OVERSCAN = 12;

/** A list of equally tall rows that draws only those in view. */
export function VirtualList<T>({ label, rows, rowHeight, keyOf, children, reveal = -1 }: Props<T>) {
  const viewport = useRef<HTMLDivElement>(null);
  const [topRow, setTopRow] = useState(0);
  useLayoutEffect(() => {
    const element = viewport.current;
    if (!element || reveal < 0) return;
    const top = reveal * rowHeight;
    element.scrollTop = Math.min(top, Math.max(element.scrollTop, top + rowHeight - element.clientHeight));
  }, [reveal, rowHeight]);
  const drawn = Math.ceil(Math.max(screen.height, innerHeight) / rowHeight) + 2 * OVERSCAN;
  const first = Math.max(0, Math.min(topRow - OVERSCAN, rows.length - drawn));
  return (
    <div
      ref={viewport}
      class="virtual"
      onScroll={(event) => setTopRow(Math.floor(event.currentTarget.scrollTop / rowHeight))}
    >
      <ul
        class="plain"
        aria-label={label}
        style={{ height: `${rows.length * rowHeight}px`, paddingTop: `${first * rowHeight}px` }}
      >
        {rows.slice(first, first + drawn).map((row, offset) => (
          <li
            key={keyOf(row)}
            style={{ height: `${rowHeight}px` }}
            aria-posinset={first + offset + 1}
            aria-setsize={rows.length}
          >
            {children(row)}
          </li>
        ))}
      </ul>
    </div>
  );
}
