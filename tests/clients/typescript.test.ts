// The official TypeScript client, given nothing but a URL.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { consent, listen, owner, stack } from "./world.ts";

/** The least that an application gives the SDK: somewhere to keep what it learns. */
function memory(redirectUrl: string) {
  const kept: Record<string, any> = {};
  const keep = (name: string) => (value: unknown) => void (kept[name] = value);
  const authProvider = {
    redirectUrl,
    clientMetadata: { client_name: "Official client", redirect_uris: [redirectUrl] },
    clientInformation: () => kept.client,
    saveClientInformation: keep("client"),
    tokens: () => kept.tokens,
    saveTokens: keep("tokens"),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: keep("verifier"),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: keep("discovery"),
    redirectToAuthorization: keep("authorizationUrl"),
    invalidateCredentials: () => void delete kept.tokens,
  };
  return { kept, authProvider };
}

for (const [mode, version] of [
  ["legacy", "2025-11-25"],
  ["auto", "2026-07-28"],
] as const) {
  test(`${version}: discovery, registration, consent, a tool call, a refresh and a revocation`, async () => {
    const { port } = await listen((_, response) => response.end("Connected"));
    const { kept, authProvider } = memory(`http://127.0.0.1:${port}/callback`);
    const newTransport = () =>
      new StreamableHTTPClientTransport(new URL("/api/v1/kanban/todo/mcp", stack.url), { authProvider });
    const newClient = () => new Client({ name: "check", version: "1" }, { versionNegotiation: { mode } });

    const first = newTransport();
    await assert.rejects(newClient().connect(first), UnauthorizedError);
    await first.finishAuth((await consent(String(kept.authorizationUrl))).searchParams);
    const client = newClient();
    await client.connect(newTransport());
    assert.equal(client.getNegotiatedProtocolVersion(), version);
    assert.equal((await client.listTools()).tools.length, 8);

    const call = async (name: string, args = {}): Promise<any> => {
      const result = await client.callTool({ name, arguments: args });
      assert.ok(!result.isError, JSON.stringify(result));
      return result.structuredContent;
    };
    const [{ documentId }] = (await call("todo_list_documents")).documents;
    await call("todo_create_item", { documentId, idempotencyKey: version, title: `Speak ${version}` });
    assert.match(await owner.agent.read("move.md"), new RegExp(`- \\[ \\] Speak ${version}\n$`));

    const before = kept.tokens.refresh_token;
    kept.tokens.access_token = "lh_oauth_expired";
    assert.equal((await call("todo_read", { documentId })).items.at(-1).title, `Speak ${version}`);
    assert.notEqual(kept.tokens.refresh_token, before);

    const body = new URLSearchParams({ client_id: kept.client.client_id, token: kept.tokens.refresh_token });
    const revocation = await fetch(kept.discovery.authorizationServerMetadata.revocation_endpoint, { method: "POST", body });
    assert.equal(revocation.status, 200);
    await assert.rejects(call("todo_list_documents"), UnauthorizedError);
    await client.close();
  });
}
