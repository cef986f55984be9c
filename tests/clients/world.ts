// A running Leasehold with one person in it, and that person's browser.
import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { after } from "node:test";
import { promisify } from "node:util";
import { chromium } from "playwright-core";
import { PASSPHRASE, PASSWORD, startStack } from "../../services/gateway/web/journeys/stack.ts";

export { PASSWORD };
export const stack = await startStack();
after(stack.stop);

export const owner = await stack.person({
  "move.md": "- [ ] Book the van\n",
  "board.md": "---\nkanban-plugin: board\n---\n\n## Doing\n\n- [ ] Paint the hall\n",
});

/** Serves on a free loopback port until the file's tests are over. */
export async function listen(listener?: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return { server, port: (server.address() as AddressInfo).port };
}

/** Runs a program that must succeed. Its output is part of the failure if it does not. */
export function run(program: string, args: string[], env: Record<string, string> = {}) {
  const running = promisify(execFile)(program, args, { env: { ...process.env, ...env }, maxBuffer: 1 << 26 });
  const finished = running.catch((failure) => Promise.reject(new Error(failure.stdout + failure.stderr)));
  return Object.assign(finished, { child: running.child });
}

/** Follows a link to `authorizationUrl`, allows edits to move.md, unlocks, and gives where the browser ends up. */
export async function consent(authorizationUrl: string): Promise<URL> {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  await using browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  const page = await browser.newPage();
  page.setDefaultTimeout(60_000);
  const press = (name: string) => page.getByRole("button", { name, exact: true }).click();
  const fill = (label: string, text: string) => page.getByLabel(label, { exact: true }).fill(text);

  // A hosted client links here from its own site, which is when SameSite cookies matter.
  const { port } = await listen((_, response) => response.setHeader("content-type", "text/html").end("<a>Connect</a>"));
  await page.goto(`http://localhost:${port}`);
  await page.getByText("Connect").evaluate((link, href) => link.setAttribute("href", href), authorizationUrl);
  await page.getByText("Connect").click();

  await fill("Email", owner.email);
  await fill("Password", PASSWORD);
  await press("Sign in");
  await fill("Passphrase", PASSPHRASE);
  await press("Unlock");
  await page.getByRole("checkbox", { name: "move.md" }).check();
  await page.getByRole("checkbox", { name: "Allow edits" }).check();
  await press("Allow");
  await press("Unlock and continue");
  await page.waitForURL((url) => url.pathname === "/callback");
  return new URL(page.url());
}
