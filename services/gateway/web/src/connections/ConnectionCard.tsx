import { keys } from "../account/keys";
import type { Connection, ConnectionDocument, CreateConnectionTokenResponse } from "../api/generated/oauth";
import { askToRevoke } from "../settings/Tokens";
import { href } from "../shell/router";
import { Button } from "../ui/Button";
import { ask, openDialog } from "../ui/Dialog";
import { Select } from "../ui/Form";
import { Icon } from "../ui/Icon";
import { useLoad } from "../ui/Loaded";
import { contextMenu, MenuButton, type MenuItem } from "../ui/Menu";
import { Badge, Notice } from "../ui/Notice";
import { ShownOnce } from "../ui/ShownOnce";
import { Countdown, now, When } from "../ui/time";
import { ClientSetup } from "./ClientSetup";
import {
  canEdit,
  changeGrants,
  DEFAULT_DURATION,
  DURATIONS,
  FAMILIES,
  grantsChanged,
  unlockConnection,
} from "./grants";

export function UnlockFields() {
  return (
    <Select
      label="Unlock for"
      name="seconds"
      options={DURATIONS}
      initial={DEFAULT_DURATION}
      hint="Until then the server holds your workspace's keys in memory. The agent never gets them."
    />
  );
}

function Help({ connection }: { connection: Connection }) {
  return (
    <>
      <ul class="stack tight">
        <li>An agent needs a token, and the connection must be unlocked.</li>
        <li>Lock stops the agent at its next call. Its token works again when you unlock.</li>
        <li>Disconnect ends the connection and its tokens for good.</li>
        <li>Moving or deleting a document makes the connection invalid. Make a new one.</li>
      </ul>
      <ClientSetup family={connection.family} url={connection.mcpUrl} token="YOUR_TOKEN" />
    </>
  );
}

function GrantedDocument({ granted, family }: { granted: ConnectionDocument; family: string }) {
  const path = useLoad(() => keys().keyring.openPath(granted), []);
  const name = path.value ?? path.problem;
  return (
    <li class="row">
      <Icon name="file" />
      {granted.valid ? (
        <a class="clip" href={href(family === "todo" ? "lists" : "kanban", granted.fileId)}>
          {name}
        </a>
      ) : (
        <>
          <span class="clip">{name}</span>
          <Badge tone="bad">Invalid</Badge>
        </>
      )}
    </li>
  );
}

export function ConnectionCard({ connection }: { connection: Connection }) {
  const { grantId, name, family, unlockedUntil, lastUsedAt, valid } = connection;
  const route = `connections/${grantId}`;
  const until =
    connection.state === "unlocked" && valid && unlockedUntil && Date.parse(unlockedUntil) > now.value
      ? unlockedUntil
      : null;
  const usable = valid && connection.state !== "expired";

  const lock = () => changeGrants("POST", `${route}/lock`);
  const unlock = () =>
    ask({
      title: `Unlock ${name}`,
      submit: "Unlock",
      body: <UnlockFields />,
      action: (values) => unlockConnection(grantId, values.text("seconds")),
    });
  const disconnect = () =>
    ask({
      title: `Disconnect ${name}?`,
      submit: "Disconnect",
      danger: true,
      body: "Its tokens stop working at once. Your documents stay as they are.",
      action: () => changeGrants("DELETE", route),
    });
  const mint = async () => {
    const { token, mcpUrl } = await changeGrants<CreateConnectionTokenResponse>("POST", `${route}/tokens`);
    openDialog(
      `Token for ${name}`,
      <ShownOnce label="token" secret={token}>
        <ClientSetup family={family} url={mcpUrl} token={token} />
      </ShownOnce>,
    );
  };
  const menu: MenuItem[] = [
    { label: "Lock", icon: "lock", action: lock, disabled: !until },
    { label: "Disconnect", icon: "trash", action: disconnect, danger: true },
    { label: "Refresh", icon: "refresh", action: () => grantsChanged.value++ },
    {
      label: "Help",
      icon: "help",
      action: () => openDialog("How connections work", <Help connection={connection} />),
    },
  ];

  let state = <Badge icon="lock">Locked</Badge>;
  if (!usable) state = <Badge tone="bad">{valid ? "Expired" : "Invalid"}</Badge>;
  else if (until)
    state = (
      <Badge tone="good" icon="unlock">
        Unlocked for <Countdown until={until} />
      </Badge>
    );
  return (
    <article class="card stack connection" aria-label={name} onContextMenu={contextMenu(menu)}>
      <header class="row">
        <div class="grow">
          <h3 class="clip">{name}</h3>
          <p class="muted small">
            {canEdit(connection) ? "Can edit" : "Read-only"}
            {connection.strict && " · strict"}
            {connection.clientId && " · OAuth"} ·{" "}
            {lastUsedAt ? (
              <>
                used <When at={lastUsedAt} />
              </>
            ) : (
              "never used"
            )}
          </p>
        </div>
        <MenuButton label={`Actions for ${name}`} items={menu} />
      </header>
      <ul class="plain stack tight small grow">
        {family === "workspace" && <li class="muted">Reaches {FAMILIES.workspace.reach}.</li>}
        {connection.documents.map((granted) => (
          <GrantedDocument key={granted.fileId} granted={granted} family={family} />
        ))}
        {connection.tokens.map((token) => (
          <li key={token.id} class="row muted">
            <Icon name="key" />
            <span class="grow clip">
              Token made <When at={token.createdAt} />
            </span>
            <button type="button" class="quiet slim" onClick={() => askToRevoke(token)}>
              Revoke
            </button>
          </li>
        ))}
      </ul>
      {!valid && (
        <Notice text="A document was moved, deleted or replaced. Disconnect, then connect it again." />
      )}
      <footer class="row wrap">
        {state}
        <div class="row grow end buttons">
          {!connection.clientId && (
            <Button disabled={!usable} onClick={mint}>
              New token
            </Button>
          )}
          {until ? (
            <Button onClick={lock}>Lock</Button>
          ) : (
            <Button look="primary" disabled={!usable} onClick={unlock}>
              Unlock
            </Button>
          )}
        </div>
      </footer>
    </article>
  );
}
