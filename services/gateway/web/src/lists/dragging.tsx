import { signal } from "@preact/signals";
import type { TargetedDragEvent } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Icon } from "../ui/Icon";
import type { Row } from "./rows";

let dragged: Row | undefined;

/** The row last moved by keyboard. Moving an element drops its focus, so its handle takes it back. */
export const carried = signal<string | undefined>(undefined);

export function dragSource(row: Row, enabled: boolean) {
  return {
    draggable: enabled,
    onDragStart: (event: DragEvent) => {
      dragged = row;
      event.dataTransfer?.setData("application/x-leasehold-item", "");
    },
    onDragEnd: () => (dragged = undefined),
  };
}

export function dropTarget(accepts: (row: Row) => boolean, onDrop: (row: Row) => void) {
  const hover = (event: TargetedDragEvent<HTMLElement>, over: boolean) => {
    if (!dragged || !accepts(dragged)) return undefined;
    event.preventDefault();
    event.stopPropagation();
    event.currentTarget.toggleAttribute("data-over", over);
    return dragged;
  };
  return {
    onDragOver: (event: TargetedDragEvent<HTMLElement>) => hover(event, true),
    onDragLeave: (event: TargetedDragEvent<HTMLElement>) => hover(event, false),
    onDrop: (event: TargetedDragEvent<HTMLElement>) => {
      const row = hover(event, false);
      if (row) onDrop(row);
    },
  };
}

/** A grip that moves its row with the arrow keys named in `moves`. */
export function Handle(props: { row: Row; disabled: boolean; moves: Record<string, () => void> }) {
  const button = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => {
    if (carried.peek() === props.row.key && document.activeElement === document.body) button.current?.focus();
  });
  const press = (event: KeyboardEvent) => {
    if (!props.moves[event.key]) return;
    event.preventDefault();
    carried.value = props.row.key;
    props.moves[event.key]?.();
  };
  return (
    <button
      ref={button}
      type="button"
      class="quiet handle"
      aria-label={`Move ${props.row.title}`}
      title="Drag, or use the arrow keys"
      disabled={props.disabled}
      onKeyDown={press}
    >
      <Icon name="grip" />
    </button>
  );
}

addEventListener("pointerdown", () => (carried.value = undefined));
