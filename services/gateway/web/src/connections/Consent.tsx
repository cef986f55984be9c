import { useState } from "preact/hooks";
import { account, canWrite } from "../account/account";
import { Entrance } from "../account/forms";
import type { Connection } from "../api/generated/oauth";
import { call, hasCode } from "../api/http";
import { Button } from "../ui/Button";
import { Form, type Values } from "../ui/Form";
import { Loaded, useLoad } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { UnlockFields } from "./ConnectionCard";
import { FAMILIES, type Family, unlockConnection } from "./grants";
import { GrantFields, grantTerms } from "./Picker";

const CONSENT = "/oauth/consent";

interface Request {
  clientName: string;
  clientHost: string | null;
  redirectHost: string;
  redirectIsLocal: boolean;
  family: Family;
  writeRequested: boolean;
}

interface Approval {
  connection: Connection;
  redirectTo: string;
}

const handle = new URLSearchParams(location.search).get("handle") ?? "";

async function fetchRequest(): Promise<Request | null> {
  return call<Request>("GET", CONSENT, { handle }).catch((failure) =>
    hasCode(failure, "NOT_FOUND") ? null : Promise.reject(failure),
  );
}

async function deny() {
  location.assign((await call<{ redirectTo: string }>("POST", `${CONSENT}/deny`, { handle })).redirectTo);
}

function Choose({ request, onApproved }: { request: Request; onApproved: (approval: Approval) => void }) {
  const { clientName, clientHost, redirectHost, redirectIsLocal, family, writeRequested } = request;
  const allow = async (values: Values) =>
    onApproved(await call("POST", CONSENT, { handle, ...(await grantTerms(family, values)) }));
  return (
    <Entrance
      wide
      title={`Connect “${clientName}”?`}
      about={`It asks for ${FAMILIES[family].reach}.`}
      links={<span class="muted small">Signed in as {account.value?.email}</span>}
    >
      <dl class="pairs facts">
        <div>
          <dt>Name vouched for by</dt>
          <dd>{clientHost ?? "Nobody: it named itself"}</dd>
        </div>
        <div>
          <dt>Access is sent to</dt>
          <dd>
            <strong>{redirectHost}</strong>
          </dd>
        </div>
      </dl>
      {redirectIsLocal && (
        <Notice
          tone="warn"
          text="Any program on this computer could be asking. Allow it only if you just started this yourself."
        />
      )}
      <Form submit="Allow" cancel="Deny" onSubmit={allow} onCancel={deny}>
        <GrantFields family={family} writable={writeRequested && canWrite.value} />
      </Form>
    </Entrance>
  );
}

function OfferUnlock({ connection, redirectTo }: Approval) {
  const proceed = () => location.assign(redirectTo);
  return (
    <Entrance
      wide
      title="Connected, and locked"
      about={`“${connection.name}” can read nothing until you unlock it, here or later under Connections.`}
      links={
        <Button look="quiet" onClick={deny}>
          Cancel and disconnect
        </Button>
      }
    >
      <Form
        submit="Unlock and continue"
        cancel="Continue locked"
        onSubmit={(values) => unlockConnection(connection.grantId, values.text("seconds")).then(proceed)}
        onCancel={proceed}
      >
        <UnlockFields />
      </Form>
    </Entrance>
  );
}

/** Where an MCP client sends a person to approve its OAuth request. */
export function Consent() {
  const loaded = useLoad(fetchRequest, []);
  const [approval, setApproval] = useState<Approval>();
  return (
    <Loaded from={loaded}>
      {(request) =>
        request ? (
          <div data-family={request.family}>
            {approval ? <OfferUnlock {...approval} /> : <Choose request={request} onApproved={setApproval} />}
          </div>
        ) : (
          <Entrance
            title="This request has ended"
            about="It was used, ran out, or began in another browser. Start again from your MCP client."
          />
        )
      }
    </Loaded>
  );
}
