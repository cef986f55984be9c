//! Drives the real processes over real Postgres and mTLS.
