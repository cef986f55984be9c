//! Tells a rename from a deletion and a creation.

use std::collections::HashMap;

use uuid::Uuid;

use super::rules::Kind;
use super::scan::{Local, Scan};
use super::state::{Base, Entry};

/// Pairs each file that is missing from its path with an untracked one: the same inode, or else the same content.
pub(super) fn find_renames<'a>(
    tracked: &[(&Entry, &Base)],
    scan: &Scan,
    untracked: &mut HashMap<&'a str, &Local>,
) -> HashMap<Uuid, &'a str> {
    let mut renamed = HashMap::new();
    let mut missing: Vec<_> =
        tracked.iter().filter(|(_, base)| !scan.files.contains_key(&base.path)).collect();
    if missing.is_empty() {
        return renamed;
    }
    missing.sort_by_key(|(_, base)| &base.path);
    let mut candidates: Vec<_> = untracked.iter().map(|(path, local)| (*path, **local)).collect();
    candidates.sort_by_key(|(path, _)| std::cmp::Reverse(*path));
    let (mut by_identity, mut by_content) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
    for (path, local) in candidates {
        by_identity.extend(local.stamp.identity().map(|identity| (identity, path)));
        if local.stamp.size > 0 {
            by_content.entry(local.digest).or_default().push(path);
        }
    }
    let mut pair = |entry: &Entry, base: &Base, path: &'a str| {
        let same_kind = Kind::of(path, 0) == Kind::of(&base.path, 0) || path == entry.remote.path;
        let paired = same_kind && untracked.remove(path).is_some();
        renamed.extend(paired.then_some((entry.id, path)));
        paired
    };
    missing.retain(|(entry, base)| {
        !base
            .stamp
            .identity()
            .and_then(|identity| by_identity.get(&identity))
            .is_some_and(|path| pair(entry, base, path))
    });
    for (entry, base) in missing {
        let Some(paths) = by_content.get_mut(&base.digest) else { continue };
        while paths.pop().is_some_and(|path| !pair(entry, base, path)) {}
    }
    renamed
}
