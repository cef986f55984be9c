//! Documents as people name them on the command line.

use std::path::Path;

use anyhow::{Context, Result};
use leasehold_client::sync::place_in_folder;
use leasehold_crypto::DocumentPath;

/// A file in a synced folder, as the shell completes it, or else a path from the workspace's root.
pub fn path(typed: &str) -> Result<DocumentPath> {
    let synced = place_in_folder(Path::new(typed));
    let path = synced.as_deref().and_then(Path::to_str).unwrap_or(typed.trim_start_matches("./"));
    DocumentPath::parse(path).with_context(|| {
        format!(
            "{typed:?} is neither in a synced folder nor a path inside the workspace, such as plans/move.md"
        )
    })
}
