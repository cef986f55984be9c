//! Posts to browsers' push services (RFC 8030), signed with the server's VAPID key (RFC 8292).

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use futures_util::{StreamExt, stream};
use leasehold_errors::{Error, Result};
use leasehold_runtime::Process;
use reqwest::{StatusCode, Url, header, redirect};
use serde_json::json;
use sqlx::PgPool;

const MAX_ENDPOINT_BYTES: usize = 2048;
const CONCURRENT_POSTS: usize = 16;
const POST_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a push service keeps a message for a browser that is offline, and a signature lasts.
const LIFETIME_SECONDS: i64 = 12 * 3600;

#[derive(Clone, clap::Args)]
pub struct PushSettings {
    /// A P-256 private key in DER, which switches Web Push on
    #[arg(long, env = "LEASEHOLD_PUSH_KEY_FILE", requires = "push_contact")]
    push_key_file: Option<PathBuf>,
    /// A mailto: or https: address at which push services can reach the operator
    #[arg(long, env = "LEASEHOLD_PUSH_CONTACT")]
    push_contact: Option<Url>,
    /// The push services that may be posted to, with their subdomains
    #[arg(
        long,
        env = "LEASEHOLD_PUSH_ORIGINS",
        value_delimiter = ',',
        default_value = "https://fcm.googleapis.com,https://push.services.mozilla.com,https://push.apple.com,https://notify.windows.com"
    )]
    push_origins: Vec<Url>,
    /// Seconds between looks for changes to announce
    #[arg(long, env = "LEASEHOLD_PUSH_SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..))]
    push_seconds: u64,
}

pub struct Sender {
    settings: PushSettings,
    key: EcdsaKeyPair,
    http: reqwest::Client,
    database: PgPool,
}

impl Sender {
    /// Starts sending, if the operator has given a key.
    pub fn start(
        process: &Process,
        settings: PushSettings,
        database: PgPool,
    ) -> anyhow::Result<Option<Arc<Sender>>> {
        let Some(file) = &settings.push_key_file else { return Ok(None) };
        let der = std::fs::read(file).with_context(|| format!("Cannot read {}", file.display()))?;
        let key = EcdsaKeyPair::from_private_key_der(&ECDSA_P256_SHA256_FIXED_SIGNING, &der)
            .with_context(|| format!("{} is not a P-256 private key in DER", file.display()))?;
        let http =
            reqwest::Client::builder().redirect(redirect::Policy::none()).timeout(POST_TIMEOUT).build()?;
        let sender = Arc::new(Sender { settings, key, http, database });
        let pause = Duration::from_secs(sender.settings.push_seconds);
        process.every(pause, "sending pushes", sender.clone(), Sender::send_news);
        Ok(Some(sender))
    }

    pub fn public_key(&self) -> &[u8] {
        self.key.public_key().as_ref()
    }

    /// A member chooses the endpoint, so it must be at a service that the operator lists.
    pub fn admit(&self, endpoint: &str) -> Result<Url> {
        let listed = |url: &Url| self.settings.push_origins.iter().any(|origin| is_under(url, origin));
        let url = (endpoint.len() <= MAX_ENDPOINT_BYTES).then(|| Url::parse(endpoint).ok()).flatten();
        url.filter(listed).ok_or_else(|| {
            Error::invalid("This browser's push service is not allowed. The operator can add it to LEASEHOLD_PUSH_ORIGINS.")
        })
    }

    async fn send_news(self: Arc<Self>) -> Result<()> {
        let claimed = sqlx::query_scalar!(r#"SELECT docs.claim_pushes() AS "endpoint!""#);
        let endpoints = claimed.fetch_all(&self.database).await?;
        // In a task of its own, since what has been claimed must be sent even if the round is given up.
        let posts = tokio::spawn(async move {
            let sender = &self;
            let post = |endpoint: String| async move {
                if let Err(error) = sender.post(&endpoint).await {
                    tracing::warn!("A push message was not delivered: {error:#}");
                }
            };
            stream::iter(endpoints).for_each_concurrent(CONCURRENT_POSTS, post).await;
        });
        posts.await.map_err(|_| Error::internal("sending pushes panicked"))
    }

    async fn post(&self, endpoint: &str) -> anyhow::Result<()> {
        let url = self.admit(endpoint)?;
        let request = (self.http.post(url.clone()))
            .header(header::AUTHORIZATION, self.authorization(&url)?)
            .header(header::CONTENT_LENGTH, 0)
            .header("ttl", LIFETIME_SECONDS);
        match request.send().await.map_err(reqwest::Error::without_url)?.status() {
            StatusCode::NOT_FOUND | StatusCode::GONE => {
                let forget =
                    sqlx::query!("DELETE FROM docs.push_subscriptions WHERE endpoint = $1", endpoint);
                forget.execute(&self.database).await?;
            }
            status => anyhow::ensure!(status.is_success(), "the push service answered {status}"),
        }
        Ok(())
    }

    fn authorization(&self, endpoint: &Url) -> anyhow::Result<String> {
        let claims = json!({
            "aud": endpoint.origin().ascii_serialization(),
            "exp": chrono::Utc::now().timestamp() + LIFETIME_SECONDS,
            "sub": self.settings.push_contact.as_ref().map(Url::as_str),
        });
        let signed =
            [r#"{"typ":"JWT","alg":"ES256"}"#, &claims.to_string()].map(|part| BASE64.encode(part)).join(".");
        let signature = self.key.sign(&SystemRandom::new(), signed.as_bytes())?;
        Ok(format!("vapid t={signed}.{}, k={}", BASE64.encode(signature), BASE64.encode(self.public_key())))
    }
}

fn is_under(url: &Url, origin: &Url) -> bool {
    let subdomain = || url.domain()?.strip_suffix(origin.domain()?)?.strip_suffix('.');
    (url.scheme(), url.port()) == (origin.scheme(), origin.port())
        && (url.host() == origin.host() || subdomain().is_some())
}
