//! `leasehold up --demo`: the main job, done once on a sample list with the real commands.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use leasehold_merge::LineDiff;
use serde_json::{Value, json};
use tokio::process::Command;

use super::data_dir::{DataDir, random_secret};
use super::readiness;

const EMAIL: &str = "demo@example.org";
const LIST: &str = "move.md";
const SAMPLE: &str = "\
# Moving house

The agent sees the items below, but not this paragraph.

- [ ] Book the van
- [ ] Renew the lease
  Ask about the deposit.
- [x] Measure the sofa
";
const MCP_VERSION: &str = "2025-11-25";
/// Marks a folder as one that the demo made, and so may empty.
const MARKER: &str = "made-by-demo";

/// The demo's own data directory, inside the real one.
pub fn data_dir(real: &DataDir) -> Result<DataDir> {
    let demo = DataDir(real.join("demo"));
    ensure!(
        !demo.0.exists() || demo.join(MARKER).exists(),
        "{} is not the demo's: move it, or use another --data-dir",
        demo.0.display()
    );
    Ok(demo)
}

/// Discards the last demo. The caller has claimed the folder.
pub fn reset(demo: &DataDir) -> Result<()> {
    std::fs::write(demo.join(MARKER), "")?;
    for entry in std::fs::read_dir(&demo.0)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            std::fs::remove_dir_all(entry.path())?;
        }
    }
    super::data_dir::remove_if_present(&demo.join(super::up::SETUP_CODE))
}

pub async fn perform(demo: &DataDir, url: &str, setup_code: &str) -> Result<()> {
    let owner =
        Owner { url, home: demo.join("client"), password: random_secret(), passphrase: random_secret() };
    let notes = demo.join("notes");
    let folder = notes.to_str().context("the data directory's name is not UTF-8")?;
    std::fs::create_dir(&notes)?;
    std::fs::write(notes.join(LIST), SAMPLE)?;
    owner.run(&["init", "--email", EMAIL, "--setup-code", setup_code]).await?;
    owner.run(&["sync", folder]).await?;
    let connection = owner.run(&["connect", "todo", LIST, "--write", "--name", "Demo agent"]).await?;
    let agent = Agent {
        url: format!("{url}/api/v1/kanban/todo/mcp"),
        token: connection["token"].as_str().context("connect gave no token")?,
    };

    agent.edit_list().await?;
    owner.run(&["sync", folder]).await?;
    let edited = std::fs::read(notes.join(LIST))?;
    let Owner { home, password, passphrase, .. } = &owner;
    println!(
        "
A sample list was encrypted, synced and lent to an agent. Over MCP the agent ticked one item and
added another. After the next sync, {folder}/{LIST} differs by:

{diff}
Attach your own agent to the same list. Any MCP client takes this URL and header:

  claude mcp add --transport http leasehold-demo {mcp_url} --header \"Authorization: Bearer {token}\"

Then fetch what it did:

  LEASEHOLD_URL={url} LEASEHOLD_HOME='{home}' LEASEHOLD_PASSPHRASE={passphrase} leasehold sync '{folder}'

Or open {url} as {EMAIL}, with password {password} and passphrase {passphrase}
The next demo starts afresh. Still serving; Ctrl-C stops it.",
        diff = LineDiff::new(SAMPLE.as_bytes(), &edited).unified(3),
        mcp_url = connection["mcpUrl"].as_str().unwrap_or(&agent.url),
        token = agent.token,
        home = home.display(),
    );
    Ok(())
}

struct Owner<'a> {
    url: &'a str,
    home: PathBuf,
    password: String,
    passphrase: String,
}

impl Owner<'_> {
    async fn run(&self, arguments: &[&str]) -> Result<Value> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(arguments).arg("--json").kill_on_drop(true);
        command.env_remove("LEASEHOLD_TOKEN").env_remove("LEASEHOLD_WORKSPACE");
        command.env("LEASEHOLD_URL", self.url).env("LEASEHOLD_HOME", &self.home);
        command.env("LEASEHOLD_PASSWORD", &self.password).env("LEASEHOLD_PASSPHRASE", &self.passphrase);
        let output = command.output().await?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "the demo's `leasehold {}` failed: {complaint}", arguments[0]);
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}

struct Agent<'a> {
    url: String,
    token: &'a str,
}

impl Agent<'_> {
    async fn edit_list(&self) -> Result<()> {
        let client = json!({ "name": "leasehold-demo", "version": env!("CARGO_PKG_VERSION") });
        self.request(
            "initialize",
            json!({ "protocolVersion": MCP_VERSION, "capabilities": {}, "clientInfo": client }),
        )
        .await?;
        let documents = self.call("todo_list_documents", json!({})).await?;
        let id = &documents["documents"][0]["documentId"];
        let list = self.call("todo_read", json!({ "documentId": id, "state": "open" })).await?;
        let van = &list["items"][0]["ref"];
        let tick = json!({ "documentId": id, "idempotencyKey": "tick", "item": van, "done": true });
        self.call("todo_set_done", tick).await?;
        let add = json!({ "documentId": id, "idempotencyKey": "add", "title": "Forward the post" });
        self.call("todo_create_item", add).await.map(drop)
    }

    async fn call(&self, tool: &str, arguments: Value) -> Result<Value> {
        let mut result = self.request("tools/call", json!({ "name": tool, "arguments": arguments })).await?;
        ensure!(result["isError"] != true, "the demo's {tool} failed: {}", result["content"]);
        Ok(result["structuredContent"].take())
    }

    async fn request(&self, method: &str, params: Value) -> Result<Value> {
        let request = (readiness::client(&self.url)?.post(&self.url).bearer_auth(self.token))
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", MCP_VERSION)
            .json(&json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        let mut reply: Value = request.send().await?.error_for_status()?.json().await?;
        ensure!(reply["error"].is_null(), "the demo's {method} failed: {}", reply["error"]);
        Ok(reply["result"].take())
    }
}
