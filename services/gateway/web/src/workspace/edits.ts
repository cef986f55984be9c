import { account } from "../account/account";
import { ensureKeySession, keySession, keySessionEnded } from "../account/keySession";
import { keys } from "../account/keys";
import type { ItemHandle } from "../api/generated/todo";
import { ApiError, call, scope } from "../api/http";
import { type Entry, Outbox, type Outcome } from "../outbox/outbox";
import { openStorage } from "../outbox/storage";
import { attempt } from "../ui/Button";
import { explain } from "../ui/toast";
import { connected } from "./catalog";
import { writeText } from "./files";

const RETRY_MS = 10_000;

export interface ToolChange {
  tool: string;
  args: { title?: string; body?: string; [name: string]: unknown };
  /** What the person did, for them to read if it is refused. */
  summary: string;
}

export type Change = { text: string } | ToolChange;

export let outbox: Outbox<Change>;

export function callTool<Reply>(tool: string, args: object): Promise<Reply> {
  return call("POST", `${tool.startsWith("todo_") ? "kanban/todo" : "kanban"}/tools/${tool}`, args);
}

async function sendTool({ id, fileId, base }: Entry<Change>, { tool, args }: ToolChange): Promise<Outcome> {
  if (keySessionEnded.peek()) return { kind: "later" };
  await ensureKeySession();
  const subject = tool.startsWith("todo_") ? "item" : "card";
  const request = { ...args, documentId: fileId, idempotencyKey: id, [subject]: base || undefined };
  const reply = await callTool<Record<string, ItemHandle | null>>(tool, request);
  return { kind: "accepted", base: reply[subject]?.ref ?? base };
}

async function send(entry: Entry<Change>): Promise<Outcome> {
  try {
    if ("tool" in entry.change) return await sendTool(entry, entry.change);
    const base = await writeText(entry.fileId, entry.base, entry.change.text);
    return base
      ? { kind: "accepted", base }
      : { kind: "refused", reason: "This document was changed elsewhere while you were editing it." };
  } catch (failure) {
    if (!(failure instanceof ApiError) || failure.envelope.retryable || failure.status === 401)
      return { kind: "later" };
    // The server's sentence for this one is addressed to a model.
    const clash = failure.envelope.code === "ITEM_CONFLICT";
    return { kind: "refused", reason: clash ? "That item was changed elsewhere first." : explain(failure) };
  }
}

export function flush() {
  if (connected.peek()) attempt(() => outbox.flush());
}

/** Recovers the edits that earlier visits left unsent, and keeps trying to send whatever waits. */
export async function openOutbox() {
  const { storage, recovered } = await openStorage<Change>(
    `${scope.workspaceId}/${account.value?.userId}`,
    keys().keyring,
  );
  outbox = new Outbox(storage, send, recovered);
  connected.subscribe(flush);
  keySession.subscribe(flush);
  setInterval(() => outbox.entries.peek().some((entry) => !entry.setAside) && flush(), RETRY_MS);
}
