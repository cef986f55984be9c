import { expect, test } from "vitest";
import { button, choose, follow, sees, signedIn, submit } from "./browser";

test("tick, add, edit and reorder a list while an agent works on it", async () => {
  const { page, agent } = await signedIn({
    "move.md": "Some prose.\n\n* [ ] Van\n* [ ] Boxes\n* [ ] Keys\n",
  });
  const file = () => agent.read("move.md");
  await follow(page, "Lists");
  await follow(page, /move\.md/);
  await page.getByRole("checkbox", { name: "Van" }).check();
  await submit(page, { "New item": "Meter" }, "Add");
  await page.getByRole("checkbox", { name: "Meter" }).check();
  await expect.poll(file).toBe("Some prose.\n\n* [x] Van\n* [ ] Boxes\n* [ ] Keys\n* [x] Meter\n");

  await agent.replace("move.md", "Boxes", "Crates");
  await button(page, "Move Crates").press("ArrowDown");
  await page.keyboard.press("ArrowDown");
  await expect.poll(file).toContain("Van\n* [ ] Keys\n* [x] Meter\n* [ ] Crates\n");
  await button(page, "Move Keys").dragTo(button(page, "Move Van"));
  await button(page, "Keys").click();
  await submit(page, { Title: "Spare keys", Notes: "Two sets" }, "Save");
  await expect.poll(file).toContain("* [ ] Spare keys\n  Two sets\n* [x] Van\n");

  await button(page, "End the key session").click();
  await button(page, "Start a key session").click();
  await sees(page, "Two sets");
});

test("offline, a tick on an untouched item lands and an edit of a changed one is kept", async () => {
  const { page, agent } = await signedIn({ "move.md": "- [ ] Van\n- [ ] Boxes\n" });
  await follow(page, "Lists");
  await follow(page, /move\.md/);
  await button(page, "Boxes").waitFor();
  await page.context().setOffline(true);
  await page.getByRole("checkbox", { name: "Van" }).check();
  await button(page, "Boxes").click();
  await submit(page, { Title: "Twenty boxes" }, "Save");
  await agent.replace("move.md", "Boxes", "Crates");
  await page.context().setOffline(false);

  await sees(page, "Saving has stopped");
  expect(await agent.read("move.md")).toBe("- [x] Van\n- [ ] Crates\n");
  expect(await page.getByRole("checkbox", { name: "Van" }).isDisabled()).toBe(true);
  await button(page, "Reload").click();
  await button(page, "Crates").waitFor();
  await button(page, "Review changes").click();
  await sees(page, "Edit: Twenty boxes");
});

test("cards move by keyboard, pointer and menu", async () => {
  const { page, agent } = await signedIn();
  const file = () => agent.read("launch.md");
  await follow(page, "Kanban");
  await button(page, "New Kanban board").click();
  await submit(page, { Path: "launch" }, "Create");
  for (const title of ["Draft", "Print"]) {
    await page.getByLabel("New card in To do").fill(title);
    await page.keyboard.press("Enter");
  }
  await button(page, "Move Draft").press("ArrowRight");
  await page.keyboard.press("ArrowRight");
  await expect.poll(file).toMatch(/\*\*Complete\*\*\s+- \[x\] Draft/);
  await button(page, "Move Print").dragTo(page.getByRole("heading", { name: "Doing" }));
  await expect.poll(file).toMatch(/## Doing\s+- \[ \] Print/);
  await choose(page, "Actions for Draft", "Archive");
  await expect.poll(file).toMatch(/## Archive\s+- \[x\] Draft/);

  await follow(page, "Connections");
  await button(page, "New connection").click();
  await button(page.getByRole("dialog"), "Kanban").click();
  await page.getByLabel("launch.md").check();
  await page.getByLabel("Allow edits").check();
  await submit(page, { Name: "Planner" }, "Connect");
  await page.getByRole("article", { name: "Planner" }).getByText("Can edit").waitFor();
});

test("a list of 5,000 items draws only what is in view", async () => {
  const items = Array.from({ length: 5000 }, (_, index) => `- [ ] Item ${index + 1}\n`);
  const { page, agent } = await signedIn({ "long.md": items.join("") });
  await follow(page, "Lists");
  await follow(page, /long\.md/);
  await button(page, "Item 1").waitFor();
  await page.locator(".virtual").evaluate((list) => list.scrollTo(0, list.scrollHeight));
  await page.getByRole("checkbox", { name: "Item 5000" }).check();
  expect(await page.getByRole("checkbox").count()).toBeLessThan(100);
  await expect.poll(() => agent.read("long.md")).toContain("- [x] Item 5000");
});
