//! What every service process shares: mTLS, configuration, telemetry and shutdown.
