//! JSON to protobuf and back. Each RPC adds only these few functions; the rest of the gateway sees bytes.

use bytes::{Buf, BufMut, Bytes};
use leasehold_errors::{Error, Result};
use leasehold_proto::Rpc;
use leasehold_runtime::{Peer, off_thread_if};
use prost::Message;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tonic::Status;
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};

use crate::schema::Describe;

/// Converting more than this would hold up the other requests on the thread.
const INLINE_BYTES: usize = 256 << 10;
/// serde quotes the offending value, which may be a whole document.
const MAX_COMPLAINT_BYTES: usize = 600;

/// An RPC whose messages have a JSON form.
pub trait JsonRpc: Rpc<Response: Serialize + JsonSchema> + DeserializeOwned + JsonSchema {}

impl<R: Rpc<Response: Serialize + JsonSchema> + DeserializeOwned + JsonSchema> JsonRpc for R {}

#[derive(Clone, Copy)]
pub(crate) struct Transcoder {
    pub path: &'static str,
    pub peer: Peer,
    pub encode: fn(Map<String, Value>) -> Result<Bytes>,
    pub decode: fn(Bytes) -> Result<String>,
    pub request: Describe,
    pub response: Describe,
}

impl Transcoder {
    pub fn of<R: JsonRpc>() -> Transcoder {
        Transcoder {
            path: R::PATH,
            peer: peer_of(R::PATH),
            encode: |arguments| Ok(typed::<R>(arguments)?.encode_to_vec().into()),
            decode: |reply| json(&message::<R::Response>(reply)?),
            request: Describe::of::<R>(),
            response: Describe::of::<R::Response>(),
        }
    }
}

/// The service behind `/leasehold.<service>.v1.Service/Method`.
pub(crate) fn peer_of(path: &str) -> Peer {
    let name = path.split('.').nth(1);
    Peer::SERVICES
        .into_iter()
        .find(|peer| Some(peer.name()) == name)
        .expect("a package is named for its service")
}

pub(crate) fn typed<T: DeserializeOwned>(arguments: Map<String, Value>) -> Result<T> {
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(complaint)
}

fn complaint(error: serde_path_to_error::Error<serde_json::Error>) -> Error {
    let mut message = match error.path().iter().len() {
        0 => format!("Bad arguments: {}.", error.inner()),
        _ => format!("Bad argument {}: {}.", error.path(), error.inner()),
    };
    message.truncate(message.floor_char_boundary(MAX_COMPLAINT_BYTES));
    Error::invalid(message)
}

pub(crate) fn message<M: Message + Default>(encoded: Bytes) -> Result<M> {
    M::decode(encoded).map_err(|_| Error::internal("a service's reply does not decode"))
}

pub(crate) fn json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|_| Error::internal("a service's reply has no JSON form"))
}

/// Runs work on `bytes` of input here if it is small, and on a spare thread if not.
pub(crate) async fn sized<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    off_thread_if(bytes > INLINE_BYTES, work).await
}

/// Passes encoded messages through as they are.
pub(crate) struct Encoded;

impl Codec for Encoded {
    type Encode = Bytes;
    type Decode = Bytes;
    type Encoder = Encoded;
    type Decoder = Encoded;

    fn encoder(&mut self) -> Encoded {
        Encoded
    }

    fn decoder(&mut self) -> Encoded {
        Encoded
    }
}

impl Encoder for Encoded {
    type Item = Bytes;
    type Error = Status;

    fn encode(&mut self, message: Bytes, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.put(message);
        Ok(())
    }
}

impl Decoder for Encoded {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining())))
    }
}
