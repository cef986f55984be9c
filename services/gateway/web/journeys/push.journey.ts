import { generateKeyPairSync, verify } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { button, follow, sees, settings, signedIn, stack } from "./browser";

const received: IncomingMessage[] = [];
const service = createServer((request, response) => {
  received.push(request);
  response.writeHead(request.url === "/gone" ? 410 : 201).end();
}).listen(0, "127.0.0.1");
await once(service, "listening");
const { port } = service.address() as AddressInfo;
const origin = `http://127.0.0.1:${port}`;

const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
const folder = mkdtempSync(join(tmpdir(), "leasehold-push-"));
writeFileSync(join(folder, "key.der"), privateKey.export({ type: "sec1", format: "der" }));
Object.assign(settings, {
  LEASEHOLD_PUSH_KEY_FILE: join(folder, "key.der"),
  LEASEHOLD_PUSH_CONTACT: "mailto:operator@example.org",
  LEASEHOLD_PUSH_ORIGINS: origin,
  LEASEHOLD_PUSH_SECONDS: "1",
});
afterAll(() => {
  service.close();
  rmSync(folder, { recursive: true });
});

const at = (path: string) => received.filter((request) => request.url === path);

/** Someone who turns notifications on. Only the browser's call to its maker's push service is replaced. */
async function subscriber(endpoint: string) {
  const person = await signedIn({}, { permissions: ["notifications"] });
  await person.page.evaluate((endpoint) => {
    PushManager.prototype.subscribe = async () => ({ endpoint }) as PushSubscription;
  }, endpoint);
  await follow(person.page, "Account");
  await button(person.page, "Turn on").click();
  return {
    ...person,
    write: (path: string) => person.agent.tool("write_document", { path, content: "Private" }),
  };
}

test("an agent's change sends a signed, empty push, until the session ends", async () => {
  const { page, write } = await subscriber(`${origin}/browser`);
  await button(page, "Turn off").waitFor();
  await write("one.md");
  await expect.poll(() => at("/browser")).toHaveLength(1);
  const headers = at("/browser")[0]?.headers;
  expect(headers).toMatchObject({ "content-length": "0", ttl: "43200" });
  const [, head, claims = "", signature = ""] =
    /^vapid t=(.+)\.(.+)\.(.+), k=/.exec(`${headers?.authorization}`) ?? [];
  const key = { key: publicKey, dsaEncoding: "ieee-p1363" } as const;
  expect(verify("sha256", Buffer.from(`${head}.${claims}`), key, Buffer.from(signature, "base64url"))).toBe(
    true,
  );
  expect(JSON.parse(Buffer.from(claims, "base64url").toString())).toMatchObject({
    aud: origin,
    sub: "mailto:operator@example.org",
  });

  const devtools = await page.context().newCDPSession(page);
  const registered = new Promise<string>((found) =>
    devtools.on(
      "ServiceWorker.workerRegistrationUpdated",
      ({ registrations: [first] }) => first && found(first.registrationId),
    ),
  );
  await devtools.send("ServiceWorker.enable");
  await devtools.send("ServiceWorker.deliverPushMessage", {
    origin: stack.url,
    registrationId: await registered,
    data: "",
  });
  const shown = () =>
    page.evaluate(async () =>
      (await (await navigator.serviceWorker.ready).getNotifications()).map(({ body }) => body),
    );
  await expect.poll(shown).toEqual(["Something changed in your workspace."]);

  await button(page, "Sign out").click();
  await button(page, "Sign in").waitFor();
  await write("two.md");
  // A later change for someone else shows that the sender has looked since.
  const other = await subscriber(`${origin}/gone`);
  await button(other.page, "Turn off").waitFor();
  await other.write("three.md");
  await expect.poll(() => at("/gone")).toHaveLength(1);
  expect(at("/browser")).toHaveLength(1);

  const { workspaceId } = await other.cli("status");
  const state = async () => (await other.page.request.get(`/api/v1/workspaces/${workspaceId}/push`)).json();
  await expect.poll(state).toMatchObject({ subscribed: false });
});

test("an endpoint at an origin that the operator has not listed is refused", async () => {
  const { page } = await subscriber(`http://localhost:${port}/unlisted`);
  await sees(page, "push service is not allowed");
});
