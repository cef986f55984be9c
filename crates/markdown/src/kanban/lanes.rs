//! The lanes and the archive of an Obsidian Kanban board.

use std::ops::Range;

use crate::lines::{is_blank, lines_in, next_line, previous_line, rest_of_line};
use crate::names;
use crate::outline::Document;
use crate::placement::Place;
use crate::refusal::Result;

/// The plugin's words for "Complete" and "Archive" in each of its languages.
const WORDS: [(&str, &str); 8] = [
    ("Complete", "Archive"),
    ("Fertiggestellt", "Archiv"),
    ("Completato", "Archivio"),
    ("完了", "アーカイブ"),
    ("완료됨", "보관됨"),
    ("Concluído", "Arquivado"),
    ("Выполнено", "Архивировать"),
    ("完成", "归档"),
];
const SETTINGS: &str = "%% kanban:settings";

pub(super) struct Column<'a> {
    pub title: &'a str,
    pub limit: Option<usize>,
    /// If the lane is marked Complete, the word for "Archive" in that language.
    complete: Option<&'static str>,
    /// The line after the heading, or after the Complete mark.
    top: usize,
    /// The first list under the heading.
    pub cards: Range<usize>,
}

impl<'a> Column<'a> {
    fn of(document: Document<'a>, heading: usize) -> Self {
        let (nodes, body) = (&document.outline.nodes, document.section_body(Some(heading)));
        let items = document.outline.nodes_in(body.clone());
        let last = items.clone().find(|&index| !nodes[index].runs_on);
        let cards = items.start..last.map_or(items.end, |last| last + 1);
        let above_cards =
            body.start..if cards.is_empty() { body.end } else { nodes[cards.start].span().start };
        let mark = lines_in(document.text, above_cards).find_map(|(at, line)| {
            let (_, archive) =
                WORDS.iter().find(|(complete, _)| *complete == line.trim().trim_matches(['*', '_']))?;
            Some((next_line(document.text, at), *archive))
        });
        let (title, limit) = split_limit(document.heading_title(heading));
        let top = mark.map_or(body.start, |(below, _)| below);
        Self { title, limit, complete: mark.map(|(_, archive)| archive), top, cards }
    }

    pub fn is_complete(&self) -> bool {
        self.complete.is_some()
    }

    /// Before the card at `position`, or after the last.
    pub fn place(&self, document: Document, position: usize) -> Place {
        match (self.cards.clone().nth(position), self.cards.clone().next_back()) {
            (Some(card), _) => document.place_before(card),
            (None, Some(last)) => document.place_after(last),
            (None, None) => document.place_for_list(self.top, !self.is_complete(), model(document)),
        }
    }
}

pub(super) struct Lanes<'a> {
    pub lanes: Vec<Column<'a>>,
    pub archive: Option<Column<'a>>,
}

impl<'a> Lanes<'a> {
    pub fn of(document: Document<'a>) -> Self {
        let (mut lanes, mut archive) = (Vec::new(), None);
        for heading in 0..document.outline.headings.len() {
            let column = Column::of(document, heading);
            if is_archive(document, heading) { archive = Some(column) } else { lanes.push(column) }
        }
        Self { lanes, archive }
    }

    pub fn titles(&self) -> Vec<&'a str> {
        self.lanes.iter().map(|lane| lane.title).collect()
    }

    pub fn named(&self, name: &str) -> Result<usize> {
        let choose = |name| names::choose("lane", name, &self.titles(), |_| true);
        choose(name).or_else(|_| choose(split_limit(name).0))
    }

    pub fn holding(&self, card: usize) -> Option<usize> {
        self.lanes.iter().position(|lane| lane.cards.contains(&card))
    }

    /// A new archive goes last, but above the settings block, and speaks the board's language.
    pub fn place_for_archive(&self, document: Document) -> Place {
        let last_section = document.section_body(document.outline.headings.len().checked_sub(1));
        let settings =
            lines_in(document.text, last_section.clone()).find(|(_, line)| line.starts_with(SETTINGS));
        let at = document.end_of_text(last_section.start..settings.map_or(last_section.end, |(at, _)| at));
        let word = self.lanes.iter().find_map(|lane| lane.complete).unwrap_or(WORDS[0].1);
        document.place_under_new_heading(at, &format!("***\n\n## {word}"), model(document))
    }
}

fn model(document: Document) -> Option<usize> {
    (!document.outline.nodes.is_empty()).then_some(0)
}

/// `Doing (3)` is the lane `Doing` with a limit of 3. A limit of 0 is none.
fn split_limit(heading: &str) -> (&str, Option<usize>) {
    let split = heading.strip_suffix(')').and_then(|rest| rest.rsplit_once('('));
    match split
        .filter(|(_, digits)| !digits.starts_with(['+', '-']))
        .map(|(title, digits)| (title, digits.parse::<i32>()))
    {
        Some((title, Ok(limit))) => (title.trim_end(), (limit > 0).then_some(limit as usize)),
        _ => (heading, None),
    }
}

/// The archive is its heading straight after a rule.
fn is_archive(document: Document, heading: usize) -> bool {
    let (text, start) = (document.text, document.outline.headings[heading].span.start);
    let floor = document.section_body(heading.checked_sub(1)).start;
    let above = std::iter::successors(previous_line(text, start), |&line| previous_line(text, line));
    let mut above = above.take_while(|&line| line >= floor).map(|line| rest_of_line(text, line));
    let is_rule = |line: &str| {
        let marks = line.replace([' ', '\t'], "");
        marks.len() >= 3 && ['*', '-', '_'].iter().any(|&mark| marks.chars().all(|c| c == mark))
    };
    WORDS.iter().any(|(_, archive)| *archive == document.heading_title(heading))
        && above.find(|line| !is_blank(line)).is_some_and(is_rule)
}
