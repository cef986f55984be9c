//! Who is at the other end of a link, as its certificate says.

use std::fmt;

use x509_parser::extensions::GeneralName;

const URI_PREFIX: &str = "spiffe://leasehold/";
const DNS_SUFFIX: &str = ".leasehold.internal";

/// A program that holds a certificate. This grants no user's data: that takes a ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Peer {
    Gateway,
    Keyvault,
    Todo,
    Docs,
    Oauth,
    /// An operator's own program.
    #[value(skip)]
    Consumer,
}

impl Peer {
    /// The five services, each after those it needs first.
    pub const SERVICES: [Peer; 5] = [Peer::Oauth, Peer::Keyvault, Peer::Docs, Peer::Todo, Peer::Gateway];

    pub fn name(self) -> &'static str {
        match self {
            Peer::Gateway => "gateway",
            Peer::Keyvault => "keyvault",
            Peer::Todo => "todo",
            Peer::Docs => "docs",
            Peer::Oauth => "oauth",
            Peer::Consumer => "consumer",
        }
    }

    /// The URI that names this peer in its certificate.
    pub fn uri(self) -> String {
        format!("{URI_PREFIX}{self}")
    }

    /// The name a caller expects in this service's certificate, whatever address it dialled.
    pub fn server_name(self) -> String {
        format!("{self}{DNS_SUFFIX}")
    }

    /// Reads a certificate's URI name, or its server name if it has no URI: Helm cannot write one.
    /// A certificate that names several peers is nobody's.
    pub(crate) fn of_certificate(der: &[u8]) -> Option<Peer> {
        let (_, certificate) = x509_parser::parse_x509_certificate(der).ok()?;
        let (mut uris, mut hosts) = (Vec::new(), Vec::new());
        for name in &certificate.subject_alternative_name().ok()??.value.general_names {
            match name {
                GeneralName::URI(uri) => uris.push(uri.strip_prefix(URI_PREFIX)?),
                GeneralName::DNSName(host) => hosts.extend(host.strip_suffix(DNS_SUFFIX)),
                _ => {}
            }
        }
        let names = if uris.is_empty() { hosts } else { uris };
        let [name] = names[..] else { return None };
        Peer::SERVICES.into_iter().chain([Peer::Consumer]).find(|peer| peer.name() == name)
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
