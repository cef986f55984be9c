import { useMemo, useState } from "preact/hooks";
import { canWrite } from "../account/account";
import { useFiltered } from "../documents/Tree";
import { Button } from "../ui/Button";
import { download } from "../ui/Copy";
import { ask } from "../ui/Dialog";
import { Field } from "../ui/Form";
import { Loaded, useLoad } from "../ui/Loaded";
import { Empty } from "../ui/Notice";
import { Page } from "../ui/Page";
import { When } from "../ui/time";
import { VirtualList } from "../ui/VirtualList";
import { fileName } from "../workspace/files";
import {
  type Attachment,
  deleteAttachment,
  listAttachments,
  readAttachment,
  uploadAttachment,
} from "./assets";

const size = (bytes: number) =>
  bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;

function AttachmentList({ attachments, reload }: { attachments: Attachment[]; reload: () => unknown }) {
  const [filter, setFilter] = useState("");
  const matching = new Set(
    useFiltered(
      useMemo(() => attachments.map(({ path }) => path), [attachments]),
      filter,
    ),
  );
  const remove = (attachment: Attachment) =>
    ask({
      title: `Delete ${fileName(attachment.path)}?`,
      submit: "Delete",
      danger: true,
      body: "Attachments keep no history, so this cannot be put back.",
      action: () => deleteAttachment(attachment).then(reload),
    });
  return (
    <div class="stack listing">
      <input
        type="search"
        aria-label="Filter attachments"
        placeholder="Filter by path"
        onInput={(event) => setFilter(event.currentTarget.value)}
      />
      <div class="card flush stack">
        <VirtualList
          label="Attachments"
          rows={attachments.filter(({ path }) => matching.has(path))}
          rowHeight={42}
          keyOf={({ assetId }) => assetId}
        >
          {(attachment) => (
            <div class="item row padded">
              <span class="grow clip">{attachment.path}</span>
              <span class="muted small roomy">
                {size(attachment.size)} · <When at={attachment.updatedAt} />
              </span>
              <Button
                look="quiet"
                icon="download"
                label={`Download ${attachment.path}`}
                onClick={async () => download(fileName(attachment.path), await readAttachment(attachment))}
              />
              {canWrite.value && (
                <Button
                  look="quiet"
                  icon="trash"
                  label={`Delete ${attachment.path}`}
                  onClick={() => remove(attachment)}
                />
              )}
            </div>
          )}
        </VirtualList>
      </div>
    </div>
  );
}

export function Attachments() {
  const listed = useLoad(listAttachments, []);
  const askToUpload = () =>
    ask({
      title: "Upload",
      submit: "Encrypt and upload",
      body: (
        <>
          <Field label="Files" name="files" type="file" multiple />
          <Field
            label="Folder"
            name="folder"
            defaultValue="attachments"
            required={false}
            autocomplete="off"
          />
        </>
      ),
      action: async (values) => {
        const folder = values.text("folder").trim().replace(/\/$/, "");
        try {
          for (const file of values.files("files"))
            await uploadAttachment(folder ? `${folder}/${file.name}` : file.name, file);
        } finally {
          await listed.reload();
        }
      },
    });
  return (
    <Page
      full
      title="Attachments"
      about="Pictures and other files, encrypted in this browser."
      actions={
        canWrite.value && (
          <Button look="primary" icon="plus" onClick={askToUpload}>
            Upload
          </Button>
        )
      }
    >
      <Loaded from={listed}>
        {(attachments) =>
          attachments.length === 0 ? (
            <Empty
              icon="image"
              title="No attachments"
              text="Upload a picture, then show it in a document with ![[its name.png]]."
            />
          ) : (
            <AttachmentList attachments={attachments} reload={listed.reload} />
          )
        }
      </Loaded>
    </Page>
  );
}
