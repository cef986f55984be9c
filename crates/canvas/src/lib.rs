//! JSON Canvas boards, and the briefs that draw them. Pure: no I/O, clock or randomness.
//!
//! A [`Brief`] is Markdown. [`Canvas::draw`] lays one out, [`Canvas::to_brief`] reads it back, and
//! [`Canvas::edit`] changes single items. Keys that this crate does not know are kept.

mod brief;
mod canvas;
mod draw;
mod edit;
mod flowchart;
mod item;
mod layout;
mod outline;
mod provenance;
#[cfg(test)]
mod tests;

pub use brief::Brief;
pub use canvas::Canvas;
pub use draw::Mode;
pub use edit::{Appearance, ItemEdit, Place};
pub use item::{Edge, Ids, Node, Rect};

/// The most notes, frames and connectors that one board holds.
pub const MAX_ITEMS: usize = 20_000;
const MAX_BRIEF_MIB: usize = 2;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CanvasError {
    #[error("The file is not valid JSON Canvas: {0}.")]
    Malformed(String),
    #[error("Line {line} of the brief is not a flowchart statement: {reason}.")]
    Flowchart { line: usize, reason: &'static str },
    #[error("A board holds at most {MAX_ITEMS} notes, frames and connectors. Split it.")]
    TooManyItems,
    #[error("A brief is at most {MAX_BRIEF_MIB} MiB. Send it in parts.")]
    BriefTooLong,
    #[error("Edit {number}: {reason}.")]
    Edit { number: usize, reason: String },
}
