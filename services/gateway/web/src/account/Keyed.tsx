import type { ComponentChildren } from "preact";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { Loaded, useLoad } from "../ui/Loaded";
import { Empty } from "../ui/Notice";
import { Countdown } from "../ui/time";
import { endKeySession, ensureKeySession, keySession, keySessionEnded } from "./keySession";

function Starting() {
  return <Loaded from={useLoad(ensureKeySession, [])}>{() => null}</Loaded>;
}

/** Shows its children while there is a key session. */
export function Keyed({ children }: { children: ComponentChildren }) {
  if (keySession.value) return children;
  if (!keySessionEnded.value) return <Starting />;
  return (
    <Empty
      icon="lock"
      title="The key session has ended"
      text="For this page the server reads your documents. A key session lets it, for an hour or until you close this tab."
    >
      <Button look="primary" onClick={ensureKeySession}>
        Start a key session
      </Button>
    </Empty>
  );
}

export function KeySessionStatus() {
  const session = keySession.value;
  return (
    <section class="card row small" aria-label="Key session">
      <Icon name={session ? "unlock" : "lock"} />
      <div class="grow">
        <strong>{session ? "Key session" : "No key session"}</strong>
        <p class="muted">
          {session ? <Countdown until={session.expiresAt} units={1} /> : "Keys stay in this tab"}
          {session && " left"}
        </p>
      </div>
      {session && (
        <Button label="End the key session" onClick={endKeySession}>
          End
        </Button>
      )}
    </section>
  );
}
