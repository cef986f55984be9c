//! Reads a brief: a title, frames of notes, and a flowchart of connectors.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use crate::flowchart::{self, Flowchart};
use crate::{CanvasError, MAX_BRIEF_MIB, MAX_ITEMS};

pub(crate) const FLOW: &str = "Flow";
pub(crate) const COMMENTS: &str = "Comments";

#[derive(Debug, Default)]
pub struct Brief {
    pub title: Option<String>,
    /// The notes that come before the first frame.
    pub(crate) loose: Vec<String>,
    pub(crate) frames: Vec<Frame>,
    pub(crate) flow: Flowchart,
}

#[derive(Clone, Debug)]
pub(crate) struct Frame {
    pub label: String,
    pub notes: Vec<String>,
}

impl Frame {
    pub fn is(&self, label: &str) -> bool {
        self.label.eq_ignore_ascii_case(label)
    }
}

impl Brief {
    pub fn parse(markdown: &str) -> Result<Self, CanvasError> {
        if markdown.len() > MAX_BRIEF_MIB << 20 {
            return Err(CanvasError::BriefTooLong);
        }
        let source = with_line_feeds(markdown.trim_start_matches('\u{feff}'));
        let mut brief = Self::default();
        let (mut depth, mut read_to, mut blocks) = (0, 0, 0);
        let (mut line, mut counted_to) = (1, 0);
        for (event, range) in Parser::new_ext(&source, Options::ENABLE_TABLES).into_offset_iter() {
            let tag = match event {
                Event::Start(Tag::List(_)) | Event::End(TagEnd::List(_)) => continue,
                Event::Start(tag) => Some(tag),
                Event::Rule => None,
                Event::End(_) => {
                    depth -= 1;
                    continue;
                }
                _ => continue,
            };
            let is_top_level = depth == 0;
            depth += usize::from(tag.is_some());
            if !is_top_level {
                continue;
            }
            blocks += 1;
            if blocks > MAX_ITEMS {
                return Err(CanvasError::TooManyItems);
            }
            // The parser reports no event for a link reference definition.
            brief.add_note(&source[read_to.min(range.start)..range.start]);
            read_to = range.end;
            let block = &source[range.clone()];
            match tag {
                None => {}
                Some(Tag::Heading { level: HeadingLevel::H1, .. }) if brief.title.is_none() => {
                    brief.title = Some(heading_text(block));
                }
                Some(Tag::Heading { level: HeadingLevel::H1 | HeadingLevel::H2, .. }) => {
                    brief.frames.push(Frame { label: heading_text(block), notes: Vec::new() });
                }
                Some(Tag::Item) => brief.add_note(&item_text(block)),
                Some(Tag::CodeBlock(CodeBlockKind::Fenced(language)))
                    if language.trim().eq_ignore_ascii_case("mermaid")
                        && brief.frames.last().is_some_and(|frame| frame.is(FLOW))
                        && flowchart::is_flowchart(fenced_code(block)) =>
                {
                    line += source[counted_to..range.start].matches('\n').count();
                    counted_to = range.start;
                    brief.flow.read(fenced_code(block), line + 1)?;
                }
                Some(Tag::CodeBlock(CodeBlockKind::Indented)) => {
                    brief.add_note(&format!("~~~~\n{}\n~~~~", outdented(block.trim_end(), 4)));
                }
                Some(_) => brief.add_note(block),
            }
        }
        brief.add_note(&source[read_to..]);
        Ok(brief)
    }

    fn add_note(&mut self, text: &str) {
        let text = tidy(text);
        if !text.is_empty() {
            self.frames.last_mut().map_or(&mut self.loose, |frame| &mut frame.notes).push(text);
        }
    }
}

fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// A note's text as a brief carries it: trimmed, with line feeds, and nothing on its blank lines.
pub(crate) fn tidy(text: &str) -> String {
    let text = with_line_feeds(text.trim());
    text.lines().map(|line| if line.trim().is_empty() { "" } else { line }).collect::<Vec<_>>().join("\n")
}

pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn heading_text(block: &str) -> String {
    let block = block.trim();
    let text = block.rsplit_once('\n').map_or_else(
        || {
            let text = block.trim_start_matches('#');
            let unclosed = text.trim_end_matches('#');
            if unclosed.ends_with([' ', '\t']) { unclosed } else { text }
        },
        |(text, _underline)| text,
    );
    one_line(text)
}

/// A list item without its marker, and its later lines without the marker's indentation.
fn item_text(item: &str) -> String {
    let marker = item.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
    let text = marker.get(1..).unwrap_or_default().trim_start_matches([' ', '\t']);
    outdented(text, (item.len() - text.len()).max(2))
}

/// Takes up to `width` spaces, or a tab, from the start of each line.
fn outdented(text: &str, width: usize) -> String {
    let lines = text.lines().map(|line| {
        let spaces = line.bytes().take(width).take_while(|&byte| byte == b' ').count();
        line.strip_prefix('\t').unwrap_or(&line[spaces..])
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn fenced_code(block: &str) -> &str {
    block.split_once('\n').map_or("", |(_, code)| code.trim_end().trim_end_matches(['`', '~']))
}
