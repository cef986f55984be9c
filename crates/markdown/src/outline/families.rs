//! Groups items by a hash, in one cheap pass when only a few hashes are wanted.

use super::Node;

const FILTER_SLOTS: usize = 4096;

/// `(key, index)` for every item whose key is wanted, sorted. Other keys may appear too, but never in part.
pub(crate) fn families(
    nodes: &[Node],
    key: impl Fn(&Node) -> u64,
    wanted: impl IntoIterator<Item = u64>,
) -> Vec<(u64, usize)> {
    let mut wanted = wanted.into_iter().peekable();
    if wanted.peek().is_none() {
        return Vec::new();
    }
    let slot = |key: u64| key as usize % FILTER_SLOTS;
    let mut filter = [false; FILTER_SLOTS];
    wanted.for_each(|key| filter[slot(key)] = true);
    let mut members: Vec<_> = nodes.iter().map(key).zip(0..).filter(|&(key, _)| filter[slot(key)]).collect();
    members.sort_unstable();
    members
}
