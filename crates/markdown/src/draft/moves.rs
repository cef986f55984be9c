//! Moves an item, with its children, to another place.

use std::ops::Range;

use super::{Draft, Tag, disturbance};
use crate::lines::{is_margin, lines_in, next_line, previous_line, rest_of_line};
use crate::outline::{Document, Format};
use crate::placement::Place;
use crate::refusal::{Refusal, Result};

type Splice = (Range<usize>, String);

impl Draft<'_> {
    /// Makes the item the one at `position` among `siblings`, which include it.
    pub fn reorder(&mut self, tag: Tag, siblings: &[usize], position: usize) -> Result<()> {
        let (document, index) = (self.document(), self.index_of(tag));
        let Some(&target) = siblings.get(position) else { return Err(position_refusal(siblings.len() - 1)) };
        if target == index {
            return Ok(());
        }
        let span = |index: usize| document.outline.nodes[index].span();
        let rank = siblings.partition_point(|&sibling| sibling < index);
        let moves_up = target < index;
        let mut place = if moves_up { document.place_before(target) } else { document.place_after(target) };

        // In a list with blank lines between its items, one such gap travels too.
        let (upper, lower) = if moves_up { (siblings[rank - 1], index) } else { (index, siblings[rank + 1]) };
        let gap = span(upper).end..span(lower).start;
        let mut others = Vec::new();
        if !gap.is_empty() && is_margin(&self.text[gap.clone()]) {
            *(if moves_up { &mut place.after } else { &mut place.before }) =
                self.text[gap.clone()].to_owned();
            others.push((gap, String::new()));
        }

        // The item that becomes first trades markers with the one that was, if the list has to start at 1.
        let (was_first, now_first) = if moves_up { (target, index) } else { (index, lower) };
        let mut symbol = None;
        let is_numbered = self.text[document.marker(now_first).symbol].ends_with(['.', ')']);
        if is_numbered && must_start_at_one(document, was_first) {
            let partner = document.marker(if moves_up { was_first } else { now_first }).symbol;
            symbol = Some(self.text[partner.clone()].to_owned());
            others.push((partner, self.text[document.marker(index).symbol].to_owned()));
        }
        self.transplant(index, place, symbol, others)
    }

    pub fn move_to(&mut self, tag: Tag, place: Place) -> Result<()> {
        self.transplant(self.index_of(tag), place, None, Vec::new())
    }

    fn transplant(
        &mut self,
        index: usize,
        place: Place,
        symbol: Option<String>,
        mut splices: Vec<Splice>,
    ) -> Result<()> {
        let (node, marker) = (self.outline.nodes[index], self.document().marker(index));
        let lead = &self.text[node.span().start..marker.symbol.start];
        if !is_margin(lead) {
            return Err(disturbance());
        }
        // Another kind of bullet would start a second list, and only a lane's first list holds cards.
        let own = &self.text[marker.symbol.clone()];
        let splits_lane =
            self.outline.format == Format::Board && own.bytes().last() != place.style.symbol.bytes().last();
        let symbol = symbol.as_deref().unwrap_or(if splits_lane { &place.style.symbol } else { own });

        let under = next_line(&self.text, marker.box_at);
        let mut block =
            [&place.before, &place.style.lead, symbol, &self.text[marker.symbol.end..under]].concat();
        for (start, words) in lines_in(&self.text, under..node.span().end) {
            let line = &self.text[start..next_line(&self.text, start)];
            match line.strip_prefix(lead) {
                _ if lead == place.style.lead => block += line,
                _ if words.trim_end() == lead.trim_end() => {
                    block.extend([place.style.lead.trim_end(), &line[words.len()..]]);
                }
                Some(rest) => block.extend([&place.style.lead, rest]),
                None => block += line,
            }
        }
        block += &place.after;

        let (from, to) = (self.outline.subtree(index), self.outline.nodes_in(0..place.at).end);
        if to <= from.start {
            self.items[to..from.end].rotate_right(from.len());
        } else {
            self.items[from.start..to].rotate_left(from.len());
        }
        splices.extend([(node.span(), String::new()), (place.at..place.at, block)]);
        splices.sort_by_key(|(range, _)| (range.start, range.end));
        splices.into_iter().rev().try_for_each(|(range, text)| self.splice(range, &text))?;
        self.prove()
    }
}

pub(crate) fn position_refusal(last: usize) -> Refusal {
    Refusal::argument(format!("position must be from 0 to {last} here."))
}

/// Directly under a line of text, CommonMark sees a numbered list only if it starts at 1.
fn must_start_at_one(document: Document, index: usize) -> bool {
    let (text, start) = (document.text, document.outline.nodes[index].span().start);
    let follows_item = document.outline.nodes[..index].iter().rev().any(|node| node.span().end == start);
    let above = previous_line(text, start).map(|above| rest_of_line(text, above));
    matches!(&text[document.marker(index).symbol], "1." | "1)")
        && !follows_item
        && above.is_some_and(|line| !is_margin(line) && !line.starts_with('#'))
}
