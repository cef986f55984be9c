//! Each hop stands alone: a service's certificate and database role give no user's data.

use leasehold_authority::{Signer, Ticket, metadata};
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::docs::ListDocumentsRequest;
use leasehold_proto::docs::document_service_client::DocumentServiceClient;
use leasehold_proto::keyvault::cipher_service_client::CipherServiceClient;
use leasehold_proto::keyvault::keyring_service_client::KeyringServiceClient;
use leasehold_proto::keyvault::{ApplyRequest, GetKeyringRequest, Operation, Verb};
use leasehold_proto::oauth::GetAccountRequest;
use leasehold_proto::oauth::account_service_client::AccountServiceClient;
use leasehold_proto::oauth::{AuthenticateRequest, ticket_service_client::TicketServiceClient};
use leasehold_proto::todo::ReadItemsRequest;
use leasehold_proto::todo::todo_service_client::TodoServiceClient;
use tonic::metadata::MetadataValue;
use uuid::Uuid;

use crate::harness::*;

fn ticket_for(stack: &Stack, token: &str) -> Vec<u8> {
    let mut oauth = TicketServiceClient::new(stack.channel(Peer::Gateway, Peer::Oauth));
    let request = AuthenticateRequest { token: token.to_owned(), ..Default::default() };
    block_on(oauth.authenticate(request)).unwrap().into_inner().ticket
}

fn ticketed<T>(ticket: &[u8], message: T) -> tonic::Request<T> {
    let mut request = tonic::Request::new(message);
    request.metadata_mut().insert_bin(metadata::TICKET, MetadataValue::from_bytes(ticket));
    request
}

fn outcome<T>(call: impl Future<Output = Result<T, tonic::Status>>) -> Result<(), Code> {
    block_on(call).map(drop).map_err(|status| Error::from(status).code)
}

/// A person with two lists, and their ids.
fn two_lists() -> (Person, Api, [Uuid; 2]) {
    let person = Stack::shared().person();
    let keyed = person.keyed(&person.session());
    for path in ["granted.md", "private.md"] {
        person.create(&keyed, path, "- [ ] An item\n").ok();
    }
    let listed = keyed.get(&person.automation("documents")).ok();
    let ids = [0, 1].map(|index| listed["documents"][index]["fileId"].as_str().unwrap().parse().unwrap());
    (person, keyed, ids)
}

#[test]
fn the_gateways_certificate_does_nothing_with_a_forged_or_expired_ticket() {
    let (stack, (person, keyed, [list, _])) = (Stack::shared(), two_lists());
    let to = |service| stack.channel(Peer::Gateway, service);
    let try_everywhere = |ticket: &[u8]| {
        fn with_session<T>(keyed: &Api, mut request: tonic::Request<T>) -> tonic::Request<T> {
            let session = keyed.headers["x-key-session"].to_str().unwrap();
            request.metadata_mut().insert(metadata::KEY_SESSION, session.parse().unwrap());
            request
        }
        let documents = with_session(&keyed, ticketed(ticket, ListDocumentsRequest::default()));
        let items = ReadItemsRequest { document_id: list.to_string(), ..Default::default() };
        [
            outcome(DocumentServiceClient::new(to(Peer::Docs)).list_documents(documents)),
            outcome(
                TodoServiceClient::new(to(Peer::Todo))
                    .read_items(with_session(&keyed, ticketed(ticket, items))),
            ),
            outcome(
                KeyringServiceClient::new(to(Peer::Keyvault))
                    .get_keyring(ticketed(ticket, GetKeyringRequest {})),
            ),
            outcome(
                AccountServiceClient::new(to(Peer::Oauth))
                    .get_account(ticketed(ticket, GetAccountRequest {})),
            ),
        ]
    };
    let genuine = ticket_for(stack, person.session().token());
    assert_eq!(try_everywhere(&genuine), [Ok(()); 4], "the control");

    let (claims, forger) = (Ticket::read_unverified(&genuine).unwrap(), Signer::generate().unwrap());
    let (self_signed, longer_lived) =
        (forger.sign(&claims), Ticket { expires_at: i64::MAX, ..claims.clone() });
    let under_oauths_key_id = [&genuine[..16], &self_signed[16..]].concat();
    let under_oauths_signature = [&genuine[..80], &forger.sign(&longer_lived)[80..]].concat();
    for forged in [&self_signed, &under_oauths_key_id, &under_oauths_signature, &genuine[..90], &[]] {
        assert_eq!(try_everywhere(forged), [Err(Code::Unauthenticated); 4]);
    }

    // Standing in for oauth, so as not to wait for a ticket to expire.
    let public_key = hex::encode(forger.public_key());
    stack.sql(&format!("INSERT INTO oauth.ticket_keys VALUES ('{}', '\\x{public_key}')", forger.id()));
    let expired = Ticket { expires_at: chrono::Utc::now().timestamp_millis() - 1, ..claims.clone() };
    assert_eq!(try_everywhere(&forger.sign(&expired)), [Err(Code::TicketStale); 4]);

    // Even a stolen signing key cannot make the proof that Postgres checks.
    let mut unproven = claims.clone();
    *unproven.proof.last_mut().unwrap() ^= 1;
    assert_eq!(try_everywhere(&forger.sign(&unproven)), [Err(Code::Unauthenticated); 4]);
    let (credential, workspace, generation) = (claims.credential, claims.workspace, claims.generation);
    let old_proof =
        format!("oauth.make_proof('{credential}', '{workspace}', 0, {generation}, now() - interval '2s')");
    let proof = hex::decode(stack.sql_one(&format!("SELECT encode({old_proof}, 'hex')"))).unwrap();
    assert_eq!(try_everywhere(&forger.sign(&Ticket { proof, ..claims })), [Err(Code::TicketStale); 4]);
}

#[test]
fn the_todo_services_certificate_opens_and_seals_only_granted_files() {
    let (stack, (person, _, [granted, private])) = (Stack::shared(), two_lists());
    let writer = ticket_for(stack, &person.connect(&["todo", "granted.md", "--write"]).token);
    let apply = |ticket: &[u8], verb: Verb, purpose: &str, file: Uuid| {
        let sql = format!("SELECT encode(body, 'hex') FROM docs.versions WHERE file_id = '{file}'");
        let data =
            if verb == Verb::Open { hex::decode(stack.sql_one(&sql)).unwrap() } else { b"a.md".to_vec() };
        let operation = Operation {
            verb: verb.into(),
            purpose: purpose.into(),
            id: file.into(),
            version: 1,
            binding: vec![],
            data,
        };
        let mut keyvault = CipherServiceClient::new(stack.channel(Peer::Todo, Peer::Keyvault));
        let reply = block_on(keyvault.apply(ticketed(ticket, ApplyRequest { operations: vec![operation] })));
        reply
            .map(|reply| reply.into_inner().outputs.remove(0).data)
            .map_err(|status| Error::from(status).code)
    };
    assert_eq!(apply(&writer, Verb::Open, "snapshot", granted).unwrap(), b"- [ ] An item\n", "the control");
    assert!(apply(&writer, Verb::Seal, "snapshot", granted).is_ok());

    for (verb, purpose, file) in [
        (Verb::Open, "snapshot", private),
        (Verb::Seal, "snapshot", private),
        (Verb::Seal, "splices", private),
        (Verb::OpenPath, "", private),
        // These would move the file, or test a guess at another's path.
        (Verb::SealPath, "", granted),
        (Verb::Seal, "path", granted),
        (Verb::Mac, "path", granted),
    ] {
        assert_eq!(apply(&writer, verb, purpose, file), Err(Code::NotFound), "{verb:?} {purpose}");
    }
    let reader = ticket_for(stack, &person.connect(&["todo", "granted.md"]).token);
    assert_eq!(apply(&reader, Verb::Seal, "snapshot", granted), Err(Code::ForbiddenScope));
}

#[test]
fn the_todo_services_role_reads_and_writes_only_granted_files() {
    let (stack, (person, keyed, [granted, private])) = (Stack::shared(), two_lists());
    let ticket = ticket_for(stack, &person.connect(&["todo", "granted.md", "--write"]).token);
    let proof = format!("'\\x{}'::bytea", hex::encode(Ticket::read_unverified(&ticket).unwrap().proof));
    let rows = |sql: String| {
        stack.sql_as(Peer::Todo, &sql).map(|rows| rows.len()).map_err(|error| Error::from(error).code)
    };

    let read = |need: &str, file: Uuid| rows(format!("SELECT docs.read_file({proof}, '{need}', '{file}')"));
    assert_eq!(read("todo:read", granted), Ok(1), "the control");
    assert_eq!(read("todo:read", private), Err(Code::NotFound));
    for need in ["documents:read", "sync:read"] {
        assert_eq!(read(need, private), Err(Code::ForbiddenScope));
    }
    assert_eq!(read("credential", private), Err(Code::Unauthenticated));
    let both = format!("'{{{granted},{private}}}', '{{1,1}}', '{{0,0}}', '{{\"\",\"\"}}'");
    assert_eq!(rows(format!("SELECT body FROM docs.read_chains({proof}, 'todo:read', {both})")), Ok(1));

    // The fields are named, so that this follows the types as they grow.
    let request = |named: Uuid, written: Uuid, deletes: bool| {
        let write = json!({
            "file_id": written, "base_version": 1, "base_lifecycle": 1, "base_deleted": false, "body": "\\x00",
            "is_snapshot": true, "size": 1, "deletes": deletes, "sets_readers": false,
        });
        let request =
            json!({ "need": "todo:write", "run": "", "action": "x", "file_id": named, "writes": [write] });
        format!(
            "jsonb_populate_record(NULL::docs.commit_request, '{request}'::jsonb || jsonb_build_object('proof', {proof}))"
        )
    };
    let commit =
        |requests: &[String]| rows(format!("SELECT docs.commit_versions(ARRAY[{}])", requests.join(", ")));
    for (named, written, deletes) in
        [(private, private, false), (granted, private, false), (granted, granted, true)]
    {
        assert_eq!(commit(&[request(named, written, deletes)]), Err(Code::NotFound));
    }
    let sound = request(granted, granted, false);
    let riding_along = commit(&[sound.clone(), request(private, private, false)]);
    assert_eq!(riding_along, Err(Code::NotFound), "a batch is authorized file by file");
    assert_eq!(commit(&[sound]), Ok(1), "the control");
    assert_eq!(keyed.get(&person.automation("documents/content?path=private.md")).ok()["version"], 1);
}
