//! Items as a reader sees them, a page at a time.

use crate::outline::{Document, Format, Marker};
use crate::refs::{self, Refs};
use crate::refusal::{Reason, Refusal, Result};
use crate::task_line::{Key, TaskLine};

pub(crate) const NOTIFY: &str = "notify:";
/// A page ends early once its items hold this many bytes, so that a reply stays a manageable size.
const PAGE_BYTES: usize = 4 << 20;

/// A task item or a Kanban card.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item<'a> {
    pub id: Option<&'a str>,
    pub reference: String,
    /// Without Tasks fields and id.
    pub title: &'a str,
    /// Its own indented lines, without children or the `notify:` line.
    pub body: String,
    pub notify: Option<String>,
    pub done: bool,
    pub status: char,
    pub section: Option<&'a str>,
    /// The ref of the item it is nested in.
    pub parent: Option<String>,
    pub due: Option<&'a str>,
    pub scheduled: Option<&'a str>,
    pub start: Option<&'a str>,
    pub priority: Option<&'a str>,
    pub recurrence: Option<&'a str>,
    /// Tags that stand among the fields, and so are not part of the title.
    pub tags: Vec<&'a str>,
}

#[derive(Clone, Copy, Debug)]
pub struct Paging<'a> {
    pub limit: usize,
    pub cursor: Option<&'a str>,
}

#[derive(Debug)]
pub struct Page<'a> {
    pub items: Vec<Item<'a>>,
    /// How many items match, on all pages.
    pub total: usize,
    /// The ref of the next item, so that paging goes on at the right place while the document changes.
    pub next_cursor: Option<String>,
}

impl<'a> Document<'a> {
    pub(crate) fn marker(&self, index: usize) -> Marker {
        let node = &self.outline.nodes[index];
        Marker::read(self.text, node.span().start, node.marker_at()).expect("the outline is of this text")
    }

    pub(crate) fn task_line(&self, index: usize) -> TaskLine<'a> {
        TaskLine::read(&self.text[self.marker(index).words])
    }

    pub(crate) fn own_text(&self, index: usize) -> String {
        self.outline.nodes[index].own_text(self.text, &self.outline.nodes[index + 1..])
    }

    /// The value of an item's `notify:` line, and its body.
    pub(crate) fn notify_and_body(&self, index: usize) -> (Option<String>, String) {
        let own = self.own_text(index);
        let Some(rest) = own.strip_prefix(NOTIFY).filter(|_| self.outline.format != Format::Board) else {
            return (None, own);
        };
        let (notify, body) = rest.split_once('\n').unwrap_or((rest, ""));
        (Some(notify.trim().to_owned()), body.trim_start_matches('\n').to_owned())
    }

    /// The index that a page starts at.
    pub(crate) fn page_start(&self, paging: Paging) -> Result<usize> {
        let Some(cursor) = paging.cursor else { return Ok(0) };
        let resolved = refs::is_ref(cursor).then(|| refs::resolve(self.outline, cursor));
        match resolved {
            Some(Ok(index)) => Ok(index),
            Some(Err(refusal)) if refusal.reason == Reason::ItemConflict => Err(Refusal::new(
                Reason::ItemConflict,
                "The item at this cursor has changed. Read again without a cursor.",
            )),
            _ => Err(Refusal::argument("cursor must be the nextCursor of an earlier read.")),
        }
    }

    /// The first `limit` of `matches`, and their indexes.
    pub(crate) fn page(
        &self,
        matches: impl Iterator<Item = usize>,
        limit: usize,
        total: usize,
    ) -> (Page<'a>, Vec<usize>) {
        let mut matches = matches.peekable();
        let (mut indexes, mut bytes) = (Vec::new(), 0);
        while let Some(index) = matches.next_if(|_| indexes.len() < limit && bytes < PAGE_BYTES) {
            let heading =
                self.outline.section_of(index).map_or(0, |section| self.heading_title(section).len());
            bytes += self.outline.nodes[index].span().len() + heading;
            indexes.push(index);
        }
        let next = matches.next();
        let parents = indexes.iter().filter_map(|&index| self.outline.parent_of(index));
        let refs = Refs::for_items(self.outline, indexes.iter().copied().chain(parents).chain(next));
        let items = indexes.iter().map(|&index| self.item(index, &refs)).collect();
        (Page { items, total, next_cursor: next.map(|index| refs.of(index)) }, indexes)
    }

    fn item(&self, index: usize, refs: &Refs) -> Item<'a> {
        let (node, line) = (&self.outline.nodes[index], self.task_line(index));
        let (notify, body) = self.notify_and_body(index);
        Item {
            id: line.id,
            reference: refs.of(index),
            title: line.title,
            body,
            notify,
            done: node.is_done(),
            status: node.status.unwrap_or(' '),
            section: self.outline.section_of(index).map(|section| self.heading_title(section)),
            parent: self.outline.parent_of(index).map(|parent| refs.of(parent)),
            due: line.get(Key::Due),
            scheduled: line.get(Key::Scheduled),
            start: line.get(Key::Start),
            priority: line.priority(),
            recurrence: line.get(Key::Recurrence),
            tags: line.all(Key::Tag).collect(),
        }
    }
}
