//! What every service process shares: mutual TLS, configuration, telemetry and shutdown.
//!
//! A service is handed a [`Process`], asks it for channels and a database, and gives it routes to serve.

mod blocking;
mod call;
mod channel;
mod database;
mod gathered;
mod identity;
mod peer;
mod process;
mod server;
mod settings;
mod telemetry;

pub use blocking::{off_thread, off_thread_if};
pub use call::{CurrentCall, in_current_call, request_id};
pub use channel::Channel;
pub use database::database_options;
pub use identity::Identity;
pub use peer::Peer;
pub use process::{Process, stop_signal};
pub use settings::{Listen, ProcessSettings};

/// The largest gRPC message that any service sends or accepts.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// Flow-control windows large enough that a whole document crosses a link without a pause.
const STREAM_WINDOW: u32 = 8 << 20;
const CONNECTION_WINDOW: u32 = 64 << 20;
const FRAME_BYTES: u32 = 1 << 20;
/// A link that is silent for this long is pinged, and closed if the ping goes unanswered.
const PING_INTERVAL: std::time::Duration = std::time::Duration::from_secs(10);
