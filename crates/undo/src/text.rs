//! Takes an edit out of a text: item by item where it has task items or cards, otherwise line by line.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use leasehold_markdown::Outline;

use crate::{Clash, ClashingLines, items};

pub fn merge(after: &[u8], now: &[u8], before: &[u8]) -> Result<Vec<u8>, Vec<Clash>> {
    let aligned = leasehold_merge::align_line_endings([after, now, before]);
    let [after, now, before] = aligned.each_ref().map(|text| &**text);
    if let Some(merged) = items::merge(after, now, before)? {
        return Ok(merged);
    }
    let merged = merge_lines(after, now, before)?;
    if !is_well_formed(&merged) && is_well_formed(now) && is_well_formed(before) {
        return Err(Clash::of_file(
            "An item that the run changed has changed again, and undoing would double it.",
        ));
    }
    Ok(merged)
}

fn merge_lines(after: &[u8], now: &[u8], before: &[u8]) -> Result<Vec<u8>, Vec<Clash>> {
    leasehold_merge::merge(after, now, before).map_err(|clashes| {
        let [after, now, before] = [after, now, before].map(lines);
        let quote = |lines: &[&[u8]], range: Range<usize>| {
            String::from_utf8_lossy(&lines.get(range).unwrap_or_default().concat()).into_owned()
        };
        let describe = |place: leasehold_merge::Clash| Clash {
            reason: "This text has changed again since the run.",
            lines: Some(ClashingLines {
                line: place.ours.start + 1,
                before_run: quote(&before, place.theirs),
                after_run: quote(&after, place.base),
                now: quote(&now, place.ours),
            }),
        };
        clashes.into_iter().map(describe).collect()
    })
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

/// False where two items share an id, which would make the TODO and Kanban tools refuse the file.
fn is_well_formed(text: &[u8]) -> bool {
    str::from_utf8(text).is_ok_and(|text| Outline::parse(text).is_ok())
}

/// Whether a task that each side has once, ticked or not, is now under one heading twice.
pub fn doubles_a_task(merged: &[u8], sides: [&[u8]; 2]) -> bool {
    let sides = sides.map(|side| count(tasks(side).map(|(_, words)| words)));
    count(tasks(merged))
        .iter()
        .any(|((_, words), count)| *count > 1 && sides.iter().all(|side| side.get(words) == Some(&1)))
}

/// The heading and the words of each top-level task.
fn tasks(text: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut heading = &b""[..];
    lines(text).into_iter().filter_map(move |line| match without_number(line.trim_ascii_end()) {
        [_, b' ', b'[', _, b']', words @ ..] => Some((heading, words)),
        [b'#', title @ ..] => {
            heading = title;
            None
        }
        _ => None,
    })
}

/// Leaves a numbered item with a marker of one byte, like any other.
fn without_number(line: &[u8]) -> &[u8] {
    match &line[line.iter().take_while(|byte| byte.is_ascii_digit()).count()..] {
        item @ [b'.' | b')', ..] => item,
        _ => line,
    }
}

fn count<T: Hash + Eq>(values: impl Iterator<Item = T>) -> HashMap<T, usize> {
    let mut counts = HashMap::new();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    counts
}
