// The official Python client, which checks every reply against its tool's output schema.
import { test } from "node:test";
import { owner, run } from "./world.ts";

const connections = {
  todo: await owner.cli("connect", "todo", "move.md", "--write"),
  kanban: await owner.cli("connect", "kanban", "board.md", "--write"),
  workspace: owner.agent.connection,
};

for (const mode of ["legacy", "auto"]) {
  test(`it calls each family's tools in ${mode} mode`, async () => {
    await run("python", ["call_tools.py", mode], { CONNECTIONS: JSON.stringify(connections) });
  });
}
