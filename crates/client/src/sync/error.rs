//! What stops a sync as a whole. A problem with one file goes in the report instead.

use std::path::PathBuf;

use uuid::Uuid;

use super::rules::STATE_FOLDER;

pub(super) type Result<T> = std::result::Result<T, SyncError>;

#[derive(Debug, thiserror::Error)]
pub enum SyncError {
    #[error(transparent)]
    Server(#[from] crate::Error),
    #[error("Cannot sync {}", root.display())]
    Folder { root: PathBuf, source: std::io::Error },
    #[error("This is inside {}, which is synced as a whole. Sync that folder instead.", outer.display())]
    Nested { outer: PathBuf },
    #[error("Another `leasehold sync` is running in {}. Wait for it, or stop it.", root.display())]
    Busy { root: PathBuf },
    #[error(
        "This folder is bound to another workspace ({bound}), so nothing was changed. Sign in to that one, or \
         remove {STATE_FOLDER} from the folder to add its files to this one."
    )]
    OtherWorkspace { bound: Uuid },
    #[error(
        "{missing} of {tracked} synced files are missing from {}, so nothing was changed. To delete them from the \
         workspace too, add --allow-deletes. To download them again, remove {STATE_FOLDER} from the folder.",
        root.display()
    )]
    LooksWiped { root: PathBuf, missing: usize, tracked: usize },
    #[error("{} or its {STATE_FOLDER} has gone, so nothing was changed. Mount it, then sync again.", root.display())]
    Vanished { root: PathBuf },
    #[error(
        "Refused as a rollback: the server offers an older version of {subject} than this folder has seen. Nothing \
         was changed. If its operator restored a backup, add --after-restore to send your newer files again."
    )]
    Rollback { subject: String },
    #[error("Cannot watch the folder for changes")]
    Watch(#[from] notify::Error),
}
