-- Files, their versions, and the log of who changed them. Paths and bodies are ciphertext.

-- Renewed when a backup is restored, so that clients can tell a restore from a rollback.
CREATE TABLE docs.history (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    id       uuid NOT NULL DEFAULT gen_random_uuid()
);
INSERT INTO docs.history DEFAULT VALUES;

-- A row is never removed, so the largest cursor here is the workspace's cursor.
CREATE TABLE docs.files (
    workspace_id     uuid NOT NULL,
    id               uuid NOT NULL,
    path_mac         bytea NOT NULL CHECK (length(path_mac) = 32),
    sealed_path      bytea NOT NULL,
    -- Rises whenever the file is given a path: created, moved or brought back.
    lifecycle        bigint NOT NULL,
    version          bigint NOT NULL,
    deleted          boolean NOT NULL,
    -- Bytes of plaintext, and the SHA-256 of the newest version's ciphertext.
    size             integer NOT NULL,
    hash             bytea NOT NULL,
    -- Where the newest version's chain starts, and how much ciphertext it holds.
    snapshot_version bigint NOT NULL,
    chain_bytes      integer NOT NULL,
    -- NULL: every member.
    readers          uuid[],
    readers_cursor   bigint NOT NULL,
    cursor           bigint NOT NULL,
    created_at       timestamptz NOT NULL,
    updated_at       timestamptz NOT NULL,
    PRIMARY KEY (workspace_id, id)
);
CREATE UNIQUE INDEX ON docs.files (workspace_id, path_mac) WHERE NOT deleted;
-- Every cursor is positive. Saying so keeps a lookup by id off this index, which looks as good to the planner
-- while workspaces are small.
CREATE INDEX ON docs.files (workspace_id, cursor) WHERE cursor > 0;
CREATE INDEX ON docs.files (workspace_id, readers_cursor) WHERE readers_cursor > 0;

-- A snapshot where version = snapshot_version; otherwise splices on the version before.
CREATE TABLE docs.versions (
    workspace_id     uuid NOT NULL,
    file_id          uuid NOT NULL,
    version          bigint NOT NULL,
    snapshot_version bigint NOT NULL,
    size             integer NOT NULL,
    hash             bytea NOT NULL,
    body             bytea NOT NULL,
    run_id           uuid NOT NULL,
    action           text NOT NULL,
    created_at       timestamptz NOT NULL,
    PRIMARY KEY (workspace_id, file_id, version)
);
-- Ciphertext does not compress, and a usual note is cheaper to read from its own row.
ALTER TABLE docs.versions ALTER body SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160);

CREATE TABLE docs.runs (
    id            uuid PRIMARY KEY,
    workspace_id  uuid NOT NULL,
    user_id       uuid NOT NULL,
    lineage_id    uuid NOT NULL,
    key_name      text NOT NULL,
    -- Empty for a run that ends when its credential is idle.
    name          text NOT NULL,
    started_at    timestamptz NOT NULL,
    -- Up to a second behind, which spares most commits an update.
    last_write_at timestamptz NOT NULL,
    -- Too old to show or undo. The row stays while it says who wrote a version.
    expired       boolean NOT NULL DEFAULT false
);
CREATE INDEX ON docs.runs (workspace_id, name, lineage_id, started_at);
CREATE INDEX ON docs.runs (workspace_id, last_write_at, id) WHERE NOT expired;

-- A count of docs.changes, so that listing runs need not read their every write. It is kept by file,
-- because named readers make the totals differ from person to person.
CREATE TABLE docs.run_files (
    run_id        uuid NOT NULL,
    file_id       uuid NOT NULL,
    first_cursor  bigint NOT NULL,
    last_write_at timestamptz NOT NULL,
    writes        bigint NOT NULL,
    PRIMARY KEY (run_id, file_id)
);

-- The change feed, and also what each run did. A move is a 'move_from' row and then a 'move_to' row.
CREATE TABLE docs.changes (
    workspace_id   uuid NOT NULL,
    cursor         bigint NOT NULL,
    file_id        uuid NOT NULL,
    effect         text NOT NULL CHECK (effect IN ('create', 'update', 'move_from', 'move_to', 'delete', 'readers')),
    -- The route or tool that made it.
    action         text NOT NULL,
    run_id         uuid NOT NULL,
    version_before bigint NOT NULL,
    version        bigint NOT NULL,
    size           integer NOT NULL,
    hash           bytea NOT NULL,
    lifecycle      bigint NOT NULL,
    path_mac       bytea NOT NULL,
    sealed_path    bytea NOT NULL,
    changed_at     timestamptz NOT NULL,
    PRIMARY KEY (workspace_id, cursor)
);
CREATE INDEX ON docs.changes (run_id, cursor);

-- Changes up to and including `floor` have been removed.
CREATE TABLE docs.compactions (
    workspace_id uuid PRIMARY KEY,
    floor        bigint NOT NULL
);

-- The outcome of each idempotent write. The key and fingerprint are MACs, and the outcome is sealed.
CREATE TABLE docs.ledger (
    workspace_id uuid NOT NULL,
    key          bytea NOT NULL,
    fingerprint  bytea NOT NULL,
    file_id      uuid,
    outcome      bytea NOT NULL,
    cursor       bigint NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, key)
);
CREATE INDEX ON docs.ledger (created_at);
