//! Obsidian hides everything between `%%` and `%%`, which CommonMark knows nothing of.

use pulldown_cmark::{Event, Tag, TagEnd};

const MARK: &str = "%%";

/// Follows one pass of the parser.
#[derive(Default)]
pub(crate) struct Comments {
    hidden_until: usize,
    in_code: bool,
}

impl Comments {
    /// Takes the next event, which starts at `at` in `text`.
    pub fn take(&mut self, text: &str, event: &Event, at: usize) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => self.in_code = true,
            Event::End(TagEnd::CodeBlock) => self.in_code = false,
            Event::Text(words) if !self.in_code && words.starts_with(MARK) => self.open(text, at),
            _ => {}
        }
    }

    pub fn hides(&self, at: usize) -> bool {
        at < self.hidden_until
    }

    pub fn is_left_open(&self) -> bool {
        self.hidden_until == usize::MAX
    }

    /// A line that starts with `%%` and does not close it hides everything up to the next `%%`.
    fn open(&mut self, text: &str, at: usize) {
        let before = text[..at].trim_end_matches([' ', '\t', '>']);
        let starts_line = matches!(before.chars().next_back(), None | Some('\n' | '\r' | '\u{feff}'));
        if !self.hides(at) && starts_line && text[at..].starts_with(MARK) {
            let inside = at + MARK.len();
            let closing = text[inside..].find(MARK);
            self.hidden_until = closing.map_or(usize::MAX, |closing| inside + closing + MARK.len());
        }
    }
}
