//! The files that one person can see, by path and by id.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::sync::Arc;

use leasehold_crypto::DocumentPath;
use leasehold_store::File;
use uuid::Uuid;

#[derive(Default)]
pub struct Listing {
    /// Every change up to this cursor is here. This process's own later writes may be too.
    pub cursor: i64,
    live: BTreeMap<Box<str>, Arc<File>>,
    /// The file last deleted at each path.
    deleted: BTreeMap<Box<str>, Arc<File>>,
    entries: HashMap<Uuid, Entry>,
    /// Each file's id, under the revision that last touched it.
    touched: BTreeMap<u64, Uuid>,
}

struct Entry {
    /// `None` once it is hidden.
    file: Option<Arc<File>>,
    cursor: i64,
    revision: u64,
}

impl Listing {
    pub fn at(&self, path: &DocumentPath) -> Option<Arc<File>> {
        self.live.get(path.as_str()).cloned()
    }

    pub fn deleted_at(&self, path: &DocumentPath) -> Option<Arc<File>> {
        self.deleted.get(path.as_str()).cloned()
    }

    /// Live or deleted.
    pub fn by_id(&self, id: Uuid) -> Option<Arc<File>> {
        self.entries.get(&id)?.file.clone()
    }

    /// Live files whose paths start with `prefix` and sort after `after`, in path order.
    pub fn under<'a>(
        &'a self,
        prefix: &'a str,
        after: Option<&str>,
    ) -> impl Iterator<Item = &'a Arc<File>> + use<'a> {
        let start = match after {
            Some(after) if after >= prefix => Bound::Excluded(after),
            _ => Bound::Included(prefix),
        };
        let files = self.live.range::<str, _>((start, Bound::Unbounded));
        files.take_while(move |(path, _)| path.starts_with(prefix)).map(|(_, file)| file)
    }

    /// The live files that keep another from having this path.
    pub fn in_the_way<'a>(&'a self, path: &'a DocumentPath) -> impl Iterator<Item = &'a Arc<File>> {
        overlapping(&self.live, path)
    }

    /// Rises with every change to this listing. It starts at 0, and means nothing to another listing.
    pub fn revision(&self) -> u64 {
        self.touched.last_key_value().map_or(0, |(&revision, _)| revision)
    }

    /// Each file touched after a revision, with its state if it is live.
    pub fn changed_since(&self, revision: u64) -> impl Iterator<Item = (Uuid, Option<Arc<File>>)> {
        self.touched.range(revision + 1..).map(|(_, &id)| (id, self.by_id(id).filter(|file| !file.deleted)))
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// Records a file's state as of `cursor`. Reads and writes finish in any order, so an older state is ignored.
    pub(super) fn learn(&mut self, id: Uuid, cursor: i64, file: Option<Arc<File>>) {
        if cursor <= self.cursor || self.entries.get(&id).is_some_and(|entry| entry.cursor >= cursor) {
            return;
        }
        let revision = self.revision() + 1;
        if let Some(was) = self.entries.insert(id, Entry { file: file.clone(), cursor, revision }) {
            self.touched.remove(&was.revision);
            if let Some(was) = was.file {
                let paths = self.paths_for(&was);
                if paths.get(was.path.as_str()).is_some_and(|holder| holder.id == id) {
                    paths.remove(was.path.as_str());
                }
            }
        }
        self.touched.insert(revision, id);
        if let Some(file) = file {
            let paths = self.paths_for(&file);
            if paths.get(file.path.as_str()).is_none_or(|holder| holder.cursor <= file.cursor) {
                paths.insert(file.path.as_str().into(), file);
            }
        }
    }

    fn paths_for(&mut self, file: &File) -> &mut BTreeMap<Box<str>, Arc<File>> {
        if file.deleted { &mut self.deleted } else { &mut self.live }
    }
}

/// What is at a path, at a folder above it, or under it. No disk can hold both a file `a` and a file `a/b`.
pub fn overlapping<'a, T>(
    paths: &'a BTreeMap<Box<str>, T>,
    path: &'a DocumentPath,
) -> impl Iterator<Item = &'a T> {
    let (path, folder) = (path.as_str(), format!("{path}/"));
    let ends = path.match_indices('/').map(|(end, _)| end).chain([path.len()]);
    let after = paths.range::<str, _>((Bound::Included(folder.as_str()), Bound::Unbounded));
    let under = after.take_while(move |(other, _)| other.starts_with(&folder)).map(|(_, found)| found);
    ends.filter_map(|end| paths.get(&path[..end])).chain(under)
}
