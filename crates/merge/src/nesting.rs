//! Keeps an indented note or sub-task with the list item under which it was written.

use std::collections::{HashMap, HashSet};

use crate::Clash;
use crate::ranges::shared_ends;

type Lines<'a> = [&'a [u8]];

/// Joins two insertions at one place: `a` first, but for the start of `b` that `a` would cut off from its item.
pub(crate) fn join_insertions<'a>(a: &Lines<'a>, b: &Lines<'a>) -> Vec<&'a [u8]> {
    let (a_deep, a_rest) = split_above(a, first_indent(b).unwrap_or(0));
    let (b_deep, b_rest) = split_above(b, first_indent(a_rest).map_or(usize::MAX, |indent| indent + 1));
    [a_deep, b_deep, a_rest, b_rest].concat()
}

/// The edited places where a side wrote an indented line that `merged` has under another item.
pub(crate) fn strays(places: Vec<Clash>, [base, ours, theirs, merged]: [&Lines; 4]) -> Vec<Clash> {
    let [our_parents, their_parents, merged_parents] = [ours, theirs, merged].map(parents);
    let nested: HashSet<_> =
        merged.iter().copied().zip(merged_parents).filter(|(line, _)| is_indented(line)).collect();
    let renames = renames(&places, [base, ours, theirs, merged]);
    let has_strayed = |(line, parent): (&&[u8], &Option<&[u8]>)| {
        let renamed = parent.and_then(|title| renames.get(title));
        is_indented(line)
            && !nested.contains(&(*line, *parent))
            && !renamed.is_some_and(|title| nested.contains(&(*line, Some(*title))))
    };
    let holds_a_stray = |place: &Clash| {
        [(ours, &our_parents, &place.ours), (theirs, &their_parents, &place.theirs)].into_iter().any(
            |(lines, parents, span)| {
                let written = &lines[span.clone()];
                *written != base[place.base.clone()]
                    && written.iter().zip(&parents[span.clone()]).any(has_strayed)
            },
        )
    };
    places.iter().filter(|place| holds_a_stray(place)).cloned().collect()
}

/// Old and new titles of the items reworded in place. One that merely took another's place is not among them.
fn renames<'a>(
    places: &[Clash],
    [base, ours, theirs, merged]: [&Lines<'a>; 4],
) -> HashMap<&'a [u8], &'a [u8]> {
    let [old_titles, new_titles] =
        [base, merged].map(|lines| lines.iter().filter_map(|line| title(line)).collect::<HashSet<_>>());
    let last_title = |lines: &Lines<'a>| lines.iter().rev().find_map(|line| title(line));
    let mut renames = HashMap::new();
    for place in places {
        let Some(old) = last_title(&base[place.base.clone()]) else { continue };
        for new in
            [&ours[place.ours.clone()], &theirs[place.theirs.clone()]].into_iter().filter_map(last_title)
        {
            let (head, tail) = shared_ends(old, new);
            let is_alike = 3 * (head + tail) >= 2 * old.len().min(new.len());
            if is_alike && !new_titles.contains(old) && !old_titles.contains(new) {
                renames.insert(old, new);
            }
        }
    }
    renames
}

/// For each line, the title of the list item that it is indented under.
fn parents<'a>(lines: &Lines<'a>) -> Vec<Option<&'a [u8]>> {
    let mut open: Vec<(usize, &[u8])> = Vec::new();
    let parent = |line: &&'a [u8]| {
        let indent = indent(line)?;
        open.truncate(open.partition_point(|(depth, _)| *depth < indent));
        let parent = open.last().map(|(_, title)| *title);
        open.extend(title(line).map(|title| (indent, title)));
        parent
    };
    lines.iter().map(parent).collect()
}

/// A list item's words, which ticking and renumbering leave alone. `None` for any other line.
fn title(line: &[u8]) -> Option<&[u8]> {
    let line = line.trim_ascii();
    let digits = line.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let rest = match (digits, &line[digits..]) {
        (0, [b'-' | b'*' | b'+', b' ' | b'\t', rest @ ..])
        | (1.., [b'.' | b')', b' ' | b'\t', rest @ ..]) => rest,
        _ => return None,
    };
    Some(match rest.trim_ascii() {
        [b'[', _, b']', words @ ..] => words.trim_ascii(),
        words => words,
    })
}

/// Splits ahead of the first line that is indented less than `depth`, and of the blank lines above it.
fn split_above<'a, 'b>(lines: &'b Lines<'a>, depth: usize) -> (&'b Lines<'a>, &'b Lines<'a>) {
    let Some(shallow) = lines.iter().position(|line| indent(line).is_some_and(|indent| indent < depth))
    else {
        return (lines, &[]);
    };
    lines
        .split_at(lines[..shallow].iter().rposition(|line| indent(line).is_some()).map_or(0, |last| last + 1))
}

fn first_indent(lines: &Lines) -> Option<usize> {
    lines.iter().find_map(|line| indent(line))
}

fn is_indented(line: &[u8]) -> bool {
    indent(line).is_some_and(|indent| indent > 0)
}

/// In columns, with Markdown's tab stops. `None` for a blank line.
fn indent(line: &[u8]) -> Option<usize> {
    let margin = &line[..line.iter().position(|byte| !byte.is_ascii_whitespace())?];
    Some(margin.iter().fold(0, |column, byte| match byte {
        b'\t' => column + 4 - column % 4,
        b' ' => column + 1,
        _ => column,
    }))
}
