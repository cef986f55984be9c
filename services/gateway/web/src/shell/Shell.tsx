import type { ComponentChildren } from "preact";
import { useEffect, useErrorBoundary, useRef, useState } from "preact/hooks";
import { sessionEnded } from "../account/account";
import { Brand } from "../account/forms";
import { KeySessionStatus } from "../account/Keyed";
import { ensureKeySession, keySessionEnded } from "../account/keySession";
import { Attachments } from "../attachments/Attachments";
import { Boards } from "../boards/Boards";
import { Connections } from "../connections/Connections";
import { Documents } from "../documents/Documents";
import { Lists } from "../lists/Lists";
import { Records } from "../records/Records";
import { Runs } from "../runs/Runs";
import { Account } from "../settings/Account";
import { Audit } from "../settings/Audit";
import { Members } from "../settings/Members";
import { Tokens } from "../settings/Tokens";
import { Button } from "../ui/Button";
import { Icon, type IconName } from "../ui/Icon";
import { Notice } from "../ui/Notice";
import { explain } from "../ui/toast";
import { count } from "../ui/words";
import { connected } from "../workspace/catalog";
import { outbox } from "../workspace/edits";
import { keptEdits, refusalOf, reviewChanges } from "../workspace/Review";
import { href, place } from "./router";

interface Section {
  name: string;
  title: string;
  icon: IconName;
  /** Starts a group in the sidebar. */
  group?: string;
  page: (id?: string, tab?: string) => ComponentChildren;
}

const SECTIONS: [Section, ...Section[]] = [
  { name: "documents", title: "Documents", icon: "file", page: (id, tab) => <Documents id={id} tab={tab} /> },
  { name: "lists", title: "Lists", icon: "todo", page: (id) => <Lists kind="lists" id={id} /> },
  { name: "kanban", title: "Kanban", icon: "kanban", page: (id) => <Lists kind="kanban" id={id} /> },
  { name: "records", title: "Records", icon: "table", page: (id) => <Records id={id} /> },
  { name: "boards", title: "Boards", icon: "board", page: (id) => <Boards id={id} /> },
  { name: "attachments", title: "Attachments", icon: "image", page: () => <Attachments /> },
  { name: "connections", title: "Connections", icon: "plug", group: "Agents", page: () => <Connections /> },
  { name: "runs", title: "Runs", icon: "history", page: (id) => <Runs id={id} /> },
  { name: "tokens", title: "Access tokens", icon: "key", group: "Settings", page: () => <Tokens /> },
  { name: "members", title: "Members", icon: "people", page: () => <Members /> },
  { name: "audit", title: "Audit trail", icon: "shield", page: () => <Audit /> },
  { name: "account", title: "Account", icon: "person", page: () => <Account /> },
];

function Sidebar({ current }: { current: Section }) {
  const [open, setOpen] = useState(false);
  return (
    <div class={open ? "sidebar open" : "sidebar"}>
      <header class="row">
        <Brand />
        <button
          type="button"
          class="quiet drawer-toggle"
          aria-label="Menu"
          aria-expanded={open}
          onClick={() => setOpen(!open)}
        >
          <Icon name={open ? "close" : "menu"} />
        </button>
      </header>
      <nav aria-label="Sections">
        {SECTIONS.map((section) => [
          section.group && <h2 key={section.group}>{section.group}</h2>,
          <a
            key={section.name}
            href={href(section.name)}
            aria-current={section === current ? "page" : undefined}
            onClick={() => setOpen(false)}
          >
            <Icon name={section.icon} />
            {section.title}
          </a>,
        ])}
      </nav>
      <KeySessionStatus />
    </div>
  );
}

/** What a person must know on every page: that they are cut off, or that edits of theirs are not saved. */
function Banners({ fileId = "" }: { fileId?: string }) {
  const kept = keptEdits();
  const waiting = outbox.entries.value.filter((entry) => !entry.setAside && !refusalOf(entry.fileId));
  return (
    <>
      {sessionEnded.value ? (
        <Notice tone="bad" text="You have been signed out. Unsent edits are kept in this browser.">
          <Button onClick={() => location.reload()}>Sign in</Button>
        </Notice>
      ) : (
        !connected.value && (
          <Notice
            tone="warn"
            text="Offline. Edits are kept encrypted in this browser, and sent when the server is back."
          />
        )
      )}
      {keySessionEnded.value && waiting.some((entry) => "tool" in entry.change) && (
        <Notice tone="warn" text="Some edits to lists need a key session before they can be sent.">
          <Button onClick={ensureKeySession}>Send them</Button>
        </Notice>
      )}
      {kept.length > 0 && !refusalOf(fileId) && (
        <Notice tone="warn" text={`${count(kept.length, "change")} of yours could not be saved.`}>
          <Button onClick={reviewChanges}>Review changes</Button>
        </Notice>
      )}
    </>
  );
}

/** Keeps the sidebar and the outbox working when one page fails to draw. */
function Contained({ children }: { children: ComponentChildren }) {
  const [failure] = useErrorBoundary((error) => reportError(error));
  return failure ? <Notice tone="bad" text={`This page failed to draw: ${explain(failure)}`} /> : children;
}

export function Shell() {
  const [name, id, tab] = place.value;
  const section = SECTIONS.find((candidate) => candidate.name === name) ?? SECTIONS[0];
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    // Never a document's title: browsers keep page titles in their history.
    document.title = `${section.title} · Leasehold`;
    main.current?.focus();
  }, [section]);
  return (
    <div class="shell">
      <Sidebar current={section} />
      <main ref={main} key={section.name} tabIndex={-1}>
        <Banners fileId={id} />
        <Contained>{section.page(id, tab)}</Contained>
      </main>
    </div>
  );
}
