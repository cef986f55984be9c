//! `leasehold checkpoints`: name a moment, and roll the workspace back to it.

use anyhow::{Context, Result, bail, ensure};
use leasehold_client::{Method, Workspace};
use leasehold_proto::docs::{
    Checkpoint, CreateCheckpointRequest, CreateCheckpointResponse, DeleteCheckpointResponse,
    DiffCheckpointResponse, GetCheckpointManifestResponse, ListChangesResponse, ListCheckpointsResponse,
    RollbackOperation,
};
use serde_json::json;

use super::caller;
use super::output::{Output, counted, inert, local_time, table};

#[derive(clap::Args)]
pub struct Checkpoints {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Name the workspace's present state
    Create { name: String },
    /// List the documents that have changed since a checkpoint
    Diff {
        /// The checkpoint's id or name
        checkpoint: String,
    },
    /// Take every document back to a checkpoint. Later edits stay in the history
    Rollback {
        /// The checkpoint's id or name
        checkpoint: String,
        /// List the writes, and make none
        #[arg(long)]
        dry_run: bool,
    },
    /// Forget a checkpoint, so that the versions it holds can expire
    Delete {
        /// The checkpoint's id or name
        checkpoint: String,
    },
}

impl Checkpoints {
    pub async fn run(self) -> Result<()> {
        let (workspace, unlocked) = caller::unlocked_workspace().await?;
        let output = self.output;
        let work = async |workspace: Workspace| match self.action {
            None => list(&workspace, output).await,
            Some(Action::Create { name }) => create(&workspace, name, output).await,
            Some(Action::Diff { checkpoint }) => diff(&workspace, &checkpoint, output).await,
            Some(Action::Delete { checkpoint }) => delete(&workspace, &checkpoint, output).await,
            Some(Action::Rollback { checkpoint, dry_run }) => {
                roll_back(&workspace, &checkpoint, dry_run, output).await
            }
        };
        workspace.in_key_session(&unlocked.keys, work).await
    }
}

async fn fetch_all(workspace: &Workspace) -> Result<ListCheckpointsResponse> {
    Ok(workspace.client.get(&workspace.automation_route("checkpoints")).await?)
}

/// The route of the one checkpoint that has this id or name.
async fn route_of(workspace: &Workspace, reference: &str) -> Result<String> {
    let mut found = fetch_all(workspace).await?.checkpoints;
    found.retain(|checkpoint| checkpoint.id == reference || checkpoint.name == reference);
    match found.as_slice() {
        [checkpoint] => Ok(workspace.automation_route(&format!("checkpoints/{}", checkpoint.id))),
        [] => bail!("No checkpoint has that id or name. `leasehold checkpoints` lists them."),
        _ => bail!("Several checkpoints have that name. Give the id that `leasehold checkpoints` shows."),
    }
}

async fn list(workspace: &Workspace, output: Output) -> Result<()> {
    let reply = fetch_all(workspace).await?;
    let row = |point: &Checkpoint| [point.id.clone(), local_time(&point.created_at), point.name.clone()];
    let when_empty = "There are no checkpoints. Make one with `leasehold checkpoints create NAME`.";
    output.print(&reply, || {
        table(["CHECKPOINT", "MADE", "NAME"], reply.checkpoints.iter().map(row), when_empty)
    })
}

async fn create(workspace: &Workspace, name: String, output: Output) -> Result<()> {
    let route = workspace.automation_route("checkpoints");
    let made: CreateCheckpointResponse =
        workspace.client.post(&route, &CreateCheckpointRequest { name }).await?;
    output.print(&made, || format!("Made checkpoint {}.", inert(&made.id)))
}

async fn delete(workspace: &Workspace, reference: &str, output: Output) -> Result<()> {
    let reply: DeleteCheckpointResponse =
        workspace.client.delete(&route_of(workspace, reference).await?).await?;
    output.print(&reply, || "Deleted the checkpoint. No document changed.".to_owned())
}

async fn diff(workspace: &Workspace, reference: &str, output: Output) -> Result<()> {
    let route = route_of(workspace, reference).await? + "/diff";
    let reply: DiffCheckpointResponse = workspace.client.get(&route).await?;
    let rows = reply.changes.iter().map(|change| {
        let from = change.checkpoint_path.as_ref().filter(|path| **path != change.path);
        [change.status.clone(), from.map(|from| format!("{from} -> ")).unwrap_or_default() + &change.path]
    });
    output.print(&reply, || table(["CHANGE", "PATH"], rows, "Nothing has changed since the checkpoint."))
}

async fn roll_back(workspace: &Workspace, reference: &str, dry_run: bool, output: Output) -> Result<()> {
    let route = route_of(workspace, reference).await? + "/manifest";
    let manifest: GetCheckpointManifestResponse = workspace.client.get(&route).await?;
    let operations = &manifest.operations;
    if dry_run || operations.is_empty() {
        let rows = operations.iter().map(|operation| {
            let to = operation.to_path.as_ref().map(|to| format!(" -> {to}")).unwrap_or_default();
            [operation.op.clone(), format!("{}{to}", operation.path)]
        });
        return output.print(&manifest, || table(["WRITE", "PATH"], rows, "There is nothing to roll back."));
    }

    let head = manifest.expected_head_cursor;
    let later: ListChangesResponse =
        workspace.client.get(&workspace.automation_route(&format!("changes?afterCursor={head}"))).await?;
    ensure!(
        later.change_cursor == head,
        "The workspace is being written to. Nothing was changed; try again."
    );

    let run = format!("rollback-{}", &uuid::Uuid::new_v4().simple().to_string()[..8]);
    for (done, operation) in operations.iter().enumerate() {
        apply(workspace, operation, &run).await.with_context(|| {
            format!("Stopped after {done} of {} writes. Run the command again to go on", operations.len())
        })?;
    }
    output.print(&json!({ "run": run, "operations": operations }), || {
        let writes = counted(operations.len(), "write");
        format!("Rolled back with {writes}. To reverse this: leasehold runs undo {run}")
    })
}

async fn apply(workspace: &Workspace, operation: &RollbackOperation, run: &str) -> Result<()> {
    let RollbackOperation { op, path, to_path, version, file_id, expected_version: expected } = operation;
    let write = |method, route| workspace.client.write(method, &workspace.automation_route(route));
    let request = match op.as_str() {
        "delete" => {
            write(Method::DELETE, "documents").query(&json!({ "path": path, "expectedVersion": expected }))
        }
        "move" => write(Method::POST, "documents/move")
            .json(&json!({ "fromPath": path, "toPath": to_path, "expectedVersion": expected })),
        "restore" => write(Method::POST, "documents/versions/restore").json(
            &json!({ "path": path, "version": version, "fileId": file_id, "expectedVersion": expected }),
        ),
        _ => bail!("The server asked for a kind of write that this version of Leasehold does not know"),
    };
    workspace.client.send(request.header(leasehold_authority::metadata::RUN, run)).await?;
    Ok(())
}
