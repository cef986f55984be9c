//! `readers`: who may see a document.

use anyhow::{Context, Result};
use leasehold_client::{Method, Workspace};
use leasehold_proto::docs::{GetReadersResponse, ListDocumentsResponse};
use leasehold_proto::oauth::ListMembersResponse;
use serde_json::json;

use super::caller;
use super::output::Output;

#[derive(clap::Args)]
pub struct Readers {
    /// The document's path in the workspace
    path: String,
    /// Hide it from all but these members. Include yourself
    emails: Vec<String>,
    /// Open it to every member again
    #[arg(long, conflicts_with = "emails")]
    everyone: bool,
    #[command(flatten)]
    output: Output,
}

impl Readers {
    pub async fn run(self) -> Result<()> {
        let path = super::document::path(&self.path)?;
        let (workspace, unlocked) = caller::unlocked_workspace().await?;
        let list = async |keyed: Workspace| {
            let request = keyed.client.request(Method::GET, &keyed.automation_route("documents"));
            keyed.client.json(request.query(&[("limit", "1"), ("prefix", path.as_str())])).await
        };
        let listed: ListDocumentsResponse = workspace.in_key_session(&unlocked.keys, list).await?;
        let document = listed.documents.into_iter().find(|document| document.path == path.as_str());
        let document = document.with_context(|| format!("There is no document at {path}. Sync it first."))?;

        let roster: ListMembersResponse = workspace.client.get(&workspace.route("members")).await?;
        let id_of = |email: &String| {
            let member = roster.members.iter().find(|member| member.email == email.to_lowercase());
            member.map(|member| &member.user_id).with_context(|| format!("{email} is not a member."))
        };
        let ids = self.emails.iter().map(id_of).collect::<Result<Vec<_>>>()?;
        let route = workspace.route(&format!("files/{}/readers", document.file_id));
        let named: GetReadersResponse = if self.everyone || !ids.is_empty() {
            workspace.client.put(&route, &json!({ "readers": ids })).await?
        } else {
            workspace.client.get(&route).await?
        };

        let members = roster.members.iter().filter(|member| named.readers.contains(&member.user_id));
        let emails: Vec<&str> = members.map(|member| member.email.as_str()).collect();
        self.output.print(&json!({ "path": path.as_str(), "readers": emails }), || match emails[..] {
            [] => format!("Every member can see {path}."),
            _ => format!("Only these can see {path}: {}", emails.join(", ")),
        })
    }
}
