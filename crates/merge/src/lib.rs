//! Three-way merges and diffs of people's files.
//!
//! Everything here works on bytes and lines, so any encoding passes through unchanged.

mod diff;
mod edges;
mod edits;
mod endings;
mod nesting;
mod ranges;
mod three_way;

pub use diff::{Hunk, LineDiff};
pub use edges::{BOM, lacks_final_newline, whole_lines};
pub use endings::align_line_endings;
pub use ranges::changed_ranges;
pub use three_way::{Clash, merge};

#[cfg(test)]
mod tests;
