import type { ComponentChildren } from "preact";
import { Icon, type IconName } from "./Icon";

export type Tone = "good" | "warn" | "bad";

export function Notice(props: { tone?: Tone; text: string; children?: ComponentChildren }) {
  return (
    <div class={`notice ${props.tone ?? ""}`} role={props.tone === "bad" ? "alert" : "status"}>
      <p>{props.text}</p>
      {props.children}
    </div>
  );
}

export function Badge(props: { tone?: Tone; icon?: IconName; children: ComponentChildren }) {
  return (
    <span class={`badge ${props.tone ?? ""}`}>
      {props.icon && <Icon name={props.icon} />}
      {props.children}
    </span>
  );
}

/** Stands where there is nothing to show, and says what to do next. */
export function Empty(props: { icon: IconName; title: string; text: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <Icon name={props.icon} />
      <h2>{props.title}</h2>
      <p class="muted">{props.text}</p>
      {props.children}
    </div>
  );
}
