import { computed, effect, signal } from "@preact/signals";
import type { GetAccountResponse, GetSetupResponse } from "../api/generated/oauth";
import { call, hasCode, lastDenial, scope } from "../api/http";

const CHOSEN_WORKSPACE = "workspace";

export const account = signal<GetAccountResponse | null>(null);

export const seat = computed(
  () => account.value?.workspaces.find((held) => held.workspaceId === scope.workspaceId)?.seat,
);

export const canWrite = computed(() => seat.value !== "viewer");

/** The sign-in ran out, or was revoked, while the console was open. */
export const sessionEnded = signal(false);

effect(() => {
  const denial = lastDenial.value;
  if (denial?.code === "UNAUTHENTICATED" && account.peek()) {
    // Other things answer 401 too, such as a mistyped password. Only this route is sure.
    if (denial.path === "auth/me") sessionEnded.value = true;
    else call("GET", "auth/me").catch(() => {});
  }
});

/** Finds out who is signed in, and picks their workspace. */
export async function loadAccount(): Promise<"signed in" | "signed out" | "first run"> {
  try {
    const me = await call<GetAccountResponse>("GET", "auth/me");
    const chosen = me.workspaces.find((held) => held.workspaceId === localStorage.getItem(CHOSEN_WORKSPACE));
    scope.workspaceId = chosen?.workspaceId ?? me.workspaceId ?? "";
    account.value = me;
    return "signed in";
  } catch (failure) {
    if (!hasCode(failure, "UNAUTHENTICATED")) throw failure;
    return (await call<GetSetupResponse>("GET", "auth/setup")).needed ? "first run" : "signed out";
  }
}

export function chooseWorkspace(workspaceId: string) {
  localStorage.setItem(CHOSEN_WORKSPACE, workspaceId);
}
