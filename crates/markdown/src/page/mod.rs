//! Reads a page's frontmatter, and edits part of a page while every other byte stays as it was.

mod frontmatter;
mod occurrence;
mod section;
#[cfg(test)]
mod tests;
mod yaml;

pub use frontmatter::{Frontmatter, body_start};
use serde_json::Value;

/// One change to a page. New text takes the line endings of its neighbours.
#[derive(Clone, Debug, PartialEq)]
pub enum PageEdit {
    /// Replaces the only occurrence of `old`.
    Replace {
        old: String,
        new: String,
    },
    /// Replaces what lies under a heading, subsections included. The heading stays.
    ReplaceSection {
        heading: String,
        text: String,
    },
    AppendToSection {
        heading: String,
        text: String,
    },
    Append {
        text: String,
    },
    /// Sets a top-level key, adding frontmatter to a page that has none.
    SetFrontmatter {
        key: String,
        value: Value,
    },
    /// Removes a top-level key, if it is there.
    RemoveFrontmatter {
        key: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PageError {
    #[error("The text to replace is empty. Quote the passage to change, or append instead.")]
    EmptyTarget,
    #[error("The text to replace is not in the page. Read the page and quote it exactly.")]
    TextMissing { candidates: Vec<String> },
    #[error("The text to replace occurs more than once. Quote enough around it to tell which.")]
    TextAmbiguous { candidates: Vec<String> },
    #[error("The page has no such heading. Name one of its headings.")]
    HeadingMissing { candidates: Vec<String> },
    #[error("Several headings have that name. Name one with its parents, as in \"Parent > Child\".")]
    HeadingAmbiguous { candidates: Vec<String> },
    #[error("The frontmatter is not valid at line {line}: {reason}.")]
    InvalidFrontmatter { line: usize, reason: String },
    #[error("That frontmatter key cannot be changed without disturbing the others. Replace its text.")]
    EntangledFrontmatter,
}

/// The most candidates that a refusal lists.
const MAX_CANDIDATES: usize = 50;

impl PageError {
    /// What the caller may have meant: headings, or numbered lines. This is people's text.
    pub fn candidates(&self) -> &[String] {
        match self {
            Self::TextMissing { candidates }
            | Self::TextAmbiguous { candidates }
            | Self::HeadingMissing { candidates }
            | Self::HeadingAmbiguous { candidates } => candidates,
            _ => &[],
        }
    }
}

/// Applies the edits in order, each to the result of the one before: all of them, or none.
pub fn edit(text: &str, edits: &[PageEdit]) -> Result<String, PageError> {
    let mut page = text.to_owned();
    for edit in edits {
        match edit {
            PageEdit::Replace { old, new } => occurrence::replace(&mut page, old, new)?,
            PageEdit::ReplaceSection { heading, text } => section::replace(&mut page, heading, text)?,
            PageEdit::AppendToSection { heading, text } => section::append(&mut page, heading, text)?,
            PageEdit::Append { text } => section::append_to_page(&mut page, text),
            PageEdit::SetFrontmatter { key, value } => frontmatter::set(&mut page, key, value)?,
            PageEdit::RemoveFrontmatter { key } => frontmatter::remove(&mut page, key)?,
        }
    }
    Ok(page)
}

/// A new page with this frontmatter and no body.
pub fn with_frontmatter<'a>(entries: impl IntoIterator<Item = (&'a str, &'a Value)>) -> String {
    let lines: String = entries.into_iter().map(|(key, value)| yaml::entry(key, value) + "\n").collect();
    format!("---\n{lines}---\n")
}
