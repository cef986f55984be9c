//! Keeps a folder and a workspace in step, encrypting on this machine.
//!
//! A sync is a few rounds. Each reads the server's changes (`catalog`), looks at the folder (`scan`), plans from
//! those and the remembered `state` (`reconcile`), and applies the plan (`incoming`, then `outgoing`). Every write
//! is conditional on what the plan saw, and one that finds something else is planned again in the next round.

mod catalog;
mod disk;
mod error;
mod incoming;
mod outgoing;
mod reconcile;
mod renames;
mod report;
mod round;
mod rules;
mod scan;
mod stamp;
mod state;
#[cfg(test)]
mod tests;
mod watch;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use leasehold_crypto::DocumentPath;
use leasehold_errors::Code;

pub use error::SyncError;
pub use report::{Action, Change, Progress, Report};

use crate::{Error, Vault};
use catalog::Reading;
use error::Result;
use reconcile::{Plan, Step, reconcile};
use round::Round;
use rules::{Rules, STATE_FOLDER};
use scan::{Hold, Scan};
use state::State;

const MAX_ROUNDS: usize = 12;
/// Fewer deletions than this are never taken for an accident, unless they empty the folder.
const MANY_DELETIONS: usize = 20;

#[derive(Clone, Default)]
pub struct Options {
    /// Dot-files and dot-folders to sync.
    pub include: Vec<DocumentPath>,
    /// Plan, and write nothing on either side.
    pub dry_run: bool,
    /// Send deletions even if they are most of the folder.
    pub allow_deletes: bool,
    /// Take an older server for one restored from a backup, though it does not say so.
    pub after_restore: bool,
}

/// Where a file lies within the synced folder that holds it, if one does. A file that is not there needs an
/// absolute path, since a relative one may be meant from the workspace's root.
pub fn place_in_folder(file: &Path) -> Option<PathBuf> {
    let file = file.canonicalize().ok().or_else(|| file.is_absolute().then(|| file.to_owned()))?;
    let root = file.ancestors().skip(1).find(|folder| folder.join(STATE_FOLDER).exists())?;
    Some(file.strip_prefix(root).ok()?.to_owned())
}

pub struct Folder {
    root: PathBuf,
    options: Options,
    rules: Rules,
    state: State,
    lock: Option<File>,
    /// A scan that no round has used yet.
    fresh_scan: Option<Scan>,
    /// How long a file must stay away to count as deleted or renamed, since editors save by renaming.
    patience: Duration,
}

impl Folder {
    /// Reads the folder and its state. It needs no key, so it can run while the passphrase is stretched.
    pub fn open(root: &Path, options: Options) -> Result<Folder> {
        let opening = |source| SyncError::Folder { root: root.into(), source };
        let root = match root.canonicalize() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => std::path::absolute(root),
            Ok(root) if !root.is_dir() => {
                Err(io::Error::other("it is a file; name the folder that holds it"))
            }
            root => root,
        };
        let mut folder = Folder {
            root: root.map_err(opening)?,
            rules: Rules { included: options.include.clone() },
            options,
            state: State::default(),
            lock: None,
            fresh_scan: None,
            patience: Duration::from_millis(200),
        };
        // A folder that has never synced is left untouched until the passphrase has proved right.
        if folder.root.join(STATE_FOLDER).exists() {
            folder.claim()?;
        } else if let Some(outer) = folder.root.ancestors().find(|outer| state::is_kept_in(outer)) {
            return Err(SyncError::Nested { outer: outer.into() });
        }
        folder.fresh_scan = Some(if folder.root.exists() { folder.scan()? } else { Scan::default() });
        Ok(folder)
    }

    pub async fn sync(&mut self, vault: &Vault, progress: &dyn Fn(Progress)) -> Result<Report> {
        let mut report = Report::default();
        loop {
            match self.run_rounds(vault, progress, &mut report).await {
                // Each attachment is a request, so a first sync can outrun a plan's limit.
                Err(SyncError::Server(Error::Refused(refusal))) if refusal.code == Code::RateLimited => {
                    tokio::time::sleep(Duration::from_secs(refusal.retry_after.unwrap_or(1).into())).await;
                }
                result => return result.map(|()| report),
            }
        }
    }

    async fn run_rounds(
        &mut self,
        vault: &Vault,
        progress: &dyn Fn(Progress),
        report: &mut Report,
    ) -> Result<()> {
        if self.lock.is_none() {
            self.claim()?;
        } else if self.state.has_vanished() {
            return Err(SyncError::Vanished { root: self.root.clone() });
        }
        let mut reading = if self.options.after_restore { Reading::AfterRestore } else { Reading::Changes };
        for rounds_left in (0..MAX_ROUNDS).rev() {
            catalog::read(vault, &mut self.state, reading, report).await?;
            self.options.after_restore = false;
            let scan = self.fresh_scan.take().map_or_else(|| self.scan(), Ok)?;
            let patience_ends = Instant::now() + self.patience;
            let steps = self.plan(&scan, report)?;
            if self.options.dry_run {
                return self.rehearse(steps, &scan, report);
            }
            let finished = steps.iter().all(|step| matches!(step, Step::Note { .. }));
            let round =
                Round::new(&self.root, vault, &mut self.state, &scan, report, progress, patience_ends);
            let setbacks = round.apply(steps).await?;
            if finished {
                break;
            }
            // A write that is refused again and again may be aimed at a version that the server has lost.
            let is_stuck = !setbacks.is_empty() && rounds_left == MAX_ROUNDS / 2;
            reading = if is_stuck { Reading::Everything } else { Reading::Changes };
            if rounds_left == 0 {
                report.failed.extend(setbacks);
            }
        }
        self.state.save_compactly().map_err(|source| self.failure(source))
    }

    /// A file that is forgotten gets its real step a round later, so a dry run plays that much in memory.
    fn rehearse(&mut self, steps: Vec<Step>, scan: &Scan, report: &mut Report) -> Result<()> {
        for step in steps {
            if let Step::Forget { id } = step {
                self.state.update(id, |entry| entry.base = None);
            }
        }
        self.plan(scan, report)?.iter().for_each(|step| report.record_step(step));
        Ok(())
    }

    fn plan(&self, scan: &Scan, report: &mut Report) -> Result<Vec<Step>> {
        let Plan { mut steps, skipped, tracked } = reconcile(self.state.entries(), scan, &self.rules);
        let is_gone =
            |step: &&Step| matches!(step, Step::Delete { path, .. } if !scan.files.contains_key(path));
        let missing = steps.iter().filter(is_gone).count();
        let looks_wiped =
            missing > 0 && scan.files.is_empty() || missing >= MANY_DELETIONS && 2 * missing > tracked;
        if looks_wiped && !self.options.allow_deletes {
            return Err(SyncError::LooksWiped { root: self.root.clone(), missing, tracked });
        }
        report.skipped = skipped;
        for (path, hold) in &scan.held {
            match hold {
                Hold::ByRule(reason) => drop(report.skipped.insert(path.clone(), reason.clone())),
                Hold::Unreadable(error) => report.fail(path, error),
            }
        }
        steps.retain(|step| !report.failed.contains_key(step.path()));
        Ok(steps)
    }

    /// Takes the folder's lock, and only then reads its state.
    fn claim(&mut self) -> Result<()> {
        if !self.options.dry_run {
            let lock = disk::lock(&self.root).map_err(|source| self.failure(source))?;
            self.lock = Some(lock.ok_or_else(|| SyncError::Busy { root: self.root.clone() })?);
        }
        self.state = State::load(&self.root).map_err(|source| self.failure(source))?;
        Ok(())
    }

    fn scan(&self) -> Result<Scan> {
        Scan::of(&self.root, &self.rules, &self.state).map_err(|source| self.failure(source))
    }

    fn failure(&self, source: io::Error) -> SyncError {
        SyncError::Folder { root: self.root.clone(), source }
    }
}
