import { Keyed } from "../account/Keyed";
import { NewDocument } from "../documents/NewDocument";
import { search } from "../documents/Search";
import { href } from "../shell/router";
import { Loaded, useLoad } from "../ui/Loaded";
import { Empty } from "../ui/Notice";
import { Page } from "../ui/Page";
import { catalog, cursor, liveFiles } from "../workspace/catalog";
import { fileTitle } from "../workspace/files";
import { KanbanBoard } from "./KanbanBoard";
import { TodoList } from "./TodoList";

const KINDS = {
  lists: { title: "Lists", about: "Every document that has task items.", icon: "todo", View: TodoList },
  kanban: {
    title: "Kanban",
    about: "Boards in the Obsidian Kanban format.",
    icon: "kanban",
    View: KanbanBoard,
  },
} as const;

type Kind = keyof typeof KINDS;

const boxes = (inside: string) => String.raw`^[\s>]*(?:[-*+]|\d+[.)])\s+\[${inside}\]\s`;

/** Finds likely lists by searching. What a list really holds is for the server's parser to say. */
async function discover(kind: Kind) {
  const counts = async (pattern: string) => {
    const found = await search({ pattern, mode: "count", limit: 1000 });
    return new Map(found.counts.map(({ path, count }) => [path, count]));
  };
  const [boards, typed, all, done] = await Promise.all([
    counts("^kanban-plugin:"),
    counts(String.raw`^(type:\s*["']?todo\b|todo:\s*true)`),
    counts(boxes(".")),
    counts(boxes("[xX]")),
  ]);
  const paths =
    kind === "kanban"
      ? [...boards.keys()]
      : [...new Set([...typed.keys(), ...all.keys()])].filter((path) => !boards.has(path));
  return paths
    .filter((path) => /\.md$/i.test(path))
    .map((path) => ({ path, total: all.get(path) ?? 0, done: done.get(path) ?? 0 }));
}

function Overview({ kind }: { kind: Kind }) {
  const { title, about, icon } = KINDS[kind];
  const found = useLoad(() => discover(kind), [cursor.value]);
  return (
    <Page title={title} about={about} actions={<NewDocument kind={kind} />}>
      <Loaded from={found}>
        {(lists) =>
          lists.length === 0 ? (
            <Empty
              icon={icon}
              title="None yet"
              text="Make one with the button above, or sync a folder that has some."
            />
          ) : (
            <div class="tiles">
              {lists.map(({ path, total, done }) => (
                <a key={path} class="card tile" href={href(kind, liveFiles.value.get(path)?.fileId ?? "")}>
                  <h2 class="clip">{fileTitle(path)}</h2>
                  <span class="muted small clip">{path}</span>
                  <progress max={total || 1} value={done} aria-label="Done" />
                  <span class="muted small">
                    {done.toLocaleString()} of {total.toLocaleString()} done
                  </span>
                </a>
              ))}
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}

export function Lists({ kind, id = "" }: { kind: Kind; id?: string }) {
  const file = catalog.value.get(id);
  const { View } = KINDS[kind];
  return (
    <Keyed>
      {file && !file.deleted ? <View key={id} file={file} /> : <Overview key={kind} kind={kind} />}
    </Keyed>
  );
}
