//! What a sync did, or in a dry run would do.

use std::collections::BTreeMap;

use serde::Serialize;

use super::reconcile::Step;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Upload,
    /// A local rename, made in the workspace.
    Move,
    /// A local deletion, made in the workspace.
    Delete,
    Download,
    Merge,
    /// A move in the workspace, made in the folder.
    Rename,
    /// A deletion in the workspace: the local file went to the trash.
    Trash,
    /// Both versions were kept: the workspace's under the name, and this machine's beside it.
    Conflict,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub action: Action,
    pub path: String,
    /// Where the file went, or for a conflict the local copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub changes: Vec<Change>,
    /// Paths that a rule leaves out, with the reason.
    pub skipped: BTreeMap<String, String>,
    /// Paths that should have synced and did not, with the reason.
    pub failed: BTreeMap<String, String>,
    /// The server had been restored from a backup.
    pub restored: bool,
}

/// Files sent or fetched so far in this round.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}

impl Report {
    pub fn count(&self, action: Action) -> usize {
        self.changes.iter().filter(|change| change.action == action).count()
    }

    pub(super) fn record(&mut self, action: Action, path: &str, to: Option<&str>) {
        self.changes.push(Change { action, path: path.into(), to: to.map(Into::into) });
    }

    /// A dry run records its steps as planned, so it cannot tell whether a merge will clash.
    pub(super) fn record_step(&mut self, step: &Step) {
        match step {
            Step::Forget { .. } | Step::Note { .. } | Step::SetAside { id: Some(_), .. } => {}
            Step::SetAside { path, .. } => self.record(Action::Conflict, path, None),
            Step::Trash { path, .. } => self.record(Action::Trash, path, None),
            Step::Rename { from, to, .. } => self.record(Action::Rename, from, Some(to)),
            Step::Fetch { path, edited: true, .. } => self.record(Action::Merge, path, None),
            Step::Fetch { path, .. } => self.record(Action::Download, path, None),
            Step::Delete { path, .. } => self.record(Action::Delete, path, None),
            Step::Move { from, to, .. } => self.record(Action::Move, from, Some(to)),
            Step::Upload { path, .. } => self.record(Action::Upload, path, None),
        }
    }

    pub(super) fn fail(&mut self, path: &str, reason: impl ToString) {
        self.failed.insert(path.into(), reason.to_string());
    }
}
