//! Key derivation, the keyring, the envelope and the path grammar.
