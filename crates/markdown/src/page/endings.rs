//! Line boundaries, and the line ending that new text should copy.

pub(super) fn line_start(text: &str, at: usize) -> usize {
    memchr::memrchr(b'\n', &text.as_bytes()[..at]).map_or(0, |newline| newline + 1)
}

/// The start of the line after the one holding `at`, or the end of the text.
pub(super) fn next_line(text: &str, at: usize) -> usize {
    memchr::memchr(b'\n', &text.as_bytes()[at..]).map_or(text.len(), |newline| at + newline + 1)
}

/// The end of the line holding `at`, before its line ending.
pub(super) fn line_end(text: &str, at: usize) -> usize {
    at + text[at..next_line(text, at)].trim_end_matches(['\r', '\n']).len()
}

/// The ending of the line holding `at`, or of the line before when it has none.
pub(super) fn ending_near(text: &str, at: usize) -> &'static str {
    let through = &text[..next_line(text, at)];
    let last_newline = line_start(through, through.len());
    if through[..last_newline].ends_with("\r\n") { "\r\n" } else { "\n" }
}

pub(super) fn with_ending(text: &str, ending: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', ending)
}
