//! Tests that drive the real processes, one module a topic.

mod harness;

mod gateway;
mod oauth;
mod trust;
mod up;
