//! Client ID metadata documents: a client whose id is the URL of its own description.

use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use leasehold_errors::{Error, Result};
use quick_cache::sync::Cache;
use reqwest::header::{ACCEPT, CACHE_CONTROL};
use tokio::sync::Semaphore;
use url::Url;

use super::address;
use super::metadata::{Client, Metadata};
use super::parameters::refusal;

const MAX_DOCUMENT_BYTES: usize = 5 << 10;
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const CONCURRENT_FETCHES: usize = 8;
const CACHED_DOCUMENTS: usize = 256;
const DEFAULT_LIFETIME: Duration = Duration::from_secs(300);
const LONGEST_LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// The URL of a client id that is one. Requiring its normal form rules out dot segments.
pub fn url_of(client_id: &str) -> Option<Url> {
    let url =
        Url::parse(client_id).ok().filter(|url| url.scheme() == "https" && url.as_str() == client_id)?;
    (url.path() != "/" && url.fragment().is_none() && url.username().is_empty() && url.password().is_none())
        .then_some(url)
}

pub struct Documents {
    may_contact: fn(IpAddr) -> bool,
    fetches: Semaphore,
    cache: Cache<Url, (Client, Instant)>,
}

impl Default for Documents {
    fn default() -> Documents {
        Documents {
            may_contact: address::is_public,
            fetches: Semaphore::new(CONCURRENT_FETCHES),
            cache: Cache::new(CACHED_DOCUMENTS),
        }
    }
}

impl Documents {
    pub async fn client(&self, url: &Url) -> Result<Client> {
        if let Some((client, _)) = self.cache.get(url).filter(|(_, until)| Instant::now() < *until) {
            return Ok(client);
        }
        let _turn = self.fetches.try_acquire().map_err(|_| Error::unavailable())?;
        let fetched = tokio::time::timeout(FETCH_TIMEOUT, self.fetch(url)).await.unwrap_or(Err(UNREACHABLE));
        let (body, lifetime) = fetched.map_err(unusable)?;
        let metadata = Metadata::parse(&body).map_err(|error| unusable(&error.message))?;
        if metadata.client_id.as_deref() != Some(url.as_str()) || metadata.client_name.is_none() {
            return Err(unusable("It must hold a client_name, and a client_id equal to its URL."));
        }
        if metadata.client_secret.is_some() || !metadata.can_be_public() {
            return Err(unusable("It must hold no secret, and allow the token endpoint method none."));
        }
        let client = metadata.into_client(url.to_string(), None).map_err(|error| unusable(&error.message))?;
        self.cache.insert(url.clone(), (client.clone(), Instant::now() + lifetime));
        Ok(client)
    }

    /// Connects only to addresses that it has vetted, so a second DNS answer cannot redirect it.
    async fn fetch(&self, url: &Url) -> Result<(Vec<u8>, Duration), &'static str> {
        let (target, may_contact) = (url.clone(), self.may_contact);
        // Both the lookup and loading the system's certificates block.
        let client = tokio::task::spawn_blocking(move || {
            let addresses: Vec<SocketAddr> = target.socket_addrs(|| None).ok()?;
            if addresses.is_empty() || !addresses.iter().all(|address| may_contact(address.ip())) {
                return None;
            }
            let builder = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
            builder.resolve_to_addrs(target.host_str()?, &addresses).build().ok()
        });
        let client = client.await.ok().flatten().ok_or(UNREACHABLE)?;
        let request = client.get(url.clone()).header(ACCEPT, "application/json");
        let mut response = request.send().await.map_err(|_| UNREACHABLE)?;
        if response.status() != 200 {
            return Err("Its URL must answer 200, with no redirect.");
        }
        let directives = response.headers().get(CACHE_CONTROL).and_then(|header| header.to_str().ok());
        let lifetime = lifetime(directives.unwrap_or_default());
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|_| UNREACHABLE)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_DOCUMENT_BYTES {
                return Err("It is over 5 KiB.");
            }
        }
        Ok((body, lifetime))
    }
}

/// One answer for a private, unknown or silent host, so that it maps no network.
const UNREACHABLE: &str = "It could not be fetched from a public address.";

fn unusable(reason: &str) -> Error {
    let remedy = "An operator can pin a copy in LEASEHOLD_OAUTH_CLIENTS.";
    refusal("invalid_client", format!("The client's metadata document cannot be used. {reason} {remedy}"))
}

fn lifetime(cache_control: &str) -> Duration {
    let directives: Vec<_> = cache_control.split(',').map(|it| it.trim().to_ascii_lowercase()).collect();
    if directives.iter().any(|it| it == "no-store" || it == "no-cache") {
        return Duration::ZERO;
    }
    let max_age = directives.iter().find_map(|it| it.strip_prefix("max-age=")?.parse().ok());
    max_age.map_or(DEFAULT_LIFETIME, Duration::from_secs).min(LONGEST_LIFETIME)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use serde_json::{Value, json};
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    /// Serves one document on loopback, changed by `edit`, and counts the connections made to it.
    async fn publish(head: &'static str, edit: Value) -> (Url, Arc<AtomicUsize>) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/client.json", listener.local_addr().unwrap());
        let mut document =
            json!({"client_id": url, "client_name": "Agent", "redirect_uris": ["https://a.test/cb"]});
        document.as_object_mut().unwrap().extend(edit.as_object().unwrap().clone());
        let response = format!("HTTP/1.1 {head}\r\nconnection: close\r\n\r\n{document}");
        let visits = Arc::new(AtomicUsize::new(0));
        let counted = visits.clone();
        tokio::spawn(async move {
            while let Ok((mut socket, _)) = listener.accept().await {
                counted.fetch_add(1, Ordering::SeqCst);
                let _ = socket.read(&mut [0; 4096]).await;
                let _ = socket.write_all(response.as_bytes()).await;
            }
        });
        (url.parse().unwrap(), visits)
    }

    fn on_loopback() -> Documents {
        Documents { may_contact: |address| address.is_loopback(), ..Documents::default() }
    }

    #[tokio::test]
    async fn a_document_is_kept_as_long_as_its_headers_allow() {
        let kept = ("200 OK\r\ncache-control: public, max-age=60", 1);
        for (head, fetches) in [kept, ("200 OK", 1), ("200 OK\r\ncache-control: no-store", 2)] {
            let (documents, (url, visits)) = (on_loopback(), publish(head, json!({})).await);
            for _ in 0..2 {
                assert_eq!(documents.client(&url).await.unwrap().name, "Agent");
            }
            assert_eq!(visits.load(Ordering::SeqCst), fetches, "{head}");
        }
    }

    #[tokio::test]
    async fn a_client_that_prefers_signed_assertions_is_taken_as_public() {
        let methods = json!({
            "token_endpoint_auth_method": "private_key_jwt",
            "token_endpoint_auth_methods_supported": ["private_key_jwt", "none"],
        });
        let (url, _) = publish("200 OK", methods).await;
        assert!(on_loopback().client(&url).await.unwrap().secret_hash.is_none());
    }

    #[tokio::test]
    async fn a_bad_document_is_refused_and_not_remembered() {
        for (head, edit, reason) in [
            ("302 Found\r\nlocation: /client.json", json!({}), "no redirect"),
            ("403 Forbidden", json!({}), "must answer 200"),
            ("200 OK", json!({"client_id": "https://other.test/client.json"}), "equal to its URL"),
            ("200 OK", json!({"client_name": null}), "client_name"),
            ("200 OK", json!({"client_secret": "shared"}), "no secret"),
            ("200 OK", json!({"token_endpoint_auth_method": "client_secret_post"}), "method none"),
            ("200 OK", json!({"redirect_uris": []}), "redirect_uris"),
            ("200 OK", json!({"padding": "x".repeat(6000)}), "5 KiB"),
        ] {
            let (documents, (url, visits)) = (on_loopback(), publish(head, edit).await);
            for _ in 0..2 {
                let message = documents.client(&url).await.err().unwrap().message;
                assert!(message.contains(reason), "{message}");
            }
            assert_eq!(visits.load(Ordering::SeqCst), 2);
        }
    }

    #[tokio::test]
    async fn a_private_address_is_never_contacted() {
        let (mut url, visits) = publish("200 OK", json!({})).await;
        for host in ["127.0.0.1", "localhost"] {
            url.set_host(Some(host)).unwrap();
            assert!(Documents::default().client(&url).await.err().unwrap().message.contains(UNREACHABLE));
        }
        assert_eq!(visits.load(Ordering::SeqCst), 0);
    }

    #[test]
    fn a_client_id_is_a_plain_https_url_with_a_path() {
        assert!(url_of("https://a.test/oauth/client.json").is_some());
        for id in [
            "http://a.test/c",
            "https://a.test/",
            "https://a.test/x/../c",
            "https://u@a.test/c",
            "https://a.test/c#f",
        ] {
            assert!(url_of(id).is_none(), "{id}");
        }
    }
}
