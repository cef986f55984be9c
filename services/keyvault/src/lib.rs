//! Leases: the only server code that holds a workspace key.
