//! Combines two sets of edits to one base.

use std::collections::HashSet;
use std::ops::Range;

use crate::edges::{BOM, lacks_final_newline, whole_lines};
use crate::edits::smallest_edits;
use crate::nesting::{join_insertions, strays};
use crate::{Hunk, LineDiff, align_line_endings};

/// Lines that the two sides changed in different ways. Ranges count lines from 0.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Clash {
    pub base: Range<usize>,
    pub ours: Range<usize>,
    pub theirs: Range<usize>,
}

/// Applies both sides' edits to `base`.
///
/// Different changes to the same line clash, and so does an indented line that would end up under another
/// list item. An edit that both made is applied once. Different insertions at one place are both kept: the
/// more indented first, and otherwise ours.
pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Result<Vec<u8>, Vec<Clash>> {
    if ours == theirs || theirs == base {
        return Ok(ours.to_vec());
    }
    if ours == base {
        return Ok(theirs.to_vec());
    }
    let aligned = align_line_endings([base, ours, theirs]);
    let texts @ [base, ours, theirs] = aligned.each_ref().map(|text| &**text);
    let newline =
        last_line_ending(base).or(last_line_ending(ours).max(last_line_ending(theirs))).unwrap_or(b"\n");
    let [base, ours, theirs] = texts.map(|text| whole_lines(text, newline));
    let mut merged = merge_lines(&LineDiff::new(&base, &ours), &LineDiff::new(&base, &theirs))?;
    if merge_flag(texts.map(lacks_final_newline)) {
        let has_own_return = texts.iter().any(|text| text.ends_with(b"\r"));
        let ending = if has_own_return { Some(newline) } else { last_line_ending(&merged) };
        merged.truncate(ending.and_then(|end| merged.strip_suffix(end)).unwrap_or(&merged).len());
    }
    if merge_flag(texts.map(|text| text.starts_with(BOM))) {
        merged.splice(0..0, BOM.iter().copied());
    }
    Ok(merged)
}

fn merge_flag([base, ours, theirs]: [bool; 3]) -> bool {
    if ours == base { theirs } else { ours }
}

fn last_line_ending(text: &[u8]) -> Option<&'static [u8]> {
    memchr::memrchr(b'\n', text).map(|at| if text[..at].ends_with(b"\r") { &b"\r\n"[..] } else { b"\n" })
}

/// One side's edits that have not been merged yet.
struct Side<'a> {
    lines: &'a [&'a [u8]],
    edits: std::iter::Peekable<std::vec::IntoIter<Hunk>>,
    /// Where the last edit taken ended, in the base and on this side.
    end: (usize, usize),
    /// Lines with words that only this side wrote.
    written: HashSet<&'a [u8]>,
}

impl<'a> Side<'a> {
    fn new(diff: &'a LineDiff) -> Self {
        let edits = smallest_edits(diff).into_iter().peekable();
        Self { lines: &diff.new, edits, end: (0, 0), written: HashSet::new() }
    }

    /// Orders edits by place, with an insertion ahead of a change to the line below it.
    fn next_span(&mut self) -> Option<(usize, usize)> {
        self.edits.peek().map(|edit| (edit.old.start, edit.old.end))
    }

    fn position_of(&self, base_line: usize) -> usize {
        self.end.1 + base_line - self.end.0
    }

    /// Takes the next edit if it belongs to `span`, which grows to hold it.
    fn take_within(&mut self, span: &mut Range<usize>) -> bool {
        let Some(edit) = self.edits.next_if(|edit| edit.old == *span || edit.old.start < span.end) else {
            return false;
        };
        span.end = span.end.max(edit.old.end);
        self.end = (edit.old.end, edit.new.end);
        true
    }

    fn note_written(&mut self, lines: &[&'a [u8]]) {
        let has_words = |line: &&[u8]| line.iter().any(|byte| byte.is_ascii_alphanumeric() || *byte > 127);
        self.written.extend(lines.iter().copied().filter(has_words));
    }
}

fn merge_lines(ours: &LineDiff, theirs: &LineDiff) -> Result<Vec<u8>, Vec<Clash>> {
    let base = &ours.old;
    let (mut ours, mut theirs) = (Side::new(ours), Side::new(theirs));
    let mut merged: Vec<&[u8]> = Vec::with_capacity(base.len());
    let (mut clashes, mut removed_by_both, mut places) = (Vec::new(), Vec::new(), Vec::new());
    let mut copied = 0;

    while let Some((start, end)) = ours.next_span().into_iter().chain(theirs.next_span()).min() {
        let mut span = start..end;
        let starts = (ours.position_of(start), theirs.position_of(start));
        while ours.take_within(&mut span) | theirs.take_within(&mut span) {}
        let place = Clash {
            ours: starts.0..ours.position_of(span.end),
            theirs: starts.1..theirs.position_of(span.end),
            base: span.clone(),
        };
        merged.extend(&base[copied..start]);
        copied = span.end;
        places.push(place.clone());

        let (was, a, b) = (&base[span], &ours.lines[place.ours.clone()], &theirs.lines[place.theirs.clone()]);
        if a == b {
            merged.extend(a);
            removed_by_both.extend(a.is_empty().then_some(place));
        } else if b == was || was.is_empty() && contains_in_order(a, b) {
            merged.extend(a);
            ours.note_written(a);
        } else if a == was || was.is_empty() && contains_in_order(b, a) {
            merged.extend(b);
            theirs.note_written(b);
        } else if was.is_empty() {
            merged.extend(join_insertions(a, b));
            ours.note_written(a);
            theirs.note_written(b);
        } else {
            clashes.push(place);
        }
    }
    // Both moved one line, to different places: applying both moves would double it.
    if clashes.is_empty() && !ours.written.is_disjoint(&theirs.written) {
        clashes = removed_by_both;
    }
    merged.extend(&base[copied..]);
    if clashes.is_empty() {
        clashes = strays(places, [base, ours.lines, theirs.lines, &merged]);
    }
    if clashes.is_empty() { Ok(merged.concat()) } else { Err(clashes) }
}

fn contains_in_order(all: &[&[u8]], some: &[&[u8]]) -> bool {
    let mut rest = all.iter();
    some.iter().all(|line| rest.any(|candidate| candidate == line))
}
