import { signal } from "@preact/signals";
import { forgetKeySession } from "../account/keySession";
import { keys } from "../account/keys";
import type { Connection, LockEverythingResponse } from "../api/generated/oauth";
import { call } from "../api/http";
import { toast } from "../ui/toast";
import { count } from "../ui/words";

export const FAMILIES = {
  todo: {
    title: "TODO lists",
    reach: "the items of the lists you pick, and none of the prose around them",
    prefix: "kanban/todo",
  },
  kanban: {
    title: "Kanban",
    reach: "the cards of the boards you pick",
    prefix: "kanban",
  },
  workspace: {
    title: "Workspace",
    reach: "every document, record and board that you can see",
    prefix: "workspace",
  },
} as const;

export type Family = keyof typeof FAMILIES;

export const DURATIONS = [
  ["900", "15 minutes"],
  ["3600", "1 hour"],
  ["14400", "4 hours"],
  ["43200", "12 hours"],
  ["86400", "1 day"],
  ["604800", "7 days"],
] as const;

export const DEFAULT_DURATION = "43200";

/** Counts this tab's changes to connections, so that their list can follow. */
export const grantsChanged = signal(0);

export const canEdit = (connection: Pick<Connection, "scopes">) =>
  connection.scopes.some((scope) => scope.endsWith(":write"));

export async function changeGrants<Reply>(
  method: "POST" | "DELETE",
  path: string,
  args?: object,
): Promise<Reply> {
  try {
    return await call<Reply>(method, path, args);
  } finally {
    grantsChanged.value++;
  }
}

export async function unlockConnection(grantId: string, seconds: string) {
  await changeGrants("POST", `connections/${grantId}/unlock`, {
    ...(await keys().passphrase.leaseKeys()),
    seconds: Number(seconds),
  });
}

export async function lockEverything() {
  const { locked } = await changeGrants<LockEverythingResponse>("POST", "workspaces/{workspace}/lock");
  forgetKeySession();
  toast(`Locked ${count(locked, "connection")} and ended the key sessions.`);
}
