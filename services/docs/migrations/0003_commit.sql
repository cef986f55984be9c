-- The commit: the only way that a file changes.

-- A file's next state, and the state it was planned on. NULL leaves a part as it is, so a write that
-- sets nothing only checks its base. A new file's base is version 0, lifecycle 0.
CREATE TYPE docs.write AS (
    file_id        uuid,
    base_version   bigint,
    base_lifecycle bigint,
    base_deleted   boolean,
    -- Tells the base from a version of the same number in a history that a restore replaced.
    base_hash      bytea,
    body           bytea,
    is_snapshot    boolean,
    size           integer,
    path_mac       bytea,
    sealed_path    bytea,
    deletes        boolean,
    sets_readers   boolean,
    readers        uuid[]
);

CREATE TYPE docs.commit_request AS (
    proof       bytea,
    need        text,
    run         text,
    action      text,
    -- The file that a document grant acts on, and that a replay must still be able to see.
    file_id     uuid,
    -- NULL where the write is not idempotent.
    key         bytea,
    fingerprint bytea,
    -- NULL to look the key up without using it.
    outcome     bytea,
    writes      docs.write[]
);

CREATE TYPE docs.commit_result AS (
    cursor      bigint,
    landed_at   timestamptz,
    replayed    bytea,
    refusal     text,
    message     text,
    retry_after text
);

-- The caller's run of this name. One without a name ends after 30 idle minutes.
CREATE FUNCTION docs.current_run(caller oauth.caller, run_name text, moment timestamptz) RETURNS uuid
LANGUAGE plpgsql AS $$
DECLARE
    run        uuid;
    last_write timestamptz;
BEGIN
    SELECT id, last_write_at INTO run, last_write FROM docs.runs
    WHERE workspace_id = caller.workspace_id AND lineage_id = caller.lineage_id AND name = run_name AND NOT expired
    ORDER BY started_at DESC LIMIT 1;
    IF NOT FOUND OR (run_name = '' AND last_write < moment - interval '30 minutes') THEN
        run := gen_random_uuid();
        INSERT INTO docs.runs (id, workspace_id, user_id, lineage_id, key_name, name, started_at, last_write_at)
        VALUES (run, caller.workspace_id, caller.user_id, caller.lineage_id, caller.key_name, run_name, moment, moment);
    ELSIF last_write < moment - interval '1 second' THEN
        UPDATE docs.runs SET last_write_at = moment WHERE id = run;
    END IF;
    RETURN run;
END $$;

-- Applies one write to the file as it was, and returns the workspace's new cursor.
CREATE FUNCTION docs.apply_write(
    was docs.files, w docs.write, workspace uuid, head bigint, run uuid, verb text, moment timestamptz
) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    f      docs.files := was;
    effect text := CASE WHEN w.deletes THEN 'delete' WHEN w.body IS NOT NULL THEN 'update' ELSE 'readers' END;
BEGIN
    f.deleted := w.deletes;
    IF w.body IS NOT NULL THEN
        f.version := w.base_version + 1;
        f.size := w.size;
        f.hash := sha256(w.body);
        f.snapshot_version := CASE WHEN w.is_snapshot THEN f.version ELSE was.snapshot_version END;
        f.chain_bytes := length(w.body) + CASE WHEN w.is_snapshot THEN 0 ELSE was.chain_bytes END;
        INSERT INTO docs.versions (workspace_id, file_id, version, snapshot_version, size, hash, body, run_id, action, created_at)
        VALUES (workspace, w.file_id, f.version, f.snapshot_version, f.size, f.hash, w.body, run, verb, moment);
    END IF;
    IF w.sealed_path IS NOT NULL THEN
        f.lifecycle := w.base_lifecycle + 1;
        f.path_mac := w.path_mac;
        f.sealed_path := w.sealed_path;
        effect := CASE WHEN coalesce(was.deleted, true) THEN 'create' ELSE 'move_to' END;
    END IF;
    IF effect = 'move_to' THEN
        head := head + 1;
        INSERT INTO docs.changes VALUES (workspace, head, w.file_id, 'move_from', verb, run, was.version, was.version,
            was.size, was.hash, was.lifecycle, was.path_mac, was.sealed_path, moment);
    END IF;
    head := head + 1;
    INSERT INTO docs.changes VALUES (workspace, head, w.file_id, effect, verb, run, w.base_version, f.version,
        f.size, f.hash, f.lifecycle, f.path_mac, f.sealed_path, moment);

    IF w.sets_readers THEN
        f.readers := w.readers;
        f.readers_cursor := head;
    END IF;
    IF was.id IS NULL THEN
        INSERT INTO docs.files VALUES (workspace, w.file_id, f.path_mac, f.sealed_path, f.lifecycle, f.version, false,
            f.size, f.hash, f.snapshot_version, f.chain_bytes, f.readers, 0, head, moment, moment);
    ELSE
        UPDATE docs.files SET path_mac = f.path_mac, sealed_path = f.sealed_path, lifecycle = f.lifecycle,
            version = f.version, deleted = f.deleted, size = f.size, hash = f.hash, snapshot_version = f.snapshot_version,
            chain_bytes = f.chain_bytes, readers = f.readers, readers_cursor = f.readers_cursor, cursor = head,
            updated_at = moment
        WHERE workspace_id = workspace AND id = w.file_id;
    END IF;
    RETURN head;
END $$;

CREATE FUNCTION docs.has_effect(w docs.write) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN w.body IS NOT NULL OR w.sealed_path IS NOT NULL OR w.deletes OR w.sets_readers;

-- Lands all of a request's writes or raises. WRITE_CONTENDED means that a base has moved: plan again.
CREATE FUNCTION docs.commit_version(request docs.commit_request) RETURNS docs.commit_result
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    caller oauth.caller;
    w      docs.write;
    was    docs.files;
    bases  docs.files[] := '{}';
    place  integer := 0;
    run    uuid;
    result docs.commit_result;
BEGIN
    PERFORM oauth.lock_workspace(oauth.proof_workspace(request.proof));
    caller := docs.authorize(request.proof, CASE WHEN request.need LIKE '%:write' THEN request.need END, request.file_id);
    result.landed_at := clock_timestamp();
    result.cursor := docs.head_cursor(caller.workspace_id);
    IF cardinality(request.writes) = 0 THEN
        PERFORM docs.admit(request.proof, request.need, request.file_id);
    END IF;

    FOREACH w IN ARRAY request.writes LOOP
        SELECT * INTO was FROM docs.files WHERE workspace_id = caller.workspace_id AND id = w.file_id;
        IF caller.confined AND (
            docs.may_see(caller, was) IS NOT TRUE OR w.sealed_path IS NOT NULL OR w.deletes OR w.sets_readers
        ) THEN
            PERFORM docs.refuse_missing();
        END IF;
        IF (CASE WHEN was.id IS NULL THEN w.base_version = 0 AND w.base_lifecycle = 0 AND NOT w.deletes
            ELSE docs.may_see(caller, was) AND was.version = w.base_version AND was.lifecycle = w.base_lifecycle
                AND was.deleted = w.base_deleted AND was.hash = coalesce(w.base_hash, was.hash)
                AND (NOT was.deleted OR w.sealed_path IS NOT NULL OR NOT docs.has_effect(w))
        END) IS NOT TRUE THEN
            PERFORM oauth.refuse('WRITE_CONTENDED', 'The document kept changing under this write. Retry it.');
        END IF;
        IF w.size > caller.max_write_bytes THEN
            PERFORM oauth.refuse('PAYLOAD_TOO_LARGE',
                format('A document written here can hold at most %s bytes.', caller.max_write_bytes));
        END IF;
        bases := array_append(bases, was);
    END LOOP;

    IF cardinality(bases) > 1 THEN
        IF (SELECT count(DISTINCT file_id) FROM unnest(request.writes)) < cardinality(bases) THEN
            PERFORM oauth.refuse('WRITE_CONTENDED', 'One commit cannot write a file twice.');
        END IF;
        -- Paths are given up before any is taken, so that files can trade places.
        FOREACH w IN ARRAY request.writes LOOP
            IF w.base_lifecycle > 0 AND (w.deletes OR w.sealed_path IS NOT NULL) THEN
                UPDATE docs.files SET deleted = true WHERE workspace_id = caller.workspace_id AND id = w.file_id;
            END IF;
        END LOOP;
    END IF;

    FOREACH w IN ARRAY request.writes LOOP
        place := place + 1;
        CONTINUE WHEN NOT docs.has_effect(w);
        run := coalesce(run, docs.current_run(caller, request.run, result.landed_at));
        result.cursor := docs.apply_write(bases[place], w, caller.workspace_id, result.cursor, run, request.action, result.landed_at);
    END LOOP;
    IF run IS NOT NULL AND caller.daily_writes IS NOT NULL THEN
        PERFORM oauth.spend_write(caller);
    END IF;
    RETURN result;
END $$;

-- The answer to a key that has been used: its outcome, if the request is the same and still allowed.
CREATE FUNCTION docs.replay(request docs.commit_request, file uuid, fingerprint bytea, outcome bytea, cursor bigint)
RETURNS docs.commit_result LANGUAGE plpgsql STABLE AS $$
BEGIN
    PERFORM docs.admit(request.proof, request.need, CASE WHEN fingerprint = request.fingerprint THEN file ELSE request.file_id END);
    IF fingerprint <> request.fingerprint THEN
        PERFORM oauth.refuse('IDEMPOTENCY_CONFLICT',
            'This idempotency key was used for a different request. Send this one with a new key.');
    END IF;
    RETURN ROW(cursor, now(), outcome, NULL, NULL, NULL)::docs.commit_result;
END $$;

-- What a journal answers when one request of a batch raises. Postgres's own messages can quote a value.
CREATE FUNCTION docs.refusal(state text, detail text, message text, hint text) RETURNS docs.commit_result
LANGUAGE sql IMMUTABLE RETURN CASE state
    WHEN 'LH000' THEN ROW(NULL, NULL, NULL, detail, message, hint)::docs.commit_result
    WHEN '23505' THEN ROW(NULL, NULL, NULL, 'PATH_TAKEN',
        'A path that this write needs is not available. Choose another, or leave that file out.', NULL)::docs.commit_result
    ELSE ROW(NULL, NULL, NULL, 'VALIDATION_FAILED', 'The write is malformed.', NULL)::docs.commit_result
END;

-- Commits one workspace's waiting requests with one flush. Each succeeds or fails by itself.
-- Its plans are cached, and one that scanned a small table would go on scanning it through a large first sync.
CREATE FUNCTION docs.commit(workspace uuid, requests docs.commit_request[]) RETURNS SETOF docs.commit_result
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    request docs.commit_request;
    earlier docs.ledger;
    result  docs.commit_result;
    detail  text;
    hint    text;
BEGIN
    PERFORM oauth.lock_workspace(workspace);
    FOREACH request IN ARRAY requests LOOP
        BEGIN
            SELECT * INTO earlier FROM docs.ledger WHERE workspace_id = workspace AND key = request.key;
            IF FOUND THEN
                result := docs.replay(request, earlier.file_id, earlier.fingerprint, earlier.outcome, earlier.cursor);
            ELSE
                result := docs.commit_version(request);
                IF request.outcome IS NOT NULL THEN
                    INSERT INTO docs.ledger (workspace_id, key, fingerprint, file_id, outcome, cursor) VALUES (workspace,
                        request.key, request.fingerprint, (request.writes[1]).file_id, request.outcome, result.cursor);
                END IF;
            END IF;
        EXCEPTION WHEN SQLSTATE 'LH000' OR integrity_constraint_violation OR data_exception THEN
            GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
            result := docs.refusal(SQLSTATE, detail, SQLERRM, hint);
        END;
        RETURN NEXT result;
    END LOOP;
END $$;

GRANT EXECUTE ON FUNCTION docs.commit_version, docs.replay, docs.refusal TO leasehold_todo;
