//! Everything that parses stored bytes: envelopes, wrapped keyrings, splices and paths.

#![no_main]

use std::sync::LazyLock;

use leasehold_crypto::{Context, DocumentPath, Keyring, SecretCode, WrappingKey, splices};
use uuid::Uuid;

static KEYRING: LazyLock<Keyring> = LazyLock::new(Keyring::generate);
static WRAPPING_KEY: LazyLock<WrappingKey> = LazyLock::new(|| SecretCode::generate().wrapping_key());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [at, flip, bytes @ ..] = input else { return };
    let (workspace, file) = (Uuid::from_u128(1), Uuid::from_u128(2));
    let context = Context::snapshot(workspace, file, 1);
    assert!(KEYRING.open(&context, bytes).is_err());
    assert!(Keyring::unwrap(&WRAPPING_KEY, workspace, bytes).is_err());

    let mut sealed = KEYRING.seal(&context, bytes);
    assert_eq!(KEYRING.open(&context, &sealed).unwrap(), bytes);
    assert!(KEYRING.open(&Context::snapshot(workspace, file, 2), &sealed).is_err());
    let place = usize::from(*at) % sealed.len();
    assert!(KEYRING.open(&context, &sealed[..place]).is_err());
    sealed[place] ^= flip.max(&1);
    assert!(KEYRING.open(&context, &sealed).is_err());

    let (base, encoded) = bytes.split_at(usize::from(*at).min(bytes.len()));
    if let Ok(applied) = splices::apply(base, encoded) {
        assert!(applied.len() <= bytes.len());
    }

    let Ok(text) = str::from_utf8(bytes) else { return };
    let _ = SecretCode::parse(text);
    if let Ok(path) = DocumentPath::parse(text) {
        assert!(DocumentPath::parse(path.as_str()).is_ok_and(|again| again == path));
        let sealed = KEYRING.seal_path(workspace, file, 1, &path);
        assert!(
            KEYRING
                .open_path(workspace, file, 1, &KEYRING.path_mac(&path), &sealed)
                .is_ok_and(|opened| opened == path)
        );
    }
});
