// Requests generated from the served OpenAPI document, sound and unsound, against the product.
import assert from "node:assert/strict";
import { pbkdf2Sync } from "node:crypto";
import { test } from "node:test";
import { PASSPHRASE } from "../../services/gateway/web/journeys/stack.ts";
import { owner, PASSWORD, run, stack } from "./world.ts";

async function api(path: string, token: string, body?: object) {
  const request = { method: body ? "POST" : "GET", headers: { Authorization: `Bearer ${token}` }, body: JSON.stringify(body) };
  const response = await fetch(`${stack.url}/api/v1/${path}`, request);
  assert.ok(response.ok, path);
  return response.json();
}

test("no request makes a fault, and every reply fits the document", async () => {
  const { token, workspaceId } = await api("auth/login", "", { email: owner.email, password: PASSWORD });
  const { encryptionSalt, iterations } = await api(`automation/workspaces/${workspaceId}/keyring`, token);
  const keys = pbkdf2Sync(PASSPHRASE, Buffer.from(encryptionSalt, "hex"), iterations, 96, "sha256");
  const [encryptionKeyB64, hmacKeyB64, pathKeyB64] = [0, 32, 64].map((at) => keys.toString("base64", at, at + 32));
  const session = await api("automation/key-sessions", token, { workspaceId, encryptionKeyB64, hmacKeyB64, pathKeyB64 });

  const { stdout } = await run(
    "schemathesis",
    ["run", `${stack.url}/api/v1/openapi.json`, "--max-examples", process.env.EXAMPLES ?? "8"],
    { TOKEN: token, KEY_SESSION: session.keySessionId, WORKSPACE: workspaceId },
  );
  // Had the run ended its own session, the rest of it would have met nothing but 401s.
  const headers = { Authorization: `Bearer ${token}`, "X-Key-Session": session.keySessionId };
  assert.equal((await fetch(`${stack.url}/api/v1/workspace`, { headers })).status, 200);
  console.log(stdout.slice(stdout.indexOf("SUMMARY")));
});
