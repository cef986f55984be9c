-- Set-up codes, invites, throttles and the audit trail.

CREATE TABLE oauth.setup_codes (
    code_hash  bytea PRIMARY KEY,
    expires_at timestamptz NOT NULL
);

CREATE TABLE oauth.invites (
    id              uuid PRIMARY KEY,
    workspace_id    uuid NOT NULL REFERENCES oauth.workspaces,
    invited_by      uuid NOT NULL REFERENCES oauth.accounts,
    email           text NOT NULL,
    seat            text NOT NULL CHECK (seat IN ('admin', 'member', 'viewer')),
    proof_hash      bytea NOT NULL UNIQUE,
    -- Under a key that only the invite's secret gives.
    wrapped_keyring bytea NOT NULL,
    expires_at      timestamptz NOT NULL,
    UNIQUE (workspace_id, email)
);

-- Fixed windows, shared by all replicas. A crash of Postgres only opens them afresh, so they skip the WAL.
CREATE UNLOGGED TABLE oauth.throttles (
    key       text PRIMARY KEY,
    closes_at timestamptz NOT NULL,
    spent     bigint NOT NULL
);

CREATE TABLE oauth.audit_events (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id uuid NOT NULL REFERENCES oauth.workspaces,
    -- NULL: the operator.
    user_id      uuid REFERENCES oauth.accounts,
    action       text NOT NULL,
    subject_id   uuid,
    detail       text NOT NULL DEFAULT '',
    at           timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX ON oauth.audit_events (workspace_id, id);
CREATE INDEX ON oauth.audit_events (at);
CREATE UNIQUE INDEX ON oauth.audit_events (subject_id, at, workspace_id, action) WHERE action LIKE '%expired';

-- In id order, so that two changes of authority cannot deadlock.
CREATE FUNCTION oauth.lock_workspaces(workspaces uuid[]) RETURNS void
LANGUAGE plpgsql SET lock_timeout = '10s' AS $$
DECLARE
    workspace uuid;
BEGIN
    FOR workspace IN SELECT DISTINCT unnest(workspaces) ORDER BY 1 LOOP
        PERFORM oauth.lock_workspace(workspace);
    END LOOP;
END $$;

-- A grant's documents, and whether each is still the file that was granted. The docs schema is migrated
-- after this one, which plpgsql allows.
CREATE FUNCTION oauth.granted_documents(granted uuid)
RETURNS TABLE (file_id uuid, lifecycle bigint, path_mac bytea, sealed_path bytea, valid boolean)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT d.file_id, d.lifecycle, d.path_mac, d.sealed_path, coalesce(judged.holds[array_position(judged.files, d.file_id)], false)
    FROM oauth.grant_documents d, (
        SELECT array_agg(b.file_id) AS files,
               docs.bindings_hold(g.workspace_id, g.user_id, array_agg(b.file_id), array_agg(b.lifecycle), array_agg(b.path_mac)) AS holds
        FROM oauth.grants g JOIN oauth.grant_documents b ON b.grant_id = g.id
        WHERE g.id = granted GROUP BY g.id
    ) AS judged
    WHERE d.grant_id = granted ORDER BY d.file_id;
END $$;

-- Nothing is written at the moment when something expires, so the trail is brought up to date afterwards:
-- one workspace's, or with NULL, all.
CREATE FUNCTION oauth.note_expiries(workspace uuid) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    INSERT INTO oauth.audit_events (workspace_id, user_id, action, subject_id, detail, at)
    SELECT * FROM (
        SELECT workspace_id, user_id, 'lease_expired', id, name, lease_expires_at AS at FROM oauth.grants
        UNION ALL
        SELECT workspace_id, user_id, 'connection_expired', id, name, expires_at FROM oauth.grants WHERE revoked_at IS NULL
        UNION ALL
        SELECT s.workspace_id, c.user_id, 'token_expired', c.id, c.name, c.expires_at
        FROM oauth.credentials c
        JOIN oauth.seats s ON s.user_id = c.user_id AND s.workspace_id = coalesce(c.workspace_id, s.workspace_id)
        WHERE c.kind IN ('pat', 'connection') AND c.revoked_at IS NULL
    ) AS ended
    WHERE at BETWEEN now() - interval '30 days' AND now()
      AND workspace_id = ANY (CASE WHEN workspace IS NULL THEN ARRAY(SELECT id FROM oauth.workspaces) ELSE ARRAY[workspace] END)
    ORDER BY at
    ON CONFLICT DO NOTHING;
END;

-- Ends a workspace's grants, and their tokens, for good: one grant, one member's, or with neither given, all.
CREATE FUNCTION oauth.revoke_grants(workspace uuid, only_grant uuid, only_member uuid, actor uuid) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    WITH revoked AS (
        UPDATE oauth.grants SET revoked_at = now(), revision = revision + 1, lease_id = NULL, lease_expires_at = NULL
        WHERE workspace_id = workspace AND revoked_at IS NULL
          AND (only_grant IS NULL OR id = only_grant) AND (only_member IS NULL OR user_id = only_member)
        RETURNING id, name
    ), tokens AS (
        UPDATE oauth.credentials SET revoked_at = now() WHERE grant_id IN (SELECT id FROM revoked) AND revoked_at IS NULL
    )
    INSERT INTO oauth.audit_events (workspace_id, user_id, action, subject_id, detail)
    SELECT workspace, actor, 'connection_revoked', id, name FROM revoked;
END;

-- For keyvault, whose key sessions oauth never sees.
CREATE FUNCTION oauth.note_key_session(proof bytea) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    INSERT INTO oauth.audit_events (workspace_id, user_id, action, subject_id, detail)
    SELECT workspace_id, user_id, 'key_session_opened', credential_id, key_name FROM oauth.authorize(proof, 'keys');
END;
GRANT EXECUTE ON FUNCTION oauth.note_key_session TO leasehold_keyvault;
