import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { button, choose, follow, sees, shown, signedIn, stack, submit, unlock, visit } from "./browser";
import { PASSPHRASE, PASSWORD } from "./stack";

const passphraseFields = (text: string) => ({ "New passphrase": text, "Repeat the passphrase": text });

async function keepRecoveryCode(page: Page) {
  const code = await shown(page, "recovery code");
  await page.getByLabel("I have put it somewhere safe").check();
  await button(page, "Continue").click();
  return code;
}

test("first run: set up, write, forget the passphrase, recover", async () => {
  const page = await visit();
  await submit(
    page,
    { "Setup code": stack.setupCode().trim(), Email: "first@example.org", Password: PASSWORD },
    "Create account",
  );
  await submit(page, passphraseFields("soon to be forgotten"), "Encrypt my workspace");
  const code = await keepRecoveryCode(page);
  await sees(page, "No documents yet");
  await button(page, "New document").last().click();
  await submit(page, { Path: "notes/first" }, "Create");
  await page.getByLabel("Document text").fill("Written in a browser");
  await page.getByText("Saved", { exact: true }).waitFor();
  expect(await page.evaluate(() => document.cookie)).toBe("");

  await page.reload();
  await submit(page, { Passphrase: "a wrong guess" }, "Unlock");
  await sees(page, "That is not your passphrase");
  await button(page, "I forgot my passphrase").click();
  await submit(page, { "Recovery code": code, ...passphraseFields(PASSPHRASE) }, "Set the passphrase");
  expect(await keepRecoveryCode(page)).not.toBe(code);
  expect(await page.getByLabel("Document text").inputValue()).toBe("Written in a browser");

  // The command line opens the keyring that the browser made.
  await stack.run("first", ["login", "--email", "first@example.org"]);
  expect(await stack.run("first", ["connect", "workspace"])).toHaveProperty("token");
  await follow(page, "Account");
  await button(page, "Sign out").click();
  await button(page, "Sign in").waitFor();
});

test("an invited viewer reads under their own passphrase until they are removed", async () => {
  const { page } = await signedIn({ "shared.md": "For the whole team" });
  await follow(page, "Members");
  await button(page, "Invite").click();
  await page.getByLabel("Seat").selectOption("viewer");
  await submit(page, { Email: "guest@example.org" }, "Make an invite");
  const code = await shown(page, "invite code");
  await button(page, "Done").click();

  const guest = await visit();
  await button(guest, "I have an invite").click();
  await submit(
    guest,
    {
      "Invite code": code,
      Email: "guest@example.org",
      Password: PASSWORD,
      ...passphraseFields("the guest's own words"),
    },
    "Join",
  );
  await keepRecoveryCode(guest);
  await follow(guest, "shared");
  await sees(guest, "For the whole team");
  expect(await button(guest, "Edit").count()).toBe(0);

  await follow(page, "Documents");
  await follow(page, "shared");
  await choose(page, "Document actions", "Who can see it");
  await page.getByLabel("Only you and the people ticked below").check();
  await submit(page, {}, "Save");
  await sees(guest, "No documents yet");

  await follow(page, "Audit trail");
  await sees(page, "guest@example.org");
  await follow(page, "Members");
  await choose(page, "Actions for guest@example.org", "Remove");
  await submit(page, {}, "Remove");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await guest.reload();
  await guest.getByRole("heading", { name: /Join a workspace|Sign in/ }).waitFor();
});

test("an access token is shown once, and a passphrase can be changed", async () => {
  const { page } = await signedIn();
  await follow(page, "Access tokens");
  await button(page, "New token").click();
  await submit(page, { Name: "Backup script" }, "Create token");
  const token = await shown(page, "token");
  await button(page, "Done").click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
  expect(await page.content()).not.toContain(token);
  const introspect = async () =>
    (await fetch(`${stack.url}/api/v1/auth/introspect`, { headers: { Authorization: `Bearer ${token}` } }))
      .status;
  expect(await introspect()).toBe(200);
  await button(page, "Revoke Backup script").click();
  await submit(page, {}, "Revoke");
  await expect.poll(introspect).toBe(401);

  await follow(page, "Account");
  await button(page, "Change passphrase").click();
  await submit(
    page,
    { "Current passphrase": PASSPHRASE, ...passphraseFields("some newer words") },
    "Change passphrase",
  );
  await sees(page, "Your passphrase has changed.");
  await page.reload();
  await unlock(page, "some newer words");
});

test("the first load is small, and comes under a strict policy", async () => {
  const responses = await Promise.all(
    ["/", "/console.js", "/console.css", "/icon.svg"].map((path) => fetch(stack.url + path)),
  );
  expect(responses.map(({ headers }) => headers.get("content-encoding"))).toEqual(Array(4).fill("gzip"));
  expect(
    responses.reduce((bytes, { headers }) => bytes + Number(headers.get("content-length")), 0),
  ).toBeLessThan(200_000);
  const headers = responses[0]?.headers;
  expect(headers?.get("content-security-policy")).toMatch(
    /^default-src 'none'(?!.*unsafe).*frame-ancestors 'none'/,
  );
  expect((await fetch(stack.url, { headers: { "If-None-Match": `${headers?.get("etag")}` } })).status).toBe(
    304,
  );
});
