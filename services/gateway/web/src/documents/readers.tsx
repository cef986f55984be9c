import { account } from "../account/account";
import type { GetReadersResponse } from "../api/generated/docs";
import { call } from "../api/http";
import { listMembers } from "../settings/Members";
import { ask } from "../ui/Dialog";
import { Choice } from "../ui/Form";
import type { File } from "../workspace/catalog";

export async function askForReaders(file: File) {
  const route = `workspaces/{workspace}/files/${file.fileId}/readers`;
  const [{ readers }, { members }] = await Promise.all([
    call<GetReadersResponse>("GET", route),
    listMembers(),
  ]);
  const me = account.value?.userId;
  ask({
    title: "Who can see it",
    submit: "Save",
    body: (
      <>
        <Choice
          label="Only you and the people ticked below"
          name="limited"
          defaultChecked={readers.length > 0}
          hint="Otherwise every member can."
        />
        {members.map(
          ({ userId, email }) =>
            userId !== me && (
              <Choice
                key={userId}
                label={email}
                name="reader"
                value={userId}
                defaultChecked={readers.includes(userId)}
              />
            ),
        )}
      </>
    ),
    action: (values) =>
      call("PUT", route, {
        readers:
          values.has("limited") || (values.has("reader") && readers.length === 0)
            ? [me, ...values.all("reader")]
            : [],
      }),
  });
}
