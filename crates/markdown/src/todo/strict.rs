//! The grammar that a strict grant holds a TODO document to.

use super::sections::{Lists, Side};
use crate::lines::{is_blank, lines_in};
use crate::outline::Document;
use crate::refusal::{Refusal, Result};

pub(super) fn check(document: Document, lists: &Lists) -> Result<()> {
    let refuse =
        |at, fault| Err(Refusal::document(document.text, at, &format!("A strict connection {fault}.")));
    if let Some(at) = memchr::memchr(b'\r', document.text.as_bytes()) {
        return refuse(at, "needs LF line endings, not CRLF");
    }
    for list in &lists.0 {
        let mut is_under_item = false;
        for (at, line) in lines_in(document.text, list.span.clone()) {
            let has_box =
                |item| line.strip_prefix(item).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
            match list.side {
                Some(Side::Todo) if has_box("- [x]") => {
                    return refuse(at, "allows no ticked item under TODO");
                }
                Some(Side::Done) if has_box("- [ ]") => return refuse(at, "allows no open item under DONE"),
                _ if has_box("- [ ]") || has_box("- [x]") => is_under_item = true,
                _ if is_blank(line) || (is_under_item && line.starts_with("  ")) => {}
                _ if line.starts_with('\t') => return refuse(at, "needs two spaces of indent, not a tab"),
                _ => {
                    return refuse(at, "allows only `- [ ]` and `- [x]` items and their indented lines here");
                }
            }
        }
    }
    Ok(())
}
