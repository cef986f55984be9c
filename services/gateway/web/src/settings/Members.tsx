import { account, seat } from "../account/account";
import { wrapForInvite } from "../account/keys";
import type { ListMembersResponse, Member } from "../api/generated/oauth";
import { call } from "../api/http";
import { base64 } from "../crypto/bytes";
import { SecretCode } from "../crypto/secrets";
import { Button } from "../ui/Button";
import { ask, openDialog } from "../ui/Dialog";
import { Field, Select, type Values } from "../ui/Form";
import { Loaded, useLoad } from "../ui/Loaded";
import { MenuButton, type MenuItem } from "../ui/Menu";
import { Badge } from "../ui/Notice";
import { Page } from "../ui/Page";
import { ShownOnce } from "../ui/ShownOnce";
import { Table } from "../ui/Table";
import { When } from "../ui/time";
import { capitalised } from "../ui/words";

const MEMBERS = "workspaces/{workspace}/members";
const INVITES = "workspaces/{workspace}/invites";
const SEATS = [
  ["member", "Member: reads and writes"],
  ["viewer", "Viewer: reads"],
  ["admin", "Admin: also manages members"],
] as const;

export const listMembers = () => call<ListMembersResponse>("GET", MEMBERS);

async function invite(values: Values) {
  const code = SecretCode.generate();
  const email = values.text("email");
  const wrapping = {
    proof: base64(await code.inviteProof()),
    wrappedKeyring: base64(await wrapForInvite(code)),
  };
  await call("POST", INVITES, { email, seat: values.text("seat"), ...wrapping });
  openDialog(
    `Invite for ${email}`,
    <ShownOnce label="invite code" secret={code.printed}>
      <p>It unwraps the workspace's keys, so send it privately. They enter it at {location.origin}/#/join.</p>
    </ShownOnce>,
  );
}

function actions({ userId, email, seat: held, blocked }: Member, reload: () => unknown): MenuItem[] {
  const route = `${MEMBERS}/${userId}`;
  const changeSeat = () =>
    ask({
      title: email,
      submit: "Change seat",
      body: <Select label="Seat" name="seat" options={SEATS} initial={held} />,
      action: (values) => call("PATCH", route, { seat: values.text("seat") }).then(reload),
    });
  const remove = () =>
    ask({
      title: `Remove ${email}?`,
      submit: "Remove",
      danger: true,
      body: "Their tokens and connections end at once. They keep whatever they have already synced.",
      action: () => call("DELETE", route).then(reload),
    });
  return [
    { label: "Change seat", icon: "person", action: changeSeat },
    {
      label: blocked ? "Unblock" : "Block",
      icon: blocked ? "unlock" : "lock",
      action: () => call("PATCH", route, { blocked: !blocked }).then(reload),
    },
    { label: "Remove", icon: "trash", action: remove, danger: true },
  ];
}

export function Members() {
  const listed = useLoad(listMembers, []);
  const manages = seat.value === "owner" || seat.value === "admin";
  const managed = (member: Member) =>
    manages && member.seat !== "owner" && member.userId !== account.value?.userId;
  const askToInvite = () =>
    ask({
      title: "Invite someone",
      submit: "Make an invite",
      body: (
        <>
          <Field label="Email" name="email" type="email" autocomplete="off" />
          <Select label="Seat" name="seat" options={SEATS} />
        </>
      ),
      action: (values) => invite(values).then(listed.reload),
    });
  return (
    <Page
      title="Members"
      about="Each member has a passphrase of their own."
      actions={
        manages && (
          <Button icon="plus" look="primary" onClick={askToInvite}>
            Invite
          </Button>
        )
      }
    >
      <Loaded from={listed}>
        {({ members, invites }) => (
          <>
            <Table
              rows={members}
              keyOf={(member) => member.userId}
              columns={[
                {
                  title: "Member",
                  cell: (member) => (
                    <>
                      {member.email} {member.blocked && <Badge tone="bad">Blocked</Badge>}
                    </>
                  ),
                },
                { title: "Seat", cell: (member) => capitalised(member.seat) },
                { title: "Joined", roomy: true, cell: (member) => <When at={member.joinedAt} /> },
                {
                  title: "Actions",
                  actions: true,
                  cell: (member) =>
                    managed(member) && (
                      <MenuButton
                        label={`Actions for ${member.email}`}
                        items={actions(member, listed.reload)}
                      />
                    ),
                },
              ]}
            />
            {invites.length > 0 && (
              <Table
                rows={invites}
                keyOf={({ id }) => id}
                columns={[
                  { title: "Invited", cell: ({ email }) => email },
                  { title: "Seat", cell: (invited) => capitalised(invited.seat) },
                  { title: "Expires", roomy: true, cell: ({ expiresAt }) => <When at={expiresAt} /> },
                  {
                    title: "Actions",
                    actions: true,
                    cell: ({ id, email }) => (
                      <Button
                        look="quiet"
                        icon="trash"
                        label={`Withdraw the invite for ${email}`}
                        onClick={() => call("DELETE", `${INVITES}/${id}`).then(listed.reload)}
                      />
                    ),
                  },
                ]}
              />
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
