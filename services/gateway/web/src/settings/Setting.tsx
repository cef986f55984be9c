import type { ComponentChildren } from "preact";

export function Setting({
  title,
  text,
  children,
}: {
  title: string;
  text: string;
  children: ComponentChildren;
}) {
  return (
    <section class="card row">
      <div class="grow">
        <h2>{title}</h2>
        <p class="muted small">{text}</p>
      </div>
      {children}
    </section>
  );
}
