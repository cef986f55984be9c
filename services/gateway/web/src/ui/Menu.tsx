import { signal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { attempt } from "./Button";
import { Icon, type IconName } from "./Icon";

export interface MenuItem {
  label: string;
  icon: IconName;
  action: () => unknown;
  danger?: boolean;
  disabled?: boolean;
}

interface Opened {
  items: MenuItem[];
  x: number;
  y: number;
}

const opened = signal<Opened | null>(null);
const EDGE = 8;

/** A `contextmenu` handler that opens the items at the pointer. */
export function contextMenu(items: MenuItem[]) {
  return (event: MouseEvent) => {
    event.preventDefault();
    opened.value = { items, x: event.clientX, y: event.clientY };
  };
}

export function MenuButton({ label, items }: { label: string; items: MenuItem[] }) {
  return (
    <button
      type="button"
      class="quiet"
      aria-label={label}
      aria-haspopup="menu"
      onClick={(event) => {
        const { left, bottom } = event.currentTarget.getBoundingClientRect();
        opened.value = { items, x: left, y: bottom + 4 };
      }}
    >
      <Icon name="more" />
    </button>
  );
}

function Popup({ items, x, y }: Opened) {
  const popup = useRef<HTMLDivElement>(null);
  const enabled = () => [...(popup.current?.querySelectorAll<HTMLElement>("button:enabled") ?? [])];
  useLayoutEffect(() => {
    const element = popup.current;
    if (!element) return;
    const opener = document.activeElement as HTMLElement | null;
    element.showPopover();
    element.style.left = `${Math.min(x, innerWidth - element.offsetWidth - EDGE)}px`;
    element.style.top = `${Math.min(y, innerHeight - element.offsetHeight - EDGE)}px`;
    enabled()[0]?.focus();
    const dismiss = (event: Event) => {
      if (!element.contains(event.target as Node)) opened.value = null;
    };
    addEventListener("pointerdown", dismiss);
    return () => {
      removeEventListener("pointerdown", dismiss);
      opener?.focus();
    };
  }, [x, y]);
  const navigate = (event: KeyboardEvent) => {
    const buttons = enabled();
    const at = buttons.indexOf(document.activeElement as HTMLElement);
    const next = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (next !== undefined) buttons.at(next % buttons.length)?.focus();
    else if (event.key === "Escape" || event.key === "Tab") opened.value = null;
    else return;
    event.preventDefault();
  };
  return (
    <div ref={popup} class="menu" popover="manual" role="menu" onKeyDown={navigate}>
      {items.map((item) => (
        <button
          key={item.label}
          type="button"
          role="menuitem"
          class={item.danger ? "danger" : ""}
          disabled={item.disabled}
          onClick={() => {
            opened.value = null;
            attempt(item.action);
          }}
        >
          <Icon name={item.icon} />
          {item.label}
        </button>
      ))}
    </div>
  );
}

export function MenuHost() {
  return opened.value && <Popup {...opened.value} />;
}
