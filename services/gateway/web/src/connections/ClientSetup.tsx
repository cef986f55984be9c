import { useState } from "preact/hooks";
import { CopyBlock } from "../ui/Copy";
import { Tabs } from "../ui/Tabs";

const CLIENTS = [
  ["claude", "Claude Code"],
  ["cursor", "Cursor"],
  ["code", "VS Code"],
] as const;

/** Text to paste into an MCP client. Without a token the client signs in through OAuth. */
export function ClientSetup({ family, url, token }: { family: string; url: string; token?: string }) {
  const [client, setClient] = useState<(typeof CLIENTS)[number][0]>("claude");
  const name = `leasehold-${family}`;
  const headers = token ? { Authorization: `Bearer ${token}` } : undefined;
  const json = (value: object) => JSON.stringify(value, null, 2);
  const [where, text] = {
    claude: [
      "Run this in a terminal.",
      `claude mcp add --transport http ${name} ${url}${token ? ` --header "Authorization: Bearer ${token}"` : ""}`,
    ] as const,
    cursor: ["Add this to ~/.cursor/mcp.json.", json({ mcpServers: { [name]: { url, headers } } })] as const,
    code: [
      "Run “MCP: Open User Configuration” and add this.",
      json({ servers: { [name]: { type: "http", url, headers } } }),
    ] as const,
  }[client];
  return (
    <div class="stack tight">
      <Tabs label="MCP client" tabs={CLIENTS} value={client} onChange={setClient} />
      <p class="muted small">{where}</p>
      <CopyBlock label="set-up" text={text} />
    </div>
  );
}
