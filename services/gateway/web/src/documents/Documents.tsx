import { useState } from "preact/hooks";
import { Keyed } from "../account/Keyed";
import { go, href } from "../shell/router";
import { Badge, Empty, Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { Table } from "../ui/Table";
import { When } from "../ui/time";
import { count } from "../ui/words";
import { catalog, paths, unreadable } from "../workspace/catalog";
import { Document } from "./Document";
import { NewDocument } from "./NewDocument";
import { Search } from "./Search";
import { Tree } from "./Tree";

const RECENT_FILES = 15;

function Recent() {
  const recent = [...catalog.value.values()]
    .sort((a, b) => (a.updatedAt < b.updatedAt ? 1 : -1))
    .slice(0, RECENT_FILES);
  return (
    <Page title="Documents" about={`${count(paths.value.length, "document")}, decrypted in this browser.`}>
      {unreadable.value > 0 && (
        <Notice
          tone="bad"
          text={`Left out: ${count(unreadable.value, "file")} whose path does not decrypt.`}
        />
      )}
      {recent.length === 0 ? (
        <Empty
          icon="file"
          title="No documents yet"
          text="Write one here, or bring a folder of Markdown with the command below."
        >
          <code>leasehold sync ~/notes</code>
          <NewDocument kind="documents" />
        </Empty>
      ) : (
        <Table
          rows={recent}
          keyOf={(file) => file.fileId}
          columns={[
            {
              title: "Recently changed",
              cell: (file) => (
                <>
                  <a href={href("documents", file.fileId)}>{file.path}</a>{" "}
                  {file.deleted && <Badge>Deleted</Badge>}
                </>
              ),
            },
            { title: "When", roomy: true, cell: (file) => <When at={file.updatedAt} /> },
          ]}
        />
      )}
    </Page>
  );
}

export function Documents({ id, tab }: { id?: string; tab?: string }) {
  const [filter, setFilter] = useState("");
  const [searched, setSearched] = useState("");
  const file = catalog.value.get(id ?? "");
  const searching = id === "search" && searched !== "";
  const submit = (event: Event) => {
    event.preventDefault();
    setSearched(filter.trim());
    go("documents", "search");
  };
  return (
    <div class={`documents ${file || searching || paths.value.length === 0 ? "chosen" : ""}`}>
      <aside class="stack tight" aria-label="Browse">
        <form class="row" onSubmit={submit}>
          <input
            class="grow"
            type="search"
            aria-label="Find documents"
            placeholder="Filter, or Enter to search"
            value={filter}
            onInput={(event) => setFilter(event.currentTarget.value)}
          />
          <NewDocument kind="documents" compact />
        </form>
        <Tree filter={searching && filter.trim() === searched ? "" : filter.trim()} current={file?.path} />
      </aside>
      {file && <Document key={file.fileId} file={file} tab={tab} />}
      {searching && (
        <Page full title={`Search for “${searched}”`} back={href("documents")}>
          <Keyed>
            <Search text={searched} />
          </Keyed>
        </Page>
      )}
      {!file && !searching && <Recent />}
    </div>
  );
}
