import { canWrite } from "../account/account";
import type { GetRecordResponse, Record as WorkRecord } from "../api/generated/docs";
import { call } from "../api/http";
import { Markdown } from "../markdown/Markdown";
import { splitFrontmatter } from "../markdown/parse";
import { href } from "../shell/router";
import { Button } from "../ui/Button";
import { ask } from "../ui/Dialog";
import { Loaded, useLoad } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { When } from "../ui/time";
import { capitalised } from "../ui/words";
import { useLocate } from "../workspace/addresses";
import { cursor } from "../workspace/catalog";
import { readText } from "../workspace/files";
import { changedFields, RecordFields, Status } from "./fields";

const route = (id: string) => `records/${encodeURIComponent(id)}`;

function Facts({ record }: { record: WorkRecord }) {
  const link = (id?: string | null) => id && <a href={href("records", id)}>Open</a>;
  const facts = {
    Kind: capitalised(record.kind),
    Status: record.status && <Status status={record.status} />,
    Assignee: record.assignee,
    Priority: record.priority?.toString(),
    Due: record.due_at?.slice(0, 10),
    Estimate: record.estimate?.toString(),
    Labels: record.labels.join(", "),
    Parent: link(record.parent_id),
    Project: link(record.project_id),
    Cycle: link(record.cycle_id),
    Changed: <When at={record.updated_at} />,
  };
  return (
    <dl class="card facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function RecordPage({ id }: { id: string }) {
  const loaded = useLoad(async () => {
    const { record, problems } = await call<GetRecordResponse>("GET", route(id));
    return {
      record,
      problems,
      page: splitFrontmatter(await readText({ fileId: record.file_id, version: record.version })).body,
    };
  }, [cursor.value]);
  const locate = useLocate(loaded.value?.record.path ?? "");
  const patch = (fields: object) => call("PATCH", route(id), fields).then(loaded.reload);
  const edit = (record: WorkRecord) =>
    ask({
      title: "Edit fields",
      submit: "Save",
      body: <RecordFields record={record} />,
      action: (values) => patch({ ...changedFields(values, record), expected_version: record.version }),
    });
  return (
    <Loaded from={loaded}>
      {({ record, problems, page }) => (
        <Page
          title={record.title}
          back={href("records")}
          actions={
            canWrite.value && (
              <>
                <Button icon="archive" onClick={() => patch({ archived: !record.archived_at })}>
                  {record.archived_at ? "Bring back" : "Archive"}
                </Button>
                <Button onClick={() => edit(record)}>Edit fields</Button>
                <a class="button" href={href("documents", record.file_id, "edit")}>
                  Edit page
                </a>
              </>
            )
          }
        >
          {record.archived_at && <Notice text="This record is archived." />}
          {problems.map(({ message }) => (
            <Notice key={message} tone="warn" text={message} />
          ))}
          <Facts record={record} />
          {page.trim() ? (
            <Markdown text={page} locate={locate} />
          ) : (
            <p class="muted">This page is empty. Choose Edit page to write in it.</p>
          )}
        </Page>
      )}
    </Loaded>
  );
}
