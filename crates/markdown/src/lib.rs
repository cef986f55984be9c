//! The lossless planner for task lists, Kanban boards and pages.

pub mod page;
