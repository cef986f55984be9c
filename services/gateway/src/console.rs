//! Serves the web console from its committed bundle, which `web/` builds.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Read;
use std::sync::{Arc, OnceLock};

use axum::Router;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use bytes::Bytes;
use flate2::Compression;
use flate2::read::GzEncoder;
use http::{HeaderMap, StatusCode, header};

/// Only the console's own files load, and only this server is contacted, so nothing in a document can run
/// or call out. Trusted Types turns off every way of parsing a string as HTML.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types notifier";

const PAGE: &str = include_str!("../web/dist/index.html");

/// Path, media type and content.
const FILES: [(&str, &str, &str); 6] = [
    ("/", "text/html; charset=utf-8", PAGE),
    ("/consent", "text/html; charset=utf-8", PAGE),
    ("/console.js", "text/javascript; charset=utf-8", include_str!("../web/dist/console.js")),
    ("/console.css", "text/css; charset=utf-8", include_str!("../web/dist/console.css")),
    ("/notifier.js", "text/javascript; charset=utf-8", include_str!("../web/dist/notifier.js")),
    ("/icon.svg", "image/svg+xml", include_str!("../web/dist/icon.svg")),
];

struct File {
    media_type: &'static str,
    content: &'static str,
    tag: String,
    /// Made on first use, so that a gateway whose console nobody opens never pays for it.
    gzipped: OnceLock<Bytes>,
}

pub fn router() -> Router {
    FILES.into_iter().fold(Router::new(), |router, (path, media_type, content)| {
        let tag = format!("W/\"{:x}\"", BuildHasherDefault::<DefaultHasher>::new().hash_one(content));
        let file = Arc::new(File { media_type, content, tag, gzipped: OnceLock::new() });
        router.route(path, get(async move |request: HeaderMap| file.serve(&request)))
    })
}

impl File {
    fn serve(&self, request: &HeaderMap) -> Response {
        let headers = [
            (header::CONTENT_TYPE, self.media_type),
            (header::ETAG, &self.tag),
            (header::CACHE_CONTROL, "no-cache"),
            (header::VARY, "accept-encoding"),
            (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::X_FRAME_OPTIONS, "DENY"),
            (header::REFERRER_POLICY, "same-origin"),
        ];
        let lists = |name, item: &str| {
            let value = request.get(name).and_then(|value| value.to_str().ok());
            value.is_some_and(|value| value.split(',').any(|listed| listed.trim() == item))
        };
        if lists(header::IF_NONE_MATCH, &self.tag) {
            (StatusCode::NOT_MODIFIED, headers).into_response()
        } else if lists(header::ACCEPT_ENCODING, "gzip") {
            let body = self.gzipped.get_or_init(|| gzip(self.content)).clone();
            (headers, [(header::CONTENT_ENCODING, "gzip")], body).into_response()
        } else {
            (headers, self.content).into_response()
        }
    }
}

fn gzip(content: &str) -> Bytes {
    let mut gzipped = Vec::new();
    GzEncoder::new(content.as_bytes(), Compression::default())
        .read_to_end(&mut gzipped)
        .expect("reading from memory cannot fail");
    gzipped.into()
}
