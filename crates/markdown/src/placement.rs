//! Where an item can be put, and how it has to look there to match its neighbours.

use std::ops::Range;

use crate::lines::{
    bom_length, ending_near, is_blank, lines_in, next_line, previous_line, rest_of_line, width, with_ending,
};
use crate::outline::{Document, Format, Part};

/// The start of a line at which an item can be inserted.
pub(crate) struct Place {
    pub at: usize,
    /// Text that goes before and after the item: blank lines, or a new heading.
    pub before: String,
    pub after: String,
    pub depth: u16,
    pub style: Style,
}

pub(crate) struct Style {
    /// Quote marks and indent.
    pub lead: String,
    pub symbol: String,
    /// The white space between the symbol and the box.
    pub gap: String,
    /// The margin of body lines.
    pub indent: String,
    pub ending: &'static str,
}

impl Style {
    pub fn body_lines(&self, body: &str) -> String {
        let line = |line: &str| match line {
            "" => [self.indent.trim_end(), self.ending].concat(),
            _ => [&self.indent, line, self.ending].concat(),
        };
        body.lines().map(line).collect()
    }
}

/// Spaces in the place of list markers, so that the text keeps its width.
fn blanked(prefix: &str) -> String {
    prefix.chars().map(|c| if matches!(c, '>' | '\t') { c } else { ' ' }).collect()
}

impl Document<'_> {
    /// How an item is written.
    pub(crate) fn style_of(&self, index: usize) -> Style {
        let (node, marker) = (&self.outline.nodes[index], self.marker(index));
        let lead = blanked(&self.text[node.span().start..marker.symbol.start]);
        let gap = Some(&self.text[marker.symbol.end..marker.box_at]).filter(|_| marker.status.is_some());
        let (symbol, gap) = (self.text[marker.symbol].to_owned(), gap.unwrap_or(" ").to_owned());
        let aligned = blanked(&[&*lead, &symbol, &gap].concat());
        let indent = self.body_margin(index).filter(|margin| width(margin) >= width(&aligned));
        let indent = indent.map_or_else(|| self.default_indent(aligned), str::to_owned);
        Style { lead, symbol, gap, indent, ending: ending_near(self.text, node.span().start) }
    }

    fn body_margin(&self, index: usize) -> Option<&str> {
        let parts = self.outline.nodes[index].parts(self.text, &self.outline.nodes[index + 1..]);
        let margins =
            parts.filter_map(|part| if let Part::Own { margin, .. } = part { Some(margin) } else { None });
        margins.min_by_key(|margin| width(margin))
    }

    /// The Kanban plugin strips a tab or four spaces from a card's further lines.
    fn default_indent(&self, aligned: String) -> String {
        if self.outline.format == Format::Board { format!("{aligned:4}") } else { aligned }
    }

    pub(crate) fn place_before(&self, index: usize) -> Place {
        let node = &self.outline.nodes[index];
        let (before, after) = Default::default();
        Place { at: node.span().start, before, after, depth: node.depth, style: self.style_of(index) }
    }

    /// After an item and its children. A numbered list counts on, unless it repeats one number.
    pub(crate) fn place_after(&self, index: usize) -> Place {
        let mut place = Place { at: self.outline.nodes[index].span().end, ..self.place_before(index) };
        let Style { symbol, indent, lead, gap, .. } = &mut place.style;
        let (digits, punctuation) = symbol.split_at(symbol.len() - 1);
        let previous = (0..index).rev().find(|&other| self.outline.nodes[other].depth <= place.depth);
        let repeats = previous.is_some_and(|previous| self.text[self.marker(previous).symbol] == **symbol);
        if let Some(number) = digits.parse::<u32>().ok().filter(|_| !repeats) {
            *symbol = format!("{:01$}{punctuation}", number + 1, digits.len());
            let aligned = blanked(&[&**lead, symbol, gap].concat());
            if width(indent) < width(&aligned) {
                *indent = aligned;
            }
        }
        place
    }

    /// The last of `items` that a new one can follow: unquoted and unnested if there is such a one.
    pub(crate) fn last_root(&self, items: Range<usize>) -> Option<usize> {
        let nodes = &self.outline.nodes;
        let top_level = items.clone().rfind(|&index| nodes[index].container == 0);
        top_level.or_else(|| items.into_iter().rfind(|&index| nodes[index].depth == 0))
    }

    /// The start of the line after the last one in `range` that is not blank.
    pub(crate) fn end_of_text(&self, range: Range<usize>) -> usize {
        match self.text[range.clone()].trim_end_matches([' ', '\t', '\r', '\n']).len() {
            0 => range.start,
            length => next_line(self.text, range.start + length),
        }
    }

    /// The start of a new list on the line at `at`, written like the item `model`.
    ///
    /// A spare blank line is used before one is added, so that emptying and refilling a section does not grow it.
    pub(crate) fn place_for_list(&self, at: usize, wants_blank_line: bool, model: Option<usize>) -> Place {
        let text = self.text;
        let ending = ending_near(text, at.saturating_sub(1).max(bom_length(text)));
        let blank_lines =
            lines_in(text, at..text.len()).take(2).take_while(|(_, line)| is_blank(line)).count();
        let has_spare = blank_lines == 2 || (blank_lines == 1 && next_line(text, at) == text.len());
        let (at, before) = match (wants_blank_line && previous_line(text, at).is_some(), has_spare) {
            (true, true) => (next_line(text, at), ""),
            (true, false) => (at, ending),
            (false, _) => (at, ""),
        };
        let next = rest_of_line(text, at);
        let after = if is_blank(next) || next.starts_with('#') { "" } else { ending };
        let symbol = model.map(|model| &text[self.marker(model).symbol]).filter(|symbol| symbol.len() == 1);
        let (symbol, indent) = (symbol.unwrap_or("-").to_owned(), self.default_indent("  ".to_owned()));
        let style = Style { lead: String::new(), symbol, gap: " ".to_owned(), indent, ending };
        Place { at, before: before.to_owned(), after: after.to_owned(), depth: 0, style }
    }

    /// Like `place_for_list`, under new lines that end with a heading.
    pub(crate) fn place_under_new_heading(&self, at: usize, lines: &str, model: Option<usize>) -> Place {
        let mut place = self.place_for_list(at, true, model);
        place.before += &with_ending(&format!("{lines}\n\n"), place.style.ending);
        if !is_blank(rest_of_line(self.text, place.at)) {
            place.after = place.style.ending.to_owned();
        }
        place
    }
}
