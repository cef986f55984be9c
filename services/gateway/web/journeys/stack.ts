// A real `leasehold up`, and the command line and an agent to stand beside the browser.
import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";

const BINARY = process.env.LEASEHOLD_BINARY ?? resolve("../../../target/debug/leasehold");

export const PASSWORD = "a password for signing in";
export const PASSPHRASE = "four unrelated café words";

export async function startStack(settings: Record<string, string> = {}) {
  const scratch = mkdtempSync(join(tmpdir(), "leasehold-console-"));
  // Under root, Postgres runs as another user, who must be able to enter.
  chmodSync(scratch, 0o711);
  const dataDir = join(scratch, "server");
  const up = spawn(BINARY, ["up", "--data-dir", dataDir, "--listen", "127.0.0.1:0"], {
    env: { ...process.env, ...settings },
  });
  const exited = once(up, "exit");
  let log = "";
  const url = await new Promise<string>((serving, failed) => {
    const read = (chunk: Buffer) => {
      log += chunk;
      const found = /serving at (http:\/\/[\d.]+:\d+)\D/.exec(log)?.[1];
      if (found) serving(found);
    };
    up.stdout.on("data", read);
    up.stderr.on("data", read);
    exited.then(() => failed(new Error(log)), failed);
  });

  const run = async (home: string, args: string[]) => {
    const secrets = { LEASEHOLD_PASSWORD: PASSWORD, LEASEHOLD_PASSPHRASE: PASSPHRASE };
    const env = {
      ...process.env,
      ...secrets,
      LEASEHOLD_URL: url,
      LEASEHOLD_HOME: join(scratch, home),
      LEASEHOLD_DATA_DIR: dataDir,
    };
    return JSON.parse((await promisify(execFile)(BINARY, [...args, "--json"], { env })).stdout);
  };

  /** Someone with a workspace of their own, made by the command line. */
  const person = async (documents: Record<string, string> = {}, email = `${randomUUID()}@example.org`) => {
    const cli = (...args: string[]) => run(email, args);
    await cli("init", "--email", email, "--setup-code", (await cli("admin", "setup-code")).setupCode);
    const agent = new Agent(await cli("connect", "workspace", "--write", "--name", "Helper"));
    for (const [path, content] of Object.entries(documents))
      await agent.tool("write_document", { path, content });
    const folder = join(scratch, `folder-${email}`);
    mkdirSync(folder);
    return { email, cli, agent, folder };
  };

  const stop = async () => {
    up.kill();
    await exited;
    rmSync(scratch, { recursive: true });
  };
  return { url, run, person, stop, setupCode: () => readFileSync(join(dataDir, "setup-code"), "utf8") };
}

export type Stack = Awaited<ReturnType<typeof startStack>>;

/** Calls a connection's tools over REST. */
export class Agent {
  run = "seed";

  readonly connection: { mcpUrl: string; token: string };

  constructor(connection: Agent["connection"]) {
    this.connection = connection;
  }

  call(name: string, args: object = {}): Promise<Response> {
    const { mcpUrl, token } = this.connection;
    const headers = {
      Authorization: `Bearer ${token}`,
      "Content-Type": "application/json",
      "x-leasehold-run": this.run,
    };
    return fetch(mcpUrl.replace(/mcp$/, `tools/${name}`), {
      method: "POST",
      headers,
      body: JSON.stringify(args),
    });
  }

  async tool(name: string, args: object = {}) {
    const response = await this.call(name, args);
    if (!response.ok) throw new Error(`${name}: ${await response.text()}`);
    return response.json();
  }

  async read(path: string): Promise<string> {
    return (await this.tool("read_document", { path })).content;
  }

  replace(path: string, oldText: string, newText: string) {
    return this.tool("edit_document", { path, edits: [{ op: "replace", oldText, newText }] });
  }
}
