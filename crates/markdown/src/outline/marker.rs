//! The start of an item's line: `> ` `-` ` ` `[x]` ` ` words.

use std::ops::Range;

use crate::lines::{line_end, width};

/// CommonMark's limits: more digits are no marker, and a wider gap starts a code block.
const MAX_DIGITS: usize = 9;
const MAX_GAP: usize = 4;

/// Offsets into the text of the parts of an item's first line.
pub(crate) struct Marker {
    /// `-`, `*`, `+`, `1.` or `1)`.
    pub symbol: Range<usize>,
    /// Where the box is, or would be.
    pub box_at: usize,
    pub status: Option<char>,
    /// What follows the box, without the white space around it.
    pub words: Range<usize>,
}

impl Marker {
    /// Reads the marker at `at`, on the line that begins at `line_start`.
    pub fn read(text: &str, line_start: usize, at: usize) -> Option<Self> {
        let symbol = at..at + symbol_length(&text.as_bytes()[at..])?;
        let end = line_end(text, at);
        let skip_spaces = |from: usize| end - text[from..end].trim_start_matches([' ', '\t']).len();
        let box_at = skip_spaces(symbol.end);
        let gap = width(&text[line_start..box_at]) - width(&text[line_start..symbol.end]);
        let status = status_of(&text[box_at..end]).filter(|_| gap <= MAX_GAP);
        let start = skip_spaces(box_at + status.map_or(0, box_length));
        let words = start..start + text[start..end].trim_end_matches([' ', '\t']).len();
        Some(Self { symbol, box_at, status, words })
    }

    /// The box with its brackets; empty when there is none.
    pub fn box_span(&self) -> Range<usize> {
        self.box_at..self.box_at + self.status.map_or(0, box_length)
    }
}

fn box_length(status: char) -> usize {
    "[]".len() + status.len_utf8()
}

/// The length of the list marker that `bytes` starts with.
pub(crate) fn symbol_length(bytes: &[u8]) -> Option<usize> {
    let digits = bytes.iter().take(MAX_DIGITS).take_while(|byte| byte.is_ascii_digit()).count();
    let is_symbol = match bytes.get(digits)? {
        b'-' | b'*' | b'+' => digits == 0,
        b'.' | b')' => digits > 0,
        _ => false,
    };
    (is_symbol && bytes.get(digits + 1).is_none_or(u8::is_ascii_whitespace)).then_some(digits + 1)
}

fn status_of(line: &str) -> Option<char> {
    let mut characters = line.strip_prefix('[')?.chars();
    let status = characters.next()?;
    let words = characters.as_str().strip_prefix(']')?;
    (words.is_empty() || words.starts_with([' ', '\t'])).then_some(status)
}
