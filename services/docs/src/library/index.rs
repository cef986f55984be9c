//! The files of one kind that one person can see, parsed once and kept in step with their catalog.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Weak};

use chrono::{DateTime, Utc};
use leasehold_authority::Permit;
use leasehold_crypto::DocumentPath;
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::docs::FileProblem;
use leasehold_store::{Body, File, Freshness, Wanted};
use tokio::sync::{OwnedRwLockReadGuard, RwLock};
use uuid::Uuid;

use super::by_size;
use crate::Docs;
use crate::catalog::Catalog;

const MAX_PROBLEMS: usize = 20;
const BYTES_PER_ENTRY: usize = 1000;

/// What is kept of each file of a kind.
pub trait Indexed: Sized + Send + Sync + 'static {
    fn covers(path: &DocumentPath) -> bool;

    fn read(file: &File, body: Arc<Body>) -> Result<Self>;

    /// Lists are in ascending rank, then oldest first.
    fn rank(&self) -> i64 {
        0
    }

    /// The id that the file's own text gives it.
    fn claimed_id(&self) -> Option<Uuid> {
        None
    }

    /// What is wrong with it, short of being unreadable.
    fn flaws(&self) -> &[String] {
        &[]
    }

    /// The bytes of text that it holds on to.
    fn weight(&self) -> usize {
        0
    }
}

pub struct Entry<T> {
    pub file: Arc<File>,
    pub parsed: Result<T>,
}

type Order = (i64, DateTime<Utc>, DocumentPath, Uuid);

pub struct Index<T> {
    /// The catalog revision that this reflects.
    revision: u64,
    by_file: HashMap<Uuid, Arc<Entry<T>>>,
    ordered: BTreeMap<Order, Arc<Entry<T>>>,
    /// Each claimed id, with the age and id of each other file that claims it.
    claims: BTreeSet<(Uuid, DateTime<Utc>, Uuid)>,
    troubled: BTreeSet<Uuid>,
    weight: usize,
}

struct Held<T> {
    catalog: Weak<Catalog>,
    index: Arc<RwLock<Index<T>>>,
}

impl Docs {
    /// The caller's index. A fresh one has been authorized by keyvault and Postgres in this call.
    pub(crate) async fn index<T: Indexed>(
        &self,
        permit: &Permit,
        freshness: Freshness,
    ) -> Result<OwnedRwLockReadGuard<Index<T>>> {
        let (memory, workspace, user) = (self.store.memory(), permit.workspace(), permit.user());
        let epoch = memory.epoch();
        let catalog = self.catalog(permit, freshness).await?;
        let held = memory.get::<Held<T>>(workspace, user);
        let held = held.filter(|held| held.catalog.as_ptr() == Arc::as_ptr(&catalog)).unwrap_or_else(|| {
            let held = Arc::new(Held { catalog: Arc::downgrade(&catalog), index: Arc::default() });
            memory.keep(epoch, workspace, user, held.clone(), 0);
            held
        });

        let revision = catalog.read().revision();
        let index = held.index.clone().read_owned().await;
        if index.revision >= revision {
            return Ok(index);
        }
        drop(index);
        let mut index = held.index.clone().write_owned().await;
        let (revision, changed) = {
            let listing = catalog.read();
            (listing.revision(), listing.changed_since(index.revision).collect::<Vec<_>>())
        };
        let (ids, files): (Vec<_>, Vec<_>) = changed.into_iter().unzip();
        let files: Vec<_> = files.into_iter().flatten().filter(|file| T::covers(&file.path)).collect();
        let wanted: Vec<Wanted> = files.iter().map(|file| file.as_ref().into()).collect();
        let bodies = self.store.bodies(permit, &wanted).await?;
        let index = by_size(wanted.iter().map(|file| file.size + 100).sum(), move || {
            let read = |(file, body): (Arc<File>, Result<_>)| Entry {
                parsed: body.and_then(|body| T::read(&file, body)),
                file,
            };
            let entries: Vec<_> = files.into_iter().zip(bodies).map(read).collect();
            ids.into_iter().for_each(|id| index.remove(id));
            entries.into_iter().for_each(|entry| index.insert(entry));
            index.revision = revision;
            Ok(index.downgrade())
        });
        let index = index.await?;
        memory.keep(epoch, workspace, user, held, index.weight);
        Ok(index)
    }
}

impl<T> Default for Index<T> {
    fn default() -> Self {
        let (by_file, ordered, claims, troubled) = Default::default();
        Index { revision: 0, by_file, ordered, claims, troubled, weight: 0 }
    }
}

impl<T: Indexed> Index<T> {
    /// The files that could be read, in list order.
    pub fn iter(&self) -> impl Iterator<Item = (&Entry<T>, &T)> {
        self.ordered.values().filter_map(|entry| Some((entry.as_ref(), entry.parsed.as_ref().ok()?)))
    }

    /// An id means the file that has it, or else the oldest file that claims it. So a file that was saved anew
    /// under another name keeps its id, and a copy gets one of its own.
    pub fn find(&self, id: Uuid) -> Option<&Arc<Entry<T>>> {
        self.by_file.get(&id).or_else(|| {
            let (claimed, _, file) =
                self.claims.range((id, DateTime::<Utc>::MIN_UTC, Uuid::nil())..).next()?;
            self.by_file.get(file).filter(|_| *claimed == id)
        })
    }

    pub fn id_of(&self, entry: &Entry<T>) -> Uuid {
        let holds = |id: &Uuid| self.find(*id).is_some_and(|holder| holder.file.id == entry.file.id);
        entry.claim().map(|(id, ..)| id).filter(holds).unwrap_or(entry.file.id)
    }

    pub fn weight(&self) -> usize {
        self.weight
    }

    pub fn problems(&self) -> Vec<FileProblem> {
        let troubled = self.troubled.iter().filter_map(|id| self.by_file.get(id));
        troubled.flat_map(|entry| self.problems_of(entry)).take(MAX_PROBLEMS).collect()
    }

    pub fn problems_of(&self, entry: &Entry<T>) -> Vec<FileProblem> {
        let problem = |message: &String| FileProblem {
            id: self.id_of(entry).to_string(),
            path: entry.file.path.to_string(),
            message: message.clone(),
        };
        entry.troubles().iter().map(problem).collect()
    }

    fn insert(&mut self, entry: Entry<T>) {
        // It was hidden between the catalog's read and its own.
        if matches!(entry.parsed, Err(Error { code: Code::NotFound, .. })) {
            return;
        }
        let entry = Arc::new(entry);
        self.weight += entry.weight();
        self.claims.extend(entry.claim());
        self.troubled.extend((!entry.troubles().is_empty()).then_some(entry.file.id));
        self.ordered.insert(entry.order(), entry.clone());
        self.by_file.insert(entry.file.id, entry);
    }

    fn remove(&mut self, id: Uuid) {
        let Some(entry) = self.by_file.remove(&id) else { return };
        self.weight -= entry.weight();
        if let Some(claim) = entry.claim() {
            self.claims.remove(&claim);
        }
        self.troubled.remove(&id);
        self.ordered.remove(&entry.order());
    }
}

impl<T: Indexed> Entry<T> {
    pub fn readable(&self) -> Result<&T> {
        self.parsed.as_ref().map_err(|error| error.clone().detail("path", self.file.path.as_str()))
    }

    fn order(&self) -> Order {
        (self.parsed.as_ref().map_or(0, T::rank), self.file.created_at, self.file.path.clone(), self.file.id)
    }

    fn claim(&self) -> Option<(Uuid, DateTime<Utc>, Uuid)> {
        let claimed = self.parsed.as_ref().ok()?.claimed_id().filter(|id| *id != self.file.id)?;
        Some((claimed, self.file.created_at, self.file.id))
    }

    fn troubles(&self) -> &[String] {
        self.parsed.as_ref().map_or_else(|error| std::slice::from_ref(&error.message), T::flaws)
    }

    fn weight(&self) -> usize {
        BYTES_PER_ENTRY + self.parsed.as_ref().map_or(0, T::weight)
    }
}
