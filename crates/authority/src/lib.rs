//! Scopes, signed tickets and the permits made from them.
