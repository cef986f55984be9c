import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { GetMetaResponse } from "../api/generated/keyvault";
import { AUTOMATION, call, scope } from "../api/http";
import type { SecretCode } from "../crypto/secrets";
import { go, place } from "../shell/router";
import { Button } from "../ui/Button";
import { Loaded, useLoad } from "../ui/Loaded";
import { account, loadAccount, seat } from "./account";
import { CreateKeyring, Entrance, Join, KeepRecoveryCode, Recover, SetUp, SignIn, Unlock } from "./forms";
import { endKeySession } from "./keySession";

async function findStage() {
  const state = await loadAccount();
  if (state !== "signed in") return state;
  if (!scope.workspaceId) return "no seat";
  const { encryptionSalt } = await call<GetMetaResponse>("GET", `${AUTOMATION}/meta`);
  if (encryptionSalt) return "locked";
  return seat.value === "owner" ? "no keyring" : "no seat";
}

export async function signOut() {
  await endKeySession();
  await call("POST", "auth/logout");
  location.reload();
}

/** Leads a person through set-up, sign-in and unlocking, and then shows its children. */
export function Gate({ children }: { children: ComponentChildren }) {
  const stage = useLoad(findStage, []);
  const [recovering, setRecovering] = useState(false);
  const [unlocked, setUnlocked] = useState<{ recovery?: SecretCode }>();
  const opened = (recovery?: SecretCode) => {
    if (place.value[0] === "join") go("documents");
    setUnlocked({ recovery });
  };
  const link = (text: string, action: () => unknown) => (
    <Button look="quiet" onClick={action}>
      {text}
    </Button>
  );

  if (unlocked?.recovery) {
    return (
      <Entrance
        title="Keep your recovery code"
        about="It is shown only now. If you forget your passphrase, nothing else can open your documents."
      >
        <KeepRecoveryCode code={unlocked.recovery} onDone={opened} />
      </Entrance>
    );
  }
  if (unlocked) return children;
  if (!stage.value) {
    return (
      <main class="entrance">
        <Loaded from={stage}>{() => null}</Loaded>
      </main>
    );
  }
  if (stage.value === "no seat" || place.value[0] === "join") {
    const about =
      stage.value === "no seat"
        ? "You hold no keys to a workspace. Ask its owner for an invite."
        : "Use the code that you were sent.";
    return (
      <Entrance
        title="Join a workspace"
        about={about}
        links={stage.value === "no seat" ? link("Sign out", signOut) : link("Back", () => go())}
      >
        <Join onDone={opened} />
      </Entrance>
    );
  }
  if (stage.value === "first run") {
    return (
      <Entrance title="Set up Leasehold" about="Make the first account. It owns the workspace.">
        <SetUp onDone={stage.reload} />
      </Entrance>
    );
  }
  if (stage.value === "signed out") {
    return (
      <Entrance title="Sign in" links={link("I have an invite", () => go("join"))}>
        <SignIn onDone={stage.reload} />
      </Entrance>
    );
  }
  if (stage.value === "no keyring") {
    return (
      <Entrance
        title="Choose a passphrase"
        about="Several unrelated words make a good one."
        links={link("Sign out", signOut)}
      >
        <CreateKeyring onDone={opened} />
      </Entrance>
    );
  }
  if (recovering) {
    return (
      <Entrance
        title="Recover your workspace"
        about="This locks every connection, and replaces the recovery code."
        links={link("Back", () => setRecovering(false))}
      >
        <Recover onDone={opened} />
      </Entrance>
    );
  }
  return (
    <Entrance
      title="Unlock your workspace"
      about={`Signed in as ${account.value?.email}. Your keys stay in this tab until you close or reload it.`}
      links={[link("I forgot my passphrase", () => setRecovering(true)), link("Sign out", signOut)]}
    >
      <Unlock onDone={opened} />
    </Entrance>
  );
}
