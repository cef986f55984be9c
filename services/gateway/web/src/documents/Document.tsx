import { useEffect, useMemo } from "preact/hooks";
import { canWrite } from "../account/account";
import { Keyed } from "../account/Keyed";
import { BoardDrawing } from "../boards/BoardDrawing";
import { Markdown } from "../markdown/Markdown";
import { go, href } from "../shell/router";
import { download } from "../ui/Copy";
import { ask } from "../ui/Dialog";
import { Field } from "../ui/Form";
import { Loaded, useLoad } from "../ui/Loaded";
import { MenuButton, type MenuItem } from "../ui/Menu";
import { Badge, Empty, Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import { When } from "../ui/time";
import { useLocate } from "../workspace/addresses";
import { connected, type File } from "../workspace/catalog";
import { deleteFile, fileName, fileTitle, moveFile } from "../workspace/files";
import { ReloadBanner, refusalOf } from "../workspace/Review";
import { Draft } from "./draft";
import { History } from "./History";
import { applyShownEdit, asShown } from "./lineEndings";
import { askForReaders } from "./readers";

export function SaveState({ fileId, unsaved }: { fileId: string; unsaved: boolean }) {
  let state = <Badge icon="check">Saved</Badge>;
  if (refusalOf(fileId)) state = <Badge tone="bad">Not saved</Badge>;
  else if (unsaved)
    state = connected.value ? <Badge>Saving…</Badge> : <Badge tone="warn">Kept in this browser</Badge>;
  return <output class="row">{state}</output>;
}

function Editor({ draft, text, stopped }: { draft: Draft; text: string; stopped: boolean }) {
  return (
    <textarea
      class="editor"
      aria-label="Document text"
      // Some browsers send text to their maker to check its spelling.
      spellcheck={false}
      readOnly={stopped}
      value={asShown(text)}
      onInput={(event) => draft.type(applyShownEdit(draft.text.value ?? "", event.currentTarget.value))}
      onBlur={() => draft.save()}
      onKeyDown={(event) => {
        if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
        event.preventDefault();
        draft.save();
      }}
    />
  );
}

function Rendered({ path, text }: { path: string; text: string }) {
  const locate = useLocate(path);
  if (/\.canvas$/i.test(path)) return <BoardDrawing path={path} text={text} />;
  if (text.trim() === "")
    return <Empty icon="edit" title="This document is empty" text="Choose Edit to start writing." />;
  return (
    <article class="scrolls">
      {/\.md$/i.test(path) ? <Markdown text={text} locate={locate} /> : <pre>{text}</pre>}
    </article>
  );
}

function actions(file: File, text = ""): MenuItem[] {
  const kanban = /^kanban-plugin:/m.test(text);
  const rename = () =>
    ask({
      title: "Rename or move",
      submit: "Move",
      body: (
        <Field
          label="Path"
          name="path"
          defaultValue={file.path}
          hint="Connections to this document stop being valid."
        />
      ),
      action: (values) => moveFile(file, values.text("path")),
    });
  const remove = () =>
    ask({
      title: `Delete ${fileName(file.path)}?`,
      submit: "Delete",
      danger: true,
      body: "Its history is kept, and you can restore it from there.",
      action: () => deleteFile(file),
    });
  return [
    kanban
      ? { label: "Open as Kanban", icon: "kanban", action: () => go("kanban", file.fileId) }
      : {
          label: "Open as a list",
          icon: "todo",
          action: () => go("lists", file.fileId),
          disabled: !/\.md$/i.test(file.path),
        },
    { label: "Download", icon: "download", action: () => download(fileName(file.path), text) },
    { label: "Who can see it", icon: "people", action: () => askForReaders(file), disabled: !canWrite.value },
    { label: "Rename or move", icon: "edit", action: rename, disabled: !canWrite.value },
    { label: "Delete", icon: "trash", action: remove, danger: true, disabled: !canWrite.value },
  ];
}

export function Document({ file, tab = "read" }: { file: File; tab?: string }) {
  const { fileId, path } = file;
  const draft = useMemo(() => new Draft(file), [fileId]);
  const stopped = refusalOf(fileId) !== undefined;
  draft.refused ||= stopped;
  const following = useLoad(
    () => draft.follow(file),
    [file.version, file.lifecycle, draft.unsaved, connected.value],
  );
  useEffect(() => {
    const warn = (event: Event) => draft.unstored.value && event.preventDefault();
    addEventListener("beforeunload", warn);
    return () => {
      removeEventListener("beforeunload", warn);
      draft.save();
    };
  }, [draft]);

  const shown = file.deleted && !draft.unsaved ? "history" : tab;
  const tabs = [
    ["read", "Read"],
    ...(canWrite.value ? [["edit", "Edit"] as const] : []),
    ["history", "History"],
  ] as const;
  return (
    <Page
      full
      title={fileTitle(path)}
      back={href("documents")}
      about={
        <span class="small">
          {path} · changed <When at={file.updatedAt} />
        </span>
      }
      actions={
        !file.deleted && (
          <>
            {shown === "edit" && <SaveState fileId={fileId} unsaved={draft.unsaved} />}
            <Tabs<string>
              label="View"
              tabs={tabs}
              value={shown}
              onChange={(next) => go("documents", fileId, next)}
            />
            <MenuButton label="Document actions" items={actions(file, draft.text.value)} />
          </>
        )
      }
    >
      <ReloadBanner fileId={fileId} />
      {file.deleted && (
        <Notice tone="warn" text="This document was deleted. Restore a version to bring it back." />
      )}
      {shown === "history" ? (
        <Keyed>
          <History file={file} />
        </Keyed>
      ) : (
        <Loaded from={{ ...following, value: draft.text.value }}>
          {(text) =>
            shown === "edit" ? (
              <Editor draft={draft} text={text} stopped={stopped} />
            ) : (
              <Rendered path={path} text={text} />
            )
          }
        </Loaded>
      )}
    </Page>
  );
}
