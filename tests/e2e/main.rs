//! Tests that drive the real processes, one module a topic.

mod harness;

mod accounts;
mod assets;
mod automation;
mod boards;
mod connections;
mod gateway;
mod kanban;
mod members;
mod oauth;
mod plans;
mod readers;
mod records;
mod revocation;
mod stdio;
mod sync;
mod sync_safety;
mod todo;
mod tokens;
mod trust;
mod up;
