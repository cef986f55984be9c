//! What a run did to each file: first from the change log, then with the content.

use std::sync::Arc;

use leasehold_authority::Permit;
use leasehold_errors::Result;
use leasehold_store::{File, Freshness, Wanted};
use leasehold_undo::{Step, Version};
use uuid::Uuid;

use crate::Docs;
use crate::catalog::Catalog;
use crate::history::{SealedState, State, open_states};

/// One run's writes to one file.
pub struct Trail {
    pub file: Arc<File>,
    /// Before and after each step, in turn. There is at least one step.
    states: Vec<Option<State>>,
}

/// A trail's steps, and the file as it is now.
pub struct Contents {
    pub steps: Vec<Step>,
    pub now: Option<Version>,
}

impl Trail {
    pub fn before(&self) -> Option<&State> {
        self.states.first()?.as_ref()
    }

    pub fn after(&self) -> Option<&State> {
        self.states.last()?.as_ref()
    }

    /// What a person may call the file: its id, its path now, or one that it had in the run.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let paths = self.states.iter().flatten().map(|state| &state.path).chain([&self.file.path]);
        paths.map(ToString::to_string).chain([self.file.id.to_string()])
    }

    /// The bytes that its contents take.
    pub fn weight(&self) -> usize {
        self.file.size + self.states.iter().flatten().map(|state| state.content.size).sum::<usize>()
    }

    fn states_and_now(&self) -> impl Iterator<Item = Option<State>> {
        self.states.iter().cloned().chain([State::of(&self.file)])
    }
}

/// The run's trails in path order, and the catalog that they were read against.
pub async fn fetch(docs: &Docs, permit: &Permit, run: Uuid) -> Result<(Vec<Trail>, Arc<Catalog>)> {
    let rows = sqlx::query!(
        r#"SELECT file_id AS "file!", before AS "before: SealedState", after AS "after: SealedState"
           FROM docs.run_steps($1, $2, $3)"#,
        permit.proof(),
        permit.need(),
        run,
    );
    let rows = rows.fetch_all(docs.store.database()).await?;
    // Read second, so that no file in it is older than the run's last write to it.
    let catalog = docs.catalog(permit, Freshness::Fresh).await?;

    let files: Vec<Uuid> = rows.iter().map(|row| row.file).collect();
    let sealed = rows.into_iter().flat_map(|row| [(row.file, row.before), (row.file, row.after)]).collect();
    let mut opened = open_states(&docs.store, permit, sealed).await?.into_iter();
    let mut trails = Vec::new();
    for steps in files.chunk_by(|a, b| a == b) {
        let states = opened.by_ref().take(2 * steps.len()).collect();
        trails.extend(catalog.read().by_id(steps[0]).map(|file| Trail { file, states }));
    }
    trails.sort_by(|a, b| a.file.path.cmp(&b.file.path));
    Ok((trails, catalog))
}

/// Each trail's contents, or `None` where one of its versions does not open.
pub async fn load(docs: &Docs, permit: &Permit, trails: &[Trail]) -> Result<Vec<Option<Contents>>> {
    let wanted: Vec<Wanted> =
        trails.iter().flat_map(Trail::states_and_now).flatten().map(|it| it.content).collect();
    let mut bodies = docs.store.bodies(permit, &wanted).await?.into_iter();
    let fill = |trail: &Trail| {
        let mut intact = true;
        let mut with_content = |state: State| {
            let body = bodies.next().and_then(Result::ok);
            intact &= body.is_some();
            Some(Version { path: state.path, content: body?.bytes.clone() })
        };
        let mut versions: Vec<_> =
            trail.states_and_now().map(|state| state.and_then(&mut with_content)).collect();
        let now = versions.pop().flatten();
        let steps =
            versions.chunks(2).map(|pair| Step { before: pair[0].clone(), after: pair[1].clone() }).collect();
        intact.then_some(Contents { steps, now })
    };
    Ok(trails.iter().map(fill).collect())
}
