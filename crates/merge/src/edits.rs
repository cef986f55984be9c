//! Cuts a diff into the smallest edits that still make sense, so that fewer of them overlap.

use crate::ranges::shared_ends;
use crate::{Hunk, LineDiff};

/// Each edit is an insertion, one removed line, one changed line, or a block rewritten beyond recognition.
pub(crate) fn smallest_edits(diff: &LineDiff) -> Vec<Hunk> {
    let mut edits = Vec::new();
    for Hunk { old, new } in &diff.hunks {
        let (old_lines, new_lines) = (&diff.old[old.clone()], &diff.new[new.clone()]);
        let head = alike_pairs(old_lines.iter(), new_lines.iter());
        let tail = alike_pairs(old_lines[head..].iter().rev(), new_lines[head..].iter().rev());
        let middle = Hunk { old: old.start + head..old.end - tail, new: new.start + head..new.end - tail };

        edits.extend(line_by_line(old.start, new.start, head));
        if middle.old.len() == middle.new.len() {
            edits.extend(line_by_line(middle.old.start, middle.new.start, middle.old.len()));
        } else if middle.new.is_empty() {
            edits.extend(middle.old.map(|line| Hunk { old: line..line + 1, new: middle.new.clone() }));
        } else {
            edits.push(middle);
        }
        edits.extend(line_by_line(old.end - tail, new.end - tail, tail));
    }
    edits
}

fn line_by_line(old: usize, new: usize, count: usize) -> impl Iterator<Item = Hunk> {
    (0..count).map(move |n| Hunk { old: old + n..old + n + 1, new: new + n..new + n + 1 })
}

/// How many leading pairs look like one line before and after an edit: two thirds of it are unchanged.
fn alike_pairs<'a>(
    old: impl Iterator<Item = &'a &'a [u8]>,
    new: impl Iterator<Item = &'a &'a [u8]>,
) -> usize {
    old.zip(new)
        .take_while(|(old, new)| {
            let (head, tail) = shared_ends(old, new);
            3 * (head + tail) >= 2 * old.len().max(new.len())
        })
        .count()
}
