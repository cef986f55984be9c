//! Finds what lies under a heading, and replaces it or adds to its end.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, TagEnd};
use unicode_normalization::UnicodeNormalization;

use super::{MAX_CANDIDATES, PageError, body_start};
use crate::comments::Comments;
use crate::lines::{
    bom_length, ending_near, heading_title, line_end, line_start, next_line, rest_of_line, with_ending,
    without_lone_cr,
};
use crate::outline::symbol_length;

/// A name is compared with every heading, so a longer one names none.
const MAX_NAME_BYTES: usize = 1000;

struct Heading<'a> {
    level: usize,
    title: &'a str,
    /// Its lines, without the last line ending.
    lines: Range<usize>,
    parent: Option<usize>,
}

pub(super) fn replace(page: &mut String, heading: &str, text: &str) -> Result<(), PageError> {
    let section = find(page, heading)?;
    let ending = ending_near(page, section.start);
    let text = with_ending(without_blank_edges(text), ending);
    let old = &page[section.clone()];
    let (start, gap) = match old.find(|c| !is_blank(c)) {
        Some(first) if !text.is_empty() => (line_start(page, section.start + first), ""),
        _ => (section.start, if text.is_empty() { "" } else { ending }),
    };
    let end = content_end(page, &section);
    let closing = if text.is_empty() { "" } else { gap_before_setext(&page[end..], ending) };
    page.replace_range(start..end, &format!("{gap}{text}{closing}"));
    Ok(())
}

pub(super) fn append(page: &mut String, heading: &str, text: &str) -> Result<(), PageError> {
    let section = find(page, heading)?;
    append_at(page, content_end(page, &section), text);
    Ok(())
}

pub(super) fn append_to_page(page: &mut String, text: &str) {
    let start = bom_length(page);
    let whole = start..body_end(page);
    let text = without_blank_edges(text);
    if !page[whole.clone()].chars().all(is_blank) {
        append_at(page, content_end(page, &whole), text);
    } else if !text.is_empty() {
        page.insert_str(whole.end, &with_ending(&format!("{text}\n"), ending_near(page, start)));
    }
}

/// Adds a block after the line that ends at `at`. A list or table is continued without a gap.
fn append_at(page: &mut String, at: usize, text: &str) {
    let text = without_blank_edges(text);
    if text.is_empty() {
        return;
    }
    let ending = ending_near(page, at);
    let last = page[line_start(page, at)..at].trim_start_matches('\u{feff}');
    let continues =
        (is_list_item(last) && is_list_item(text)) || (last.starts_with('|') && text.starts_with('|'));
    let gap = ending.repeat(if continues { 1 } else { 2 });
    let closing = gap_before_setext(&page[at..], ending);
    page.insert_str(at, &format!("{gap}{}{closing}", with_ending(text, ending)));
}

/// Text set directly above an underlined heading would become part of it.
fn gap_before_setext(rest: &str, ending: &'static str) -> &'static str {
    let next = rest_of_line(rest, next_line(rest, 0)).trim();
    if next.is_empty() || next.starts_with('#') { "" } else { ending }
}

fn is_list_item(line: &str) -> bool {
    symbol_length(line.trim_start().as_bytes()).is_some()
}

fn is_blank(c: char) -> bool {
    c.is_ascii_whitespace()
}

fn without_blank_edges(text: &str) -> &str {
    let first = text.find(|c| !is_blank(c)).unwrap_or(text.len());
    text[line_start(text, first)..].trim_end_matches(is_blank)
}

/// The end of the last line in the range that holds anything.
fn content_end(page: &str, range: &Range<usize>) -> usize {
    line_end(page, range.start + page[range.clone()].trim_end_matches(is_blank).len())
}

/// Obsidian Kanban loses its settings unless they come last, so the body ends before them.
fn body_end(page: &str) -> usize {
    match page.rfind("\n%% kanban:settings") {
        Some(newline) if page.trim_end().ends_with("%%") => newline + 1,
        _ => page.len(),
    }
}

/// From the end of the heading's text line to the next heading of its level or above.
fn find(page: &str, name: &str) -> Result<Range<usize>, PageError> {
    let end = body_end(page).max(body_start(page));
    let headings = headings(&page[..end]);
    let matching = |same: fn(&str, &str) -> bool| -> Vec<usize> {
        let candidates = (0..headings.len()).filter(|_| name.len() <= MAX_NAME_BYTES);
        candidates.filter(|&index| is_named(&headings, index, name.trim(), same)).collect()
    };
    let mut found = matching(|a, b| a == b);
    if found.is_empty() {
        found = matching(|a, b| folded(a).eq(folded(b)));
    }
    let paths = |indices: &mut dyn Iterator<Item = usize>| -> Vec<String> {
        indices.take(MAX_CANDIDATES).map(|index| path(&headings, index)).collect()
    };
    match found[..] {
        [] => Err(PageError::HeadingMissing { candidates: paths(&mut (0..headings.len())) }),
        [index] => {
            let heading = &headings[index];
            let next = headings[index + 1..].iter().find(|next| next.level <= heading.level);
            Ok(heading.lines.end..next.map_or(end, |next| next.lines.start))
        }
        _ => Err(PageError::HeadingAmbiguous { candidates: paths(&mut found.into_iter()) }),
    }
}

fn folded(text: &str) -> impl Iterator<Item = char> {
    text.nfd().flat_map(char::to_lowercase)
}

/// A name is a title, `## Title` for one level only, or `Parent > Title`.
fn is_named(headings: &[Heading], index: usize, name: &str, same: fn(&str, &str) -> bool) -> bool {
    let heading = &headings[index];
    let is_own_name = |name: &str| {
        let bare = name.trim_start_matches('#');
        same(name, heading.title)
            || (name.len() - bare.len() == heading.level && same(bare.trim(), heading.title))
    };
    // A title may itself hold " > ", so the split is made where this heading's title would begin.
    let separators = heading.title.matches(" > ").count();
    is_own_name(name)
        || name.rmatch_indices(" > ").nth(separators).zip(heading.parent).is_some_and(|((at, _), parent)| {
            is_own_name(&name[at + 3..]) && is_named(headings, parent, &name[..at], same)
        })
}

fn path(headings: &[Heading], index: usize) -> String {
    let Heading { title, parent, .. } = &headings[index];
    let title = &title[..title.floor_char_boundary(200)];
    parent.map_or_else(|| title.to_owned(), |parent| format!("{} > {title}", path(headings, parent)))
}

/// The headings outside frontmatter, code, comments, quotes and lists.
fn headings(page: &str) -> Vec<Heading<'_>> {
    let offset = body_start(page);
    let mut headings: Vec<Heading> = Vec::new();
    let body = without_lone_cr(&page[offset..]);
    let (mut depth, mut comments) = (0, Comments::default());
    for (event, range) in Parser::new_ext(&body, Options::ENABLE_TABLES).into_offset_iter() {
        let span = offset + range.start..offset + range.end;
        comments.take(page, &event, span.start);
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
        // A stray `%%` hides none, or replacing its section would take the rest of the page.
        let is_shown = !comments.hides(span.start) || comments.is_left_open();
        if let (0, true, Event::End(TagEnd::Heading(level))) = (depth, is_shown, event) {
            let level = level as usize;
            let lines = line_start(page, span.start).max(offset)..content_end(page, &span);
            let mut ancestors =
                std::iter::successors(headings.len().checked_sub(1), |&at| headings[at].parent);
            let parent = ancestors.find(|&at| headings[at].level < level);
            headings.push(Heading { level, title: &page[heading_title(page, span)], lines, parent });
        }
    }
    headings
}
