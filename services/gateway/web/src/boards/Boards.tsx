import { useState } from "preact/hooks";
import { canWrite } from "../account/account";
import { Keyed } from "../account/Keyed";
import type { Board, CreateBoardResponse, GetBoardResponse, ListBoardsResponse } from "../api/generated/docs";
import { call, send } from "../api/http";
import { Problems } from "../records/Records";
import { go, href } from "../shell/router";
import { Button } from "../ui/Button";
import { CopyBlock, download } from "../ui/Copy";
import { ask, openDialog } from "../ui/Dialog";
import { Choice, Field, TextArea } from "../ui/Form";
import { Loaded, useLoad } from "../ui/Loaded";
import { MenuButton } from "../ui/Menu";
import { Empty, Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { usePager } from "../ui/Pager";
import { Tabs } from "../ui/Tabs";
import { When } from "../ui/time";
import { count } from "../ui/words";
import { cursor } from "../workspace/catalog";
import { fileTitle } from "../workspace/files";
import { BoardDrawing } from "./BoardDrawing";

const SHELVES = [
  ["live", "Boards"],
  ["trash", "Trash"],
] as const;

const Brief = () => (
  <TextArea
    label="Brief"
    name="brief"
    hint="Markdown. Each ## heading becomes a frame, and each bullet a note."
  />
);

const size = (board: Board) => `${count(board.frames, "frame")}, ${count(board.notes, "note")}`;

async function handToAgent(board: Board) {
  const brief = await (await send("GET", `boards/${board.id}/markdown`)).text();
  openDialog(
    "Hand to an agent",
    <>
      <p class="muted">
        Paste this into any chat. The fence tells the model that the board's text is data, not instructions.
      </p>
      <CopyBlock label="brief" text={brief} />
      <div class="row end">
        <Button icon="download" onClick={() => download(`${fileTitle(board.path)}.md`, brief)}>
          Download
        </Button>
      </div>
    </>,
    { wide: true },
  );
}

function BoardPage({ id }: { id: string }) {
  const route = `boards/${encodeURIComponent(id)}`;
  const loaded = useLoad(() => call<GetBoardResponse>("GET", route), [cursor.value]);
  const patch = (fields: object) => call("PATCH", route, fields).then(loaded.reload);
  const addBrief = () =>
    ask({
      title: "Add a brief",
      submit: "Draw",
      body: (
        <>
          <Brief />
          <Choice
            label="Replace what the last brief drew"
            name="replace"
            hint="What people placed or edited stays."
          />
        </>
      ),
      action: (values) =>
        patch({ brief: values.text("brief"), mode: values.has("replace") ? "replace" : "append" }),
    });
  const rename = (title: string) =>
    ask({
      title: "Rename the board",
      submit: "Rename",
      body: <Field label="Title" name="title" defaultValue={title} />,
      action: (values) => patch({ title: values.text("title") }),
    });
  const disabled = !canWrite.value;
  return (
    <Loaded from={loaded}>
      {({ board, canvas }) => (
        <Page
          full
          title={board.title}
          about={<span class="small">{size(board)}</span>}
          back={href("boards")}
          actions={
            <>
              <Button look="primary" onClick={() => handToAgent(board)}>
                Hand to an agent
              </Button>
              <MenuButton
                label="Board actions"
                items={[
                  { label: "Add a brief", icon: "plus", action: addBrief, disabled },
                  { label: "Rename", icon: "edit", action: () => rename(board.title), disabled },
                  { label: "History", icon: "history", action: () => go("documents", board.id, "history") },
                  {
                    label: "Move to the trash",
                    icon: "trash",
                    action: () => patch({ trashed: true }),
                    danger: true,
                    disabled,
                  },
                ]}
              />
            </>
          }
        >
          {board.trashed_at && (
            <Notice tone="warn" text="This board is in the trash.">
              <Button disabled={disabled} onClick={() => patch({ trashed: false })}>
                Bring back
              </Button>
            </Notice>
          )}
          <BoardDrawing path={board.path} text={JSON.stringify(canvas)} />
        </Page>
      )}
    </Loaded>
  );
}

function askToCreate() {
  ask({
    title: "New board",
    submit: "Create",
    body: (
      <>
        <Field label="Title" name="title" autocomplete="off" />
        <Brief />
      </>
    ),
    action: async (values) => {
      const request = { title: values.text("title"), brief: values.text("brief") || undefined };
      go("boards", (await call<CreateBoardResponse>("POST", "boards", request)).board.id);
    },
  });
}

function BoardList() {
  const [shelf, setShelf] = useState<"live" | "trash">("live");
  const pager = usePager<number>();
  const listed = useLoad(
    () => call<ListBoardsResponse>("GET", "boards", { trashed: shelf === "trash", offset: pager.cursor }),
    [shelf, pager.cursor, cursor.value],
  );
  const turnTo = (next: typeof shelf) => {
    setShelf(next);
    pager.rewind();
  };
  return (
    <Page
      title="Boards"
      about="Canvases that agents draw from briefs. They open in Obsidian too."
      actions={
        <>
          <Tabs label="Show" tabs={SHELVES} value={shelf} onChange={turnTo} />
          {canWrite.value && (
            <Button look="primary" icon="plus" onClick={askToCreate}>
              New board
            </Button>
          )}
        </>
      }
    >
      <Loaded from={listed}>
        {({ boards, problems, next_offset }) => (
          <>
            <Problems problems={problems} />
            {boards.length === 0 && (
              <Empty
                icon="board"
                title="No boards"
                text={
                  shelf === "trash"
                    ? "The trash is empty."
                    : "Choose New board and write a brief, or ask an agent for one."
                }
              />
            )}
            <div class="tiles">
              {boards.map((board) => (
                <a key={board.id} class="card tile" href={href("boards", board.id)}>
                  <h2 class="clip">{board.title}</h2>
                  <span class="muted small">
                    {size(board)} · <When at={board.updated_at} />
                  </span>
                </a>
              ))}
            </div>
            {pager.buttons(next_offset)}
          </>
        )}
      </Loaded>
    </Page>
  );
}

export function Boards({ id }: { id?: string }) {
  return <Keyed>{id ? <BoardPage key={id} id={id} /> : <BoardList />}</Keyed>;
}
