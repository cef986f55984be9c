//! Who a call is for, and what it may do.
//!
//! oauth signs a [`Ticket`]. Each service's [`Verifier`] turns it into a [`Permit`], which storage and
//! vault calls demand. A permit says what was true when the ticket was signed: whether it still is,
//! `oauth.authorize` decides inside the statement that reads or commits.

pub mod metadata;
mod need;
mod permit;
mod ticket;
mod verifier;

pub use need::{Family, Need};
pub use permit::{Permit, lease_replica};
pub use ticket::{Grant, Kind, Signer, Ticket};
pub use verifier::Verifier;
