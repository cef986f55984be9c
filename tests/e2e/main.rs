//! Tests that drive the real processes, one module a topic.

mod harness;

mod trust;
mod up;
