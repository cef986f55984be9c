import { canWrite } from "../account/account";
import { Keyed } from "../account/Keyed";
import type {
  FileChange,
  ListRunsResponse,
  Run,
  ShowRunResponse,
  UndoRunRequest,
  UndoRunResponse,
} from "../api/generated/docs";
import { AUTOMATION, call } from "../api/http";
import { go, href } from "../shell/router";
import { Button } from "../ui/Button";
import { closeDialog, openDialog } from "../ui/Dialog";
import { Form } from "../ui/Form";
import { Loaded, useLoad } from "../ui/Loaded";
import { Empty, Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { usePager } from "../ui/Pager";
import { Table } from "../ui/Table";
import { duration, When } from "../ui/time";
import { toast } from "../ui/toast";
import { count } from "../ui/words";
import { cursor } from "../workspace/catalog";
import { FileChangeCard } from "./FileChangeCard";

const RUNS = `${AUTOMATION}/runs`;

/** With more files than this, their diffs start folded. */
const FEW_FILES = 10;

/** The most files that one undo can name. */
const MAX_NAMED_FILES = 1000;

const isClean = (file: FileChange) => file.clashes.length === 0 && file.action !== "unchanged";

function size({ writes, startedAt, lastWriteAt }: Run): string {
  const took = Date.parse(lastWriteAt) - Date.parse(startedAt);
  return count(writes, "write") + (took < 1000 ? "" : ` in ${duration(took)}`);
}

async function previewPutBack(id: string, files: string[]) {
  const undo = (options: Partial<UndoRunRequest>) =>
    call<UndoRunResponse>("POST", `${RUNS}/${encodeURIComponent(id)}/undo`, { files, ...options });
  const preview = await undo({ dryRun: true });
  const clashing = preview.files.filter((file) => file.clashes.length > 0);
  const clean = preview.files.filter(isClean);
  const confirm = async () => {
    // Only what was previewed as clean: a clash that has appeared since must refuse, not be skipped.
    // Where those are too many to name, the whole run goes, skipping clashes only if the preview had some.
    const done = await undo(
      clean.length <= MAX_NAMED_FILES
        ? { files: clean.map((file) => file.fileId) }
        : { skipClashes: clashing.length > 0 },
    );
    closeDialog();
    const changed = count(done.files.filter(isClean).length, "file");
    toast(`Put back ${changed}. That is a run too, so it can be put back in turn.`);
    go("runs");
  };
  openDialog(
    "Put back",
    <Form
      submit={clashing.length ? "Put back the rest" : "Put back"}
      disabled={clean.length === 0}
      onSubmit={confirm}
      onCancel={closeDialog}
    >
      {clashing.length > 0 ? (
        <Notice
          tone="warn"
          text={`The same text has changed again in ${count(clashing.length, "file")}, which will be left alone.`}
        />
      ) : (
        <p class="muted">
          {clean.length
            ? "This is what will change. Edits made since are kept."
            : "There is nothing left to put back."}
        </p>
      )}
      {[...clashing, ...clean].map((change) => (
        <FileChangeCard key={change.fileId} change={change} open={preview.files.length <= FEW_FILES} />
      ))}
    </Form>,
    { wide: true },
  );
}

function RunPage({ id }: { id: string }) {
  const shown = useLoad(
    () => call<ShowRunResponse>("GET", `${RUNS}/${encodeURIComponent(id)}`),
    [cursor.value],
  );
  return (
    <Loaded from={shown}>
      {({ run, files }) => (
        <Page
          title={run.name ?? run.keyName}
          back={href("runs")}
          about={
            <>
              {run.name && `${run.keyName} · `}
              {run.email ?? "a former member"} · <When at={run.startedAt} /> · {size(run)}
            </>
          }
          actions={
            canWrite.value && (
              <Button look="primary" icon="undo" onClick={() => previewPutBack(id, [])}>
                Put back this run
              </Button>
            )
          }
        >
          {files.map((change) => (
            <FileChangeCard key={change.fileId} change={change} open={files.length <= FEW_FILES}>
              <a class="button quiet" href={href("documents", change.fileId)}>
                Open
              </a>
              {canWrite.value && files.length > 1 && (
                <Button
                  look="quiet"
                  icon="undo"
                  label={`Put back ${change.path}`}
                  onClick={() => previewPutBack(id, [change.fileId])}
                />
              )}
            </FileChangeCard>
          ))}
        </Page>
      )}
    </Loaded>
  );
}

function RunList() {
  const pager = usePager<string>();
  const listed = useLoad(
    () => call<ListRunsResponse>("GET", RUNS, { cursor: pager.cursor }),
    [pager.cursor, cursor.value],
  );
  const touched = ({ paths, fileCount }: Run) =>
    paths.slice(0, 2).join(", ") + (fileCount > 2 ? ` and ${fileCount - 2} more` : "");
  return (
    <Page
      title="Runs"
      about="What each agent and person changed. Put any of it back without losing later work."
    >
      <Loaded from={listed}>
        {({ runs, nextCursor }) =>
          runs.length === 0 ? (
            <Empty
              icon="history"
              title="No runs yet"
              text="Connect an agent and let it edit. Its work shows here as it happens."
            >
              <a class="button" href={href("connections")}>
                Connect an agent
              </a>
            </Empty>
          ) : (
            <>
              <Table
                rows={runs}
                keyOf={({ id }) => id}
                columns={[
                  {
                    title: "Run",
                    cell: (run) => (
                      <>
                        <a href={href("runs", run.id)}>{run.name ?? run.keyName}</a>
                        <p class="muted small">{touched(run)}</p>
                      </>
                    ),
                  },
                  {
                    title: "By",
                    roomy: true,
                    cell: (run) => (
                      <>
                        {run.keyName}
                        <p class="small">{run.email}</p>
                      </>
                    ),
                  },
                  {
                    title: "Size",
                    roomy: true,
                    cell: (run) => size(run),
                  },
                  { title: "When", cell: (run) => <When at={run.lastWriteAt} /> },
                ]}
              />
              {pager.buttons(nextCursor)}
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

export function Runs({ id }: { id?: string }) {
  return <Keyed>{id ? <RunPage key={id} id={id} /> : <RunList />}</Keyed>;
}
