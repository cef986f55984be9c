//! Every RPC, called past the gateway with a certificate that may call it but with no ticket worth having.

use std::fmt::Write;

use leasehold_authority::{Signer, Ticket, metadata};
use leasehold_errors::Error;
use leasehold_proto::oauth::AuthenticateRequest;
use leasehold_proto::oauth::ticket_service_client::TicketServiceClient;
use leasehold_runtime::Channel;
use prost::Message;
use prost_types::FileDescriptorSet;
use tonic::metadata::{MetadataMap, MetadataValue};
use tonic::{Request, Status};

use crate::harness::*;

#[test]
fn no_rpc_but_those_listed_works_without_a_genuine_ticket() {
    let stack = Stack::private();
    let token =
        AuthenticateRequest { token: stack.person().session().token().to_owned(), ..Default::default() };
    let mut oauth = TicketServiceClient::new(stack.channel(Peer::Gateway, Peer::Oauth));
    let genuine = block_on(oauth.authenticate(token)).unwrap().into_inner().ticket;
    let mut claims = Ticket::read_unverified(&genuine).unwrap();
    claims.expires_at += 1;
    let self_signed = Signer::generate().unwrap().sign(&claims);
    // The genuine key's id and signature, over claims that it did not sign.
    let altered = [&genuine[..80], &self_signed[80..]].concat();

    let mut matrix = String::from("no ticket          altered            self-signed        method\n");
    let files = FileDescriptorSet::decode(leasehold_proto::DESCRIPTORS).unwrap().file;
    for target in [Peer::Oauth, Peer::Keyvault, Peer::Docs, Peer::Todo] {
        let package = format!("leasehold.{target}.v1");
        let channels = [Peer::Gateway, Peer::Todo, Peer::Oauth].map(|holder| stack.channel(holder, target));
        for service in files.iter().filter(|file| file.package() == package).flat_map(|file| &file.service) {
            for method in &service.method {
                let path = format!("/{package}.{}/{}", service.name(), method.name());
                for ticket in [None, Some(&altered), Some(&self_signed)] {
                    let mut outcomes = channels.iter().map(|channel| call(channel, &path, ticket));
                    let admitted = outcomes
                        .find(|it| !it.as_ref().is_err_and(|it| it.message().contains("certificate")));
                    let cell = admitted
                        .expect(&path)
                        .map_or_else(|status| Error::from(status).code.as_str(), |()| "ok");
                    write!(matrix, "{cell:19}").unwrap();
                }
                writeln!(matrix, "{path}").unwrap();
            }
        }
    }
    insta::assert_snapshot!("rpcs", matrix);
}

/// Sends an empty message, and waits only for the start of the reply.
fn call(channel: &Channel, path: &str, ticket: Option<&Vec<u8>>) -> Result<(), Status> {
    let mut carried = MetadataMap::new();
    if let Some(ticket) = ticket {
        carried.insert_bin(metadata::TICKET, MetadataValue::from_bytes(ticket));
    }
    let request = Request::from_parts(carried, Default::default(), ());
    let codec = tonic_prost::ProstCodec::<(), ()>::default();
    let mut grpc = tonic::client::Grpc::new(channel.clone());
    block_on(grpc.server_streaming(request, path.parse().unwrap(), codec)).map(drop)
}
