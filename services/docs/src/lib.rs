//! Documents, history, search, assets, records, boards and runs.
