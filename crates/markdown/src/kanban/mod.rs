//! Reads and edits boards in the Obsidian Kanban format.

mod lanes;

use lanes::Lanes;

use crate::draft::{Draft, Environment, Plan, Tag, Words, disturbance, position_refusal};
use crate::item::{Item, Paging};
use crate::outline::{Document, Format};
use crate::refusal::{Reason, Refusal, Result};
use crate::{names, refs};

/// `card` is an id or a ref.
#[derive(Clone, Debug)]
pub enum Command {
    Create { lane: String, title: String, body: Option<String> },
    Update { card: String, title: Option<String>, body: Option<String> },
    Move { card: String, lane: String, position: Option<usize> },
    Archive { card: String },
}

#[derive(Debug)]
pub struct Lane<'a> {
    /// As commands name it: without its limit, and numbered if another lane has the same title.
    pub title: String,
    pub limit: Option<usize>,
    pub complete: bool,
    pub total: usize,
    /// Those on this page.
    pub cards: Vec<Item<'a>>,
}

#[derive(Debug)]
pub struct BoardPage<'a> {
    pub lanes: Vec<Lane<'a>>,
    pub archived: usize,
    pub next_cursor: Option<String>,
}

/// A lane that a plan filled past its limit. As in the plugin, a limit warns and does not forbid.
#[derive(Debug, PartialEq, Eq)]
pub struct OverLimit {
    pub lane: String,
    pub limit: usize,
    pub cards: usize,
}

/// A document that the Kanban tools may work on.
#[derive(Clone, Copy)]
pub struct Board<'a> {
    document: Document<'a>,
}

impl<'a> Board<'a> {
    /// Whether a file of this format can be granted at all.
    pub fn admit(format: Format) -> Result<()> {
        let message = "This file is not a Kanban board: its frontmatter has no kanban-plugin key.";
        if format == Format::Board { Ok(()) } else { Err(Refusal::new(Reason::InvalidDocument, message)) }
    }

    pub fn open(document: Document<'a>) -> Result<Self> {
        Self::admit(document.outline.format).map(|()| Self { document })
    }

    pub fn read(&self, lane: Option<&str>, paging: Paging) -> Result<BoardPage<'a>> {
        let (board, start) = (Lanes::of(self.document), self.document.page_start(paging)?);
        let shown =
            lane.map(|name| board.named(name)).transpose()?.map_or(0..board.lanes.len(), |at| at..at + 1);
        let columns = &board.lanes[shown.clone()];
        let cards = columns.iter().flat_map(|lane| lane.cards.start.max(start)..lane.cards.end);
        let (page, indexes) = self.document.page(cards, paging.limit, 0);
        let mut cards = indexes.into_iter().zip(page.items).peekable();
        let lanes = columns
            .iter()
            .zip(names::distinct(&board.titles()).drain(shown))
            .map(|(lane, title)| {
                let own = std::iter::from_fn(|| cards.next_if(|(index, _)| lane.cards.contains(index)));
                let cards = own.map(|(_, card)| Item { section: Some(lane.title), ..card }).collect();
                Lane {
                    title,
                    limit: lane.limit,
                    complete: lane.is_complete(),
                    total: lane.cards.len(),
                    cards,
                }
            })
            .collect();
        let archived = board.archive.map_or(0, |archive| archive.cards.len());
        Ok(BoardPage { lanes, archived, next_cursor: page.next_cursor })
    }

    pub fn plan(&self, commands: &[Command], environment: Environment) -> Result<(Plan, Vec<OverLimit>)> {
        let plan = Draft::plan(self.document, commands, environment, |draft, command| {
            run(draft, command).map(Some)
        })?;
        let before = Lanes::of(self.document);
        let after = Lanes::of(Document { text: &plan.text, outline: &plan.outline });
        let lanes = before.lanes.iter().zip(&after.lanes).zip(names::distinct(&after.titles()));
        let over_limit = lanes.filter_map(|((before, after), lane)| {
            let cards = after.cards.len();
            let limit = after.limit.filter(|&limit| cards > limit && cards > before.cards.len())?;
            Some(OverLimit { lane, limit, cards })
        });
        let over_limit = over_limit.collect();
        Ok((plan, over_limit))
    }
}

/// Runs one command, then checks that every lane holds as many cards as it should.
fn run(draft: &mut Draft, command: &Command) -> Result<Tag> {
    let board = Lanes::of(draft.document());
    let mut expected = Census::of(&board);
    let tag = match command {
        Command::Create { lane, title, body } => {
            let (words, to) = (Words::check(Some(title), body.as_deref())?, board.named(lane)?);
            let status = if board.lanes[to].is_complete() { 'x' } else { ' ' };
            let place = board.lanes[to].place(draft.document(), usize::MAX);
            expected.lanes[to].cards += 1;
            draft.create(place, status, &words)?
        }
        Command::Update { card, title, body } => {
            let (words, (tag, _)) =
                (Words::check(title.as_deref(), body.as_deref())?, find(draft, &board, card)?);
            draft.update(tag, &words)?
        }
        Command::Move { card, lane, position } => {
            let ((tag, from), to) = (find(draft, &board, card)?, board.named(lane)?);
            if from == to {
                let cards: Vec<usize> = board.lanes[to].cards.clone().collect();
                draft.reorder(tag, &cards, position.unwrap_or(cards.len() - 1))?;
            } else {
                change_lane(draft, tag, (from, to), *position, &mut expected)?;
            }
            tag
        }
        Command::Archive { card } => {
            let (document, (tag, from)) = (draft.document(), find(draft, &board, card)?);
            let existing = board.archive.as_ref().map(|archive| archive.place(document, usize::MAX));
            let is_new = existing.is_none();
            let place = existing.unwrap_or_else(|| board.place_for_archive(document));
            if is_new {
                draft.expect_new_heading();
            }
            expected.lanes[from].cards -= 1;
            expected.archived += 1;
            draft.move_to(tag, place)?;
            tag
        }
    };
    if Census::of(&Lanes::of(draft.document())) == expected { Ok(tag) } else { Err(disturbance()) }
}

fn change_lane(
    draft: &mut Draft,
    tag: Tag,
    (from, to): (usize, usize),
    position: Option<usize>,
    expected: &mut Census,
) -> Result<()> {
    let last = expected.lanes[to].cards;
    let position =
        Some(position.unwrap_or(last)).filter(|&at| at <= last).ok_or_else(|| position_refusal(last))?;
    let is_done = draft.document().outline.nodes[draft.index_of(tag)].is_done();
    if expected.lanes[to].is_complete && !is_done {
        expected.lanes[from].cards += usize::from(draft.recur(tag)?);
        draft.set_status(tag, 'x')?;
    } else if expected.lanes[from].is_complete && !expected.lanes[to].is_complete && is_done {
        draft.set_status(tag, ' ')?;
    }
    expected.lanes[from].cards -= 1;
    expected.lanes[to].cards += 1;
    let place = Lanes::of(draft.document()).lanes[to].place(draft.document(), position);
    draft.move_to(tag, place)
}

/// A card and its lane. Archived cards, and list items outside a lane's first list, do not exist for a caller.
fn find(draft: &Draft, board: &Lanes, card: &str) -> Result<(Tag, usize)> {
    let tag = draft.find(card)?;
    Ok((tag, board.holding(draft.index_of(tag)).ok_or_else(|| refs::missing(card))?))
}

#[derive(PartialEq)]
struct Census {
    lanes: Vec<LaneCount>,
    archived: usize,
}

#[derive(PartialEq)]
struct LaneCount {
    cards: usize,
    is_complete: bool,
}

impl Census {
    fn of(board: &Lanes) -> Self {
        let lanes = board
            .lanes
            .iter()
            .map(|lane| LaneCount { cards: lane.cards.len(), is_complete: lane.is_complete() });
        Self {
            lanes: lanes.collect(),
            archived: board.archive.as_ref().map_or(0, |archive| archive.cards.len()),
        }
    }
}
