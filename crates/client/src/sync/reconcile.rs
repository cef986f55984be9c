//! Decides what a round of sync does. No I/O happens here.
//!
//! A file gets at most one step. One that needs several, such as a rename, a merge and an upload, gets the
//! others in later rounds, each planned from a fresh look at both sides.

use std::collections::{BTreeMap, HashMap, HashSet};

use uuid::Uuid;

use super::renames::find_renames;
use super::rules::{Kind, OWN_FOLDER, Rules, below, fold, is_scratch, prefixes};
use super::scan::{Local, Scan};
use super::state::{Base, Doubt, Entry, Presence};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Step {
    /// The local file, if there is one, no longer belongs to this id.
    Forget {
        id: Uuid,
    },
    /// Only the record is out of date: the file is at `path`, with this metadata.
    Note {
        id: Uuid,
        path: String,
        local: Local,
    },
    Trash {
        id: Uuid,
        path: String,
        local: Local,
    },
    /// Gives up a name that another file in the workspace has. `id` is set if the file will move on.
    SetAside {
        id: Option<Uuid>,
        path: String,
    },
    Rename {
        id: Uuid,
        from: String,
        to: String,
    },
    /// Brings in the remote content. If `local` holds edits of its own, the two are merged or both kept.
    Fetch {
        id: Uuid,
        path: String,
        local: Option<Local>,
        edited: bool,
    },
    Delete {
        id: Uuid,
        path: String,
    },
    Move {
        id: Uuid,
        from: String,
        to: String,
    },
    /// `id` is absent for a new file, unless a deleted one had its path.
    Upload {
        id: Option<Uuid>,
        path: String,
        local: Local,
        new: bool,
    },
}

#[derive(Default)]
pub(super) struct Plan {
    pub steps: Vec<Step>,
    pub skipped: BTreeMap<String, String>,
    /// How many files were in step before this round.
    pub tracked: usize,
}

impl Step {
    pub fn path(&self) -> &str {
        match self {
            Step::Forget { .. } => "",
            Step::Rename { to, .. } | Step::Move { to, .. } => to,
            Step::Note { path, .. }
            | Step::Trash { path, .. }
            | Step::SetAside { path, .. }
            | Step::Fetch { path, .. }
            | Step::Delete { path, .. }
            | Step::Upload { path, .. } => path,
        }
    }

    /// Whether the step gives one side a name that it did not have.
    fn brings_name(&self) -> bool {
        use Step::*;
        matches!(self, Rename { .. } | Move { .. } | Fetch { local: None, .. } | Upload { new: true, .. })
    }
}

pub(super) fn reconcile(entries: &HashMap<Uuid, Entry>, scan: &Scan, rules: &Rules) -> Plan {
    let mut plan = Plan::default();
    let in_reach = |path: &str| rules.allows_file(path) && !scan.holds(path);
    let (mut tracked, mut new) = (Vec::with_capacity(entries.len()), Vec::new());
    let mut untracked: HashMap<&str, &Local> =
        scan.files.iter().map(|(path, local)| (&**path, local)).collect();
    let mut remembered_names = HashSet::with_capacity(entries.len());
    for entry in entries.values() {
        let Entry { remote, base, .. } = entry;
        if remote.presence == Presence::Live && !rules.allows_file(&remote.path) {
            plan.skip_unlisted(&remote.path, rules);
        }
        if let Some(base) = base {
            untracked.remove(&*base.path);
            remembered_names.insert(&*base.path);
            if in_reach(&base.path) && !scan.holds(&remote.path) {
                tracked.push((entry, base));
            }
        } else if belongs_here(entry, rules) && !scan.holds(&remote.path) {
            new.push(entry);
        }
    }
    plan.tracked = tracked.len();
    let renamed = find_renames(&tracked, scan, &mut untracked);
    // A disk cannot hold a file and a folder under one name. The folder wins.
    let folders = remote_folders(entries, scan, rules);
    let shadowed: HashSet<&str> = entries
        .values()
        .filter(|entry| folders.contains(&*entry.remote.path) && belongs_here(entry, rules))
        .map(|entry| &*entry.remote.path)
        .collect();
    for &path in &shadowed {
        plan.skipped
            .insert(path.into(), "A folder in the workspace has this file's name. Rename one.".into());
    }
    let mut claims = plan.claim_names(&tracked, new, rules);
    claims.retain(|path, _| !shadowed.contains(path));

    for &(entry, base) in &tracked {
        let (id, moved_remotely) = (entry.id, entry.remote.path != base.path);
        let path = renamed.get(&id).copied().unwrap_or(&base.path);
        let is_wanted = |path: &str| claims.get(path).is_some_and(|claimant| claimant.id != id);
        let step = match scan.files.get(path) {
            local if !belongs_here(entry, rules) => Some(after_remote_deletion(id, base, path, local)),
            local @ Some(_) if shadowed.contains(&*entry.remote.path) => {
                Some(after_remote_deletion(id, base, path, local))
            }
            Some(_) if is_wanted(path) || is_wanted(&base.path) => {
                Some(Step::SetAside { id: moved_remotely.then_some(id), path: path.into() })
            }
            _ if moved_remotely
                && claims.get(&*entry.remote.path).is_none_or(|claimant| claimant.id != id) =>
            {
                None
            }
            Some(local) => with_local_file(entry, base, path, *local),
            None => Some(without_local_file(entry, base)),
        };
        if matches!(step, Some(Step::Trash { .. } | Step::SetAside { .. })) {
            remembered_names.remove(path);
        }
        plan.steps.extend(step);
    }
    for (&path, entry) in claims.iter().filter(|(_, entry)| entry.base.is_none()) {
        let local = untracked.remove(path).copied();
        plan.steps.push(Step::Fetch { id: entry.id, path: path.into(), local, edited: local.is_some() });
    }
    let reusable = if untracked.is_empty() { HashMap::new() } else { reusable_ids(entries) };
    for (path, &local) in untracked {
        plan.steps.push(if claims.contains_key(path) || folders.contains(path) {
            Step::SetAside { id: None, path: path.into() }
        } else {
            let id = reusable.get(path).filter(|entry| entry.remote.kind == Kind::of(path, local.stamp.size));
            Step::Upload { id: id.map(|entry| entry.id), path: path.into(), local, new: true }
        });
    }

    // Two files must never be remembered at one name, so a newcomer waits a round for the other to let go.
    plan.steps.retain(|step| !(step.brings_name() && remembered_names.contains(step.path())));
    // A folder waits likewise for the file that it displaces.
    let is_displacing = |path: &str| {
        shadowed.contains(path) && remembered_names.contains(path) && scan.files.contains_key(path)
    };
    plan.steps.retain(|step| !(step.brings_name() && prefixes(step.path()).any(is_displacing)));
    plan.skip_collisions(scan);
    plan.steps.sort_by(|a, b| a.path().cmp(b.path()));
    plan
}

fn belongs_here(entry: &Entry, rules: &Rules) -> bool {
    entry.remote.presence == Presence::Live && rules.allows_file(&entry.remote.path)
}

/// The workspace's folders, but for those that have been emptied here.
fn remote_folders<'a>(entries: &'a HashMap<Uuid, Entry>, scan: &Scan, rules: &Rules) -> HashSet<&'a str> {
    entries
        .values()
        .filter(|entry| belongs_here(entry, rules))
        .filter(|entry| entry.base.as_ref().is_none_or(|base| scan.files.contains_key(&*base.path)))
        .filter_map(|entry| entry.remote.path.rsplit_once('/'))
        .flat_map(|(folder, _)| prefixes(folder))
        .collect()
}

/// An edit or a rename outlives a deletion: the file is then sent as a new one.
fn after_remote_deletion(id: Uuid, base: &Base, path: &str, local: Option<&Local>) -> Step {
    match local {
        Some(&local) if path == base.path && !is_edited(base, &local) => {
            Step::Trash { id, path: path.into(), local }
        }
        _ => Step::Forget { id },
    }
}

fn with_local_file(entry: &Entry, base: &Base, path: &str, local: Local) -> Option<Step> {
    let Entry { id, ref remote, .. } = *entry;
    let moved_remotely = remote.path != base.path;
    Some(if moved_remotely && remote.path != path {
        Step::Rename { id, from: path.into(), to: remote.path.clone() }
    } else if moved_remotely {
        Step::Note { id, path: path.into(), local }
    } else if has_news(entry, base) {
        Step::Fetch { id, path: path.into(), local: Some(local), edited: is_edited(base, &local) }
    } else if path != base.path {
        Step::Move { id, from: base.path.clone(), to: path.into() }
    } else if !is_edited(base, &local) {
        return (base.stamp != local.stamp).then(|| Step::Note { id, path: path.into(), local });
    } else if remote.kind.still_suits(path, local.stamp.size) {
        Step::Upload { id: Some(id), path: path.into(), local, new: false }
    } else {
        Step::Delete { id, path: path.into() }
    })
}

/// A remote edit or move outlives a local deletion.
fn without_local_file(entry: &Entry, base: &Base) -> Step {
    if has_news(entry, base) || entry.remote.path != base.path {
        Step::Forget { id: entry.id }
    } else {
        Step::Delete { id: entry.id, path: base.path.clone() }
    }
}

fn has_news(entry: &Entry, base: &Base) -> bool {
    entry.remote.version != base.version || base.doubt == Some(Doubt::MayHaveForked)
}

fn is_edited(base: &Base, local: &Local) -> bool {
    local.digest != base.digest || base.doubt.is_some()
}

/// A document made again where one was deleted continues its history.
fn reusable_ids(entries: &HashMap<Uuid, Entry>) -> HashMap<&str, &Entry> {
    let mut reusable: Vec<_> = entries
        .values()
        .filter(|entry| entry.base.is_none())
        .filter(|entry| match entry.remote.presence {
            Presence::Deleted => entry.remote.kind == Kind::Document,
            presence => presence == Presence::Unsent,
        })
        .collect();
    reusable.sort_by_key(|entry| (entry.remote.version, entry.id));
    reusable.into_iter().map(|entry| (&*entry.remote.path, entry)).collect()
}

impl Plan {
    /// The local names that the workspace is about to fill, and with which file.
    fn claim_names<'a>(
        &mut self,
        tracked: &[(&'a Entry, &Base)],
        mut arriving: Vec<&'a Entry>,
        rules: &Rules,
    ) -> HashMap<&'a str, &'a Entry> {
        let mut staying = HashSet::with_capacity(tracked.len());
        for (entry, base) in tracked.iter().filter(|(entry, _)| belongs_here(entry, rules)) {
            if entry.remote.path == base.path {
                staying.insert(&*base.path);
            } else {
                arriving.push(entry);
            }
        }
        arriving.sort_by_key(|entry| (entry.remote.kind == Kind::Asset, entry.id));
        let mut claims = HashMap::new();
        for entry in arriving {
            let path = &*entry.remote.path;
            if staying.contains(path) || claims.entry(path).or_insert(entry).id != entry.id {
                self.skipped.insert(
                    path.into(),
                    "A document and an attachment collide on this name. Rename one.".into(),
                );
            }
        }
        claims
    }

    fn skip_unlisted(&mut self, path: &str, rules: &Rules) {
        if is_scratch(path) {
            self.skipped.insert(path.into(), "It is named like an editor's temporary file.".into());
        } else if below(path, OWN_FOLDER).is_none() {
            let top = prefixes(path).find(|prefix| !rules.allows_folder(prefix)).unwrap_or(path);
            self.skipped
                .insert(top.into(), "It is in the workspace, but dot-files sync only with --include.".into());
        }
    }

    /// Files already in step carry on. A new name that folds like another waits until one is renamed.
    fn skip_collisions(&mut self, scan: &Scan) {
        if !self.steps.iter().any(Step::brings_name) {
            return;
        }
        let mut names: HashSet<&str> = scan.files.keys().map(String::as_str).collect();
        for step in &self.steps {
            if let Step::Trash { path, .. } | Step::SetAside { path, .. } | Step::Rename { from: path, .. } =
                step
            {
                names.remove(&**path);
            }
        }
        names.extend(self.steps.iter().filter(|step| step.brings_name()).map(Step::path));
        let mut first_spelling = HashMap::with_capacity(names.len());
        let mut rivals: HashMap<String, String> = HashMap::new();
        for name in names {
            let first = *first_spelling.entry(fold(name)).or_insert(name);
            if first != name {
                rivals.extend([(name.into(), first.into()), (first.into(), name.into())]);
            }
        }
        self.steps.retain(|step| {
            let Some(rival) = rivals.get(step.path()).filter(|_| step.brings_name()) else { return true };
            let reason =
                format!("It collides with {rival}: the names differ only in letter case. Rename one.");
            self.skipped.insert(step.path().into(), reason);
            false
        });
    }
}
