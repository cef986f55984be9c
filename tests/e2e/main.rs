//! Tests that drive the real processes, one module a topic.

mod harness;

mod accounts;
mod assets;
mod automation;
mod backup;
mod boards;
mod connections;
mod doctor;
mod doors;
mod gateway;
mod grpc;
mod helm;
mod kanban;
mod members;
mod oauth;
mod plans;
mod promises;
mod readers;
mod records;
mod revocation;
mod scale;
mod stdio;
mod sync;
mod sync_safety;
mod telemetry;
mod todo;
mod tokens;
mod trust;
mod up;
