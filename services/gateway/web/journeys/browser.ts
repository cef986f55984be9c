import { execFileSync } from "node:child_process";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { PASSPHRASE, PASSWORD, type Stack, startStack } from "./stack";

export let stack: Stack;
let browser: Browser;

/** Environment for this file's stack. Fill it in before the tests start. */
export const settings: Record<string, string> = {};

beforeAll(async () => {
  const executablePath =
    process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  stack = await startStack(settings);
  browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
});

afterAll(async () => {
  await browser?.close();
  await stack?.stop();
});

/** The console in a fresh profile. The test fails on a script error, a policy violation or a request elsewhere. */
export async function visit(options?: BrowserContextOptions): Promise<Page> {
  const context = await browser.newContext({ baseURL: stack.url, ...options });
  context.setDefaultTimeout(30_000);
  if (process.env.BUNDLE_FROM_DISK) {
    await context.route(/\/console\.(js|css)$/, (route) =>
      route.fulfill({ path: `dist${new URL(route.request().url()).pathname}` }),
    );
  }
  const page = await context.newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(String(error.stack)));
  page.on(
    "console",
    (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on("request", (request) => new URL(request.url()).origin === stack.url || faults.push(request.url()));
  onTestFinished(async ({ task }) => {
    if (task.result?.state === "fail") console.log(await page.locator("main, dialog").last().ariaSnapshot());
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto("/");
  return page;
}

export const button = (within: Pick<Page, "getByRole">, name: string) =>
  within.getByRole("button", { name, exact: true });

export const follow = (page: Page, name: string | RegExp) =>
  page.getByRole("link", { name, exact: true }).first().click();

export const sees = (page: Page, text: string | RegExp) => page.getByText(text).first().waitFor();

/** Fills fields by label and presses a button, in the dialog if one is open. */
export async function submit(page: Page, fields: Record<string, string>, action: string) {
  const form = page.locator("form", { has: button(page, action) });
  for (const [label, value] of Object.entries(fields))
    await form.getByLabel(label, { exact: true }).fill(value);
  await button(form, action).click();
}

export async function choose(page: Page, menu: string, item: string) {
  await button(page, menu).click();
  await page.getByRole("menuitem", { name: item }).click();
}

export async function unlock(page: Page, passphrase = PASSPHRASE) {
  await submit(page, { Passphrase: passphrase }, "Unlock");
  await page.locator(".shell").waitFor();
}

/** A new person with these documents, signed in and unlocked. */
export async function signedIn(documents: Record<string, string> = {}, options?: BrowserContextOptions) {
  const person = await stack.person(documents);
  const page = await visit(options);
  await submit(page, { Email: person.email, Password: PASSWORD }, "Sign in");
  await unlock(page);
  return { ...person, page };
}

export const shown = (page: Page, label: string) =>
  page.getByRole("figure", { name: label }).locator("pre").innerText();
