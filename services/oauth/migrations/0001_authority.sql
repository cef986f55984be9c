-- The rows that decide what a credential may do. Change them only after oauth.lock_workspace.

CREATE TABLE oauth.accounts (
    id                   uuid PRIMARY KEY,
    email                text NOT NULL UNIQUE CHECK (email = lower(email)),
    password_hash        text NOT NULL,
    default_workspace_id uuid,
    created_at           timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE oauth.plans (
    name                text PRIMARY KEY,
    admits_agents       boolean NOT NULL,
    requests_per_minute integer NOT NULL CHECK (requests_per_minute > 0),
    -- NULL: not counted, unless the credential sets its own.
    daily_writes        integer CHECK (daily_writes >= 0),
    max_write_bytes     integer NOT NULL CHECK (max_write_bytes BETWEEN 1 AND 8388608)
);

INSERT INTO oauth.plans VALUES
    ('self_hosted', true, 600000, NULL, 8388608),
    ('team', true, 120, 1000, 1048576),
    ('free', false, 120, NULL, 1048576);

-- Owners with an address at one of these keep their agents on any plan.
CREATE TABLE oauth.carried_domains (
    domain text PRIMARY KEY CHECK (domain = lower(domain))
);

CREATE TABLE oauth.workspaces (
    id         uuid PRIMARY KEY,
    owner_id   uuid NOT NULL REFERENCES oauth.accounts,
    plan       text NOT NULL DEFAULT 'self_hosted' REFERENCES oauth.plans,
    -- Raised by a passphrase change, which ends every lease and grant made before it.
    generation bigint NOT NULL DEFAULT 1,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE oauth.seats (
    workspace_id uuid NOT NULL REFERENCES oauth.workspaces,
    user_id      uuid NOT NULL REFERENCES oauth.accounts,
    seat         text NOT NULL CHECK (seat IN ('owner', 'admin', 'member', 'viewer', 'blocked')),
    -- The seat that a blocked member gets back.
    held_seat    text CHECK (held_seat IN ('admin', 'member', 'viewer')),
    created_at   timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, user_id)
);
CREATE INDEX ON oauth.seats (user_id);

CREATE FUNCTION oauth.family_scopes(family text) RETURNS text[] LANGUAGE sql IMMUTABLE RETURN CASE family
    WHEN 'todo' THEN '{todo:read,todo:write}'
    WHEN 'kanban' THEN '{kanban:read,kanban:write}'
    WHEN 'workspace' THEN '{documents:read,documents:write,records:read,records:write}'
    ELSE '{}'::text[]
END;

CREATE TABLE oauth.grants (
    id               uuid PRIMARY KEY,
    workspace_id     uuid NOT NULL REFERENCES oauth.workspaces,
    user_id          uuid NOT NULL REFERENCES oauth.accounts,
    name             text NOT NULL,
    family           text NOT NULL CHECK (family IN ('todo', 'kanban', 'workspace')),
    scopes           text[] NOT NULL,
    strict           boolean NOT NULL DEFAULT false,
    generation       bigint NOT NULL,
    -- Raised by every lock and unlock. A ticket and a lease are good for one revision.
    revision         bigint NOT NULL DEFAULT 1,
    lease_id         uuid,
    lease_expires_at timestamptz,
    expires_at       timestamptz,
    revoked_at       timestamptz,
    -- The OAuth client that asked for the grant, if one did.
    client_id        text,
    last_used_at     timestamptz,
    created_at       timestamptz NOT NULL DEFAULT now(),
    CHECK ((lease_id IS NULL) = (lease_expires_at IS NULL))
);
CREATE INDEX ON oauth.grants (workspace_id, user_id);

-- A file as it was placed when granted. Moving or re-creating it raises its lifecycle, which ends the binding.
CREATE TABLE oauth.grant_documents (
    grant_id    uuid NOT NULL REFERENCES oauth.grants ON DELETE CASCADE,
    file_id     uuid NOT NULL,
    lifecycle   bigint NOT NULL,
    path_mac    bytea NOT NULL,
    sealed_path bytea NOT NULL,
    PRIMARY KEY (grant_id, file_id)
);

CREATE TABLE oauth.credentials (
    id           uuid PRIMARY KEY,
    user_id      uuid NOT NULL REFERENCES oauth.accounts,
    kind         text NOT NULL CHECK (kind IN ('session', 'pat', 'connection', 'oauth')),
    token_hash   bytea NOT NULL UNIQUE,
    name         text NOT NULL,
    scopes       text[] NOT NULL,
    -- NULL: any workspace where its maker has a seat.
    workspace_id uuid REFERENCES oauth.workspaces,
    grant_id     uuid REFERENCES oauth.grants ON DELETE CASCADE,
    -- The same across an OAuth client's refreshes. Runs and the daily allowance belong to it.
    lineage_id   uuid NOT NULL,
    daily_writes integer CHECK (daily_writes >= 0),
    expires_at   timestamptz,
    revoked_at   timestamptz,
    last_used_at timestamptz,
    created_at   timestamptz NOT NULL DEFAULT now(),
    CHECK ((grant_id IS NOT NULL) = (kind IN ('connection', 'oauth'))),
    CHECK (grant_id IS NULL OR workspace_id IS NOT NULL)
);
CREATE INDEX ON oauth.credentials (user_id);
CREATE INDEX ON oauth.credentials (grant_id) WHERE grant_id IS NOT NULL;

CREATE TABLE oauth.write_counts (
    lineage_id uuid PRIMARY KEY,
    day        date NOT NULL,
    writes     integer NOT NULL
);

-- The public halves of the oauth processes' signing keys.
CREATE TABLE oauth.ticket_keys (
    id           uuid PRIMARY KEY,
    public_key   bytea NOT NULL,
    -- Renewed for as long as the key's process lives.
    published_at timestamptz NOT NULL DEFAULT now()
);

-- The key of the MAC in a proof. It never leaves this schema.
CREATE TABLE oauth.proof_key (
    only_row  boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    inner_key bytea NOT NULL,
    outer_key bytea NOT NULL
);
INSERT INTO oauth.proof_key (inner_key, outer_key) VALUES (
    uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()),
    uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())
);
