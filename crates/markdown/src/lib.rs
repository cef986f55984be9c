//! The lossless planner for task lists, Kanban boards and pages. It is pure: no I/O, clock or randomness.
//!
//! An [`Outline`] says where a text's items and headings are. A [`todo`] or [`kanban`] plan splices the
//! text, parses the touched region again, and compares what it finds with what the command meant. If the two
//! differ in any item or heading, the plan is refused and there is no output.

mod changes;
mod comments;
mod draft;
mod item;
pub mod kanban;
mod lines;
pub mod matching;
mod names;
mod outline;
pub mod page;
mod placement;
mod recurrence;
mod refs;
mod refusal;
mod task_line;
pub mod todo;

pub use changes::describe_changes;
pub use draft::{Environment, Handle, Plan};
pub use item::{Item, Page, Paging};
pub use outline::{Document, Format, Outline};
pub use refs::is_ref;
pub use refusal::{Reason, Refusal};
