//! What a service's role and certificate let it reach.

use leasehold_runtime::{Channel, Identity};
use prost::Message;
use tonic::codegen::Service;

use crate::harness::*;

const WITH_A_ROLE: [Peer; 4] = [Peer::Oauth, Peer::Keyvault, Peer::Docs, Peer::Todo];
const INSUFFICIENT_PRIVILEGE: &str = "42501";

#[test]
fn each_role_is_denied_the_others_tables() {
    let stack = Stack::shared();
    for service in WITH_A_ROLE {
        let reachable = stack.sql(&format!(
            "SELECT DISTINCT relnamespace::regnamespace FROM pg_class
             WHERE relnamespace::regnamespace::text !~ '^(pg_|information_)' AND relkind IN ('r', 'v', 'm', 'p')
               AND (has_table_privilege('leasehold_{service}', oid, 'DELETE, TRUNCATE')
                 OR has_any_column_privilege('leasehold_{service}', oid, 'SELECT, INSERT, UPDATE'))"
        ));
        assert_eq!(reachable, [[service.name()]]);
        for owner in WITH_A_ROLE {
            let read = stack.sql_as(service, &format!("SELECT count(*) FROM {owner}.migrations"));
            let refusal =
                read.err().map(|error| error.as_database_error().unwrap().code().unwrap().into_owned());
            assert_eq!(refusal.as_deref(), (service != owner).then_some(INSUFFICIENT_PRIVILEGE));
        }
    }
}

#[test]
fn published_functions_have_named_callers_and_a_fixed_search_path() {
    let careless = Stack::shared().sql(
        "SELECT oid::regproc FROM pg_proc WHERE prosecdef AND pronamespace::regnamespace::text !~ '^pg_'
         AND (has_function_privilege('public', oid, 'EXECUTE') OR coalesce(proconfig::text, '') !~ 'search_path')",
    );
    assert_eq!(careless, Vec::<Vec<String>>::new());
}

#[test]
fn a_service_is_recognised_only_by_its_own_certificate() {
    let stack = Stack::shared();
    block_on(stack.channel(Peer::Consumer, Peer::Docs).check_health()).unwrap();
    let identity = Identity::load(&stack.certificate(Peer::Todo)).unwrap();
    let docs_as_keyvault = Channel::new(identity, Peer::Keyvault, vec![stack.address(Peer::Docs)]);
    let refusal = block_on(docs_as_keyvault.check_health()).unwrap_err().to_string();
    assert!(refusal.contains("certificate not valid for name"), "{refusal}");
}

/// Every method of every service, called with every certificate and no ticket.
#[test]
fn each_certificate_reaches_only_its_own_methods() {
    use Peer::*;
    let stack = Stack::shared();
    let descriptors = Descriptors::decode(leasehold_proto::DESCRIPTORS).unwrap();
    let mut methods = 0;
    for target in WITH_A_ROLE {
        let package = format!("leasehold.{target}.v1");
        let callers = [Gateway, Oauth, Keyvault, Docs, Todo, Consumer]
            .map(|caller| (caller, stack.channel(caller, target)));
        for service in
            descriptors.files.iter().filter(|file| file.package == package).flat_map(|file| &file.services)
        {
            for method in &service.methods {
                let expected: &[Peer] = match (target, service.name.as_str(), method.name.as_str()) {
                    (Keyvault, "CipherService", _) => &[Docs, Todo],
                    (Keyvault, _, "EndLeases") => &[Oauth],
                    (Keyvault, _, "OpenKeySession" | "CloseKeySession") | (Oauth, _, "Authenticate") => {
                        &[Gateway, Consumer]
                    }
                    (Keyvault | Oauth, ..) | (Docs, "WebPushService", _) => &[Gateway],
                    _ => &[Gateway, Consumer],
                };
                let path = format!("/{package}.{}/{}", service.name, method.name);
                let admitted = callers.iter().filter(|(_, channel)| is_admitted(channel, &path));
                assert_eq!(admitted.map(|(caller, _)| *caller).collect::<Vec<_>>(), expected, "{path}");
                methods += 1;
            }
        }
    }
    assert!(methods > 50);
}

fn is_admitted(channel: &Channel, path: &str) -> bool {
    let request = axum::http::Request::post(path).header("content-type", "application/grpc");
    let mut channel = channel.clone();
    let response =
        block_on(async { channel.call(request.body(tonic::body::Body::empty()).unwrap()).await }).unwrap();
    // The request has no message, so no handler runs even if it is let in.
    let status = tonic::Status::from_header_map(response.headers());
    status.is_none_or(|status| !status.message().contains("certificate may not call"))
}

#[test]
fn a_rotated_certificate_takes_effect_without_ending_a_lease() {
    let (stack, stranger) = (Stack::private(), Stack::shared());
    let list = LentList::new(&stack.person());
    let consumer = stranger.certificate(Peer::Consumer);
    let keyvault = stack.certificate(Peer::Keyvault);
    let read = |folder: &std::path::Path| std::fs::read_to_string(folder.join("ca.crt")).unwrap();
    let both_authorities = read(&consumer) + &read(&keyvault);
    let dial = || {
        Channel::new(Identity::load(&consumer).unwrap(), Peer::Keyvault, vec![stack.address(Peer::Keyvault)])
    };

    // The consumer trusts keyvault, but keyvault does not trust the consumer's authority.
    let only_its_own = read(&consumer);
    std::fs::write(consumer.join("ca.crt"), &both_authorities).unwrap();
    assert!(!block_on(dial().is_serving()));

    std::fs::write(consumer.join("ca.crt"), only_its_own).unwrap();
    succeeds(
        stranger.operator(&["certificate", "keyvault", "--service", "keyvault", "--out"]).arg(&keyvault),
    );
    std::fs::write(keyvault.join("ca.crt"), both_authorities).unwrap();
    block_on(dial().check_health()).unwrap();
    list.add("Forward the post").ok();
}

/// The parts of a `FileDescriptorSet` that name methods.
#[derive(Message)]
struct Descriptors {
    #[prost(message, repeated, tag = 1)]
    files: Vec<File>,
}

#[derive(Message)]
struct File {
    #[prost(string, tag = 2)]
    package: String,
    #[prost(message, repeated, tag = 6)]
    services: Vec<ServiceEntry>,
}

#[derive(Message)]
struct ServiceEntry {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(message, repeated, tag = 2)]
    methods: Vec<MethodEntry>,
}

#[derive(Message)]
struct MethodEntry {
    #[prost(string, tag = 1)]
    name: String,
}
