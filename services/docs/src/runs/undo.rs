//! Taking a run back: one plan over all its files, which lands in one commit or not at all.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use leasehold_authority::Permit;
use leasehold_crypto::DocumentPath;
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::docs::{FileChange, UndoRunRequest, UndoRunResponse};
use leasehold_runtime::off_thread;
use leasehold_store::{Change, File, Intent, Plan};
use leasehold_undo::{Clash, Review, Version, take_back};
use uuid::Uuid;

use super::report::{Budget, file_change};
use super::trail::{Contents, Trail};
use super::{find, trail};
use crate::catalog::{Listing, overlapping};
use crate::{Docs, NOTE, arguments};

/// The most content that one undo holds in memory.
const LOADED_BYTES: usize = 512 << 20;
const MAX_CHOSEN_FILES: usize = 1000;
const CLASHES_NAMED: usize = 5;

/// One file as it is, and as the undo would leave it.
struct Reversal {
    file: Arc<File>,
    now: Option<Version>,
    target: Result<Option<Version>, Vec<Clash>>,
}

pub async fn preview(docs: &Docs, permit: &Permit, request: &UndoRunRequest) -> Result<UndoRunResponse> {
    Ok(plan(docs, permit, request).await?.reply)
}

pub async fn undo(
    docs: &Docs,
    permit: Permit,
    intent: Intent,
    request: &UndoRunRequest,
) -> Result<UndoRunResponse> {
    // Always a run of its own, so that undoing it in turn takes back nothing else.
    let name = &format!("undo-{}", &Uuid::new_v4().simple().to_string()[..8]);
    let permit = &permit.in_run(name.clone());
    let checked_plan = async |_| {
        let mut plan = plan(docs, permit, request).await?;
        if !request.skip_clashes() {
            refuse_clashes(&plan.reply.files)?;
        }
        plan.reply.undo_run = (!plan.changes.is_empty()).then(|| name.clone());
        Ok(plan)
    };
    Ok(docs.write(permit, intent, checked_plan).await?.reply)
}

async fn plan(docs: &Docs, permit: &Permit, request: &UndoRunRequest) -> Result<Plan<UndoRunResponse>> {
    let run = find::one(docs, permit, &request.run).await?.id;
    let (trails, catalog) = trail::fetch(docs, permit, run).await?;
    let trails = choose(trails, &request.files)?;
    if trails.iter().map(Trail::weight).sum::<usize>() > LOADED_BYTES {
        let message = "This run's versions are too large to undo at once. Name some of its files at a time.";
        return Err(Error::new(Code::PayloadTooLarge, message));
    }
    let contents = trail::load(docs, permit, &trails).await?;

    off_thread(move || {
        let mut reversals: Vec<_> = trails.into_iter().zip(contents).map(Reversal::of).collect();
        refuse_taken_paths(&mut reversals, &catalog.read());
        let mut budget = Budget::new();
        let (changes, files): (Vec<_>, _) =
            reversals.into_iter().map(|it| it.conclude(&mut budget)).collect();
        let reply = UndoRunResponse { run_id: run.to_string(), undo_run: None, files, note: NOTE.to_owned() };
        Ok(Plan { changes: changes.into_iter().flatten().collect(), reply })
    })
    .await
}

fn choose(mut trails: Vec<Trail>, chosen: &[String]) -> Result<Vec<Trail>> {
    if chosen.len() > MAX_CHOSEN_FILES {
        return Err(Error::invalid(format!("files can name at most {MAX_CHOSEN_FILES} files.")));
    }
    // An id is also a valid path, and parsing it changes nothing.
    let chosen = chosen.iter().map(|name| arguments::path(name)).collect::<Result<Vec<_>>>()?;
    let mut unmatched: HashMap<String, bool> = chosen.into_iter().map(|name| (name.into(), true)).collect();
    if !unmatched.is_empty() {
        let mut claim = |name: String| unmatched.get_mut(&name).map(|unmatched| *unmatched = false);
        trails.retain(|trail| trail.names().filter_map(&mut claim).count() > 0);
    }
    match unmatched.into_iter().find(|(_, unmatched)| *unmatched) {
        Some((name, _)) => Err(Error::new(
            Code::NotFound,
            format!("The run did not touch {name}. Show it to see its files."),
        )),
        None => Ok(trails),
    }
}

impl Reversal {
    fn of((trail, contents): (Trail, Option<Contents>)) -> Reversal {
        let (now, target) = match contents {
            Some(Contents { steps, now }) => (now.clone(), take_back(&steps, now)),
            None => (None, Err(Clash::of_file("A version of this file is damaged, and does not decrypt."))),
        };
        Reversal { file: trail.file, now, target }
    }

    /// The path that the file has if the undo lands.
    fn final_path(&self) -> Option<&DocumentPath> {
        match &self.target {
            Ok(target) => target.as_ref().map(|target| &target.path),
            Err(_) => self.present_path(),
        }
    }

    fn present_path(&self) -> Option<&DocumentPath> {
        (!self.file.deleted).then_some(&self.file.path)
    }

    fn conclude(self, budget: &mut Budget) -> (Option<Change>, FileChange) {
        let before = self.present_path().map(|path| (path, self.file.version));
        let change = match (&self.now, &self.target) {
            (now, Ok(Some(target))) if now.as_ref() != Some(target) => {
                let mut change = Change::on(&self.file);
                if now.as_ref().is_none_or(|now| now.content != target.content) {
                    change = change.content(target.content.clone());
                }
                Some(if self.present_path() == Some(&target.path) {
                    change
                } else {
                    change.place(target.path.clone())
                })
            }
            (Some(_), Ok(None)) => Some(Change::on(&self.file).delete()),
            _ => None,
        };
        let version = change.as_ref().map_or(self.file.version, Change::version);
        let mut report = file_change(&self.file, before, self.final_path().map(|path| (path, version)));
        match self.target {
            Ok(target) if change.is_some() => {
                budget.add_review(&mut report, || Review::between(self.now.as_ref(), target.as_ref()))
            }
            Ok(_) => {}
            Err(clashes) => budget.add_clashes(&mut report, clashes),
        }
        (change, report)
    }
}

/// A file cannot go back to a path that another will hold, or will need as a folder, or the reverse. One that so
/// stays put can block a third in turn.
fn refuse_taken_paths(reversals: &mut [Reversal], listing: &Listing) {
    let moving: HashSet<Uuid> =
        reversals.iter().filter(|it| it.final_path() != it.present_path()).map(|it| it.file.id).collect();
    let (mut arrivals, mut blocked) = (BTreeMap::new(), Vec::new());
    for (index, reversal) in reversals.iter().enumerate() {
        let Some(path) = reversal.final_path().filter(|_| moving.contains(&reversal.file.id)) else {
            continue;
        };
        let held = listing.in_the_way(path).any(|holder| !moving.contains(&holder.id));
        if held || overlapping(&arrivals, path).next().is_some() {
            blocked.push(index);
        } else {
            arrivals.insert(path.as_str().into(), index);
        }
    }
    while let Some(index) = blocked.pop() {
        let reversal = &mut reversals[index];
        if reversal.target.is_ok() {
            reversal.target =
                Err(Clash::of_file("Another file or a folder is now in the way of this one's path."));
            blocked.extend(reversal.present_path().into_iter().flat_map(|path| overlapping(&arrivals, path)));
        }
    }
}

fn refuse_clashes(files: &[FileChange]) -> Result<()> {
    let clashing: Vec<&str> =
        files.iter().filter(|file| !file.clashes.is_empty()).map(|file| &*file.path).collect();
    if clashing.is_empty() {
        return Ok(());
    }
    let message = "Nothing was undone, because later edits clash with the run's. \
                   See the clashes with dryRun, or undo the other files with skipClashes.";
    let named = &clashing[..clashing.len().min(CLASHES_NAMED)];
    Err(Error::new(Code::UndoConflict, message)
        .detail("clashingFiles", clashing.len())
        .detail("paths", named))
}
