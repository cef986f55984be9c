import { Diff } from "../documents/Diff";
import type { Entry } from "../outbox/outbox";
import { go } from "../shell/router";
import { Button } from "../ui/Button";
import { CopyBlock } from "../ui/Copy";
import { closeDialog, openDialog } from "../ui/Dialog";
import { Loaded, useLoad } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { toast } from "../ui/toast";
import { catalog } from "./catalog";
import { type Change, flush, outbox } from "./edits";
import { createFile, readText } from "./files";

/** Why writing to a file has stopped, if it has. */
export const refusalOf = (fileId: string) => outbox.of(fileId).find((entry) => entry.refusal)?.refusal;

/** Edits that will not be sent: the refused, those that wait behind one, and those set aside. */
export function keptEdits(): Entry<Change>[] {
  const kept = outbox.entries.value.filter((entry) => entry.setAside || refusalOf(entry.fileId));
  return kept.filter(
    (entry) =>
      !kept.some((later) => later.supersedes && later.series === entry.series && later.id > entry.id),
  );
}

async function discard(entry: Entry<Change>) {
  if (!entry.setAside) await outbox.setAside(entry.fileId);
  await outbox.discard(entry.id);
  if (keptEdits().length === 0) closeDialog();
}

function KeptText({ entry, text }: { entry: Entry<Change>; text: string }) {
  const file = catalog.value.get(entry.fileId);
  const saved = useLoad(async () => (file && !file.deleted ? readText(file) : ""), [file?.version]);
  const saveCopy = async () => {
    const stamp = new Date().toISOString().slice(0, 19).replace("T", " ").replaceAll(":", "");
    const id = await createFile(entry.path.replace(/(\.\w+)?$/, ` (my changes ${stamp})$1`), text);
    await discard(entry);
    go("documents", id);
  };
  return (
    <>
      <p class="muted small">
        Lines marked + are only in your text. Lines marked − are only in the saved document.
      </p>
      <Loaded from={saved}>{(current) => <Diff before={current} after={text} />}</Loaded>
      <div class="row wrap">
        <Button look="primary" onClick={saveCopy}>
          Save mine as a copy
        </Button>
        <Button icon="copy" onClick={() => navigator.clipboard.writeText(text).then(() => toast("Copied."))}>
          Copy my text
        </Button>
      </div>
    </>
  );
}

function KeptEdits() {
  return keptEdits().map((entry) => {
    const { change } = entry;
    return (
      <section key={entry.id} class="card stack">
        <header class="row">
          <h3 class="grow">{entry.path}</h3>
          <Button look="danger" onClick={() => discard(entry)}>
            Discard
          </Button>
        </header>
        {"text" in change ? (
          <KeptText entry={entry} text={change.text} />
        ) : (
          <CopyBlock
            label="your change"
            text={[change.summary, change.args.body].filter(Boolean).join("\n")}
          />
        )}
      </section>
    );
  });
}

export function reviewChanges() {
  openDialog("Review changes", <KeptEdits />, { wide: true });
}

export function ReloadBanner({ fileId }: { fileId: string }) {
  const refusal = refusalOf(fileId);
  if (!refusal) return null;
  return (
    <Notice tone="bad" text={`${refusal} Saving has stopped, and your changes are kept.`}>
      <Button onClick={reviewChanges}>Review changes</Button>
      <Button icon="refresh" onClick={() => outbox.setAside(fileId).then(flush)}>
        Reload
      </Button>
    </Notice>
  );
}
