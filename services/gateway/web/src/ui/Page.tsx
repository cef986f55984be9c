import type { ComponentChildren } from "preact";
import { Icon } from "./Icon";

interface Props {
  title: string;
  about?: ComponentChildren;
  actions?: ComponentChildren;
  back?: string;
  /** Fills the window, for content that scrolls by itself. */
  full?: boolean;
  children: ComponentChildren;
}

export function Page({ title, about, actions, back, full, children }: Props) {
  return (
    <div class={full ? "page full" : "page"}>
      <header class="row wrap">
        <div class="row grow">
          {back && (
            <a class="button quiet back" href={back} aria-label="Back">
              <Icon name="back" />
            </a>
          )}
          <div class="grow">
            <h1>{title}</h1>
            {about && <p class="muted">{about}</p>}
          </div>
        </div>
        {actions && <div class="row wrap">{actions}</div>}
      </header>
      {children}
    </div>
  );
}
