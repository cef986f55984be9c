import type { ComponentChildren, TargetedSubmitEvent } from "preact";
import { SaveState } from "../documents/Document";
import { href } from "../shell/router";
import { ask } from "../ui/Dialog";
import { Field, TextArea } from "../ui/Form";
import { Icon } from "../ui/Icon";
import { Badge } from "../ui/Notice";
import { Page } from "../ui/Page";
import { capitalised } from "../ui/words";
import type { File } from "../workspace/catalog";
import type { ToolChange } from "../workspace/edits";
import { fileTitle } from "../workspace/files";
import { ReloadBanner } from "../workspace/Review";
import type { Row } from "./rows";

export function ItemsPage(props: {
  file: File;
  back: string;
  unsaved: boolean;
  children: ComponentChildren;
}) {
  const { fileId, path } = props.file;
  return (
    <Page
      full
      title={fileTitle(path)}
      about={<span class="small">{path}</span>}
      back={href(props.back)}
      actions={
        <>
          <SaveState fileId={fileId} unsaved={props.unsaved} />
          <a class="button" href={href("documents", fileId)} aria-label="Open the document">
            <Icon name="file" />
            <span class="roomy">Document</span>
          </a>
        </>
      }
    >
      <ReloadBanner fileId={fileId} />
      {props.children}
    </Page>
  );
}

/** Asks for a row's new title and notes, and reports only what the person changed. */
export function askToEdit(
  row: Row,
  tool: string,
  onEdit: (change: ToolChange, fields: Partial<Row>) => void,
) {
  ask({
    title: "Edit",
    submit: "Save",
    body: (
      <>
        <Field label="Title" name="title" defaultValue={row.title} autocomplete="off" />
        <TextArea label="Notes" name="body" initial={row.body} />
      </>
    ),
    action: (values) => {
      const [title, body] = [
        values.text("title").trim(),
        values.text("body").replaceAll("\r\n", "\n").trimEnd(),
      ];
      const args = { ...(title !== row.title && { title }), ...(body !== row.body && { body }) };
      if (Object.keys(args).length > 0) onEdit({ tool, args, summary: `Edit: ${title}` }, args);
    },
  });
}

export function AddForm(props: {
  label: string;
  placeholder: string;
  onAdd: (title: string) => void;
  children?: ComponentChildren;
}) {
  const submit = (event: TargetedSubmitEvent<HTMLFormElement>) => {
    event.preventDefault();
    const title = String(new FormData(event.currentTarget).get("title")).trim();
    if (title) props.onAdd(title);
    (event.currentTarget.elements.namedItem("title") as HTMLInputElement).value = "";
  };
  return (
    <form class="row add" onSubmit={submit}>
      <input
        class="grow"
        name="title"
        aria-label={props.label}
        placeholder={props.placeholder}
        autocomplete="off"
      />
      {props.children}
    </form>
  );
}

export function Fields({ row }: { row: Row }) {
  return (
    <>
      {row.status === "/" && <Badge tone="good">In progress</Badge>}
      {row.status === "-" && <Badge>Cancelled</Badge>}
      {row.tags?.map((tag) => (
        <Badge key={tag}>{tag}</Badge>
      ))}
      {row.priority && <Badge>{capitalised(row.priority)} priority</Badge>}
      {row.recurrence && <Badge icon="refresh">{row.recurrence}</Badge>}
      {row.due && <Badge tone={row.done ? undefined : "warn"}>Due {row.due}</Badge>}
      {row.notify && <Badge icon="history">{row.notify}</Badge>}
    </>
  );
}
