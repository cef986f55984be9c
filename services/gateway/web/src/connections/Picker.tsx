import { useMemo, useState } from "preact/hooks";
import { briefly } from "../account/keySession";
import type { SelectDocumentsResponse, SelectedFile } from "../api/generated/todo";
import { ApiError, call } from "../api/http";
import { useFiltered } from "../documents/Tree";
import { Choice, type Values } from "../ui/Form";
import { VirtualList } from "../ui/VirtualList";
import { liveFiles, paths, refreshCatalog } from "../workspace/catalog";
import { fileName } from "../workspace/files";
import { FAMILIES, type Family } from "./grants";

/** What the person saw when they ticked a file. */
interface Picked {
  path: string;
  fileId?: string;
  lifecycle?: number;
}

function offered(family: Family, path: string): boolean {
  const board = family === "todo" && fileName(path) === "KANBAN.md";
  return /\.md$/i.test(path) && !path.startsWith(".leasehold/") && !board;
}

function Picker({ family }: { family: Family }) {
  const [filter, setFilter] = useState("");
  const [picked, setPicked] = useState<Picked[]>([]);
  const candidates = useMemo(
    () => paths.value.filter((path) => offered(family, path)),
    [paths.value, family],
  );
  const shown = useFiltered(candidates, filter);
  const isPicked = (path: string) => picked.some((pick) => pick.path === path);
  const toggle = (path: string) => {
    const { fileId, lifecycle } = liveFiles.value.get(path) ?? {};
    setPicked(
      isPicked(path) ? picked.filter((pick) => pick.path !== path) : [...picked, { path, fileId, lifecycle }],
    );
  };
  return (
    <fieldset class="stack tight">
      <legend>{family === "todo" ? "Lists" : "Boards"}</legend>
      <input type="hidden" name="picked" value={JSON.stringify(picked)} />
      <input
        type="search"
        aria-label="Filter documents"
        placeholder="Filter by path"
        onInput={(event) => setFilter(event.currentTarget.value)}
      />
      <div class="picker">
        {shown.length === 0 ? (
          <p class="muted loading grow">
            {candidates.length
              ? "No path matches."
              : "There are no Markdown documents yet. Make or sync one first."}
          </p>
        ) : (
          <VirtualList label="Documents to pick from" rows={shown} rowHeight={32} keyOf={(path) => path}>
            {(path) => (
              <label class="branch">
                <input type="checkbox" checked={isPicked(path)} onChange={() => toggle(path)} />
                <span class="clip">{path}</span>
              </label>
            )}
          </VirtualList>
        )}
      </div>
      <div class="row wrap">
        {picked.map(({ path }) => (
          <button
            key={path}
            type="button"
            class="badge good chip"
            aria-label={`Remove ${path}`}
            onClick={() => toggle(path)}
          >
            {fileName(path)} ×
          </button>
        ))}
      </div>
    </fieldset>
  );
}

/** The fields that say what a grant reaches. `writable` offers edit permission, which is off until ticked. */
export function GrantFields({ family, writable }: { family: Family; writable: boolean }) {
  return (
    <>
      {family !== "workspace" && <Picker key={family} family={family} />}
      {writable && (
        <Choice
          label="Allow edits"
          name="write"
          hint="Otherwise the agent can only read. Every edit can be put back from Runs."
        />
      )}
      {family === "todo" && (
        <Choice
          label="Strict format"
          name="strict"
          hint="Refuses lists without TODO frontmatter, or with anything but items in their sections."
        />
      )}
    </>
  );
}

async function select(family: Family, picked: Picked[], strict?: boolean): Promise<SelectedFile[]> {
  if (picked.length === 0) throw new Error("Pick at least one document.");
  const request = { paths: picked.map(({ path }) => path), strict };
  const { documents } = await briefly(() =>
    call<SelectDocumentsResponse>("POST", `${FAMILIES[family].prefix}/selection`, request),
  ).catch((failure) => {
    const path = failure instanceof ApiError && failure.envelope.details?.path;
    throw typeof path === "string" && !failure.message.includes(path)
      ? new Error(`${path}: ${failure.message}`)
      : failure;
  });
  const changed = picked.find(
    (pick, index) =>
      pick.fileId !== documents[index]?.fileId || pick.lifecycle !== documents[index]?.lifecycle,
  );
  if (!changed) return documents;
  await refreshCatalog();
  throw new Error(`${changed.path} was moved or replaced after you picked it. Untick it and pick it again.`);
}

/** Has the server check what was entered in `GrantFields`, and gives the terms of the grant. */
export async function grantTerms(family: Family, values: Values) {
  const strict = family === "todo" ? values.has("strict") : undefined;
  const documents =
    family === "workspace" ? [] : await select(family, JSON.parse(values.text("picked")), strict);
  return { write: values.has("write"), strict, documents };
}
