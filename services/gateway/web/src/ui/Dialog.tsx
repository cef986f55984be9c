import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Button } from "./Button";
import { Form, type Values } from "./Form";

interface Shown {
  title: string;
  content: ComponentChildren;
  wide?: boolean;
}

const shown = signal<Shown | null>(null);

/** Opens the one modal dialog, in place of any that is open. Closing it drops its content and state. */
export function openDialog(title: string, content: ComponentChildren, options?: { wide: boolean }) {
  shown.value = { title, content, ...options };
}

export function closeDialog() {
  shown.value = null;
}

addEventListener("hashchange", closeDialog);

interface Question {
  title: string;
  submit: string;
  danger?: boolean;
  body: ComponentChildren;
  action: (values: Values) => unknown;
}

/** Opens a form in the dialog, and closes it once the action has succeeded, unless that opened another. */
export function ask({ title, submit, danger, body, action }: Question) {
  const finish = async (values: Values) => {
    const asking = shown.value;
    await action(values);
    if (shown.value === asking) closeDialog();
  };
  openDialog(
    title,
    <Form submit={submit} danger={danger} onSubmit={finish} onCancel={closeDialog}>
      {typeof body === "string" ? <p>{body}</p> : body}
    </Form>,
  );
}

function Modal({ title, content, wide }: Shown) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    element?.querySelector<HTMLElement>("input, select, textarea")?.focus();
    // Closing, unlike removal, hands the focus back to what opened the dialog.
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} class={wide ? "wide" : ""} aria-label={title} onCancel={closeDialog}>
      <div class="stack">
        <header class="row">
          <h2 class="grow">{title}</h2>
          <Button look="quiet" icon="close" label="Close" onClick={closeDialog} />
        </header>
        {content}
      </div>
    </dialog>
  );
}

export function DialogHost() {
  return shown.value && <Modal key={shown.value} {...shown.value} />;
}
