import { useState } from "preact/hooks";
import { canWrite } from "../account/account";
import type { ListConnectionsResponse } from "../api/generated/oauth";
import { call } from "../api/http";
import { Button } from "../ui/Button";
import { closeDialog, openDialog } from "../ui/Dialog";
import { Field, Form, type Values } from "../ui/Form";
import { Loaded, useLoad } from "../ui/Loaded";
import { Empty } from "../ui/Notice";
import { Page } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import { now } from "../ui/time";
import { toast } from "../ui/toast";
import { cursor } from "../workspace/catalog";
import { ClientSetup } from "./ClientSetup";
import { ConnectionCard } from "./ConnectionCard";
import { changeGrants, FAMILIES, type Family, grantsChanged, lockEverything } from "./grants";
import { GrantFields, grantTerms } from "./Picker";

/** Locks, uses and OAuth grants made elsewhere are not on the change stream. */
const POLL_MS = 15_000;

const FAMILY_TABS = Object.entries(FAMILIES).map(([family, { title }]) => [family as Family, title] as const);

function NewConnection() {
  const [family, setFamily] = useState<Family>("todo");
  const create = async (values: Values) => {
    await changeGrants("POST", "connections", {
      family,
      name: values.text("name"),
      ...(await grantTerms(family, values)),
    });
    closeDialog();
    toast("Connected, and locked. Make a token for the agent, then unlock.");
  };
  return (
    <Form submit="Connect" onSubmit={create} onCancel={closeDialog}>
      <div class="stack tight">
        <Tabs label="What it reaches" tabs={FAMILY_TABS} value={family} onChange={setFamily} />
        <p class="muted small">It reaches {FAMILIES[family].reach}.</p>
      </div>
      <Field
        label="Name"
        name="name"
        placeholder="Claude Code on my laptop"
        autocomplete="off"
        hint="Signs its edits. It is stored unencrypted."
      />
      <GrantFields family={family} writable={canWrite.value} />
    </Form>
  );
}

function FromTheClient() {
  const [family, setFamily] = useState<Family>("todo");
  return (
    <details class="card">
      <summary>Or start from your MCP client, with no token to copy</summary>
      <div class="stack">
        <p class="muted">
          Give the client this address. It opens a page here, where you pick what it may reach.
        </p>
        <Tabs label="What it reaches" tabs={FAMILY_TABS} value={family} onChange={setFamily} />
        <ClientSetup family={family} url={`${location.origin}/api/v1/${FAMILIES[family].prefix}/mcp`} />
      </div>
    </details>
  );
}

function ConnectionList() {
  const listed = useLoad(
    () => call<ListConnectionsResponse>("GET", "connections"),
    [grantsChanged.value, cursor.value, Math.floor(now.value / POLL_MS)],
  );
  return (
    <Loaded from={listed}>
      {({ connections }) =>
        connections.length === 0 ? (
          <Empty
            icon="plug"
            title="No agent is connected"
            text="Choose New connection to lend an agent exactly the documents you pick, for as long as you choose."
          />
        ) : (
          FAMILY_TABS.map(([family, title]) => {
            const own = connections.filter((connection) => connection.family === family);
            return (
              own.length > 0 && (
                <section key={family} class="stack tight">
                  <h2>{title}</h2>
                  <div class="tiles broad">
                    {own.map((connection) => (
                      <ConnectionCard key={connection.grantId} connection={connection} />
                    ))}
                  </div>
                </section>
              )
            );
          })
        )
      }
    </Loaded>
  );
}

export function Connections() {
  return (
    <Page
      title="External connections"
      about="What agents may reach, and until when."
      actions={
        <>
          <Button icon="lock" look="danger" onClick={lockEverything}>
            Lock everything
          </Button>
          <Button icon="plus" look="primary" onClick={() => openDialog("New connection", <NewConnection />)}>
            New connection
          </Button>
        </>
      }
    >
      <ConnectionList />
      <FromTheClient />
    </Page>
  );
}
