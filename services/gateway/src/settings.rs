//! What an operator can set on the gateway.

use url::Url;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "gateway")]
pub struct Settings {
    /// The address at which people and agents reach this server.
    #[arg(long, env = "LEASEHOLD_PUBLIC_URL", default_value = "http://127.0.0.1:7483", value_parser = origin)]
    pub public_url: Url,

    /// Host names to answer to, besides the public URL's, localhost and IP addresses.
    #[arg(long, env = "LEASEHOLD_ALLOWED_HOSTS", value_delimiter = ',')]
    pub allowed_hosts: Vec<String>,

    /// Web origins, besides the server's own, whose pages may call the API with a bearer token.
    #[arg(long, env = "LEASEHOLD_ALLOWED_ORIGINS", value_delimiter = ',', value_parser = origin)]
    pub allowed_origins: Vec<Url>,

    /// How many reverse proxies stand in front, each adding to X-Forwarded-For. With 0 it is ignored.
    #[arg(long, env = "LEASEHOLD_TRUSTED_PROXIES", default_value_t = 0)]
    pub trusted_proxies: usize,

    /// How many MiB of large request bodies may be held at once.
    #[arg(long, env = "LEASEHOLD_BUFFERED_MIB", default_value_t = 128, value_parser = clap::value_parser!(u32).range(64..))]
    pub buffered_mib: u32,
}

fn origin(text: &str) -> Result<Url, &'static str> {
    Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/" && url.query().is_none())
        .ok_or("expected a scheme and host with no path, such as https://notes.example.org")
}
