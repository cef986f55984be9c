import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { button, choose, follow, sees, shown, signedIn, submit } from "./browser";
import { Agent } from "./stack";

test("lend a list: born locked and read-only, then unlocked, locked, invalid and disconnected", async () => {
  const { page, agent: helper } = await signedIn({
    "move.md": "- [ ] Van\n",
    "board.md": "---\nkanban-plugin: board\n---\n\n## A\n\n- [ ] Card\n",
  });
  await follow(page, "Connections");
  await button(page, "New connection").click();
  await page.getByLabel("board.md").check();
  await submit(page, { Name: "Reader" }, "Connect");
  await page.getByRole("alert").getByText("board.md").waitFor();
  await button(page, "Remove board.md").click();
  await page.getByLabel("move.md").check();
  await submit(page, {}, "Connect");

  const card = page.getByRole("article", { name: "Reader" });
  await card.getByText("Read-only").waitFor();
  await button(card, "New token").click();
  const token = await shown(page, "token");
  expect(await shown(page, "set-up")).toContain("claude mcp add");
  await button(page, "Cursor").click();
  const { url, headers } = JSON.parse(await shown(page, "set-up")).mcpServers["leasehold-todo"];
  expect(headers.Authorization).toBe(`Bearer ${token}`);
  await button(page, "Done").click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
  expect(await page.content()).not.toContain(token);

  const agent = new Agent({ mcpUrl: url, token });
  const status = async () => (await agent.call("todo_list_documents")).status;
  expect(await status()).toBe(423);
  await button(card, "Unlock").click();
  await page.getByLabel("Unlock for").selectOption("15 minutes");
  await submit(page, {}, "Unlock");
  await card.getByText(/Unlocked for 1[45] min/).waitFor();
  const [{ documentId }] = (await agent.tool("todo_list_documents")).documents;
  expect(
    (await agent.call("todo_create_item", { documentId, title: "No", idempotencyKey: "1" })).status,
  ).toBe(403);
  await choose(page, "Actions for Reader", "Lock");
  await expect.poll(status).toBe(423);

  await helper.tool("move_document", { fromPath: "move.md", toPath: "moved.md", expectedVersion: 1 });
  await card.getByRole("listitem").filter({ hasText: "move.md" }).getByText("Invalid").waitFor();
  expect(await button(card, "Unlock").isDisabled()).toBe(true);
  expect(await button(card, "New token").isDisabled()).toBe(true);
  await choose(page, "Actions for Reader", "Disconnect");
  await submit(page, {}, "Disconnect");
  await expect.poll(status).toBe(401);

  await button(page, "Lock everything").click();
  await sees(page, "Locked 1 connection");
  expect((await helper.call("list_documents")).status).toBe(423);
});

test("review a run and put it back, keeping later work", async () => {
  const { page, agent } = await signedIn({ "move.md": "- [ ] Van\n- [ ] Boxes\n", "rent.md": "Rent: 900\n" });
  agent.run = "overnight";
  await agent.replace("move.md", "[ ] Van", "[x] Van");
  await agent.replace("rent.md", "900", "950");
  agent.run = "later";
  await agent.replace("move.md", "Boxes", "Crates");
  await agent.replace("rent.md", "950", "975");

  await follow(page, "Runs");
  await follow(page, "overnight");
  await page.locator("ins", { hasText: "[x] Van" }).waitFor();
  await button(page, "Put back this run").click();
  await sees(page, "changed again in 1 file");
  expect(await agent.read("move.md")).toContain("[x] Van");
  await submit(page, {}, "Put back the rest");
  await expect.poll(() => agent.read("move.md")).toBe("- [ ] Van\n- [ ] Crates\n");
  expect(await agent.read("rent.md")).toBe("Rent: 975\n");
});

test("a run with more files than one undo can name is put back", async () => {
  const { page, agent, cli, folder } = await signedIn();
  for (let number = 0; number <= 1000; number++) writeFileSync(join(folder, `${number}.md`), "Imported\n");
  await cli("sync", folder);
  await follow(page, "Runs");
  await page
    .getByRole("row", { name: /and 999 more/ })
    .getByRole("link")
    .click();
  await button(page, "Put back this run").click();
  await submit(page, {}, "Put back");
  await expect.poll(async () => (await agent.call("read_document", { path: "1000.md" })).status).toBe(404);
});

test("records are filtered and edited, and a board is drawn and handed over", async () => {
  const { page, agent } = await signedIn();
  await agent.tool("create_record", {
    title: "Fix the gate",
    status: "todo",
    description: "The **hinge** sticks.",
  });
  await follow(page, "Records");
  await button(page, "New record").click();
  await submit(page, { Title: "Paint the fence", Labels: "outside, summer" }, "Create");
  await sees(page, "This page is empty");
  await follow(page, "Records");
  await page.getByLabel("Status").selectOption("todo");
  await sees(page, /^1 record$/);
  await follow(page, "Fix the gate");
  await page.locator("strong", { hasText: "hinge" }).waitFor();
  await button(page, "Edit fields").click();
  await page.getByLabel("Status").selectOption("done");
  await submit(page, {}, "Save");
  await expect.poll(async () => (await agent.tool("list_records", { status: "done" })).total).toBe(1);

  await follow(page, "Boards");
  await button(page, "New board").click();
  await submit(page, { Title: "Garden", Brief: "## Beds\n\n- Tulips\n- Beans" }, "Create");
  const note = page.getByRole("application").getByText("Tulips");
  const before = await note.boundingBox();
  await button(page, "Zoom in").click();
  await page.getByRole("application").press("ArrowLeft");
  await expect.poll(async () => (await note.boundingBox())?.width).toBeGreaterThan(Number(before?.width));
  await button(page, "Hand to an agent").click();
  expect(await shown(page, "brief")).toMatch(/<<<BOARD_CONTENT>>>.*Tulips/s);
});

test("no page overflows a phone", async () => {
  const { page } = await signedIn(
    { "a-long-name-that-does-not-break-anywhere-at-all.md": "- [ ] Van\n" },
    { viewport: { width: 360, height: 700 } },
  );
  for (const section of [
    "documents",
    "lists",
    "kanban",
    "records",
    "boards",
    "attachments",
    "connections",
    "runs",
    "tokens",
    "members",
    "audit",
    "account",
  ]) {
    await button(page, "Menu").click();
    await page.locator(`nav a[href="#/${section}"]`).click();
    await page.locator(`nav a[href="#/${section}"][aria-current]`).waitFor({ state: "attached" });
    await page.locator(".loading").first().waitFor({ state: "detached" });
    expect(await page.locator("main").evaluate((main) => main.scrollWidth), section).toBeLessThanOrEqual(360);
    expect(await page.getByRole("alert").count(), section).toBe(0);
  }
});
