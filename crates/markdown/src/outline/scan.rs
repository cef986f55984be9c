//! One pass of the CommonMark parser over a region, noting items and headings.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::marker::{Marker, symbol_length};
use super::parts::{Margin, Part};
use super::{Format, Heading, Node};
use crate::comments::Comments;
use crate::lines::{
    column_after, heading_title, is_margin, line_start, lines_in, next_line, previous_line, without_lone_cr,
};
use crate::refs::CONTENT_BITS;
use crate::refusal::{Refusal, Result};
use crate::task_line::{id_hash, split_id};

/// How far to the right a list marker or quote mark may stand. The parser's time grows with depth × lines.
const MAX_NESTING_COLUMNS: usize = 256;

/// Without tables, a rule under one would turn it into a heading.
const OPTIONS: Options = Options::ENABLE_TABLES;

pub(crate) fn has_heading(markdown: &str) -> Result<bool> {
    check_nesting(markdown, 0..markdown.len())?;
    Ok(Parser::new_ext(markdown, OPTIONS).any(|event| matches!(event, Event::Start(Tag::Heading { .. }))))
}

/// `region` must start where no block is open.
pub(super) fn scan(text: &str, region: Range<usize>, format: Format) -> Result<(Vec<Node>, Vec<Heading>)> {
    check_nesting(text, region.clone())?;
    let source = without_lone_cr(&text[region.clone()]);
    let mut scanner =
        Scanner { text: &text[..region.end], is_board: format == Format::Board, ..Scanner::default() };
    for (event, span) in Parser::new_ext(&source, OPTIONS).into_offset_iter() {
        scanner.take(&event, region.start + span.start..region.start + span.end);
    }
    Ok((scanner.nodes, scanner.headings))
}

fn check_nesting(text: &str, region: Range<usize>) -> Result<()> {
    for (start, line) in lines_in(text, region) {
        let (mut rest, mut column) = (line.as_bytes(), 0);
        while let Some(&byte) = rest.first() {
            let length = match byte {
                b' ' | b'\t' | b'>' => 1,
                _ => match symbol_length(rest) {
                    Some(length) => length,
                    None => break,
                },
            };
            if column > MAX_NESTING_COLUMNS && !byte.is_ascii_whitespace() {
                let fault = format!("Lists or quotes are nested past column {MAX_NESTING_COLUMNS}.");
                return Err(Refusal::document(text, start, &fault));
            }
            column = column_after(column, byte) + length - 1;
            rest = &rest[length..];
        }
    }
    Ok(())
}

/// An open quote or list item.
struct Container {
    start: usize,
    /// The item that it is, if it is one.
    node: Option<usize>,
    /// That item, or else the nearest one around it.
    innermost: Option<usize>,
}

#[derive(Default)]
struct Scanner<'a> {
    text: &'a str,
    is_board: bool,
    nodes: Vec<Node>,
    headings: Vec<Heading>,
    open: Vec<Container>,
    /// The item that the event before this one closed.
    just_closed: Option<usize>,
    comments: Comments,
    flush_lines: Range<usize>,
}

impl Scanner<'_> {
    fn take(&mut self, event: &Event, span: Range<usize>) {
        let just_closed = self.just_closed.take();
        self.comments.take(self.text, event, span.start);
        match event {
            Event::Start(Tag::Item) => {
                if let Some(previous) = just_closed {
                    self.nodes[previous].runs_on = true;
                }
                self.open_item(span.start);
            }
            Event::Start(Tag::BlockQuote(_)) => self.push(span.start, None),
            Event::End(TagEnd::Item | TagEnd::BlockQuote(_)) => {
                self.just_closed = self.open.pop().and_then(|container| container.node);
                if let Some(index) = self.just_closed {
                    self.close_item(index, span.end);
                }
            }
            Event::End(TagEnd::Heading(level))
                if self.open.is_empty() && !self.comments.hides(span.start) =>
            {
                self.add_heading(span, *level as u8);
            }
            _ => {}
        }
    }

    fn push(&mut self, start: usize, node: Option<usize>) {
        let innermost = node.or(self.open.last().and_then(|container| container.innermost));
        self.open.push(Container { start, node, innermost });
    }

    fn open_item(&mut self, near: usize) {
        // The parser's offset counts the indent in columns, so after a tab it may lie on the line above.
        let is_before_marker = |byte: &&u8| byte.is_ascii_whitespace() || **byte == b'>';
        let at = near + self.text.as_bytes()[near..].iter().take_while(is_before_marker).count();
        let start = line_start(self.text, at);
        let is_item =
            |marker: &Marker| if self.is_board { self.open.is_empty() } else { marker.status.is_some() };
        let marker =
            Marker::read(self.text, start, at).filter(|marker| !self.comments.hides(at) && is_item(marker));
        let Some(marker) = marker else { return self.push(at, None) };

        let index = self.nodes.len();
        let parent = self.open.last().and_then(|container| container.innermost);
        let words = &self.text[marker.words];
        self.nodes.push(Node {
            start: start as u32,
            end: 0,
            content: xxh3_64(words.as_bytes()),
            id: split_id(words).1.map_or(0, id_hash),
            parent: parent.map_or(0, |parent| (index - parent) as u32),
            descendants: 0,
            container: self.open.last().map_or(0, |container| (at - container.start) as u32),
            status: marker.status,
            lead: (at - start) as u16,
            depth: parent.map_or(0, |parent| self.nodes[parent].depth + 1),
            runs_on: false,
            has_twin: false,
        });
        self.push(at, Some(index));
    }

    fn close_item(&mut self, index: usize, near: usize) {
        let (text, mut node) = (self.text, self.nodes[index]);
        let first_line_end = next_line(text, node.marker_at());
        let floor = self.nodes[index + 1..].last().map_or(first_line_end, |child| child.span().end);
        let last_line = line_start(text, near);
        let mut end =
            if is_margin(&text[last_line..near]) { last_line } else { next_line(text, near) }.max(floor);
        end = self.before_flush_lines(end, floor);
        let margin = Margin::of(text, &node);
        while let Some(line) = previous_line(text, end).filter(|_| end > floor) {
            if matches!(margin.classify(text, line), Part::Own { .. }) {
                break;
            }
            end = line;
        }
        let following = &self.nodes[index + 1..];
        (node.end, node.descendants) = (end as u32, following.len() as u32);
        if end > first_line_end {
            let own = node.own_text(text, following);
            if !own.is_empty() {
                node.content = xxh3_64_with_seed(own.as_bytes(), node.content);
            }
        }
        node.content >>= u64::BITS - CONTENT_BITS;
        self.nodes[index] = node;
    }

    /// Where the lines without any margin start that run up to `end`. They are no item's own, and nested items
    /// all end at the same place, so the answer is kept for the next.
    fn before_flush_lines(&mut self, end: usize, floor: usize) -> usize {
        if self.flush_lines.end != end {
            let above = |&line: &usize| previous_line(self.text, line).filter(|_| line > floor);
            let is_flush = |&line: &usize| !self.text[line..].starts_with([' ', '\t', '>']);
            self.flush_lines =
                std::iter::successors(above(&end), above).take_while(is_flush).last().unwrap_or(end)..end;
        }
        self.flush_lines.start.max(floor)
    }

    fn add_heading(&mut self, span: Range<usize>, level: u8) {
        let text = self.text;
        let last_line = line_start(text, span.end - 1);
        let is_underlined = last_line > span.start;
        let title = heading_title(text, span.clone());
        let start = line_start(text, span.start);
        self.headings.push(Heading {
            span: start..next_line(text, last_line),
            title_hash: xxh3_64(text[title.clone()].as_bytes()),
            title,
            level,
            is_anchor: !is_underlined && text.as_bytes()[start] == b'#',
        });
    }
}
