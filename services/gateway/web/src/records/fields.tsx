import type { Record as WorkRecord } from "../api/generated/docs";
import { Field, type Options, Select, type Values } from "../ui/Form";
import { Badge, type Tone } from "../ui/Notice";
import { capitalised } from "../ui/words";

const options = (names: string): Options => names.split(" ").map((name) => [name, capitalised(name)]);

export const KINDS = options("issue doc database collection project cycle person company event file");
export const STATUSES = options("backlog todo doing review blocked done cancelled");

const TONES: Record<string, Tone> = { doing: "warn", review: "warn", blocked: "bad", done: "good" };

export function Status({ status }: { status?: string | null }) {
  return status && <Badge tone={TONES[status]}>{capitalised(status)}</Badge>;
}

function typedForm(record?: WorkRecord) {
  return {
    title: record?.title ?? "",
    kind: record?.kind ?? "issue",
    status: record?.status ?? "",
    assignee: record?.assignee ?? "",
    priority: String(record?.priority ?? ""),
    due_at: record?.due_at?.slice(0, 10) ?? "",
    labels: record?.labels.join(", ") ?? "",
  };
}

export function RecordFields({ record }: { record?: WorkRecord }) {
  const shown = typedForm(record);
  return (
    <>
      <Field label="Title" name="title" defaultValue={shown.title} autocomplete="off" />
      <div class="pairs">
        <Select label="Kind" name="kind" options={KINDS} initial={shown.kind} />
        <Select label="Status" name="status" options={[["", "None"], ...STATUSES]} initial={shown.status} />
        <Field
          label="Assignee"
          name="assignee"
          required={false}
          defaultValue={shown.assignee}
          autocomplete="off"
        />
        <Field label="Due" name="due_at" type="date" required={false} defaultValue={shown.due_at} />
        <Field
          label="Priority"
          name="priority"
          type="number"
          required={false}
          defaultValue={shown.priority}
        />
        <Field
          label="Labels"
          name="labels"
          required={false}
          defaultValue={shown.labels}
          placeholder="bug, urgent"
          autocomplete="off"
        />
      </div>
    </>
  );
}

/** The fields of `RecordFields` that the person changed, so that a patch touches nothing else. */
export function changedFields(values: Values, record?: WorkRecord) {
  const parsed = (name: string, text: string) => {
    if (text === "") return null;
    if (name === "labels")
      return text
        .split(",")
        .map((label) => label.trim())
        .filter(Boolean);
    return name === "priority" ? Number(text) : text;
  };
  const changed = Object.entries(typedForm(record)).filter(([name, shown]) => values.text(name) !== shown);
  return Object.fromEntries(changed.map(([name]) => [name, parsed(name, values.text(name).trim())]));
}
