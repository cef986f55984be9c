// The scenarios of the official conformance suite that need no fixture tool, prompt or resource.
import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import { test } from "node:test";
import { consent, listen, owner, run, stack } from "./world.ts";

const SUITE = "node_modules/.bin/conformance";
const EITHER_ERA = ["tools-list", "dns-rebinding-protection"];
const SCENARIOS = {
  "2025-11-25": [...EITHER_ERA, "server-initialize", "ping"],
  "2026-07-28": [...EITHER_ERA, "http-header-validation", "server-stateless", "caching"],
};

const { token, mcpUrl } = await owner.cli("connect", "todo", "move.md", "--write");

// The suite cannot send a token, so this adds one and changes nothing else.
const proxy = await listen((incoming, outgoing) => {
  const headers = [...incoming.rawHeaders, "Authorization", `Bearer ${token}`];
  const forwarded = request(mcpUrl, { method: incoming.method, headers }, (reply) =>
    reply.pipe(outgoing.writeHead(reply.statusCode!, reply.rawHeaders)),
  );
  incoming.pipe(forwarded.on("error", () => outgoing.destroy()));
});

for (const [version, scenarios] of Object.entries(SCENARIOS)) {
  for (const scenario of scenarios) {
    test(`${version}: ${scenario}`, async () => {
      const target = ["--url", `http://127.0.0.1:${proxy.port}/mcp`, "--spec-version", version, "--scenario", scenario];
      const { stdout } = await run(SUITE, ["server", ...target, "--expected-failures", "needs-fixtures.yaml"]);
      assert.match(stdout, /Passed: [1-9]/);
    });
  }
}

test("the issuer's metadata and its authorization code grant", async () => {
  const { server, port } = await listen();
  await once(server.close(), "close");
  const body = JSON.stringify({ client_name: "Conformance", redirect_uris: [`http://127.0.0.1:${port}/callback`] });
  const { client_id } = await (await fetch(`${stack.url}/oauth/register`, { method: "POST", body })).json();

  const suite = run(SUITE, ["authorization", "--url", stack.url, "--client-id", client_id, "--resource", mcpUrl, "-p", `${port}`]);
  const printed = new Promise<string>((found) =>
    suite.child.stdout!.on("data", (text) => /\S+\/oauth\/authorize\?\S+/.exec(text)?.forEach(found)),
  );
  const [{ stdout }] = await Promise.all([suite, printed.then(consent)]);
  assert.match(stdout, /Total: [1-9]\d* passed, 0 failed/);
});
