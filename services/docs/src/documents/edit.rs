//! Editing part of a page in place.

use std::sync::Arc;

use leasehold_authority::Permit;
use leasehold_errors::{Code, Error, Result};
use leasehold_markdown::page::{self, PageEdit};
use leasehold_proto::docs::{DocumentEdit, EditDocumentRequest, EditDocumentResponse};
use leasehold_runtime::off_thread_if;
use leasehold_store::{Body, Change, Intent, Plan};

use super::expect_version;
use crate::{Docs, arguments};

const MAX_EDITS: usize = 100;
/// Each edit reads the whole page. More reading than this moves off the runtime's thread.
const LONG_EDIT_BYTES: usize = 256 << 10;

pub async fn edit(
    docs: &Docs,
    permit: &Permit,
    intent: Intent,
    request: EditDocumentRequest,
) -> Result<EditDocumentResponse> {
    let path = &arguments::path(&request.path)?;
    if !(1..=MAX_EDITS).contains(&request.edits.len()) {
        return Err(Error::invalid("edits must hold from 1 to 100 edits."));
    }
    let edits: &Arc<[PageEdit]> = &request.edits.into_iter().map(page_edit).collect::<Result<_>>()?;
    let plan = async |freshness| {
        let file =
            docs.catalog(permit, freshness).await?.read().at(path).ok_or_else(Error::no_such_document)?;
        expect_version(path, Some(&file), request.expected_version.or(Some(file.version)))?;
        let (body, edits) = (docs.store.body(permit, &file).await?, edits.clone());
        let is_long = body.bytes.len() * edits.len() > LONG_EDIT_BYTES;
        let edited = off_thread_if(is_long, move || apply(&body, &edits)).await?;
        let changed = edited.is_some();
        let change = edited.into_iter().fold(Change::on(&file), Change::content);
        let reply = EditDocumentResponse { path: path.to_string(), version: change.version(), changed };
        Ok(Plan { changes: vec![change], reply })
    };
    Ok(docs.write(permit, intent.in_turn(path.as_str()), plan).await?.reply)
}

/// `None` if the page comes out the same.
fn apply(body: &Body, edits: &[PageEdit]) -> Result<Option<String>> {
    let text = body.text()?;
    let edited = page::edit(text, edits).map_err(|error| {
        Error::new(Code::EditRefused, error.to_string()).detail("candidates", error.candidates())
    })?;
    Ok((edited != text).then_some(edited))
}

fn page_edit(edit: DocumentEdit) -> Result<PageEdit> {
    let DocumentEdit { op, old_text, new_text, section, content, key, value_json } = edit;
    Ok(match (op.as_str(), old_text, new_text, section, content, key, value_json) {
        ("replace", Some(old), Some(new), None, None, None, None) => PageEdit::Replace { old, new },
        ("replace_section", None, None, Some(heading), Some(text), None, None) => {
            PageEdit::ReplaceSection { heading, text }
        }
        ("append_to_section", None, None, Some(heading), Some(text), None, None) => {
            PageEdit::AppendToSection { heading, text }
        }
        ("append", None, None, None, Some(text), None, None) => PageEdit::Append { text },
        ("set_frontmatter", None, None, None, None, Some(key), Some(json)) => {
            let value = serde_json::from_str(&json).map_err(|_| Error::invalid("value must be JSON."))?;
            PageEdit::SetFrontmatter { key, value }
        }
        ("remove_frontmatter", None, None, None, None, Some(key), None) => {
            PageEdit::RemoveFrontmatter { key }
        }
        _ => {
            return Err(Error::invalid(
                "Each edit is an op with exactly its arguments: replace (oldText, newText), replace_section or \
                 append_to_section (section, content), append (content), set_frontmatter (key, value), \
                 remove_frontmatter (key).",
            ));
        }
    })
}
