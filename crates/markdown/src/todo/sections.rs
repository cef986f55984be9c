//! Which items of a file are on offer, and which section a new or ticked item goes to.

use std::collections::HashMap;
use std::ops::Range;

use crate::draft::Draft;
use crate::lines::{is_blank, previous_line, rest_of_line};
use crate::names;
use crate::outline::{Document, Format};
use crate::placement::Place;
use crate::refusal::{Refusal, Result};

const SIDE_LEVEL: u8 = 2;

/// One of the two sections of a TODO document.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Todo,
    Done,
}

impl Side {
    fn title(self) -> &'static str {
        if self == Self::Todo { "TODO" } else { "DONE" }
    }
}

/// A stretch of the file whose items are on offer.
pub(super) struct List {
    /// `None` for a whole file that is not a TODO document.
    pub side: Option<Side>,
    /// The side's heading and the deeper ones under it.
    headings: Range<usize>,
    pub span: Range<usize>,
    items: Range<usize>,
}

/// In file order.
pub(super) struct Lists(pub Vec<List>);

impl Lists {
    pub fn of(document: Document) -> Result<Self> {
        let (outline, mut lists) = (document.outline, Vec::<List>::new());
        if outline.format != Format::Todo {
            let (headings, items) = (0..outline.headings.len(), 0..outline.nodes.len());
            return Ok(Self(vec![List { side: None, headings, span: 0..document.text.len(), items }]));
        }
        for (index, heading) in
            outline.headings.iter().enumerate().filter(|(_, heading)| heading.level == SIDE_LEVEL)
        {
            let is_named = |side: &Side| document.heading_title(index).eq_ignore_ascii_case(side.title());
            let Some(side) = [Side::Todo, Side::Done].into_iter().find(is_named) else { continue };
            if lists.iter().any(|list| list.side == Some(side)) {
                let fault =
                    format!("This is a second {} heading; a TODO document may have one.", side.title());
                return Err(Refusal::document(document.text, heading.span.start, &fault));
            }
            let deeper =
                outline.headings[index + 1..].iter().take_while(|next| next.level > SIDE_LEVEL).count();
            let span = heading.span.end..document.section_body(Some(index + deeper)).end;
            let (headings, items) = (index..index + deeper + 1, outline.nodes_in(span.clone()));
            lists.push(List { side: Some(side), headings, span, items });
        }
        Ok(Self(lists))
    }

    pub fn items_from(&self, start: usize) -> impl Iterator<Item = usize> {
        self.0.iter().flat_map(move |list| list.items.start.max(start)..list.items.end)
    }

    pub fn item_count(&self) -> usize {
        self.0.iter().map(|list| list.items.len()).sum()
    }

    pub fn side_of(&self, index: usize) -> Option<Side> {
        self.0.iter().find(|list| list.items.contains(&index))?.side
    }

    fn get(&self, side: Side) -> Option<&List> {
        self.0.iter().find(|list| list.side == Some(side))
    }
}

/// The sections that a new item may go to, and their titles. `None` is the top of the file.
fn open_sections<'a>(document: Document<'a>, lists: &Lists) -> (Vec<Option<usize>>, Vec<&'a str>) {
    let sections: Vec<Option<usize>> = if document.outline.format == Format::Todo {
        lists.get(Side::Todo).map_or(0..0, |list| list.headings.clone()).map(Some).collect()
    } else {
        std::iter::once(None).chain((0..document.outline.headings.len()).map(Some)).collect()
    };
    let title = |section: &Option<usize>| section.map_or("", |heading| document.heading_title(heading));
    let titles = sections.iter().map(title).collect();
    (sections, titles)
}

/// The headings that `section` must name with a number, and those names.
pub(super) fn numbered(document: Document, lists: &Lists) -> HashMap<usize, String> {
    let (sections, titles) = open_sections(document, lists);
    let named = sections.into_iter().zip(names::distinct(&titles)).zip(titles);
    named.filter_map(|((heading, name), title)| heading.filter(|_| name != title).zip(Some(name))).collect()
}

pub(super) fn place_for_new_item(draft: &mut Draft, section: Option<&str>) -> Result<Place> {
    let document = draft.document();
    let lists = Lists::of(document)?;
    let names_todo = section.is_none_or(|name| name.trim().eq_ignore_ascii_case(Side::Todo.title()));
    if document.outline.format == Format::Todo && names_todo {
        return place_at_end_of(draft, Side::Todo);
    }
    let (sections, titles) = open_sections(document, &lists);
    // A grant shows the headings of items, so a refusal names no others.
    let has_items = |at: usize| !document.outline.nodes_in(document.section_body(sections[at])).is_empty();
    let chosen = match section {
        Some(name) => {
            let is_listed = |at| has_items(at) || document.outline.format == Format::Todo;
            names::choose("section", name, &titles, is_listed)?
        }
        None => match (0..sections.len()).filter(|&at| has_items(at)).collect::<Vec<_>>()[..] {
            [] => sections.len() - 1,
            [only] => only,
            ref several => {
                let names = names::distinct(&titles);
                let candidates = several.iter().map(|&at| names[at].clone()).collect();
                return Err(names::offer("This file has several lists.", "section", candidates));
            }
        },
    };
    Ok(place_in_section(document, &lists, sections[chosen]))
}

/// After the last item directly under the TODO or DONE heading, which is added if the file lacks it.
pub(super) fn place_at_end_of(draft: &mut Draft, side: Side) -> Result<Place> {
    let document = draft.document();
    let lists = Lists::of(document)?;
    if let Some(list) = lists.get(side) {
        return Ok(place_in_section(document, &lists, Some(list.headings.start)));
    }
    let end = match lists.0.first() {
        Some(todo) if side == Side::Done => todo.span.end,
        Some(done) => document.outline.headings[done.headings.start].span.start,
        None => document.text.len(),
    };
    let at = document.end_of_text(document.outline.body_start..end);
    let place =
        document.place_under_new_heading(at, &format!("## {}", side.title()), lists.items_from(0).next());
    draft.expect_new_heading();
    Ok(place)
}

fn place_in_section(document: Document, lists: &Lists, heading: Option<usize>) -> Place {
    let body = document.section_body(heading);
    if let Some(last) = document.last_root(document.outline.nodes_in(body.clone())) {
        return document.place_after(last);
    }
    let (at, model) = (document.end_of_text(body.clone()), lists.items_from(0).next());
    let above_model =
        model.and_then(|model| previous_line(document.text, document.outline.nodes[model].span().start));
    let lists_touch_headings = above_model.is_some_and(|line| !is_blank(rest_of_line(document.text, line)));
    document.place_for_list(at, at > body.start || !lists_touch_headings, model)
}
