import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Icon, type IconName } from "./Icon";
import { explain, toast } from "./toast";

interface Props {
  onClick: () => unknown;
  look?: "primary" | "danger" | "quiet";
  icon?: IconName;
  /** The accessible name of a button that shows only an icon. */
  label?: string;
  disabled?: boolean;
  children?: ComponentChildren;
}

/** Runs an action, and tells the person if it fails. */
export async function attempt(action: () => unknown) {
  try {
    await action();
  } catch (failure) {
    toast(explain(failure));
  }
}

/** A button that ignores clicks while its action is under way. */
export function Button({ onClick, look, icon, label, disabled, children }: Props) {
  const [busy, setBusy] = useState(false);
  const click = async () => {
    if (busy) return;
    setBusy(true);
    await attempt(onClick);
    setBusy(false);
  };
  return (
    <button
      type="button"
      class={look}
      aria-label={label}
      title={label}
      aria-busy={busy}
      disabled={disabled}
      onClick={click}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}
