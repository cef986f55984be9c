//! An operator's own program, calling the services with a consumer certificate.

use std::time::Duration;

use leasehold_errors::{Code, Error};
use leasehold_proto::oauth::AuthenticateRequest;
use leasehold_proto::oauth::ticket_service_client::TicketServiceClient;
use leasehold_proto::todo::ReadItemsRequest;
use leasehold_proto::todo::todo_service_client::TodoServiceClient;

use crate::harness::*;

#[allow(dead_code, reason = "its main")]
#[path = "../../examples/edit_list.rs"]
mod example;

#[test]
fn the_rust_example_edits_a_list_and_a_refusal_has_details() {
    let stack = Stack::shared();
    let person = stack.person();
    let list = LentList::new(&person);
    let [oauth, todo] = [Peer::Oauth, Peer::Todo].map(|service| stack.channel(Peer::Consumer, service));
    let edit = || {
        block_on(example::add_and_tick(oauth.clone(), todo.clone(), list.connection.token.clone(), "Pack"))
    };
    edit().unwrap();
    person.sync();
    assert_eq!(person.read(LIST_PATH), "- [ ] Book the van\n- [x] Pack\n");

    person.ok(&["lock", &list.connection.grant_id]);
    let status: tonic::Status = edit().unwrap_err().downcast().unwrap();
    assert_eq!(Error::from(status).code, Code::ConnectionLocked);
}

#[test]
#[ignore = "needs grpcurl and jq"]
fn the_grpcurl_example_edits_a_list() {
    let stack = Stack::shared();
    let list = LentList::new(&stack.person());
    let mut script =
        std::process::Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/edit_list.sh"));
    script
        .arg(stack.certificate(Peer::Consumer))
        .args([Peer::Oauth, Peer::Todo].map(|service| stack.address(service)));
    succeeds(script.arg("Pack \"fragile\" things").env("LEASEHOLD_TOKEN", &list.connection.token));
    assert_eq!(list.titles(), ["Book the van", "Pack \"fragile\" things"]);
}

#[test]
fn a_deadline_ends_the_work_behind_a_call() {
    let stack = Stack::private();
    let list = LentList::new(&stack.person());
    let [oauth, todo] = [Peer::Oauth, Peer::Todo].map(|service| stack.channel(Peer::Consumer, service));
    let token = AuthenticateRequest { token: list.connection.token.clone(), ..Default::default() };
    let ticket = block_on(TicketServiceClient::new(oauth).authenticate(token)).unwrap().into_inner().ticket;
    let read = |timeout: Duration| {
        let message = ReadItemsRequest { document_id: list.document_id.clone(), ..Default::default() };
        let mut request = tonic::Request::new(message);
        let ticket = tonic::metadata::MetadataValue::from_bytes(&ticket);
        request.metadata_mut().insert_bin(leasehold_authority::metadata::TICKET, ticket);
        request.set_timeout(timeout);
        block_on(TodoServiceClient::new(todo.clone()).read_items(request)).map(drop)
    };
    read(PATIENCE).unwrap();

    // Each hop logs how long it was given, and only this call was given over a minute.
    let lines: Vec<Value> = stack.logs().lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let timed =
        lines.iter().filter(|line| line["allowed_seconds"].as_f64().is_some_and(|seconds| seconds > 60.0));
    let mut hops: Vec<_> = timed.map(|line| line["service"].as_str().unwrap()).collect();
    hops.dedup();
    assert_eq!(hops, ["keyvault", "todo"]);

    stack.pause("keyvault");
    assert_eq!(read(Duration::from_millis(300)).unwrap_err().code(), tonic::Code::DeadlineExceeded);
    stack.resume("keyvault");
    read(PATIENCE).unwrap();
}
