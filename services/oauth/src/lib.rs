//! Accounts, seats, tokens, grants and the OAuth issuer.
