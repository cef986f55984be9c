//! Tests that drive the real processes, one module a topic.

mod harness;

mod assets;
mod automation;
mod gateway;
mod oauth;
mod sync;
mod sync_safety;
mod trust;
mod up;
