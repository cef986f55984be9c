-- The live predicate, and the other functions that oauth publishes to the services.

ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
GRANT USAGE ON SCHEMA oauth TO leasehold_keyvault, leasehold_docs, leasehold_todo;

-- Raises one of the codes in the error table.
CREATE FUNCTION oauth.refuse(code text, message text, retry_after integer DEFAULT NULL) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION USING ERRCODE = 'LH000', MESSAGE = message, DETAIL = code, HINT = coalesce(retry_after::text, '');
END $$;

-- Commits and changes of authority both take this first, so neither can overtake the other.
-- Check authority in a later statement: one that began before the wait would read an old snapshot.
CREATE FUNCTION oauth.lock_workspace(workspace uuid) RETURNS void LANGUAGE sql
RETURN pg_advisory_xact_lock(uuid_hash_extended(workspace, 0));

CREATE FUNCTION oauth.ticket_key(key_id uuid) RETURNS bytea
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN (SELECT public_key FROM oauth.ticket_keys WHERE id = key_id);

-- A proof is: credential (16 bytes), workspace (16), grant revision (8), generation (8), expiry in Unix
-- seconds (8), and a MAC of those (32).
CREATE FUNCTION oauth.proof_mac(key oauth.proof_key, body bytea) RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN sha256(key.outer_key || sha256(key.inner_key || body));

CREATE FUNCTION oauth.make_proof(credential uuid, workspace uuid, revision bigint, generation bigint, expires_at timestamptz)
RETURNS bytea LANGUAGE sql STABLE
RETURN (
    SELECT body || oauth.proof_mac(key, body)
    FROM oauth.proof_key key, LATERAL (
        SELECT uuid_send(credential) || uuid_send(workspace) || int8send(coalesce(revision, 0))
            || int8send(coalesce(generation, 0)) || int8send(ceil(extract(epoch FROM expires_at))::bigint)
    ) AS proof (body)
);

CREATE FUNCTION oauth.proof_workspace(proof bytea) RETURNS uuid LANGUAGE sql IMMUTABLE
RETURN encode(substr(proof, 17, 16), 'hex')::uuid;

CREATE TYPE oauth.caller AS (
    user_id         uuid,
    credential_id   uuid,
    lineage_id      uuid,
    kind            text,
    key_name        text,
    workspace_id    uuid,
    seat            text,
    plan            text,
    generation      bigint,
    grant_id        uuid,
    -- True for a TODO or Kanban grant, which reaches only `bound_file`, and only at `bound_lifecycle`.
    confined        boolean,
    bound_file      uuid,
    bound_lifecycle bigint,
    daily_writes    integer,
    max_write_bytes integer
);

-- Returns the caller, or raises the refusal of the first gate that fails. It is STABLE, so a read that
-- calls it sees authority and data in one snapshot.
CREATE FUNCTION oauth.authorize(proof bytea, need text, file uuid DEFAULT NULL) RETURNS oauth.caller
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    moment     constant timestamptz := clock_timestamp();
    credential uuid;
    workspace  uuid;
    live       record;
    by_agent   boolean;
BEGIN
    IF length(proof) = 88 AND need IS NOT NULL THEN
        credential := encode(substr(proof, 1, 16), 'hex')::uuid;
        workspace := oauth.proof_workspace(proof);
    END IF;

    SELECT c.user_id, c.lineage_id, c.kind, c.name, c.scopes, c.workspace_id AS bound_workspace, c.grant_id,
           c.daily_writes AS own_daily_writes, s.seat, w.plan, w.generation, w.owner_id,
           p.admits_agents, p.daily_writes, p.max_write_bytes,
           g.family, g.scopes AS grant_scopes, g.revision, g.lease_expires_at, d.lifecycle,
           g.revoked_at IS NULL AND coalesce(g.expires_at > moment, true)
               AND g.user_id = c.user_id AND g.workspace_id = c.workspace_id AS grant_stands,
           g.generation AS grant_generation
    INTO live
    FROM oauth.credentials c
    JOIN oauth.proof_key k ON k.only_row AND oauth.proof_mac(k, substr(proof, 1, 56)) = substr(proof, 57)
    LEFT JOIN oauth.workspaces w ON w.id = workspace
    LEFT JOIN oauth.plans p ON p.name = w.plan
    LEFT JOIN oauth.seats s ON s.workspace_id = workspace AND s.user_id = c.user_id
    LEFT JOIN oauth.grants g ON g.id = c.grant_id
    LEFT JOIN oauth.grant_documents d ON d.grant_id = c.grant_id AND d.file_id = file
    WHERE c.id = credential AND c.revoked_at IS NULL AND coalesce(c.expires_at > moment, true);

    IF NOT FOUND OR (live.grant_id IS NOT NULL AND (
        NOT live.grant_stands OR (live.bound_workspace = workspace AND live.grant_generation <> live.generation)
    )) THEN
        PERFORM oauth.refuse('UNAUTHENTICATED', 'The token is unknown, expired or revoked. Do not retry; get a new one.');
    END IF;
    IF substr(proof, 49, 8) <= int8send(floor(date_part('epoch', moment))::bigint) THEN
        PERFORM oauth.refuse('TICKET_STALE', 'The ticket has expired. Authenticate again.');
    END IF;

    IF (CASE
        WHEN live.kind = 'session' OR need = 'credential' THEN true
        WHEN need IN ('account', 'session') THEN false
        WHEN live.kind <> 'pat' THEN need = ANY (live.scopes) AND need = ANY (live.grant_scopes)
            AND live.scopes || live.grant_scopes <@ oauth.family_scopes(live.family)
        WHEN need = 'keys' THEN true
        WHEN need = 'meta' THEN NOT live.scopes <@ '{assets:write}'
        WHEN need IN ('todo:read', 'todo:write', 'kanban:read', 'kanban:write') THEN false
        ELSE live.scopes && ARRAY['full', need]
    END) IS NOT TRUE THEN
        PERFORM oauth.refuse('FORBIDDEN_SCOPE',
            format('This token lacks the %s scope. Do not retry; ask its owner for one that has it.', need));
    END IF;

    by_agent := live.kind <> 'session' AND need NOT IN ('keys', 'sync:read', 'sync:write', 'assets:read', 'assets:write');
    IF need NOT IN ('credential', 'account') THEN
        -- The seat comes before the plan, which would tell a stranger that the workspace exists.
        IF coalesce(live.bound_workspace <> workspace, false) OR coalesce(live.seat, 'blocked') = 'blocked' THEN
            PERFORM oauth.refuse('NOT_FOUND', 'No such workspace.');
        END IF;
        IF substr(proof, 33, 16) <> int8send(coalesce(live.revision, 0)) || int8send(live.generation) THEN
            PERFORM oauth.refuse('TICKET_STALE', 'The ticket is out of date. Authenticate again.');
        END IF;
        IF by_agent AND NOT live.admits_agents AND NOT (need = 'meta' AND 'assets:read' = ANY (live.scopes)) THEN
            PERFORM FROM oauth.accounts a JOIN oauth.carried_domains ON domain = split_part(a.email, '@', -1)
            WHERE a.id = live.owner_id;
            IF NOT FOUND THEN
                PERFORM oauth.refuse('SUBSCRIPTION_REQUIRED',
                    'This workspace''s plan has agent access switched off. Do not retry; its operator can change the plan.');
            END IF;
        END IF;
        IF live.seat = 'viewer' AND need LIKE '%:write' THEN
            PERFORM oauth.refuse('FORBIDDEN_SCOPE', 'A viewer can read but not write. Do not retry; ask an admin for another seat.');
        END IF;
        IF live.grant_id IS NOT NULL AND NOT coalesce(live.lease_expires_at > moment, false) THEN
            PERFORM oauth.refuse('CONNECTION_LOCKED',
                'This connection is locked. Ask its owner to unlock it (`leasehold unlock`, or in the console), then try again.');
        END IF;
    END IF;

    RETURN ROW(
        live.user_id, credential, live.lineage_id, live.kind, live.name, workspace, live.seat, live.plan,
        live.generation, live.grant_id, coalesce(live.family <> 'workspace', false), file, live.lifecycle,
        coalesce(live.own_daily_writes, CASE WHEN by_agent THEN live.daily_writes END),
        CASE WHEN by_agent THEN live.max_write_bytes ELSE 8388608 END
    )::oauth.caller;
END $$;

-- The `bound_lifecycle` that oauth.authorize would give the same caller for another file.
CREATE FUNCTION oauth.bound_lifecycle(held_grant uuid, file uuid) RETURNS bigint
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT lifecycle FROM oauth.grant_documents WHERE grant_id = held_grant AND file_id = file);
END $$;

-- Counts one write against a caller's allowance for the UTC day.
CREATE FUNCTION oauth.spend_write(caller oauth.caller) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    moment constant timestamp := clock_timestamp() AT TIME ZONE 'UTC';
    spent  integer;
BEGIN
    INSERT INTO oauth.write_counts AS counted VALUES (caller.lineage_id, moment::date, 1)
    ON CONFLICT (lineage_id) DO UPDATE
    SET day = excluded.day, writes = CASE WHEN counted.day = excluded.day THEN counted.writes + 1 ELSE 1 END
    RETURNING writes INTO spent;
    IF spent > caller.daily_writes THEN
        PERFORM oauth.refuse('ALLOWANCE_SPENT',
            format('This key has used its %s writes for today. Reading still works; write again after midnight UTC.', caller.daily_writes),
            ceil(extract(epoch FROM moment::date + 1 - moment))::integer);
    END IF;
END $$;

-- NULL where writes are not counted.
CREATE FUNCTION oauth.writes_left(caller oauth.caller) RETURNS integer
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN caller.daily_writes - least(caller.daily_writes, coalesce((
    SELECT writes FROM oauth.write_counts
    WHERE lineage_id = caller.lineage_id AND day = (now() AT TIME ZONE 'UTC')::date
), 0));

-- The documents of the caller's grant, under the paths they were granted at.
CREATE FUNCTION oauth.bindings(proof bytea, need text) RETURNS SETOF oauth.grant_documents
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    caller constant oauth.caller := oauth.authorize(proof, need);
BEGIN
    RETURN QUERY SELECT * FROM oauth.grant_documents WHERE grant_id = caller.grant_id;
END $$;

GRANT EXECUTE ON FUNCTION oauth.refuse, oauth.lock_workspace, oauth.ticket_key, oauth.proof_workspace
    TO leasehold_keyvault, leasehold_docs, leasehold_todo;
GRANT EXECUTE ON FUNCTION oauth.authorize TO leasehold_keyvault, leasehold_docs;
GRANT EXECUTE ON FUNCTION oauth.spend_write, oauth.writes_left, oauth.bindings, oauth.bound_lifecycle TO leasehold_docs;
