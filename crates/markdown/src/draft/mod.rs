//! A working copy of a document, and the proof that each command did only what it meant to.
//!
//! Bytes outside a splice cannot change. What can change is their *meaning*: a new line may swallow prose,
//! adopt a child or open a fence. So the draft keeps a list of the items that should exist, edits that list
//! alongside the text, and compares it with the parser's findings after every command.

mod ids;
mod moves;
mod words;

use std::ops::Range;

use chrono::NaiveDate;

pub(crate) use moves::position_refusal;
pub(crate) use words::Words;

use crate::lines::ending_near;
use crate::outline::{Document, Node, Outline};
use crate::refs::{self, Refs};
use crate::refusal::{Reason, Refusal, Result};

/// What a plan needs from the outside world.
#[derive(Clone, Copy, Debug)]
pub struct Environment {
    /// For rules that repeat "when done".
    pub today: NaiveDate,
    /// New ids are derived from it.
    pub seed: u64,
}

/// An item as a plan leaves it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Handle {
    pub id: Option<String>,
    pub reference: String,
}

/// The proven result of a batch of commands.
#[derive(Debug)]
pub struct Plan {
    pub text: String,
    pub outline: Outline,
    pub changed: bool,
    /// The item of each command that has one, in order.
    pub items: Vec<Handle>,
}

/// Names one item for the length of a batch, however it is edited or moved.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Tag(u32);

/// What the parser should find for one item.
#[derive(Clone, Copy)]
struct Expected {
    tag: Tag,
    content: u64,
    status: Option<char>,
    depth: u16,
}

/// Stands for the content of an item whose words were just written, and are checked word for word instead.
const REWRITTEN: u64 = u64::MAX;

pub(crate) struct Draft<'a> {
    base: Document<'a>,
    text: String,
    outline: Outline,
    items: Vec<Expected>,
    heading_count: usize,
    environment: Environment,
    /// The hashes of the ids allocated so far.
    new_ids: Vec<u64>,
}

impl<'a> Draft<'a> {
    /// Runs `commands` in order, all or nothing. `run` returns the item that a command was about.
    pub fn plan<C>(
        base: Document<'a>,
        commands: &[C],
        environment: Environment,
        mut run: impl FnMut(&mut Self, &C) -> Result<Option<Tag>>,
    ) -> Result<Plan> {
        let mut draft = Self::of(base, environment);
        // Commands deal in whole lines, so a last line borrows an ending for as long as they run.
        let lacks_ending =
            !base.text.is_empty() && !base.text.ends_with(['\n', '\r']) && base.text != "\u{feff}";
        if lacks_ending {
            let end = base.text.len();
            draft.splice(end..end, ending_near(base.text, end))?;
        }
        let mut tags = Vec::new();
        for (position, command) in commands.iter().enumerate() {
            tags.extend(
                run(&mut draft, command).map_err(|refusal| Refusal { command: Some(position), ..refusal })?,
            );
        }
        if lacks_ending {
            let end = draft.text.len();
            draft.splice(end - ending_near(&draft.text, end).len()..end, "")?;
            draft.prove()?;
        }
        draft.outline.check_ids(&draft.text, draft.new_ids.iter().copied()).map_err(|_| disturbance())?;

        let indexes: Vec<usize> = tags.into_iter().map(|tag| draft.index_of(tag)).collect();
        let refs = Refs::for_items(&draft.outline, indexes.iter().copied());
        let handle = |&index: &usize| Handle {
            id: draft.document().task_line(index).id.map(str::to_owned),
            reference: refs.of(index),
        };
        let items = indexes.iter().map(handle).collect();
        Ok(Plan { changed: draft.text != base.text, text: draft.text, outline: draft.outline, items })
    }

    fn of(base: Document<'a>, environment: Environment) -> Self {
        // With a little room, the usual edit does not move the whole text and outline a second time.
        let mut text = String::with_capacity(base.text.len() + 512);
        text.push_str(base.text);
        let expected = |(tag, node): (usize, &Node)| Expected {
            tag: Tag(tag as u32),
            content: node.content,
            status: node.status,
            depth: node.depth,
        };
        Self {
            base,
            text,
            outline: base.outline.clone(),
            items: base.outline.nodes.iter().enumerate().map(expected).collect(),
            heading_count: base.outline.headings.len(),
            environment,
            new_ids: Vec::new(),
        }
    }

    pub fn document(&self) -> Document<'_> {
        Document { text: &self.text, outline: &self.outline }
    }

    /// The item that an id or ref named before the batch began, so that one ref serves several commands.
    pub fn find(&self, item: &str) -> Result<Tag> {
        refs::resolve(self.base.outline, item).map(|index| Tag(index as u32))
    }

    pub fn index_of(&self, tag: Tag) -> usize {
        if self.items.get(tag.0 as usize).is_some_and(|item| item.tag == tag) {
            return tag.0 as usize;
        }
        self.items.iter().position(|item| item.tag == tag).expect("no command removes an item")
    }

    /// Announces that the next edit brings a heading with it.
    pub fn expect_new_heading(&mut self) {
        self.heading_count += 1;
    }

    pub fn set_status(&mut self, tag: Tag, status: char) -> Result<()> {
        let index = self.index_of(tag);
        let marker = self.document().marker(index);
        let boxed = match marker.status {
            Some(_) => format!("[{status}]"),
            None if marker.box_at == marker.symbol.end => format!(" [{status}]"),
            None => format!("[{status}] "),
        };
        self.items[index].status = Some(status);
        self.splice(marker.box_span(), &boxed)?;
        self.prove()
    }

    fn splice(&mut self, range: Range<usize>, insert: &str) -> Result<()> {
        self.outline.splice(&mut self.text, range, insert).map_err(|_| disturbance())
    }

    /// Checks that the parser finds exactly the expected items, in order, as many headings, and the same frontmatter.
    fn prove(&mut self) -> Result<()> {
        let nodes = &self.outline.nodes;
        let mut holds = nodes.len() == self.items.len() && self.outline.headings.len() == self.heading_count;
        holds &= self.document().frontmatter() == self.base.frontmatter();
        for (item, node) in self.items.iter_mut().zip(nodes) {
            if item.content == REWRITTEN {
                item.content = node.content;
            }
            holds &= (item.content, item.status, item.depth) == (node.content, node.status, node.depth);
        }
        if holds { Ok(()) } else { Err(disturbance()) }
    }
}

pub(crate) fn disturbance() -> Refusal {
    let message = "Here this edit would change how the text around it is read, so nothing was written. \
                   Try another position or section, or ask the file's owner to make it.";
    Refusal::new(Reason::WouldDisturb, message)
}
