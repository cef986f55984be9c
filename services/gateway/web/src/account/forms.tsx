import type { ComponentChildren } from "preact";
import type { JoinResponse } from "../api/generated/oauth";
import { call } from "../api/http";
import { base64, fromBase64 } from "../crypto/bytes";
import { generateKeyring } from "../crypto/keyring";
import { SecretCode } from "../crypto/secrets";
import { Button } from "../ui/Button";
import { CopyBlock, download } from "../ui/Copy";
import { Choice, Field, Form, type Values } from "../ui/Form";
import { chooseWorkspace, loadAccount } from "./account";
import { enrol, recover, unlock } from "./keys";

const MIN_SECRET_LENGTH = 8;

/** Called when a form has done its job, with a recovery code if it made one. */
type Done = { onDone: (recovery?: SecretCode) => unknown };

export function Brand() {
  return (
    <span class="brand grow">
      <img src="/icon.svg" alt="" />
      Leasehold
    </span>
  );
}

export function Entrance(props: {
  title: string;
  about?: string;
  wide?: boolean;
  links?: ComponentChildren;
  children?: ComponentChildren;
}) {
  return (
    <main class="entrance">
      <div>
        <Brand />
      </div>
      <div class={`card stack ${props.wide ? "wide" : ""}`}>
        <header class="stack tight">
          <h1>{props.title}</h1>
          {props.about && <p class="muted">{props.about}</p>}
        </header>
        {props.children}
      </div>
      <div class="row wrap">{props.links}</div>
    </main>
  );
}

const Email = () => <Field label="Email" name="email" type="email" autocomplete="username" />;

export function NewPassword({ label = "Password", hint = "Signs you in. At least 8 characters." }) {
  return (
    <Field
      label={label}
      name="password"
      type="password"
      autocomplete="new-password"
      minLength={MIN_SECRET_LENGTH}
      hint={hint}
    />
  );
}

export function NewPassphrase() {
  return (
    <>
      <Field
        label="New passphrase"
        name="passphrase"
        type="password"
        autocomplete="new-password"
        minLength={MIN_SECRET_LENGTH}
        hint="Encrypts your documents. The server never sees it, and cannot reset it."
      />
      <Field label="Repeat the passphrase" name="repeated" type="password" autocomplete="new-password" />
    </>
  );
}

export function newPassphrase(values: Values): string {
  const passphrase = values.text("passphrase");
  if (passphrase !== values.text("repeated")) throw new Error("The two passphrases differ. Type them again.");
  if (passphrase === values.text("password"))
    throw new Error("The server sees your password, so choose a different passphrase.");
  return passphrase;
}

const credentials = (values: Values) => ({ email: values.text("email"), password: values.text("password") });

export function SetUp({ onDone }: Done) {
  const submit = async (values: Values) => {
    await call("POST", "auth/setup", { ...credentials(values), setupCode: values.text("code").trim() });
    await onDone();
  };
  return (
    <Form submit="Create account" onSubmit={submit}>
      <Field
        label="Setup code"
        name="code"
        autocomplete="off"
        hint="The server printed it, and keeps it in its data folder as setup-code."
      />
      <Email />
      <NewPassword />
    </Form>
  );
}

export function SignIn({ onDone }: Done) {
  const submit = async (values: Values) => {
    await call("POST", "auth/login", credentials(values));
    await onDone();
  };
  return (
    <Form submit="Sign in" onSubmit={submit}>
      <Email />
      <Field label="Password" name="password" type="password" autocomplete="current-password" />
    </Form>
  );
}

export function Join({ onDone }: Done) {
  const submit = async (values: Values) => {
    const code = SecretCode.parse(values.text("code"));
    const passphrase = newPassphrase(values);
    const proof = base64(await code.inviteProof());
    const { workspaceId, wrappedKeyring } = await call<JoinResponse>("POST", "auth/join", {
      ...credentials(values),
      proof,
    });
    chooseWorkspace(workspaceId);
    await loadAccount();
    await onDone(await code.unwrap(workspaceId, fromBase64(wrappedKeyring), (raw) => enrol(raw, passphrase)));
  };
  return (
    <Form submit="Join" onSubmit={submit}>
      <Field label="Invite code" name="code" autocomplete="off" />
      <Email />
      <NewPassword hint="Your password if you have an account here, or else a new one." />
      <NewPassphrase />
    </Form>
  );
}

export function CreateKeyring({ onDone }: Done) {
  return (
    <Form
      submit="Encrypt my workspace"
      onSubmit={async (values) => onDone(await enrol(generateKeyring(), newPassphrase(values)))}
    >
      <NewPassphrase />
    </Form>
  );
}

export function Unlock({ onDone }: Done) {
  return (
    <Form submit="Unlock" onSubmit={(values) => unlock(values.text("passphrase")).then(() => onDone())}>
      <Field label="Passphrase" name="passphrase" type="password" autocomplete="off" ref={focus} />
    </Form>
  );
}

const focus = (input: HTMLInputElement | null) => input?.focus();

export function Recover({ onDone }: Done) {
  const submit = async (values: Values) =>
    onDone(await recover(SecretCode.parse(values.text("code")), newPassphrase(values)));
  return (
    <Form submit="Set the passphrase" onSubmit={submit}>
      <Field label="Recovery code" name="code" autocomplete="off" />
      <NewPassphrase />
    </Form>
  );
}

export function KeepRecoveryCode({ code, onDone }: Done & { code: SecretCode }) {
  return (
    <Form submit="Continue" onSubmit={() => onDone()}>
      <CopyBlock label="recovery code" text={code.printed} />
      <Button icon="download" onClick={() => download("leasehold-recovery-code.txt", `${code.printed}\n`)}>
        Download
      </Button>
      <Choice label="I have put it somewhere safe" name="kept" required />
    </Form>
  );
}
