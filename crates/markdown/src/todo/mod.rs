//! Reads and edits the task items of any Markdown file.

mod sections;
mod strict;

use sections::{Lists, Side};

use crate::draft::{Draft, Environment, Plan, Tag, Words};
use crate::item::{Page, Paging};
use crate::names::searchable;
use crate::outline::{Document, Format};
use crate::refs;
use crate::refusal::{Reason, Refusal, Result};

/// `item` is an id or a ref.
#[derive(Clone, Debug)]
pub enum Command {
    Create { title: String, body: Option<String>, section: Option<String> },
    Update { item: String, title: Option<String>, body: Option<String> },
    SetDone { item: String, done: bool },
    Reorder { item: String, position: usize },
    InitializeIds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grammar {
    /// Whatever Obsidian shows as a task.
    Lenient,
    /// Only TODO documents, written exactly one way.
    Strict,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Filter<'a> {
    pub done: Option<bool>,
    /// Text to find in an item's line or body, whatever its letter case and accents.
    pub query: Option<&'a str>,
}

/// A document that the TODO tools may work on.
#[derive(Clone, Copy)]
pub struct TaskList<'a> {
    document: Document<'a>,
    grammar: Grammar,
}

impl<'a> TaskList<'a> {
    /// Whether a file of this format can be granted at all.
    pub fn admit(format: Format, grammar: Grammar) -> Result<()> {
        let message = match (format, grammar) {
            (Format::Board, _) => {
                "This file is a Kanban board. It needs a kanban connection, not a todo one."
            }
            (Format::Note, Grammar::Strict) => {
                "A strict connection needs `type: todo` in the file's frontmatter."
            }
            _ => return Ok(()),
        };
        Err(Refusal { line: Some(1), ..Refusal::new(Reason::InvalidDocument, message) })
    }

    pub fn open(document: Document<'a>, grammar: Grammar) -> Result<Self> {
        Self::admit(document.outline.format, grammar)?;
        let lists = Lists::of(document)?;
        if grammar == Grammar::Strict {
            document.outline.strictness.get_or_init(|| strict::check(document, &lists)).clone()?;
        }
        Ok(Self { document, grammar })
    }

    pub fn read(&self, filter: Filter, paging: Paging) -> Result<Page<'a>> {
        let document = self.document;
        let (lists, start) = (Lists::of(document)?, document.page_start(paging)?);
        let query = filter.query.map(searchable);
        let is_match = |&index: &usize| {
            filter.done.is_none_or(|done| document.outline.nodes[index].is_done() == done)
                && query.as_ref().is_none_or(|query| {
                    searchable(&document.text[document.marker(index).words]).contains(query)
                        || searchable(&document.own_text(index)).contains(query)
                })
        };
        let (mut page, indexes) = if filter.done.is_none() && query.is_none() {
            document.page(lists.items_from(start), paging.limit, lists.item_count())
        } else {
            let matches: Vec<usize> = lists.items_from(0).filter(is_match).collect();
            let from_start = &matches[matches.partition_point(|&index| index < start)..];
            document.page(from_start.iter().copied(), paging.limit, matches.len())
        };
        let numbered = document.outline.numbered.get_or_init(|| sections::numbered(document, &lists));
        for (item, index) in page.items.iter_mut().zip(indexes) {
            let name = document.outline.section_of(index).and_then(|heading| numbered.get(&heading));
            item.section = name.map(String::as_str).or(item.section);
        }
        Ok(page)
    }

    pub fn plan(&self, commands: &[Command], environment: Environment) -> Result<Plan> {
        let plan = Draft::plan(self.document, commands, environment, run)?;
        TaskList::open(Document { text: &plan.text, outline: &plan.outline }, self.grammar)?;
        Ok(plan)
    }
}

fn run(draft: &mut Draft, command: &Command) -> Result<Option<Tag>> {
    let tag = match command {
        Command::Create { title, body, section } => {
            let words = Words::check(Some(title), body.as_deref())?;
            let place = sections::place_for_new_item(draft, section.as_deref())?;
            draft.create(place, ' ', &words)?
        }
        Command::Update { item, title, body } => {
            let words = Words::check(title.as_deref(), body.as_deref())?;
            draft.update(find(draft, item)?, &words)?
        }
        Command::SetDone { item, done } => set_done(draft, find(draft, item)?, *done)?,
        Command::Reorder { item, position } => {
            let tag = find(draft, item)?;
            draft.reorder(tag, &siblings(draft.document(), draft.index_of(tag)), *position)?;
            tag
        }
        Command::InitializeIds => {
            let lists = Lists::of(draft.document())?;
            return draft.initialize_ids(lists.items_from(0)).map(|()| None);
        }
    };
    Ok(Some(tag))
}

/// Items outside the TODO and DONE sections of a TODO document do not exist for a caller.
fn find(draft: &Draft, item: &str) -> Result<Tag> {
    let tag = draft.find(item)?;
    let index = draft.index_of(tag);
    let is_listed = Lists::of(draft.document())?.items_from(index).next() == Some(index);
    if is_listed { Ok(tag) } else { Err(refs::missing(item)) }
}

fn set_done(draft: &mut Draft, tag: Tag, done: bool) -> Result<Tag> {
    let node = draft.document().outline.nodes[draft.index_of(tag)];
    if node.is_done() == done {
        return Ok(tag);
    }
    if done {
        draft.recur(tag)?;
    }
    draft.set_status(tag, if done { 'x' } else { ' ' })?;
    let side = if done { Side::Done } else { Side::Todo };
    let now = Lists::of(draft.document())?.side_of(draft.index_of(tag));
    if node.depth == 0 && now.is_some_and(|now| now != side) {
        let place = sections::place_at_end_of(draft, side)?;
        draft.move_to(tag, place)?;
    }
    Ok(tag)
}

/// The items under the same heading, and in the same quote or list item, as this one.
fn siblings(document: Document, index: usize) -> Vec<usize> {
    let outline = document.outline;
    let container = outline.nodes[index].container_at();
    let section = outline.nodes_in(document.section_body(outline.section_of(index)));
    section.filter(|&other| outline.nodes[other].container_at() == container).collect()
}
