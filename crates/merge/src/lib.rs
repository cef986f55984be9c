//! Three-way merges and diffs of people's files.
