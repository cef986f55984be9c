//! Line boundaries and margins. As in CommonMark, a line ends at LF, CRLF or a lone CR.

use std::borrow::Cow;
use std::ops::Range;

const TAB_STOP: usize = 4;

pub(crate) fn line_start(text: &str, at: usize) -> usize {
    let bytes = text.as_bytes();
    let inside_crlf = at > 0 && bytes[at - 1..].starts_with(b"\r\n");
    let before = &bytes[..at - usize::from(inside_crlf)];
    memchr::memrchr2(b'\n', b'\r', before).map_or(bom_length(text).min(at), |ending| ending + 1)
}

/// The start of the line after the one holding `at`, or the end of the text.
pub(crate) fn next_line(text: &str, at: usize) -> usize {
    let end = line_end(text, at);
    text.len().min(end + if text.as_bytes()[end..].starts_with(b"\r\n") { 2 } else { 1 })
}

/// The end of the line holding `at`, before its line ending.
pub(crate) fn line_end(text: &str, at: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &text.as_bytes()[at..]).map_or(text.len(), |ending| at + ending)
}

/// From `at` to the end of its line.
pub(crate) fn rest_of_line(text: &str, at: usize) -> &str {
    &text[at..line_end(text, at)]
}

/// The start of the line above the one that starts at `start`.
pub(crate) fn previous_line(text: &str, start: usize) -> Option<usize> {
    (start > bom_length(text)).then(|| line_start(text, start - 1))
}

/// The start and the text of each line that begins in `range`.
pub(crate) fn lines_in(text: &str, range: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
    std::iter::successors(Some(range.start), move |&start| Some(next_line(text, start)))
        .take_while(move |&start| start < range.end)
        .map(move |start| (start, rest_of_line(text, start)))
}

pub(crate) fn line_number(text: &str, at: usize) -> usize {
    1 + lines_in(text, 0..line_start(text, at)).filter(|&(start, line)| start + line.len() < at).count()
}

/// Where the title is in the heading that the parser found at `span`: without its `#` marks or underline.
pub(crate) fn heading_title(text: &str, span: Range<usize>) -> Range<usize> {
    let last_line = line_start(text, span.end - 1);
    let is_underlined = last_line > span.start;
    let written = if is_underlined { &text[span.start..last_line] } else { rest_of_line(text, span.start) };
    let opened = if is_underlined { written } else { written.trim_start().trim_start_matches('#') };
    let unclosed = opened.trim_end().trim_end_matches('#');
    let title = if !is_underlined && unclosed.ends_with([' ', '\t']) { unclosed } else { opened }.trim();
    let start = span.start + written.len() - opened.trim_start().len();
    start..start + title.len()
}

pub(crate) fn bom_length(text: &str) -> usize {
    if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 }
}

/// The ending of the line holding `at`, or of the line before when it has none.
pub(crate) fn ending_near(text: &str, at: usize) -> &'static str {
    let through = &text[..next_line(text, at)];
    let ended = &through[..line_start(through, through.len())];
    ["\r\n", "\r"].into_iter().find(|ending| ended.ends_with(ending)).unwrap_or("\n")
}

pub(crate) fn with_ending(text: &str, ending: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', ending)
}

/// The same text with LF for each lone CR, which the Markdown parser does not always take as a line ending.
pub(crate) fn without_lone_cr(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    let is_lone = |&at: &usize| text.as_bytes().get(at + 1) != Some(&b'\n');
    let lone: Vec<usize> = memchr::memchr_iter(b'\r', text.as_bytes()).filter(is_lone).collect();
    for at in lone {
        text.to_mut().replace_range(at..=at, "\n");
    }
    text
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n'))
}

/// Whether `text` holds nothing but white space and quote marks.
pub(crate) fn is_margin(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b'>'))
}

pub(crate) fn column_after(column: usize, byte: u8) -> usize {
    if byte == b'\t' { column + TAB_STOP - column % TAB_STOP } else { column + 1 }
}

/// The columns that an ASCII line prefix fills.
pub(crate) fn width(prefix: &str) -> usize {
    prefix.bytes().fold(0, column_after)
}
