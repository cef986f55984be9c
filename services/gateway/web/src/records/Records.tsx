import { useState } from "preact/hooks";
import { canWrite } from "../account/account";
import { Keyed } from "../account/Keyed";
import type {
  CreateRecordResponse,
  FileProblem,
  ListLabelsResponse,
  ListRecordsResponse,
  SearchRecordsResponse,
  Record as WorkRecord,
} from "../api/generated/docs";
import { call } from "../api/http";
import { go, href } from "../shell/router";
import { Button } from "../ui/Button";
import { ask } from "../ui/Dialog";
import { Choice, OptionList, type Options } from "../ui/Form";
import { Loaded, useLoad } from "../ui/Loaded";
import { Badge, Empty, Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { usePager } from "../ui/Pager";
import { type Column, Table } from "../ui/Table";
import { When } from "../ui/time";
import { capitalised, count } from "../ui/words";
import { documentHref } from "../workspace/addresses";
import { cursor } from "../workspace/catalog";
import { changedFields, KINDS, RecordFields, STATUSES, Status } from "./fields";
import { RecordPage } from "./RecordPage";

type Filters = Partial<
  Record<"q" | "kind" | "status" | "label" | "project" | "cycle" | "assignee" | "archived", string>
>;
type Found = Pick<WorkRecord, "id" | "kind" | "title" | "status" | "updated_at"> &
  Partial<WorkRecord> & { excerpt?: string };

const COLUMNS: Column<Found>[] = [
  {
    title: "Title",
    cell: ({ id, title, labels, excerpt }) => (
      <>
        <span class="row wrap">
          <a href={href("records", id)}>{title}</a>
          {labels?.map((label) => (
            <Badge key={label}>{label}</Badge>
          ))}
        </span>
        {excerpt && <p class="muted small">{excerpt}</p>}
      </>
    ),
  },
  { title: "Status", cell: ({ status }) => <Status status={status} /> },
  { title: "Kind", roomy: true, cell: ({ kind }) => capitalised(kind) },
  { title: "Assignee", roomy: true, cell: ({ assignee }) => assignee },
  { title: "Due", roomy: true, cell: ({ due_at }) => due_at?.slice(0, 10) },
  { title: "Changed", roomy: true, cell: ({ updated_at }) => <When at={updated_at} /> },
];

async function find({ q, ...filters }: Filters, offset?: number) {
  if (!q?.trim()) return call<ListRecordsResponse>("GET", "records", { ...filters, offset });
  const found = await call<SearchRecordsResponse>("GET", "search", {
    q,
    kind: filters.kind,
    archived: filters.archived,
    limit: 100,
    offset,
  });
  return { ...found, records: found.results, problems: [] };
}

async function filterChoices() {
  const titled = async (kind: string): Promise<Options> =>
    (await call<ListRecordsResponse>("GET", "records", { kind, limit: 500 })).records.map(({ id, title }) => [
      id,
      title,
    ]);
  const [{ labels }, project, cycle] = await Promise.all([
    call<ListLabelsResponse>("GET", "labels"),
    titled("project"),
    titled("cycle"),
  ]);
  return { label: labels.map(({ name }) => [name, name] as const), project, cycle };
}

export function Problems({ problems }: { problems: FileProblem[] }) {
  return problems.map(({ path, message }) => (
    <Notice key={path + message} tone="warn" text={`${path}: ${message}`}>
      <a class="button" href={documentHref(path)}>
        Open
      </a>
    </Notice>
  ));
}

function askToCreate() {
  ask({
    title: "New record",
    submit: "Create",
    body: <RecordFields />,
    action: async (values) =>
      go("records", (await call<CreateRecordResponse>("POST", "records", changedFields(values))).record.id),
  });
}

function RecordTable() {
  const [filters, setFilters] = useState<Filters>({});
  const pager = usePager<number>();
  const found = useLoad(() => find(filters, pager.cursor), [filters, pager.cursor, cursor.value]);
  const choices = useLoad(filterChoices, [cursor.value]).value;
  const set = (name: keyof Filters, value: string) => {
    setFilters({ ...filters, [name]: value || undefined });
    pager.rewind();
  };
  // A search takes no filter but the kind.
  const searching = Boolean(filters.q?.trim());
  const select = (name: keyof Filters, options: Options = []) =>
    options.length > 0 && (
      <select
        aria-label={capitalised(name)}
        value={filters[name] ?? ""}
        disabled={searching && name !== "kind"}
        onChange={(event) => set(name, event.currentTarget.value)}
      >
        <OptionList options={[["", `Any ${name}`], ...options]} />
      </select>
    );
  return (
    <Page
      title="Records"
      about="Issues, projects and pages. Each is a Markdown file under records/."
      actions={
        canWrite.value && (
          <Button look="primary" icon="plus" onClick={askToCreate}>
            New record
          </Button>
        )
      }
    >
      <search class="row wrap filters">
        <input
          type="search"
          aria-label="Search records"
          placeholder="Search"
          onInput={(event) => set("q", event.currentTarget.value)}
        />
        {select("kind", KINDS)}
        {select("status", STATUSES)}
        {select("label", choices?.label)}
        {select("project", choices?.project)}
        {select("cycle", choices?.cycle)}
        <input
          aria-label="Assignee"
          placeholder="Assignee"
          disabled={searching}
          onChange={(event) => set("assignee", event.currentTarget.value.trim())}
        />
        <Choice
          label="Archived"
          name="archived"
          onChange={(event) => set("archived", event.currentTarget.checked ? "true" : "")}
        />
      </search>
      <Loaded from={found}>
        {({ records, total, next_offset, problems }) => (
          <>
            <Problems problems={problems} />
            {records.length === 0 ? (
              <Empty
                icon="table"
                title="No records"
                text={
                  Object.values(filters).some(Boolean)
                    ? "None match. Clear a filter."
                    : "Make one with New record, or connect an agent to the whole workspace."
                }
              />
            ) : (
              <>
                <Table<Found> rows={records} keyOf={({ id }) => id} columns={COLUMNS} />
                <p class="muted small">{count(total, "record")}</p>
              </>
            )}
            {pager.buttons(next_offset)}
          </>
        )}
      </Loaded>
    </Page>
  );
}

export function Records({ id }: { id?: string }) {
  return <Keyed>{id ? <RecordPage key={id} id={id} /> : <RecordTable />}</Keyed>;
}
