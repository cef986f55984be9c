import { useState } from "preact/hooks";
import { canWrite } from "../account/account";
import type { ListVersionsResponse, VersionSummary } from "../api/generated/docs";
import { AUTOMATION, call } from "../api/http";
import { href } from "../shell/router";
import { Button } from "../ui/Button";
import { Loaded, useLoad } from "../ui/Loaded";
import { When } from "../ui/time";
import { toast } from "../ui/toast";
import { type File, refreshCatalog } from "../workspace/catalog";
import { readText } from "../workspace/files";
import { Diff } from "./Diff";

const PAGE_SIZE = 50;

function Version({ file, summary, older }: { file: File; summary: VersionSummary; older: boolean }) {
  const { version, runId } = summary;
  const text = (of: number) => readText({ fileId: file.fileId, version: of });
  const texts = useLoad(() => Promise.all([older ? text(version - 1) : "", text(version)]), []);
  const restore = async () => {
    const expectedVersion = file.deleted ? undefined : file.version;
    await call("POST", `${AUTOMATION}/documents/versions/restore`, {
      path: file.path,
      fileId: file.fileId,
      version,
      expectedVersion,
    });
    await refreshCatalog();
    toast(`Restored version ${version} as a new version.`);
  };
  return (
    <section class="stack scrolls">
      <header class="row wrap">
        <h2 class="grow">{older ? `What version ${version} changed` : `Version ${version}`}</h2>
        {runId && <a href={href("runs", runId)}>See the run</a>}
        {canWrite.value && (file.deleted || version !== file.version) && (
          <Button icon="undo" onClick={restore}>
            Restore this version
          </Button>
        )}
      </header>
      <Loaded from={texts}>{([before, after]) => <Diff before={before} after={after} />}</Loaded>
    </section>
  );
}

async function listVersions({ path, fileId }: File, pages: number) {
  const versions: VersionSummary[] = [];
  let cursor: string | null | undefined;
  do {
    const page = await call<ListVersionsResponse>("GET", `${AUTOMATION}/documents/versions`, {
      path,
      fileId,
      limit: PAGE_SIZE,
      cursor,
    });
    versions.push(...page.versions);
    cursor = page.nextCursor;
  } while (cursor && versions.length < pages * PAGE_SIZE);
  return { versions, more: Boolean(cursor) };
}

export function History({ file }: { file: File }) {
  const [pages, setPages] = useState(1);
  const [chosen, setChosen] = useState<number>();
  const history = useLoad(() => listVersions(file, pages), [file.fileId, file.version, file.path, pages]);
  return (
    <Loaded from={history}>
      {({ versions, more }) => {
        const shown = versions.find(({ version }) => version === chosen) ?? versions[0];
        const older = (than: VersionSummary) =>
          versions.some(({ version }) => version === than.version - 1) || (more && than === versions.at(-1));
        return (
          <div class="history">
            <ol class="plain" aria-label="Versions">
              {versions.map((summary) => (
                <li key={summary.version}>
                  <button
                    type="button"
                    class="branch"
                    aria-current={summary === shown || undefined}
                    onClick={() => setChosen(summary.version)}
                  >
                    Version {summary.version}
                    <p class="muted small clip">
                      <When at={summary.createdAt} />
                      {summary.keyName && ` · ${summary.keyName}`}
                    </p>
                  </button>
                </li>
              ))}
              {more && (
                <li>
                  <Button look="quiet" onClick={() => setPages(pages + 1)}>
                    Show older
                  </Button>
                </li>
              )}
            </ol>
            {shown && <Version key={shown.version} file={file} summary={shown} older={older(shown)} />}
          </div>
        );
      }}
    </Loaded>
  );
}
