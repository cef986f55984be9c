//! Errors as gRPC statuses, with `google.rpc.ErrorInfo` and `RetryInfo` details.

use std::collections::HashMap;
use std::time::Duration;

use tonic::Status;
use tonic_types::{ErrorDetails, StatusExt};

use crate::{Code, Error};

const DOMAIN: &str = "leasehold";

// A status travels in HTTP/2 headers, which peers cap at 16 KiB. The message is sent twice, once
// percent-encoded and once in base64.
const MAX_MESSAGE_BYTES: usize = 1500;
const MAX_DETAILS_BYTES: usize = 6000;

impl From<Error> for Status {
    fn from(mut error: Error) -> Status {
        error.message.truncate(error.message.floor_char_boundary(MAX_MESSAGE_BYTES));
        let details = error.details.map(|details| serde_json::Value::Object(*details).to_string());
        let details = details.filter(|json| json.len() <= MAX_DETAILS_BYTES);
        let metadata: HashMap<String, String> = [("details", details), ("requestId", error.request_id)]
            .into_iter()
            .filter_map(|(key, value)| Some((key.to_owned(), value?)))
            .collect();
        let mut rich = ErrorDetails::with_error_info(error.code.as_str(), DOMAIN, metadata);
        if let Some(seconds) = error.retry_after {
            rich.set_retry_info(Some(Duration::from_secs(seconds.into())));
        }
        Status::with_error_details(error.code.grpc_code(), error.message, rich)
    }
}

impl From<Status> for Error {
    fn from(status: Status) -> Error {
        let rich = status.get_error_details();
        let Some((info, code)) = rich.error_info().and_then(|info| Some((info, Code::parse(&info.reason)?)))
        else {
            return from_transport(status.code());
        };
        let delay = rich.retry_info().and_then(|retry| retry.retry_delay);
        Error {
            code,
            message: status.message().to_owned(),
            retry_after: delay.map(|delay| delay.as_secs() as u32),
            details: info.metadata.get("details").and_then(|json| serde_json::from_str(json).ok()),
            request_id: info.metadata.get("requestId").cloned(),
        }
    }
}

/// A status that no Leasehold service wrote.
fn from_transport(code: tonic::Code) -> Error {
    match code {
        tonic::Code::OutOfRange => {
            Error::new(Code::PayloadTooLarge, "The request or its reply is too large.")
        }
        tonic::Code::PermissionDenied | tonic::Code::Unimplemented => {
            Error::internal("a peer refused the call")
        }
        _ => Error::unavailable(),
    }
}
