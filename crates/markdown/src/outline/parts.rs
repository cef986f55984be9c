//! What lies under an item's first line: its own text, its children, and prose that only touches it.

use std::ops::Range;

use super::Node;
use crate::lines::{column_after, next_line, rest_of_line, width};

pub(crate) enum Part<'a> {
    /// A line indented under the item. `margin` is its quote marks and indent.
    Own {
        span: Range<usize>,
        margin: &'a str,
        words: &'a str,
    },
    Blank(Range<usize>),
    /// A child item, or an unindented line. CommonMark counts the latter as the item's; a grant does not.
    Other(Range<usize>),
}

/// The quote depth and column of an item's marker, which lines are measured against.
#[derive(Clone, Copy)]
pub(super) struct Margin {
    quotes: usize,
    column: usize,
}

impl Margin {
    pub fn of(text: &str, node: &Node) -> Self {
        let lead = &text[node.span().start..node.marker_at()];
        Self { quotes: lead.matches('>').count(), column: width(lead) }
    }

    pub fn classify(self, text: &str, start: usize) -> Part<'_> {
        let line = rest_of_line(text, start);
        let mut quotes = 0;
        let is_margin = |&byte: &u8| {
            let is_quote = byte == b'>' && quotes < self.quotes;
            quotes += usize::from(is_quote);
            is_quote || matches!(byte, b' ' | b'\t')
        };
        let (margin, words) = line.split_at(line.bytes().take_while(is_margin).count());
        let span = start..next_line(text, start + line.len());
        if words.is_empty() {
            Part::Blank(span)
        } else if quotes == self.quotes && width(margin) > self.column {
            Part::Own { span, margin, words }
        } else {
            Part::Other(span)
        }
    }
}

impl Node {
    /// The parts under this item, given the items that follow it.
    pub fn parts<'a>(
        &self,
        text: &'a str,
        following: &'a [Node],
    ) -> impl Iterator<Item = Part<'a>> + use<'a> {
        let (margin, end) = (Margin::of(text, self), self.span().end);
        let mut at = next_line(text, self.marker_at());
        let mut descendants = &following[..self.descendants as usize];
        std::iter::from_fn(move || {
            if at >= end {
                return None;
            }
            if let Some(child) = descendants.first().filter(|child| child.span().start <= at) {
                descendants = &descendants[1 + child.descendants as usize..];
                at = child.span().end;
                return Some(Part::Other(child.span()));
            }
            let part = margin.classify(text, at);
            at = next_line(text, at);
            Some(part)
        })
    }

    /// The item's own lines without their common indent, joined by LF.
    pub fn own_text(&self, text: &str, following: &[Node]) -> String {
        let margins = self.parts(text, following).filter_map(|part| match part {
            Part::Own { margin, .. } => Some(width(margin)),
            _ => None,
        });
        let Some(indent) = margins.min() else { return String::new() };
        let (mut own, mut blanks) = (String::new(), 0);
        for part in self.parts(text, following) {
            match part {
                Part::Blank(_) => blanks += 1,
                Part::Other(_) => blanks = 0,
                Part::Own { margin, words, .. } => {
                    if !own.is_empty() {
                        own.extend(std::iter::repeat_n('\n', blanks + 1));
                    }
                    push_indent_past(&mut own, margin, indent);
                    own.push_str(words);
                    blanks = 0;
                }
            }
        }
        own
    }
}

/// Appends the part of `margin` that lies past column `indent`. A tab across that column becomes spaces.
fn push_indent_past(own: &mut String, margin: &str, indent: usize) {
    let mut column = 0;
    for byte in margin.bytes() {
        let next = column_after(column, byte);
        if column >= indent && byte == b'\t' {
            own.push('\t');
        } else {
            own.extend(std::iter::repeat_n(' ', next.saturating_sub(column.max(indent))));
        }
        column = next;
    }
}
