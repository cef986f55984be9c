//! Tests that drive the real processes, one module a topic.

mod harness;

mod accounts;
mod assets;
mod automation;
mod connections;
mod gateway;
mod members;
mod oauth;
mod plans;
mod revocation;
mod sync;
mod sync_safety;
mod tokens;
mod trust;
mod up;
