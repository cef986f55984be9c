import { canWrite } from "../account/account";
import { go } from "../shell/router";
import { Button } from "../ui/Button";
import { ask } from "../ui/Dialog";
import { Field } from "../ui/Form";
import { createFile } from "../workspace/files";

const KINDS = {
  documents: { title: "New document", example: "notes/ideas.md", text: "" },
  lists: {
    title: "New list",
    example: "plans/move.md",
    text: "---\ntype: todo\n---\n\n## TODO\n\n## DONE\n",
  },
  kanban: {
    title: "New Kanban board",
    example: "projects/launch.md",
    text: "---\n\nkanban-plugin: board\n\n---\n\n## To do\n\n\n## Doing\n\n\n## Done\n\n**Complete**\n",
  },
};

export function NewDocument({ kind, compact }: { kind: keyof typeof KINDS; compact?: boolean }) {
  const { title, example, text } = KINDS[kind];
  const open = () =>
    ask({
      title,
      submit: "Create",
      body: (
        <Field
          label="Path"
          name="path"
          placeholder={example}
          autocomplete="off"
          hint="A slash makes a folder."
        />
      ),
      action: async (values) =>
        go(kind, await createFile(values.text("path"), text), ...(kind === "documents" ? ["edit"] : [])),
    });
  return (
    canWrite.value && (
      <Button
        look={compact ? undefined : "primary"}
        icon="plus"
        label={compact ? title : undefined}
        onClick={open}
      >
        {!compact && title}
      </Button>
    )
  );
}
