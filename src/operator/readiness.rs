//! Asking a gateway whether it can serve.

use std::time::Duration;

use anyhow::Result;

pub async fn check(url: &str) -> Result<()> {
    client(url)?.get(format!("{}/readyz", url.trim_end_matches('/'))).send().await?.error_for_status()?;
    Ok(())
}

/// Plain HTTP must work on a machine without root certificates, and loading them is slow.
pub fn client(url: &str) -> Result<reqwest::Client> {
    let builder = reqwest::Client::builder().timeout(Duration::from_secs(30));
    Ok(if url.starts_with("http://") { builder.no_proxy().tls_certs_only([]) } else { builder }.build()?)
}
