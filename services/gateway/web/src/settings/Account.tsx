import { account, chooseWorkspace } from "../account/account";
import { NewPassphrase, NewPassword, newPassphrase } from "../account/forms";
import { signOut } from "../account/Gate";
import { forgetKeySession } from "../account/keySession";
import { changePassphrase } from "../account/keys";
import type { ListSessionsResponse } from "../api/generated/oauth";
import { call, scope } from "../api/http";
import { Button } from "../ui/Button";
import { ask } from "../ui/Dialog";
import { Field } from "../ui/Form";
import { Loaded, useLoad } from "../ui/Loaded";
import { Badge } from "../ui/Notice";
import { Page } from "../ui/Page";
import { Table } from "../ui/Table";
import { When } from "../ui/time";
import { toast } from "../ui/toast";
import { capitalised } from "../ui/words";
import { Notifications } from "./Notifications";
import { Setting } from "./Setting";

function askForPassphrase() {
  ask({
    title: "Change your passphrase",
    submit: "Change passphrase",
    body: (
      <>
        <p>This disconnects every agent in the workspace. Your recovery code keeps working.</p>
        <Field label="Current passphrase" name="current" type="password" autocomplete="off" />
        <NewPassphrase />
      </>
    ),
    action: async (values) => {
      await changePassphrase(values.text("current"), newPassphrase(values));
      forgetKeySession();
      toast("Your passphrase has changed.");
    },
  });
}

export function Account() {
  const listed = useLoad(() => call<ListSessionsResponse>("GET", "auth/sessions"), []);
  const askForPassword = () =>
    ask({
      title: "Change your password",
      submit: "Change password",
      body: (
        <>
          <Field label="Current password" name="current" type="password" autocomplete="current-password" />
          <NewPassword label="New password" hint="Your other devices are signed out." />
        </>
      ),
      action: async (values) => {
        await call("POST", "auth/password", {
          currentPassword: values.text("current"),
          newPassword: values.text("password"),
        });
        toast("Your password has changed.");
        await listed.reload();
      },
    });
  const open = (workspaceId: string) => {
    chooseWorkspace(workspaceId);
    location.reload();
  };
  return (
    <Page title="Account" about={account.value?.email} actions={<Button onClick={signOut}>Sign out</Button>}>
      <Setting title="Passphrase" text="Encrypts your documents. It never leaves your devices.">
        <Button label="Change passphrase" onClick={askForPassphrase}>
          Change
        </Button>
      </Setting>
      <Setting title="Password" text="Signs you in to this server.">
        <Button label="Change password" onClick={askForPassword}>
          Change
        </Button>
      </Setting>
      <Notifications />
      <Table
        rows={account.value?.workspaces ?? []}
        keyOf={({ workspaceId }) => workspaceId}
        columns={[
          { title: "Workspace of", cell: ({ ownerEmail }) => ownerEmail },
          { title: "Your seat", cell: ({ seat }) => capitalised(seat) },
          {
            title: "Actions",
            actions: true,
            cell: ({ workspaceId }) =>
              workspaceId === scope.workspaceId ? (
                <Badge tone="good">Open now</Badge>
              ) : (
                <Button onClick={() => open(workspaceId)}>Open</Button>
              ),
          },
        ]}
      />
      <Loaded from={listed}>
        {({ sessions }) => (
          <Table
            rows={sessions}
            keyOf={({ id }) => id}
            columns={[
              { title: "Signed in", cell: ({ createdAt }) => <When at={createdAt} /> },
              {
                title: "Last used",
                roomy: true,
                cell: ({ lastUsedAt }) => lastUsedAt && <When at={lastUsedAt} />,
              },
              {
                title: "Actions",
                actions: true,
                cell: ({ id, current }) =>
                  current ? (
                    <Badge tone="good">This browser</Badge>
                  ) : (
                    <Button onClick={() => call("DELETE", `auth/sessions/${id}`).then(listed.reload)}>
                      End
                    </Button>
                  ),
              },
            ]}
          />
        )}
      </Loaded>
    </Page>
  );
}
