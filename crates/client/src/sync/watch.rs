//! Syncs again whenever either side changes.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;
use tokio::time::timeout;

use super::catalog::{self, Reading};
use super::error::{Result, SyncError};
use super::{Folder, Progress, Report};
use crate::Vault;

const POLL: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(15);
/// Network file systems send no events, so the folder is looked at this often regardless.
const RESCAN: Duration = Duration::from_secs(60);
/// A burst of writes is synced once it pauses this long, or after `LONGEST_BURST`.
const QUIET: Duration = Duration::from_millis(200);
const LONGEST_BURST: Duration = Duration::from_secs(3);

impl Folder {
    /// Runs until an error that waiting cannot cure. `on_sync` hears of every sync, and of any error that ended it.
    pub async fn watch(
        &mut self,
        vault: &Vault,
        progress: &dyn Fn(Progress),
        mut on_sync: impl FnMut(Report, Option<&SyncError>),
    ) -> Result<Infallible> {
        if self.lock.is_none() {
            self.claim()?;
        }
        let touched = Arc::new(Notify::new());
        let _watcher = self.watcher(touched.clone())?;
        // A scan from before the watcher began could miss a change for good.
        (self.fresh_scan, self.patience) = (None, Duration::from_secs(1));
        let (mut due, mut pause, mut synced_at) = (true, POLL, Instant::now());
        loop {
            let mut report = Report::default();
            let mut result = Ok(());
            if !due {
                result = catalog::read(vault, &mut self.state, Reading::Changes, &mut report)
                    .await
                    .map(|news| due = news);
            }
            if due {
                result = self.run_rounds(vault, progress, &mut report).await;
                // Leave to delete most of a folder is for what its owner saw, not for a later accident.
                self.options.allow_deletes &= result.is_err();
                synced_at = Instant::now();
            }
            match result {
                Ok(()) if due => on_sync(report, None),
                Ok(()) => {}
                Err(ref error) if passes(error) => on_sync(report, Some(error)),
                Err(error) => return Err(error),
            }
            pause = if result.is_ok() { POLL } else { LONGEST_RETRY.min(2 * pause) };
            due = wait_for_writes(&touched, pause).await || result.is_err() || synced_at.elapsed() > RESCAN;
        }
    }

    fn watcher(&self, touched: Arc<Notify>) -> Result<RecommendedWatcher> {
        let (root, rules) = (self.root.clone(), self.rules.clone());
        let matters = move |event: Event| {
            let mut paths = event.paths.iter().filter_map(|path| path.strip_prefix(&root).ok());
            event.need_rescan() || paths.any(|path| rules.allows_folder(&path.to_string_lossy()))
        };
        let handler = move |event: notify::Result<Event>| {
            if event.map_or(true, &matters) {
                touched.notify_one();
            }
        };
        let config = Config::default().with_follow_symlinks(false).with_event_kinds(EventKindMask::CORE);
        let mut watcher = RecommendedWatcher::new(handler, config)?;
        watcher.watch(&self.root, RecursiveMode::Recursive)?;
        Ok(watcher)
    }
}

/// Whether an error can end by itself: the server comes back, or the files do.
fn passes(error: &SyncError) -> bool {
    match error {
        SyncError::Server(error) => error.is_retryable(),
        SyncError::LooksWiped { .. } => true,
        _ => false,
    }
}

async fn wait_for_writes(touched: &Notify, longest: Duration) -> bool {
    if timeout(longest, touched.notified()).await.is_err() {
        return false;
    }
    let _ = timeout(LONGEST_BURST, async { while timeout(QUIET, touched.notified()).await.is_ok() {} }).await;
    true
}
