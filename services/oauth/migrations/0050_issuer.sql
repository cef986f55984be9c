-- The OAuth issuer. An access token is a row of oauth.credentials; everything else it keeps is here.

-- Clients that registered themselves. Configured clients and metadata documents are not stored.
CREATE TABLE oauth.clients (
    id            text PRIMARY KEY,
    name          text NOT NULL,
    redirect_uris text[] NOT NULL,
    secret_hash   bytea,
    -- Whether a person has ever approved it. Until then it is short-lived and may be evicted.
    approved      boolean NOT NULL DEFAULT false,
    expires_at    timestamptz NOT NULL
);
CREATE INDEX ON oauth.clients (expires_at);

-- One request to /oauth/authorize: first a consent handle, then a code, then the root of a token family.
CREATE TABLE oauth.authorizations (
    id             uuid PRIMARY KEY,
    handle_hash    bytea NOT NULL UNIQUE,
    browser_hash   bytea NOT NULL,
    client_id      text NOT NULL,
    client_name    text NOT NULL,
    redirect_uri   text NOT NULL,
    state          text,
    code_challenge bytea NOT NULL,
    -- The family of the audience.
    family         text NOT NULL,
    -- Those asked for, and after approval those given.
    scopes         text[] NOT NULL,
    grant_id       uuid UNIQUE REFERENCES oauth.grants ON DELETE CASCADE,
    code_hash      bytea UNIQUE,
    redeemed       boolean NOT NULL DEFAULT false,
    -- When the handle, the code or the newest refresh token runs out.
    expires_at     timestamptz NOT NULL,
    CHECK ((grant_id IS NULL) = (code_hash IS NULL))
);
CREATE INDEX ON oauth.authorizations (expires_at);

CREATE TABLE oauth.refresh_tokens (
    token_hash       bytea PRIMARY KEY,
    authorization_id uuid NOT NULL REFERENCES oauth.authorizations ON DELETE CASCADE,
    expires_at       timestamptz NOT NULL,
    rotated_at       timestamptz,
    -- With the token itself, this yields its successors again. It is erased when the grace is over.
    successor_salt   text
);
CREATE INDEX ON oauth.refresh_tokens (authorization_id);
CREATE INDEX ON oauth.refresh_tokens (expires_at);
CREATE INDEX ON oauth.refresh_tokens (rotated_at) WHERE successor_salt IS NOT NULL;
