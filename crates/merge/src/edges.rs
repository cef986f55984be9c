//! A byte-order mark and a missing final newline belong to the file, not to its first and last line.

use std::borrow::Cow;

pub const BOM: &[u8] = b"\xef\xbb\xbf";

pub fn lacks_final_newline(text: &[u8]) -> bool {
    !text.is_empty() && text != BOM && !text.ends_with(b"\n")
}

/// The text without its byte-order mark, and with its last line ended.
pub fn whole_lines<'a>(text: &'a [u8], newline: &[u8]) -> Cow<'a, [u8]> {
    let body = text.strip_prefix(BOM).unwrap_or(text);
    if lacks_final_newline(text) { [body, newline].concat().into() } else { body.into() }
}
