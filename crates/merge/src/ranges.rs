//! Which bytes differ between two versions of a file.

use std::ops::Range;

use crate::LineDiff;

/// A replacement this short is not worth searching for unchanged lines.
const SMALL_CHANGE: usize = 64;
/// Slices compare with `memcmp`, which is many times faster than a loop over bytes.
const BLOCK: usize = 512;

/// Ascending, disjoint pairs of byte ranges: replacing each first range in `old` by the second range of
/// `new` gives `new`. Ranges may split a UTF-8 character.
pub fn changed_ranges(old: &[u8], new: &[u8]) -> Vec<(Range<usize>, Range<usize>)> {
    let (removed, added) = narrow(old, new, 0..old.len(), 0..new.len());
    if removed.is_empty() && added.is_empty() {
        return Vec::new();
    }
    if removed.is_empty() || added.len() <= SMALL_CHANGE {
        return vec![(removed, added)];
    }
    let diff = LineDiff::new(&old[removed.clone()], &new[added.clone()]);
    let mut in_old = Offsets { lines: &diff.old, line: 0, byte: removed.start };
    let mut in_new = Offsets { lines: &diff.new, line: 0, byte: added.start };
    diff.hunks.iter().map(|hunk| narrow(old, new, in_old.bytes(&hunk.old), in_new.bytes(&hunk.new))).collect()
}

/// Turns ascending line ranges into byte ranges in one pass.
struct Offsets<'a> {
    lines: &'a [&'a [u8]],
    line: usize,
    byte: usize,
}

impl Offsets<'_> {
    fn bytes(&mut self, lines: &Range<usize>) -> Range<usize> {
        self.advance(lines.start)..self.advance(lines.end)
    }

    fn advance(&mut self, line: usize) -> usize {
        self.byte += self.lines[self.line..line].iter().map(|line| line.len()).sum::<usize>();
        self.line = line;
        self.byte
    }
}

fn narrow(old: &[u8], new: &[u8], a: Range<usize>, b: Range<usize>) -> (Range<usize>, Range<usize>) {
    let (head, tail) = shared_ends(&old[a.clone()], &new[b.clone()]);
    (a.start + head..a.end - tail, b.start + head..b.end - tail)
}

/// The lengths of the common prefix and, in what is left, the common suffix.
pub(crate) fn shared_ends(a: &[u8], b: &[u8]) -> (usize, usize) {
    let mut head = BLOCK * matching(a.chunks_exact(BLOCK), b.chunks_exact(BLOCK));
    head += matching(a[head..].iter(), b[head..].iter());
    let (a, b) = (&a[head..], &b[head..]);
    let mut tail = BLOCK * matching(a.rchunks_exact(BLOCK), b.rchunks_exact(BLOCK));
    tail += matching(a[..a.len() - tail].iter().rev(), b[..b.len() - tail].iter().rev());
    (head, tail)
}

fn matching<T: PartialEq>(a: impl Iterator<Item = T>, b: impl Iterator<Item = T>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).count()
}
