//! An HTTP client that carries a credential.

use std::sync::LazyLock;

use reqwest::header::{HeaderMap, HeaderName};
use reqwest::{Client, Method, RequestBuilder};

use super::{PATIENCE, Value, block_on};

static CLIENT: LazyLock<Client> = LazyLock::new(|| {
    let builder = Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none());
    // A kept connection could outlive the gateway that a test has just restarted.
    builder.pool_max_idle_per_host(0).timeout(PATIENCE).build().unwrap()
});

#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub headers: HeaderMap,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
}

impl Api {
    pub fn new(url: &str) -> Api {
        Api { url: url.to_owned(), headers: HeaderMap::new() }
    }

    /// A copy that also sends this header.
    pub fn with(&self, name: &str, value: &str) -> Api {
        let mut api = self.clone();
        api.headers.insert(name.parse::<HeaderName>().unwrap(), value.parse().unwrap());
        api
    }

    pub fn bearer(&self, token: &str) -> Api {
        self.with("authorization", &format!("Bearer {token}"))
    }

    pub fn token(&self) -> &str {
        self.headers["authorization"].to_str().unwrap().trim_start_matches("Bearer ")
    }

    /// A request to finish by hand and pass to `send`.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        CLIENT.request(method, format!("{}{path}", self.url)).headers(self.headers.clone())
    }

    pub fn try_send(&self, request: RequestBuilder) -> reqwest::Result<Reply> {
        block_on(async {
            let response = request.send().await?;
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            Ok(Reply { status, headers, bytes: response.bytes().await?.into() })
        })
    }

    pub fn try_get(&self, path: &str) -> reqwest::Result<Reply> {
        self.try_send(self.request(Method::GET, path))
    }

    #[track_caller]
    pub fn send(&self, request: RequestBuilder) -> Reply {
        self.try_send(request).unwrap()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.try_get(path).unwrap()
    }

    #[track_caller]
    pub fn delete(&self, path: &str) -> Reply {
        self.send(self.request(Method::DELETE, path))
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send(self.request(Method::POST, path).json(&body))
    }

    /// Posts a body as it is, with no content type.
    #[track_caller]
    pub fn post_bytes(&self, path: &str, body: impl Into<Vec<u8>>) -> Reply {
        self.send(self.request(Method::POST, path).body(body.into()))
    }

    #[track_caller]
    pub fn put(&self, path: &str, body: Value) -> Reply {
        self.send(self.request(Method::PUT, path).json(&body))
    }

    #[track_caller]
    pub fn patch(&self, path: &str, body: Value) -> Reply {
        self.send(self.request(Method::PATCH, path).json(&body))
    }
}

impl Reply {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }

    /// The body as JSON; an empty one is null.
    #[track_caller]
    pub fn json(&self) -> Value {
        if self.bytes.is_empty() {
            return Value::Null;
        }
        let parsed = serde_json::from_slice(&self.bytes).ok();
        assert!(parsed.is_some(), "not JSON: {self:?}");
        parsed.unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// The JSON of a reply that must be a success.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert!((200..300).contains(&self.status), "expected a success: {self:?}");
        self.json()
    }

    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{self:?}");
        self.json()
    }

    /// The error envelope of a reply that must have this status and code.
    #[track_caller]
    pub fn refused(&self, status: u16, code: &str) -> Value {
        let envelope = self.expect(status);
        assert_eq!(envelope["code"], code, "{self:?}");
        envelope
    }
}

impl std::fmt::Debug for Reply {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {:.2000}", self.status, self.text())
    }
}
