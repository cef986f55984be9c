import { expect, test } from "vitest";
import { type Entry, Outbox, type Outcome } from "./outbox";

/** One document on a server that honours idempotency keys, and a browser's disk. */
function world() {
  const server = { version: 1, text: "first", online: true, loseReply: false };
  const receipts = new Map<string, Outcome>();
  const disk = new Map<string, Entry<string>>();
  const write = (entry: Entry<string>): Outcome => {
    if (entry.base !== String(server.version)) return { kind: "refused", reason: "changed" };
    server.text = entry.change;
    return { kind: "accepted", base: String(++server.version) };
  };
  const send = async (entry: Entry<string>): Promise<Outcome> => {
    if (!server.online) return { kind: "later" };
    const outcome = receipts.get(entry.id) ?? write(entry);
    receipts.set(entry.id, outcome);
    return server.loseReply ? { kind: "later" } : outcome;
  };
  const update = async (put: Entry<string>[], remove: string[]) => {
    for (const entry of put) disk.set(entry.id, entry);
    for (const id of remove) disk.delete(id);
  };
  return { server, disk, open: () => new Outbox({ update }, send, [...disk.values()]) };
}

const typed = (change: string, series = "editor", base = "1") => ({
  fileId: "f",
  path: "a.md",
  series,
  base,
  change,
  supersedes: true,
});

test("successive edits build on the person's own accepted writes", async () => {
  const { server, disk, open } = world();
  const outbox = open();
  for (const text of ["one", "two", "three"]) {
    await outbox.add(typed(text));
    await outbox.flush();
  }
  expect(server).toMatchObject({ version: 4, text: "three" });
  expect(disk.size).toBe(0);
});

test("an edit keeps its base through offline and reload, and a conflict keeps its text", async () => {
  const { server, open } = world();
  const before = open();
  server.online = false;
  await before.add(typed("mine"));
  await before.flush();
  await before.add(typed("mine, longer"));
  Object.assign(server, { online: true, version: 2, text: "theirs" });

  const after = open();
  await after.flush();
  expect(server.text).toBe("theirs");
  expect(after.of("f")[0]?.refusal).toBe("changed");

  await after.setAside("f");
  expect(after.entries.value.map((entry) => entry.change)).toEqual(["mine, longer"]);
  await after.add(typed("merged", "reloaded", "2"));
  await after.flush();
  expect(server.text).toBe("merged");
  expect(open().entries.value).toHaveLength(1);
});

test("a write whose reply was lost is not mistaken for someone else's", async () => {
  const { server, open } = world();
  const before = open();
  server.loseReply = true;
  await before.add(typed("one"));
  await before.flush();
  await before.add(typed("two"));
  server.loseReply = false;
  await open().flush();
  expect(server).toMatchObject({ version: 3, text: "two" });
});

test("two editors on one base do not borrow each other's result", async () => {
  const { server, open } = world();
  const outbox = open();
  await outbox.add(typed("left", "left"));
  await outbox.add(typed("right", "right"));
  await outbox.flush();
  expect(server.text).toBe("left");
  expect(outbox.of("f")).toMatchObject([{ change: "right", refusal: "changed" }]);
});
