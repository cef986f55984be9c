//! The Rust SDK: the HTTP API with encryption done locally, and folder sync.
