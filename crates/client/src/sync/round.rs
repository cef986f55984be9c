//! One application of a plan, in batches that are each durable before the next begins.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Instant;

use leasehold_errors::Code;

use super::disk::Disk;
use super::error::{Result, SyncError};
use super::reconcile::Step;
use super::report::{Progress, Report};
use super::rules::Kind;
use super::scan::Scan;
use super::state::State;
use crate::{Error, Vault};

const BATCH_BYTES: u64 = 4 << 20;
const BATCH_DOCUMENTS: usize = 1000;
const BATCH_ASSETS: usize = 64;
/// Each asset is a request of its own.
pub(super) const ASSETS_AT_ONCE: usize = 4;

pub(super) type Attempt<T> = std::result::Result<T, Setback>;

/// Why one file's step was not taken.
pub(super) enum Setback {
    /// One side changed after the plan was made. The next round plans again.
    Overtaken(&'static str),
    Failed(String),
    /// No other file would fare better.
    Fatal(Error),
}

pub(super) const CHANGED_HERE: Setback = Setback::Overtaken("It kept changing in the folder. Sync again.");
pub(super) const CHANGED_THERE: Setback = Setback::Overtaken(
    "It kept changing in the workspace, or a file hidden from you has its name. Sync again.",
);

impl From<io::Error> for Setback {
    fn from(error: io::Error) -> Setback {
        match error.kind() {
            ErrorKind::NotFound => CHANGED_HERE,
            ErrorKind::AlreadyExists => {
                Setback::Overtaken("Something else in the folder has its name. Rename that.")
            }
            _ => Setback::Failed(error.to_string()),
        }
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Setback {
        match (error.code(), &error) {
            (Some(Code::VersionConflict | Code::Conflict | Code::NotFound), _) => CHANGED_THERE,
            (Some(Code::ForbiddenScope | Code::PayloadTooLarge), _) | (_, Error::Crypto(_)) => {
                Setback::Failed(error.to_string())
            }
            _ => Setback::Fatal(error),
        }
    }
}

pub(super) struct Round<'a> {
    root: &'a Path,
    pub vault: &'a Vault,
    pub state: &'a mut State,
    pub scan: &'a Scan,
    pub disk: Disk<'a>,
    pub report: &'a mut Report,
    pub patience_ends: Instant,
    on_progress: &'a dyn Fn(Progress),
    progress: Progress,
    overtaken: BTreeMap<String, String>,
}

impl<'a> Round<'a> {
    pub fn new(
        root: &'a Path,
        vault: &'a Vault,
        state: &'a mut State,
        scan: &'a Scan,
        report: &'a mut Report,
        on_progress: &'a dyn Fn(Progress),
        patience_ends: Instant,
    ) -> Self {
        let (disk, progress) = (Disk::new(root, &scan.spellings), Progress { done: 0, total: 0 });
        Round {
            root,
            vault,
            state,
            scan,
            disk,
            report,
            patience_ends,
            on_progress,
            progress,
            overtaken: BTreeMap::new(),
        }
    }

    /// Returns the files that were overtaken, with the reason.
    pub async fn apply(mut self, steps: Vec<Step>) -> Result<BTreeMap<String, String>> {
        let (mut rearrangements, mut fetches, mut pushes) = (Vec::new(), Vec::new(), Vec::new());
        for step in steps {
            match step {
                Step::Fetch { .. } => fetches.push(step),
                Step::Delete { .. } | Step::Move { .. } | Step::Upload { .. } => pushes.push(step),
                _ => rearrangements.push(step),
            }
        }
        self.progress.total = (fetches.len() + pushes.len()) as u64;
        self.rearrange(rearrangements)?;
        for (kind, batch) in self.batches(fetches) {
            self.advance(0);
            let merged = self.fetch(kind, &batch).await?;
            self.progress.total += merged.len() as u64;
            pushes.extend(merged);
            self.advance(batch.len());
        }
        for (kind, batch) in self.batches(pushes) {
            self.advance(0);
            self.push(kind, &batch).await?;
            self.advance(batch.len());
        }
        Ok(self.overtaken)
    }

    /// Gives a step's result, or notes why it has none.
    pub fn outcome<T>(&mut self, path: &str, result: Attempt<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => return Ok(Some(value)),
            Err(Setback::Overtaken(reason)) => drop(self.overtaken.insert(path.into(), reason.into())),
            Err(Setback::Failed(reason)) => self.report.fail(path, reason),
            Err(Setback::Fatal(error)) => return Err(error.into()),
        }
        Ok(None)
    }

    /// The folder is flushed first, so the journal never tells of a file that a power cut took back.
    pub fn commit(&mut self) -> Result<()> {
        self.disk.flush().and_then(|()| self.state.save()).map_err(|source| self.failure(source))
    }

    pub fn failure(&self, source: io::Error) -> SyncError {
        SyncError::Folder { root: self.root.into(), source }
    }

    fn advance(&mut self, files: usize) {
        self.progress.done += files as u64;
        (self.on_progress)(self.progress);
    }

    /// Documents go first, so that a large attachment does not hold up the notes.
    fn batches(&self, steps: Vec<Step>) -> Vec<(Kind, Vec<Step>)> {
        let mut steps: Vec<_> = steps.into_iter().map(|step| (self.cargo(&step), step)).collect();
        steps.sort_by_key(|((kind, _), _)| *kind == Kind::Asset);
        let (mut batches, mut bytes) = (Vec::<(Kind, Vec<Step>)>::new(), 0);
        for ((kind, size), step) in steps {
            let most = if kind == Kind::Document { BATCH_DOCUMENTS } else { BATCH_ASSETS };
            bytes = size.saturating_add(bytes);
            match batches.last_mut() {
                Some((last, batch)) if *last == kind && batch.len() < most && bytes <= BATCH_BYTES => {
                    batch.push(step)
                }
                _ => {
                    batches.push((kind, vec![step]));
                    bytes = size;
                }
            }
        }
        batches
    }

    /// What kind of file a step is about, and how many bytes it carries.
    fn cargo(&self, step: &Step) -> (Kind, u64) {
        let remote = |id| &self.state.entries()[id].remote;
        match step {
            Step::Fetch { id, .. } => (remote(id).kind, remote(id).size),
            Step::Upload { id: Some(id), local, .. } => (remote(id).kind, local.stamp.size),
            Step::Upload { path, local, .. } => (Kind::of(path, local.stamp.size), local.stamp.size),
            Step::Delete { id, .. } | Step::Move { id, .. } => (remote(id).kind, 0),
            _ => (Kind::Document, 0),
        }
    }
}
