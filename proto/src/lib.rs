//! The generated messages, clients and servers. `proto/README.md` says how a message maps to JSON.

pub mod json;

#[allow(clippy::all, reason = "generated")]
mod packages {
    include!(concat!(env!("OUT_DIR"), "/packages.rs"));
}

pub use packages::leasehold::docs::v1 as docs;
pub use packages::leasehold::keyvault::v1 as keyvault;
pub use packages::leasehold::oauth::v1 as oauth;
pub use packages::leasehold::todo::v1 as todo;

/// An encoded `FileDescriptorSet` of every service.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// A request message, which belongs to exactly one RPC.
pub trait Rpc: prost::Message + 'static {
    type Response: prost::Message + Default + 'static;
    /// `/package.Service/Method`.
    const PATH: &str;
}

include!(concat!(env!("OUT_DIR"), "/rpcs.rs"));

/// The form of every time in a reply.
pub fn rfc3339(time: chrono::DateTime<chrono::Utc>) -> String {
    time.to_rfc3339_opts(chrono::SecondsFormat::Millis, true)
}
