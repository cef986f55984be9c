//! The frozen vectors were made with WebCrypto, so they also show that a browser and this crate agree.

use std::sync::LazyLock;

use leasehold_crypto::splices::{self, Splice};
use leasehold_crypto::{
    Context, CryptoError, DocumentPath, ENVELOPE_OVERHEAD, Keyring, PATH_PURPOSE, PassphraseKeys, PathError,
    SecretCode, sha256,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use secrecy::ExposeSecret;
use serde_json::Value;
use uuid::Uuid;

static VECTORS: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("vectors.json")).unwrap());

fn text(pointer: &str) -> &'static str {
    VECTORS.pointer(pointer).and_then(Value::as_str).unwrap()
}

fn bytes(pointer: &str) -> Vec<u8> {
    hex::decode(text(pointer)).unwrap()
}

fn id(pointer: &str) -> Uuid {
    text(pointer).parse().unwrap()
}

fn frozen_keyring() -> Keyring {
    let code = SecretCode::parse(text("/code/printed")).unwrap();
    Keyring::unwrap(&code.wrapping_key(), id("/workspace"), &bytes("/code/wrappedKeyring")).unwrap()
}

#[test]
fn the_frozen_passphrase_unwraps_the_keyring_in_either_normal_form() {
    for passphrase in [text("/passphrase/text"), "café on the corner"] {
        let keys = PassphraseKeys::derive(passphrase, &bytes("/passphrase/salt"), 600_000).unwrap();
        assert_eq!(keys.expose_parts().as_flattened(), bytes("/passphrase/keys"));
        let wrapped = bytes("/passphrase/wrappedKeyring");
        let keyring = Keyring::unwrap(&keys.wrapping_key(), id("/workspace"), &wrapped).unwrap();
        assert_eq!(keyring.proof().to_vec(), bytes("/keyring/proof"));
    }
}

#[test]
fn the_frozen_code_is_read_however_it_is_typed() {
    let typed = text("/code/printed").to_lowercase().replace('-', " ").replace('0', "o").replace('1', "l");
    let code = SecretCode::parse(&format!("{typed}\r\n")).unwrap();
    assert_eq!(code.printed().expose_secret(), text("/code/printed"));
    assert_eq!(code.invite_proof().to_vec(), bytes("/code/inviteProof"));
    assert_eq!(SecretCode::parse(&typed[1..]).unwrap_err(), CryptoError::MalformedCode);
}

#[test]
fn frozen_versions_open_under_an_old_and_a_new_content_key() {
    let (keyring, workspace, file) = (frozen_keyring(), id("/workspace"), id("/file"));
    let first = keyring.open(&Context::snapshot(workspace, file, 1), &bytes("/snapshot/sealed")).unwrap();
    assert_eq!(first, text("/snapshot/text").as_bytes());

    let base_hash = sha256(&bytes("/snapshot/sealed"));
    assert_eq!(base_hash.to_vec(), bytes("/snapshot/hash"));
    let edits =
        keyring.open(&Context::splices(workspace, file, 2, &base_hash), &bytes("/splices/sealed")).unwrap();
    assert_eq!(edits, bytes("/splices/encoded"));
    assert_eq!(splices::apply(&first, &edits).unwrap(), text("/splices/text").as_bytes());
}

#[test]
fn frozen_paths_and_macs_match() {
    let (keyring, mac) = (frozen_keyring(), bytes("/path/mac"));
    let path = keyring.open_path(id("/workspace"), id("/file"), 3, &mac, &bytes("/path/sealed")).unwrap();
    assert_eq!(path.as_str(), text("/path/text"));
    assert_eq!(keyring.path_mac(&path).to_vec(), mac);
    assert_eq!(keyring.mac(text("/mac/purpose"), text("/mac/data").as_bytes()).to_vec(), bytes("/mac/mac"));
    assert_ne!(keyring.mac("ab", b"c"), keyring.mac("a", b"bc"));
}

#[test]
fn the_path_grammar() {
    for (list, valid) in [("validPaths", true), ("invalidPaths", false)] {
        for path in VECTORS[list].as_array().unwrap() {
            assert_eq!(DocumentPath::parse(path.as_str().unwrap()).is_ok(), valid, "{path}");
        }
    }
    assert_eq!(DocumentPath::parse("cafe\u{301}.md").unwrap().as_str(), "café.md");
    assert_eq!(DocumentPath::parse(&"a".repeat(256)), Err(PathError::SegmentTooLong));
    assert_eq!(DocumentPath::parse(&"a/".repeat(513)), Err(PathError::TooLong));
}

#[test]
fn a_sealed_path_is_checked_again_when_opened() {
    let (keyring, workspace, file) = (Keyring::generate(), Uuid::new_v4(), Uuid::new_v4());
    for (sealed_text, indexed_text) in [("../x.md", "../x.md"), ("e\u{301}.md", "é.md"), ("a.md", "b.md")] {
        let mac = keyring.mac(PATH_PURPOSE, indexed_text.as_bytes());
        let context = Context { purpose: PATH_PURPOSE, workspace, id: file, version: 1, binding: &mac };
        let sealed = keyring.seal(&context, sealed_text.as_bytes());
        assert_eq!(keyring.open_path(workspace, file, 1, &mac, &sealed), Err(CryptoError::Tampered));
    }
}

#[test]
fn a_wrapping_opens_only_with_its_secret_in_its_workspace() {
    let (keyring, workspace, key) =
        (Keyring::generate(), Uuid::new_v4(), SecretCode::generate().wrapping_key());
    let wrapped = keyring.wrap(&key, workspace);
    assert_eq!(Keyring::unwrap(&key, workspace, &wrapped).unwrap().proof(), keyring.proof());
    let other_key = SecretCode::generate().wrapping_key();
    assert_eq!(Keyring::unwrap(&other_key, workspace, &wrapped).unwrap_err(), CryptoError::WrongSecret);
    assert_eq!(Keyring::unwrap(&key, Uuid::new_v4(), &wrapped).unwrap_err(), CryptoError::WrongSecret);
}

#[test]
fn weak_derivation_is_refused() {
    for (salt, iterations) in [(32, 599_999), (32, 0), (32, u32::MAX), (8, 600_000)] {
        let refusal = PassphraseKeys::derive("passphrase", &vec![7; salt], iterations).unwrap_err();
        assert_eq!(refusal, CryptoError::UnsafeKdf);
    }
}

#[test]
fn ciphertext_that_is_moved_altered_or_cut_does_not_open() {
    let keyring = Keyring::generate();
    let home = Context::splices(Uuid::new_v4(), Uuid::new_v4(), 7, b"base");
    let sealed = keyring.seal(&home, b"plain");
    assert_eq!(sealed.len(), 5 + ENVELOPE_OVERHEAD);
    assert_eq!(keyring.open(&home, &sealed).unwrap(), b"plain");
    assert_eq!(keyring.open(&home, &keyring.seal(&home, b"")).unwrap(), b"");

    for elsewhere in [
        Context { purpose: Context::SNAPSHOT, ..home },
        Context { workspace: Uuid::new_v4(), ..home },
        Context { id: Uuid::new_v4(), ..home },
        Context { version: 8, ..home },
        Context { binding: b"other", ..home },
    ] {
        assert_eq!(keyring.open(&elsewhere, &sealed), Err(CryptoError::Tampered));
    }
    for at in 0..sealed.len() {
        let mut altered = sealed.clone();
        altered[at] ^= 1;
        assert!(keyring.open(&home, &altered).is_err());
        assert!(keyring.open(&home, &sealed[..at]).is_err());
    }
}

#[test]
fn splices_that_do_not_fit_are_refused() {
    let cut = |at, remove| Splice { at, remove, insert: b"new".to_vec() };
    let whole = splices::encode(&[cut(0, 1)]);
    for encoded in [
        splices::encode(&[cut(5, 0)]),
        splices::encode(&[cut(3, 2)]),
        splices::encode(&[cut(0, 2), cut(1, 1)]),
        whole[..whole.len() - 1].to_vec(),
        whole[..5].to_vec(),
    ] {
        assert_eq!(splices::apply(b"base", &encoded), Err(CryptoError::MalformedSplices));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn splices_rebuild_the_new_text(pieces: Vec<(String, String, String)>, tail: String) {
        let (mut base, mut expected, mut list) = (String::new(), String::new(), Vec::new());
        for (kept, removed, inserted) in &pieces {
            list.push(Splice { at: base.len() + kept.len(), remove: removed.len(), insert: inserted.clone().into() });
            base += &format!("{kept}{removed}");
            expected += &format!("{kept}{inserted}");
        }
        let rebuilt = splices::apply((base + &tail).as_bytes(), &splices::encode(&list));
        prop_assert_eq!(rebuilt, Ok((expected + &tail).into_bytes()));
    }
}
