//! What a run changed in each file.

use leasehold_authority::Permit;
use leasehold_errors::Result;
use leasehold_proto::docs::{FileChange, ShowRunResponse};
use leasehold_runtime::off_thread;
use leasehold_undo::Review;

use super::report::{Budget, Place, file_change};
use super::trail::{Contents, Trail};
use super::{find, trail};
use crate::history::State;
use crate::{Docs, NOTE};

/// Files beyond this much content are listed without their diffs.
const LOADED_BYTES: usize = 128 << 20;

pub async fn show(docs: &Docs, permit: &Permit, reference: &str) -> Result<ShowRunResponse> {
    let run = find::one(docs, permit, reference).await?;
    let (trails, catalog) = trail::fetch(docs, permit, run.id).await?;
    let mut loaded = 0;
    let affordable = trails.iter().take_while(|trail| {
        loaded += trail.weight();
        loaded <= LOADED_BYTES
    });
    let contents = trail::load(docs, permit, &trails[..affordable.count()]).await?;

    let files = off_thread(move || Ok(review(&trails, contents))).await?;
    Ok(ShowRunResponse { run: Some(run.describe(&catalog.read())), files, note: NOTE.to_owned() })
}

fn review(trails: &[Trail], contents: Vec<Option<Contents>>) -> Vec<FileChange> {
    fn place(state: Option<&State>) -> Place<'_> {
        state.map(|state| (&state.path, state.content.version))
    }
    let (mut budget, mut contents) = (Budget::new(), contents.into_iter());
    let describe = |trail: &Trail| {
        let mut change = file_change(&trail.file, place(trail.before()), place(trail.after()));
        match contents.next().flatten() {
            Some(contents) => budget.add_review(&mut change, || Review::of_run(&contents.steps)),
            None => change.truncated = true,
        }
        change
    };
    trails.iter().map(describe).collect()
}
