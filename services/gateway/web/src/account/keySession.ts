import { effect, signal } from "@preact/signals";
import type { OpenKeySessionResponse } from "../api/generated/keyvault";
import { call, lastDenial, scope, send } from "../api/http";
import { now } from "../ui/time";
import { keys } from "./keys";

const KEY_SESSIONS = "automation/key-sessions";

export const keySession = scope.keySession;

/** The first key session starts when a page needs it. Once one has ended, the next takes a click. */
export const keySessionEnded = signal(false);

let opening: Promise<void> | null = null;

async function open() {
  const request = { workspaceId: scope.workspaceId, ...(await keys().passphrase.leaseKeys()) };
  const { keySessionId, expiresAt } = await call<OpenKeySessionResponse>("POST", KEY_SESSIONS, request);
  keySession.value = { id: keySessionId, expiresAt };
  keySessionEnded.value = false;
}

export async function ensureKeySession(): Promise<void> {
  if (keySession.peek()) return;
  opening ??= open().finally(() => (opening = null));
  return opening;
}

/** For when the server has already ended it. */
export function forgetKeySession() {
  if (!keySession.peek()) return;
  keySessionEnded.value = true;
  keySession.value = null;
}

export async function endKeySession() {
  const id = keySession.peek()?.id;
  if (id) await send("DELETE", `${KEY_SESSIONS}/${id}`, {}, { keepalive: true });
  forgetKeySession();
}

/** Lends a key session to one action, and leaves none open that was not open before. */
export async function briefly<T>(action: () => Promise<T>): Promise<T> {
  if (keySession.peek()) return action();
  const endedBefore = keySessionEnded.peek();
  await ensureKeySession();
  try {
    return await action();
  } finally {
    await endKeySession();
    keySessionEnded.value = endedBefore;
  }
}

effect(() => {
  if (lastDenial.value?.code === "KEY_SESSION_EXPIRED") forgetKeySession();
});
effect(() => {
  if (keySession.value && keySession.value.expiresAt <= now.value) forgetKeySession();
});
addEventListener("pagehide", () => endKeySession().catch(() => {}));
