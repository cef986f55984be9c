import type { CreateTokenResponse, ListTokensResponse, TokenSummary } from "../api/generated/oauth";
import { call, scope } from "../api/http";
import { changeGrants, grantsChanged } from "../connections/grants";
import { Button } from "../ui/Button";
import { CopyBlock } from "../ui/Copy";
import { ask, openDialog } from "../ui/Dialog";
import { Choice, Field, Select, type Values } from "../ui/Form";
import { Loaded, useLoad } from "../ui/Loaded";
import { Badge, Empty } from "../ui/Notice";
import { Page } from "../ui/Page";
import { ShownOnce } from "../ui/ShownOnce";
import { Table } from "../ui/Table";
import { When } from "../ui/time";

const SCOPES = [
  "documents:read",
  "documents:write",
  "assets:read",
  "assets:write",
  "records:read",
  "records:write",
  "agent:invoke",
  "full",
];
const PRESELECTED = /^(documents|assets):/;
const LIFETIMES = [
  ["7", "7 days"],
  ["30", "30 days"],
  ["90", "90 days"],
  ["365", "1 year"],
  ["", "Never"],
] as const;

export function askToRevoke(token: TokenSummary) {
  ask({
    title: `Revoke ${token.name}?`,
    submit: "Revoke",
    danger: true,
    body: "Whatever uses this token stops working at once.",
    action: () => changeGrants("DELETE", `auth/tokens/${token.id}`),
  });
}

async function create(values: Values) {
  const scopes = values.all("scope");
  if (scopes.length === 0) throw new Error("Tick at least one scope.");
  const days = Number(values.text("days"));
  const expiresAt = days ? new Date(Date.now() + days * 86_400_000).toISOString() : undefined;
  const request = { name: values.text("name"), scopes, expiresAt, workspaceId: scope.workspaceId };
  const { name, token } = await changeGrants<CreateTokenResponse>("POST", "auth/tokens", request);
  openDialog(name, <ShownOnce label="token" secret={token} />);
}

function askToCreate() {
  ask({
    title: "New token",
    submit: "Create token",
    body: (
      <>
        <Field
          label="Name"
          name="name"
          autocomplete="off"
          hint="Signs its writes. It is stored unencrypted."
        />
        <fieldset>
          <legend>Scopes</legend>
          <div class="pairs">
            {SCOPES.map((name) => (
              <Choice
                key={name}
                label={name}
                name="scope"
                value={name}
                defaultChecked={PRESELECTED.test(name)}
              />
            ))}
          </div>
        </fieldset>
        <Select label="Expires after" name="days" options={LIFETIMES} initial="90" />
      </>
    ),
    action: create,
  });
}

export function Tokens() {
  const listed = useLoad(() => call<ListTokensResponse>("GET", "auth/tokens"), [grantsChanged.value]);
  return (
    <Page
      title="Access tokens"
      about="For your own scripts. To read a document, a script also needs your passphrase."
      actions={
        <Button icon="plus" look="primary" onClick={askToCreate}>
          New token
        </Button>
      }
    >
      <Loaded from={listed}>
        {({ tokens }) =>
          tokens.length === 0 ? (
            <Empty
              icon="key"
              title="No tokens"
              text="Make one to call the Automation API. For an agent, a connection is safer: it needs no passphrase."
            />
          ) : (
            <Table
              rows={tokens}
              keyOf={(token) => token.id}
              columns={[
                { title: "Name", cell: (token) => token.name },
                {
                  title: "Scopes",
                  cell: (token) => (
                    <span class="row wrap">
                      {token.scopes.map((name) => (
                        <Badge key={name}>{name}</Badge>
                      ))}
                    </span>
                  ),
                },
                {
                  title: "Last used",
                  roomy: true,
                  cell: ({ lastUsedAt }) => (lastUsedAt ? <When at={lastUsedAt} /> : "Never"),
                },
                {
                  title: "Expires",
                  roomy: true,
                  cell: ({ expiresAt }) => (expiresAt ? <When at={expiresAt} /> : "Never"),
                },
                {
                  title: "Actions",
                  actions: true,
                  cell: (token) => (
                    <Button
                      look="quiet"
                      icon="trash"
                      label={`Revoke ${token.name}`}
                      onClick={() => askToRevoke(token)}
                    />
                  ),
                },
              ]}
            />
          )
        }
      </Loaded>
      <section class="stack tight">
        <h2>Workspace id</h2>
        <CopyBlock label="workspace id" text={scope.workspaceId} />
      </section>
    </Page>
  );
}
