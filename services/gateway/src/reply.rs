//! HTTP responses: JSON, other text, and the error envelope.

use axum::body::Body;
use axum::response::Response;
use http::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderValue, StatusCode};
use leasehold_errors::{Code, Error};
use serde::Serialize;

pub const JSON: &str = "application/json";

pub fn content(status: u16, media_type: &'static str, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = StatusCode::from_u16(status).expect("a valid HTTP status");
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

pub fn json(status: u16, value: &impl Serialize) -> Response {
    match serde_json::to_vec(value) {
        Ok(body) => content(status, JSON, body),
        Err(_) => error(&Error::internal("a reply has no JSON form")),
    }
}

pub fn error(error: &Error) -> Response {
    let mut response = content(error.code.http_status(), JSON, envelope(error));
    if let Some(seconds) = error.retry_after {
        response.headers_mut().insert(RETRY_AFTER, seconds.into());
    }
    if error.code == Code::Unauthenticated {
        response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

pub(crate) fn envelope(error: &Error) -> String {
    serde_json::to_string(&error.envelope(&leasehold_runtime::request_id()))
        .expect("an envelope is plain JSON")
}
