import { randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { button, choose, follow, sees, signedIn, stack, submit, unlock } from "./browser";

async function append(page: Page, text: string) {
  await page.getByLabel("Document text").press("Control+End");
  await page.keyboard.type(text);
}

/** Everything that the console keeps in IndexedDB, with bytes read as text. */
function storedInBrowser(page: Page): Promise<string[]> {
  return page.evaluate(async () => {
    const result = <T>(request: IDBRequest<T>) =>
      new Promise<T>((done) => request.addEventListener("success", () => done(request.result)));
    const [{ name = "" } = {}] = await indexedDB.databases();
    const rows = await result(
      (await result(indexedDB.open(name))).transaction("entries").objectStore("entries").getAll(),
    );
    return rows.map((row) => JSON.stringify({ ...row, sealed: new TextDecoder().decode(row.sealed) }));
  });
}

test("edit, follow an agent live, search, restore, move and delete", async () => {
  const original = "\uFEFF# Lease\r\n\r\nSee [[Inventory]].\r\n";
  const { page, agent } = await signedIn({
    "home/Lease.md": original,
    "home/Inventory.md": "A piano (upright)\n",
  });
  await follow(page, "Lease");
  await button(page, "Edit").click();
  await append(page, "Signed.\n");
  await expect.poll(() => agent.read("home/Lease.md")).toBe(`${original}Signed.\r\n`);

  await agent.replace("home/Lease.md", "Signed.", "Signed and sent.");
  await expect.poll(() => page.getByLabel("Document text").inputValue()).toContain("Signed and sent.");
  await append(page, "Filed.");
  await expect.poll(() => agent.read("home/Lease.md")).toBe(`${original}Signed and sent.\r\nFiled.`);

  await button(page, "History").click();
  await page.locator("ins", { hasText: "Filed." }).waitFor();
  await page.getByRole("button", { name: /^Version 1\b/ }).click();
  await page.getByRole("heading", { name: "Version 1" }).waitFor();
  await button(page, "Restore this version").click();
  await expect.poll(() => agent.read("home/Lease.md")).toBe(original);

  await page.getByLabel("Find documents").fill("PIANO (");
  await page.keyboard.press("Enter");
  await follow(page, /Inventory\.md, line 1/);
  await choose(page, "Document actions", "Rename or move");
  await submit(page, { Path: "archive/Déménagement" }, "Move");
  await page.getByRole("heading", { name: "Déménagement" }).waitFor();
  expect(await agent.read("archive/Déménagement.md")).toBe("A piano (upright)\n");
  await choose(page, "Document actions", "Delete");
  await submit(page, {}, "Delete");
  await sees(page, "This document was deleted");
  expect((await agent.call("read_document", { path: "archive/Déménagement.md" })).status).toBe(404);
  await button(page, "Restore this version").click();
  await button(page, "Read").waitFor();
  expect(await agent.read("archive/Déménagement.md")).toBe("A piano (upright)\n");
});

test("a deleted document keeps its own history, and no path is both a document and a folder", async () => {
  const { page, agent } = await signedIn({ "Plan.md": "first\n", "Other.md": "second\n", "Kept.md": "" });
  await follow(page, "Plan");
  await button(page, "Edit").waitFor();
  await agent.tool("delete_document", { path: "Plan.md", expectedVersion: 1 });
  await agent.tool("move_document", { fromPath: "Other.md", toPath: "Plan.md", expectedVersion: 1 });
  await agent.tool("delete_document", { path: "Plan.md", expectedVersion: 1 });
  await sees(page, "This document was deleted");
  await button(page, "Restore this version").click();
  await button(page, "Read").waitFor();
  expect(await agent.read("Plan.md")).toBe("first\n");

  await choose(page, "Document actions", "Rename or move");
  await page.getByLabel("Path").fill("Kept.md/Plan");
  await page.keyboard.press("Enter");
  await sees(page, "both a document and a folder");
});

test("an offline edit keeps its base through a reload, and a conflict keeps both texts", async () => {
  const { page, agent } = await signedIn({ "clash.md": "Deposit: 900\n" });
  await follow(page, "clash");
  await button(page, "Edit").click();
  await page.getByLabel("Document text").waitFor();

  await page.context().setOffline(true);
  await append(page, "Ask about interest");
  await sees(page, "Kept in this browser");
  await page.keyboard.press("Control+s");
  await expect.poll(() => storedInBrowser(page)).toHaveLength(1);
  expect((await storedInBrowser(page)).join()).not.toMatch(/interest|clash/);
  await agent.replace("clash.md", "900", "950");
  const address = page.url();
  await page.goto("about:blank");
  await page.context().setOffline(false);
  await page.goto(address);
  await unlock(page);

  await sees(page, "Saving has stopped");
  expect(await page.getByLabel("Document text").isEditable()).toBe(false);
  expect(await agent.read("clash.md")).toBe("Deposit: 950\n");
  await button(page, "Reload").click();
  await expect.poll(() => page.getByLabel("Document text").inputValue()).toBe("Deposit: 950\n");
  await button(page, "Review changes").click();
  await page.locator("ins", { hasText: "Ask about interest" }).waitFor();
  await button(page, "Save mine as a copy").click();
  await page.getByRole("heading", { name: /my changes/ }).waitFor();
  const { documents } = await agent.tool("list_documents", { prefix: "clash (" });
  expect(await agent.read(documents[0].path)).toBe("Deposit: 900\nAsk about interest");
  expect(await storedInBrowser(page)).toEqual([]);
});

test("an offline edit with no rival is sent on reconnecting", async () => {
  const { page, agent } = await signedIn({ "calm.md": "Keys: 2\n" });
  await follow(page, "calm");
  await button(page, "Edit").click();
  await page.getByLabel("Document text").waitFor();
  await page.context().setOffline(true);
  await append(page, "One spare");
  await sees(page, "Kept in this browser");
  await page.context().setOffline(false);
  await expect.poll(() => agent.read("calm.md")).toBe("Keys: 2\nOne spare");
});

test("two tabs that edit one version offline do not overwrite each other", async () => {
  const { page, agent } = await signedIn({ "one.md": "Start\n" });
  await follow(page, "one");
  await button(page, "Edit").click();
  await page.getByLabel("Document text").waitFor();
  const second = await page.context().newPage();
  await second.goto(page.url());
  await unlock(second);
  await second.getByLabel("Document text").waitFor();
  await page.context().setOffline(true);
  await append(page, "Left");
  await append(second, "Right");
  await page.context().setOffline(false);
  await expect.poll(() => agent.read("one.md")).toMatch(/^Start\n(Left|Right)$/);
  const saved = await agent.read("one.md");
  await sees(saved.endsWith("Left") ? second : page, "Saving has stopped");
  expect(await agent.read("one.md")).toBe(saved);
});

test("markup in a document or its name stays text, and no image loads", async () => {
  const name = "<img src=x onerror=alert(1)>";
  const text = `<script>alert(1)</script>\n\n![chart](${stack.url}/leak.png) [run](javascript:alert(1))`;
  const { page } = await signedIn({ [`${name}.md`]: text });
  await follow(page, name);
  await sees(page, "<script>alert(1)</script>");
  await sees(page, `not loaded from ${new URL(stack.url).host}`);
  expect(await page.locator("main :is(img, script, a[href^=javascript])").count()).toBe(0);
});

test("attachments cross between the browser and a synced folder of 10,000 notes", async () => {
  const { page, cli, folder } = await signedIn({ "plan.md": "![[floor plan.png]]" });
  writeFileSync(
    join(folder, "floor plan.png"),
    await page.screenshot({ clip: { x: 0, y: 0, width: 40, height: 30 } }),
  );
  mkdirSync(join(folder, "many"));
  for (let note = 1; note <= 10_000; note++) writeFileSync(join(folder, `many/note ${note}.md`), `${note}`);
  const scan = randomBytes(2 << 20);
  await follow(page, "Attachments");
  await button(page, "Upload").click();
  await page
    .getByLabel("Files")
    .setInputFiles({ name: "scan.pdf", mimeType: "application/pdf", buffer: scan });
  await submit(page, {}, "Encrypt and upload");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    button(page, "Download attachments/scan.pdf").click(),
  ]);
  expect(readFileSync(await download.path()).equals(scan)).toBe(true);
  await cli("sync", folder);
  expect(readFileSync(join(folder, "attachments/scan.pdf")).equals(scan)).toBe(true);

  await follow(page, "Documents");
  await sees(page, "10,001 documents");
  await follow(page, "plan");
  await expect
    .poll(() => page.getByAltText("floor plan.png").evaluate((image: HTMLImageElement) => image.naturalWidth))
    .toBe(40);
  await button(page, "many").click();
  await page.getByRole("link", { name: "note 1", exact: true }).waitFor();
  expect(await page.getByRole("listitem").count()).toBeLessThan(100);
  await page.getByLabel("Find documents").fill("note 9999");
  await follow(page, "note 9999");
  await page.getByRole("article").getByText("9999").waitFor();
});
