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

-- docs.run_files counts the changes up to this cursor. Catching up a block at a time keeps the work off most commits.
CREATE FUNCTION docs.counted_cursor(head bigint) RETURNS bigint LANGUAGE sql IMMUTABLE RETURN head - head % 256;

-- What each unexpired run did to each file between two cursors.
CREATE FUNCTION docs.tally(workspace uuid, after bigint, up_to bigint) RETURNS SETOF docs.run_files LANGUAGE sql STABLE AS $$
    SELECT * FROM (
        SELECT run_id, file_id, min(cursor), max(changed_at), count(*) FILTER (WHERE effect <> 'move_from')
        FROM docs.changes WHERE workspace_id = workspace AND cursor > after AND cursor <= up_to AND effect <> 'readers'
        GROUP BY run_id, file_id OFFSET 0
    ) counted WHERE (SELECT NOT expired FROM docs.runs WHERE id = run_id)
$$;

CREATE FUNCTION docs.count_runs(workspace uuid, after bigint, up_to bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO docs.run_files AS counted SELECT * FROM docs.tally(workspace, after, up_to)
    ON CONFLICT (run_id, file_id) DO UPDATE SET last_write_at = excluded.last_write_at, writes = counted.writes + excluded.writes;
END $$;

CREATE FUNCTION docs.has_effect(w docs.write) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN w.body IS NOT NULL OR w.sealed_path IS NOT NULL OR w.deletes OR w.sets_readers;

-- Whether the file is still as the write's plan saw it.
CREATE FUNCTION docs.is_base(caller oauth.caller, was docs.files, w docs.write) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN CASE WHEN was.id IS NULL THEN w.base_version = 0 AND w.base_lifecycle = 0 AND NOT w.deletes AND NOT w.sets_readers
    ELSE docs.may_see(caller, was) AND was.version = w.base_version AND was.lifecycle = w.base_lifecycle
        AND was.deleted = w.base_deleted AND was.hash = coalesce(w.base_hash, was.hash)
        AND (NOT was.deleted OR w.sealed_path IS NOT NULL OR NOT docs.has_effect(w))
END;

-- Lands all of one workspace's requests or raises. WRITE_CONTENDED means that a base has moved: plan again.
-- Rows are gathered and then stored a table at a time, since starting a statement costs more than a row does.
CREATE FUNCTION docs.commit_versions(requests docs.commit_request[]) RETURNS docs.commit_result[]
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    workspace  constant uuid := oauth.proof_workspace((requests[1]).proof);
    moment     timestamptz;
    old_head   bigint;
    head       bigint;
    request    docs.commit_request;
    admitted   docs.commit_request;
    caller     oauth.caller;
    run        uuid;
    wrote      boolean;
    w          docs.write;
    was        docs.files;
    f          docs.files;
    effect     text;
    named      uuid[] := '{}';
    vacating   uuid[] := '{}';
    files      docs.files[] := '{}';
    versions   docs.versions[] := '{}';
    changes    docs.changes[] := '{}';
    results    docs.commit_result[] := '{}';
BEGIN
    PERFORM oauth.lock_workspace(workspace);
    moment := clock_timestamp();
    old_head := docs.head_cursor(workspace);
    head := old_head;

    FOREACH request IN ARRAY requests LOOP
        -- Under the lock nothing can change a verdict, so a caller's next request needs only its own binding.
        IF (request.proof, request.need, request.run) = (admitted.proof, admitted.need, admitted.run) THEN
            IF caller.confined THEN
                caller.bound_file := request.file_id;
                caller.bound_lifecycle := oauth.bound_lifecycle(caller.grant_id, request.file_id);
            END IF;
        ELSE
            caller := docs.authorize(request.proof, CASE WHEN request.need LIKE '%:write' THEN request.need END, request.file_id);
            IF caller.workspace_id <> workspace THEN
                PERFORM docs.refuse_missing();
            END IF;
            admitted := request;
            run := NULL;
        END IF;
        IF cardinality(request.writes) = 0 THEN
            PERFORM docs.admit(request.proof, request.need, request.file_id);
        END IF;

        wrote := false;
        FOREACH w IN ARRAY request.writes LOOP
            SELECT * INTO was FROM docs.files WHERE workspace_id = workspace AND id = w.file_id;
            IF caller.confined AND (
                docs.may_see(caller, was) IS NOT TRUE OR w.sealed_path IS NOT NULL OR w.deletes OR w.sets_readers
            ) THEN
                PERFORM docs.refuse_missing();
            ELSIF docs.is_base(caller, was, w) IS NOT TRUE THEN
                PERFORM oauth.refuse('WRITE_CONTENDED', 'The document kept changing under this write. Retry it.');
            ELSIF w.size > caller.max_write_bytes THEN
                PERFORM oauth.refuse('PAYLOAD_TOO_LARGE',
                    format('A document written here can hold at most %s bytes.', caller.max_write_bytes));
            END IF;
            named := array_append(named, w.file_id);
            CONTINUE WHEN NOT docs.has_effect(w);

            wrote := true;
            run := coalesce(run, docs.current_run(caller, request.run, moment));
            f := was;
            effect := CASE WHEN w.deletes THEN 'delete' WHEN w.body IS NOT NULL THEN 'update' ELSE 'readers' END;
            IF w.body IS NOT NULL THEN
                f.version := w.base_version + 1;
                f.size := w.size;
                f.hash := sha256(w.body);
                f.snapshot_version := CASE WHEN w.is_snapshot THEN f.version ELSE was.snapshot_version END;
                f.chain_bytes := length(w.body) + CASE WHEN w.is_snapshot THEN 0 ELSE was.chain_bytes END;
                versions := array_append(versions, ROW(workspace, w.file_id, f.version, f.snapshot_version, f.size, f.hash,
                    w.body, run, request.action, moment)::docs.versions);
            END IF;
            IF w.sealed_path IS NOT NULL THEN
                f.lifecycle := w.base_lifecycle + 1;
                f.path_mac := w.path_mac;
                f.sealed_path := w.sealed_path;
                effect := CASE WHEN coalesce(was.deleted, true) THEN 'create' ELSE 'move_to' END;
            END IF;
            IF effect IN ('move_to', 'delete') THEN
                vacating := array_append(vacating, w.file_id);
            END IF;
            IF effect = 'move_to' THEN
                head := head + 1;
                changes := array_append(changes, ROW(workspace, head, w.file_id, 'move_from', request.action, run, was.version,
                    was.version, was.size, was.hash, was.lifecycle, was.path_mac, was.sealed_path, moment)::docs.changes);
            END IF;
            head := head + 1;
            changes := array_append(changes, ROW(workspace, head, w.file_id, effect, request.action, run, w.base_version,
                f.version, f.size, f.hash, f.lifecycle, f.path_mac, f.sealed_path, moment)::docs.changes);
            files := array_append(files, ROW(workspace, w.file_id, f.path_mac, f.sealed_path, f.lifecycle, f.version, w.deletes,
                f.size, f.hash, f.snapshot_version, f.chain_bytes,
                CASE WHEN w.sets_readers THEN w.readers ELSE was.readers END,
                CASE WHEN w.sets_readers THEN head ELSE coalesce(was.readers_cursor, 0) END,
                head, coalesce(was.created_at, moment), moment)::docs.files);
        END LOOP;
        IF wrote AND caller.daily_writes IS NOT NULL THEN
            PERFORM oauth.spend_write(caller);
        END IF;
        results := array_append(results, ROW(head, moment, NULL, NULL, NULL, NULL)::docs.commit_result);
    END LOOP;

    IF cardinality(named) > 1 THEN
        -- Every base was read before any write, which is sound only if no two are the same file.
        IF (SELECT count(DISTINCT id) FROM unnest(named) id) < cardinality(named) THEN
            PERFORM oauth.refuse('WRITE_CONTENDED', 'One commit cannot write a file twice.');
        END IF;
        -- Within one request, paths are given up before any is taken, so that files can trade places.
        IF cardinality(requests) = 1 AND cardinality(vacating) > 0 THEN
            UPDATE docs.files SET deleted = true WHERE workspace_id = workspace AND id = ANY (vacating);
        END IF;
    END IF;
    -- In a select list, unnest makes no copy that could spill to disk.
    WITH stored_versions AS (
        INSERT INTO docs.versions SELECT (v).* FROM (SELECT unnest(versions) v) gathered
    ), stored_changes AS (
        INSERT INTO docs.changes SELECT (c).* FROM (SELECT unnest(changes) c) gathered
    )
    INSERT INTO docs.files SELECT (n).* FROM (SELECT unnest(files) n) gathered
    ON CONFLICT (workspace_id, id) DO UPDATE SET path_mac = excluded.path_mac, sealed_path = excluded.sealed_path,
        lifecycle = excluded.lifecycle, version = excluded.version, deleted = excluded.deleted, size = excluded.size,
        hash = excluded.hash, snapshot_version = excluded.snapshot_version, chain_bytes = excluded.chain_bytes,
        readers = excluded.readers, readers_cursor = excluded.readers_cursor, cursor = excluded.cursor,
        updated_at = excluded.updated_at;
    IF docs.counted_cursor(head) > old_head THEN
        PERFORM docs.count_runs(workspace, docs.counted_cursor(old_head), docs.counted_cursor(head));
    END IF;
    RETURN results;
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

-- Commits one workspace's waiting requests with one flush. They go together unless one raises or has a used key.
-- Then each half is tried by itself, so that in the end every request succeeds or fails alone.
-- Its plans are cached, and one that scanned a small table would go on scanning it through a large first sync.
CREATE FUNCTION docs.commit(workspace uuid, requests docs.commit_request[]) RETURNS docs.commit_result[]
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    half    constant integer := cardinality(requests) / 2;
    request docs.commit_request;
    earlier docs.ledger;
    entries docs.ledger[] := '{}';
    results docs.commit_result[];
    place   integer := 0;
    detail  text;
    hint    text;
BEGIN
    PERFORM oauth.lock_workspace(workspace);
    BEGIN
        SELECT used.* INTO earlier FROM (SELECT (unnest(requests)).key) asked,
            LATERAL (SELECT * FROM docs.ledger WHERE workspace_id = workspace AND key = asked.key OFFSET 0) used;
        IF NOT FOUND THEN
            results := docs.commit_versions(requests);
            FOREACH request IN ARRAY requests LOOP
                place := place + 1;
                CONTINUE WHEN request.outcome IS NULL;
                entries := array_append(entries, ROW(workspace, request.key, request.fingerprint, (request.writes[1]).file_id,
                    request.outcome, (results[place]).cursor, now())::docs.ledger);
            END LOOP;
            INSERT INTO docs.ledger SELECT (entry).* FROM (SELECT unnest(entries) entry) gathered;
            RETURN results;
        ELSIF half = 0 THEN
            RETURN ARRAY[docs.replay(requests[1], earlier.file_id, earlier.fingerprint, earlier.outcome, earlier.cursor)];
        END IF;
    EXCEPTION WHEN SQLSTATE 'LH000' OR integrity_constraint_violation OR data_exception THEN
        GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
        IF half = 0 THEN
            RETURN ARRAY[docs.refusal(SQLSTATE, detail, SQLERRM, hint)];
        END IF;
    END;
    results := docs.commit(workspace, requests[:half]);
    RETURN results || docs.commit(workspace, requests[half + 1:]);
END $$;

GRANT EXECUTE ON FUNCTION docs.commit_versions, docs.replay, docs.refusal TO leasehold_todo;
