//! Where a text's items and headings are, kept current as the text is spliced.

mod families;
mod marker;
mod parts;
mod scan;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

pub(crate) use families::families;
pub(crate) use marker::{Marker, symbol_length};
pub(crate) use parts::Part;
pub(crate) use scan::has_heading;

use crate::lines::{line_end, line_number, next_line, without_lone_cr};
use crate::page::{Frontmatter, body_start};
use crate::refusal::{Refusal, Result};

/// What a file's frontmatter says it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Any Markdown file.
    Note,
    /// `type: todo`, with TODO and DONE sections.
    Todo,
    /// An Obsidian Kanban board. Its items are the top-level list items, and nested boxes are body.
    Board,
}

impl Format {
    /// Frontmatter that is not YAML declares nothing, as in Obsidian.
    pub fn of(text: &str) -> Self {
        let frontmatter = Frontmatter::read(&without_lone_cr(text)).unwrap_or_default();
        let says = |key, word: &str| {
            frontmatter
                .get(key)
                .is_some_and(|value| value.to_string().trim_matches('"').eq_ignore_ascii_case(word))
        };
        if frontmatter.get("kanban-plugin").is_some() {
            Self::Board
        } else if says("type", "todo") || says("todo", "true") {
            Self::Todo
        } else {
            Self::Note
        }
    }
}

/// One item. Links to other items are relative, so that an edit elsewhere only shifts `start` and `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Node {
    /// The whole lines of the item and its children, without trailing blank lines or loose prose.
    pub start: u32,
    pub end: u32,
    /// A hash of its own words: not of its marker, box, indent, line endings or children.
    pub content: u64,
    /// A hash of its id, or 0.
    pub id: u64,
    /// How many items back its parent is, or 0.
    pub parent: u32,
    pub descendants: u32,
    /// How many bytes before its marker the enclosing quote or list item starts, or 0 at the top level.
    pub container: u32,
    /// The character in the box. Only a card can lack one.
    pub status: Option<char>,
    /// The bytes on its line before the marker.
    pub lead: u16,
    pub depth: u16,
    /// Whether its list goes on after it.
    pub runs_on: bool,
    /// Whether another item has the same `content`.
    pub has_twin: bool,
}

impl Node {
    pub fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn marker_at(&self) -> usize {
        self.start as usize + usize::from(self.lead)
    }

    pub fn container_at(&self) -> Option<usize> {
        (self.container > 0).then(|| self.marker_at() - self.container as usize)
    }

    pub fn is_done(&self) -> bool {
        matches!(self.status, Some('x' | 'X'))
    }

    fn is_anchor(&self) -> bool {
        self.container == 0 && self.lead == 0
    }
}

/// A heading outside any quote or list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Heading {
    pub span: Range<usize>,
    pub title: Range<usize>,
    pub title_hash: u64,
    pub level: u8,
    is_anchor: bool,
}

/// The analysis of one text. It holds offsets and hashes, and means nothing without that text.
#[derive(Clone, Debug)]
pub struct Outline {
    pub(crate) format: Format,
    pub(crate) body_start: usize,
    pub(crate) nodes: Vec<Node>,
    pub(crate) headings: Vec<Heading>,
    /// The verdict of the strict grammar, once a strict grant has asked for it.
    pub(crate) strictness: OnceLock<Result<()>>,
    /// The numbered name of each repeated heading, once a read has asked for it.
    pub(crate) numbered: OnceLock<HashMap<usize, String>>,
}

impl PartialEq for Outline {
    fn eq(&self, other: &Self) -> bool {
        (self.format, self.body_start, &self.nodes, &self.headings)
            == (other.format, other.body_start, &other.nodes, &other.headings)
    }
}

/// A text together with its outline.
#[derive(Clone, Copy)]
pub struct Document<'a> {
    pub text: &'a str,
    pub outline: &'a Outline,
}

impl Outline {
    pub fn parse(text: &str) -> Result<Self> {
        let (format, body_start) = (Format::of(text), body_start(&without_lone_cr(text)));
        let (nodes, headings) = scan::scan(text, body_start..text.len(), format)?;
        let (strictness, numbered) = Default::default();
        let mut outline = Self { format, body_start, nodes, headings, strictness, numbered };
        outline.mark_twins(outline.nodes.iter().map(|node| node.content).collect());
        outline.check_ids(text, outline.nodes.iter().map(|node| node.id))?;
        Ok(outline)
    }

    /// Replaces `range` of `text`, and parses again only what that can affect.
    ///
    /// An *anchor* is an unindented item or `#` heading. It closes every open block, so the parse from there on
    /// does not depend on what came before. The region runs from the last anchor above the edit through the
    /// first line of the next one below. If that line is no anchor any more (say, a fence was opened), the
    /// region runs to the end of the file.
    pub(crate) fn splice(&mut self, text: &mut String, range: Range<usize>, insert: &str) -> Result<()> {
        let from = self.anchor_above(text, range.start);
        let anchor = self.anchor_below(range.end);
        let shift = |at: usize| at + insert.len() - range.len();
        text.replace_range(range.clone(), insert);
        // An edit at the very top can end the frontmatter's last line, or leave a rule there to open one.
        if range.start <= self.body_start && body_start(&without_lone_cr(text)) != self.body_start {
            *self = Self::parse(text)?;
            return Ok(());
        }

        let mut bounded = None;
        if let Some(until) = anchor {
            let (mut nodes, mut headings) =
                scan::scan(text, from..next_line(text, shift(until)), self.format)?;
            let item = nodes.pop_if(|node| node.is_anchor() && node.span().start == shift(until));
            let heading = headings.pop_if(|heading| heading.is_anchor && heading.span.start == shift(until));
            bounded = (item.is_some() || heading.is_some()).then_some((until, (nodes, headings)));
        }
        let (until, (nodes, headings)) = match bounded {
            Some(region) => region,
            None => (usize::MAX, scan::scan(text, from..text.len(), self.format)?),
        };

        let stale = self.nodes_in(from..until);
        let touched = self.nodes[stale.clone()].iter().chain(&nodes).map(|node| node.content).collect();
        for node in &mut self.nodes[stale.end..] {
            (node.start, node.end) = (shift(node.start as usize) as u32, shift(node.end as usize) as u32);
        }
        self.nodes.splice(stale, nodes);
        self.mark_twins(touched);

        let stale = self.headings_before(from)..self.headings_before(until);
        for heading in &mut self.headings[stale.end..] {
            heading.span = shift(heading.span.start)..shift(heading.span.end);
            heading.title = shift(heading.title.start)..shift(heading.title.end);
        }
        self.headings.splice(stale, headings);
        self.strictness.take();
        self.numbered.take();
        Ok(())
    }

    /// The last anchor whose first line lies wholly before `at`.
    fn anchor_above(&self, text: &str, at: usize) -> usize {
        let is_above = |&start: &usize| line_end(text, start) + 1 < at;
        let nodes = self.nodes[self.nodes_in(0..at)].iter().rev().filter(|node| node.is_anchor());
        let item = nodes.map(|node| node.span().start).find(is_above);
        let headings =
            self.headings[..self.headings_before(at)].iter().rev().filter(|heading| heading.is_anchor);
        let heading = headings.map(|heading| heading.span.start).find(is_above);
        item.max(heading).unwrap_or(self.body_start)
    }

    fn anchor_below(&self, at: usize) -> Option<usize> {
        let item = self.nodes[self.nodes_in(at..usize::MAX)].iter().find(|node| node.is_anchor());
        let heading = self.headings[self.headings_before(at)..].iter().find(|heading| heading.is_anchor);
        item.map(|node| node.span().start).into_iter().chain(heading.map(|heading| heading.span.start)).min()
    }

    /// The indexes of the items that start in `range`.
    pub(crate) fn nodes_in(&self, range: Range<usize>) -> Range<usize> {
        let before = |at| self.nodes.partition_point(|node| node.span().start < at);
        before(range.start)..before(range.end)
    }

    /// How many headings start before `at`.
    pub(crate) fn headings_before(&self, at: usize) -> usize {
        self.headings.partition_point(|heading| heading.span.start < at)
    }

    /// The index of the nearest heading above an item.
    pub(crate) fn section_of(&self, index: usize) -> Option<usize> {
        self.headings_before(self.nodes[index].span().start).checked_sub(1)
    }

    pub(crate) fn parent_of(&self, index: usize) -> Option<usize> {
        Some(self.nodes[index].parent as usize).filter(|&back| back > 0).map(|back| index - back)
    }

    /// The indexes of an item and everything nested in it.
    pub(crate) fn subtree(&self, index: usize) -> Range<usize> {
        index..index + 1 + self.nodes[index].descendants as usize
    }

    fn mark_twins(&mut self, contents: Vec<u64>) {
        for family in families(&self.nodes, |node| node.content, contents).chunk_by(|a, b| a.0 == b.0) {
            for &(_, index) in family {
                self.nodes[index].has_twin = family.len() > 1;
            }
        }
    }

    /// Refuses the document if one of `ids` is on two items.
    pub(crate) fn check_ids(&self, text: &str, ids: impl IntoIterator<Item = u64>) -> Result<()> {
        let holders = families(&self.nodes, |node| node.id, ids.into_iter().filter(|&id| id != 0));
        let repeats = holders.windows(2).filter(|pair| pair[0].0 == pair[1].0 && pair[0].0 != 0);
        let Some((second, first)) = repeats.map(|pair| (pair[1].1, pair[0].1)).min() else { return Ok(()) };
        let first = line_number(text, self.nodes[first].span().start);
        let fault = format!("This item has the same id as the one on line {first}.");
        Err(Refusal::document(text, self.nodes[second].span().start, &fault))
    }
}

impl<'a> Document<'a> {
    pub(crate) fn frontmatter(&self) -> &'a str {
        self.text[..self.outline.body_start].trim_end_matches(['\r', '\n'])
    }

    pub(crate) fn heading_title(&self, heading: usize) -> &'a str {
        &self.text[self.outline.headings[heading].title.clone()]
    }

    /// The text between a heading and the next one; for `None`, the text above the first heading.
    pub(crate) fn section_body(&self, heading: Option<usize>) -> Range<usize> {
        let headings = &self.outline.headings;
        let start = heading.map_or(self.outline.body_start, |index| headings[index].span.end);
        let next = headings.get(heading.map_or(0, |index| index + 1));
        start..next.map_or(self.text.len(), |next| next.span.start)
    }
}
