//! Keyrings and key sessions: who can open one, and that its keys leave memory when it ends.

use std::os::unix::fs::FileExt;

use aws_lc_rs::{aead, hkdf};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use leasehold_crypto::{Keyring, PassphraseKeys, SecretCode};

use crate::harness::*;

const KEY_SESSIONS: &str = "/api/v1/automation/key-sessions";

fn opening(person: &Person) -> Value {
    let mut body = person.keys_json();
    body["workspaceId"] = json!(person.workspace_id);
    body
}

fn decoded(value: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(value.as_str().unwrap()).unwrap()
}

/// The 96 bytes that the person's passphrase gives.
pub fn passphrase_keys(person: &Person) -> Vec<u8> {
    person.keys_json().as_object().unwrap().values().flat_map(decoded).collect()
}

/// The raw keyring, unwrapped by following `docs/formats.md` and not by the product's code.
pub fn data_keys(person: &Person) -> Vec<u8> {
    let wrapped = decoded(&person.session().get(&person.automation("keyring")).ok()["wrappedKeyring"]);
    let secret = hkdf::Salt::new(hkdf::HKDF_SHA256, &[]).extract(&passphrase_keys(person));
    let key = aead::LessSafeKey::new(
        secret.expand(&[b"leasehold/wrap/passphrase"], &aead::AES_256_GCM).unwrap().into(),
    );
    let workspace: uuid::Uuid = person.workspace_id.parse().unwrap();
    let associated = [&wrapped[..5], b"\0\0\0\x07keyring", workspace.as_bytes(), &[0; 24]].concat();
    let nonce = aead::Nonce::try_assume_unique_for_key(&wrapped[5..17]).unwrap();
    key.open_in_place(nonce, aead::Aad::from(associated), &mut wrapped[17..].to_vec()).unwrap().to_vec()
}

#[test]
fn a_key_session_takes_either_base64_and_serves_only_its_member_in_its_workspace() {
    let stack = Stack::shared();
    let (person, stranger) = (stack.person(), stack.person());
    let token = person.token(&["documents:read"]);
    let mut url_safe = opening(&person);
    for field in ["encryptionKeyB64", "hmacKeyB64", "pathKeyB64"] {
        url_safe[field] = json!(BASE64_URL_SAFE_NO_PAD.encode(decoded(&url_safe[field])));
    }
    let id = token.post(KEY_SESSIONS, url_safe).expect(201)["keySessionId"].as_str().unwrap().to_owned();
    let list = |api: &Api, of: &Person| api.with("x-key-session", &id).get(&of.automation("documents"));
    list(&token, &person).ok();

    let with = |field: &str, value: String| {
        let mut body = opening(&person);
        body[field] = json!(value);
        token.post(KEY_SESSIONS, body)
    };
    with("pathKeyB64", BASE64_STANDARD.encode([7; 32])).refused(403, "WRONG_PASSPHRASE");
    for length in [0, 31, 33, 4000] {
        with("hmacKeyB64", BASE64_STANDARD.encode(vec![7; length])).refused(400, "VALIDATION_FAILED");
    }
    with("workspaceId", stranger.workspace_id.clone()).refused(404, "NOT_FOUND");
    let agent = person.connect(&["workspace"]).api;
    agent.post(KEY_SESSIONS, opening(&person)).refused(403, "FORBIDDEN_SCOPE");
    agent.get(&person.automation("keyring")).refused(403, "FORBIDDEN_SCOPE");

    let member = stack.member(&person, "admin");
    list(&member.session(), &person).refused(401, "KEY_SESSION_EXPIRED");
    list(&stranger.session(), &stranger).refused(401, "KEY_SESSION_EXPIRED");
    member.session().delete(&format!("{KEY_SESSIONS}/{id}")).ok();
    list(&token, &person).ok();
    for closing in [&id, &id, "nonsense", "ffffffff-0000-4000-8000-000000000000"] {
        assert_eq!(token.delete(&format!("{KEY_SESSIONS}/{closing}")).ok(), json!({ "ok": true }));
    }
    list(&token, &person).refused(401, "KEY_SESSION_EXPIRED");
}

#[test]
fn a_keyring_is_made_once_and_no_other_can_take_its_place() {
    let person = Stack::shared().person();
    let (route, workspace) = (person.automation("keyring"), person.workspace_id.parse().unwrap());
    let keys = PassphraseKeys::from_parts([&[1; 32]; 3]);
    let wrapping = |wrapped: &Keyring, proven: &Keyring, iterations: u32| {
        json!({
            "encryptionSalt": "ab".repeat(32),
            "iterations": iterations,
            "wrappedKeyring": BASE64_STANDARD.encode(wrapped.wrap(&keys.wrapping_key(), workspace)),
            "recoveryKeyring": BASE64_STANDARD.encode(wrapped.wrap(&SecretCode::generate().wrapping_key(), workspace)),
            "proof": BASE64_STANDARD.encode(proven.proof()),
        })
    };
    let (real, other, session) = (person.keyring(), Keyring::generate(), person.session());
    session.post(&route, wrapping(&real, &real, 600_000)).refused(409, "CONFLICT");
    session.put(&route, wrapping(&other, &other, 600_000)).refused(403, "WRONG_PASSPHRASE");
    session.put(&route, wrapping(&real, &real, 1000)).refused(400, "VALIDATION_FAILED");
    person.token(&["full"]).put(&route, wrapping(&real, &real, 600_000)).refused(403, "FORBIDDEN_SCOPE");

    // The server cannot see inside a wrapping until it is lent, and it looks then.
    session.put(&route, wrapping(&other, &real, 600_000)).ok();
    let key = BASE64_STANDARD.encode([1; 32]);
    let body =
        json!({ "workspaceId": workspace, "encryptionKeyB64": key, "hmacKeyB64": key, "pathKeyB64": key });
    session.post(KEY_SESSIONS, body).refused(403, "WRONG_PASSPHRASE");
}

/// The writable memory of a process, if this user may read it. The services refuse all but root.
fn memory_of(pid: nix::unistd::Pid) -> Option<Vec<u8>> {
    let memory = std::fs::File::open(format!("/proc/{pid}/mem")).ok()?;
    let mut all = Vec::new();
    for region in
        std::fs::read_to_string(format!("/proc/{pid}/maps")).ok()?.lines().filter(|line| line.contains(" rw"))
    {
        let (start, end) = region.split_once(' ')?.0.split_once('-')?;
        let [start, end] = [start, end].map(|address| u64::from_str_radix(address, 16).unwrap());
        let mut bytes = vec![0; (end - start) as usize];
        // A region can be unmapped meanwhile.
        all.extend(memory.read_exact_at(&mut bytes, start).map_or(Vec::new(), |()| bytes));
    }
    Some(all)
}

#[test]
fn keys_leave_memory_at_a_lock_and_at_a_deadline() {
    let stack = Stack::private();
    let person = stack.person();
    let keyvault = stack.pid("keyvault");
    if memory_of(keyvault).is_none() {
        return eprintln!("skipped: reading a service's memory needs Linux and root");
    }
    let count = |service: &str, secrets: &[Vec<u8>]| {
        let memory = memory_of(stack.pid(service)).unwrap();
        secrets.iter().filter(|secret| memchr::memmem::find(&memory, secret).is_some()).count()
    };
    let split = |keys: Vec<u8>| keys.chunks(32).map(Vec::from).collect::<Vec<_>>();
    let (data, mut passphrase) = (split(data_keys(&person)), split(passphrase_keys(&person)));
    passphrase.extend(passphrase.clone().iter().map(|key| BASE64_STANDARD.encode(key).into_bytes()));
    let held = || count("keyvault", &data);
    assert_eq!(held(), 0);

    let agent = person.connect(&["workspace", "--write"]);
    person.session().post(KEY_SESSIONS, opening(&person)).ok();
    for service in ["gateway", "keyvault"] {
        eventually(&format!("{service} has no passphrase key"), || count(service, &passphrase) == 0);
    }
    // A large document is sealed on another thread, whose stack must stay clean too.
    for (path, size) in [("small.md", 10), ("large.md", 1 << 20)] {
        agent.tool("write_document", json!({ "path": path, "content": "x".repeat(size) })).ok();
    }
    assert_eq!(held(), 2, "the control: a live lease's keys are found");
    person.session().post(&format!("/api/v1/workspaces/{}/lock", person.workspace_id), json!({})).ok();
    assert_eq!(held(), 0);

    person.ok(&["unlock", &agent.grant_id]);
    assert_eq!(held(), 2);
    person.ok(&["lock", &agent.grant_id]);
    assert_eq!(held(), 0);

    person.ok(&["unlock", &agent.grant_id, "--for", "1s"]);
    eventually("the lease's keys are wiped", || held() == 0);
    agent.tool("list_documents", json!({})).refused(423, "CONNECTION_LOCKED");
    assert_eq!((count("gateway", &passphrase), count("keyvault", &passphrase)), (0, 0));
    let limits = std::fs::read_to_string(format!("/proc/{keyvault}/limits")).unwrap();
    assert!(limits.lines().any(|line| line.split_whitespace().eq("Max core file size 0 0 bytes".split(' '))));
}
