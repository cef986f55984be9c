-- Reading under authority. Each function is STABLE: its data and its check come from one snapshot.

ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
GRANT USAGE ON SCHEMA docs TO leasehold_oauth, leasehold_todo;

-- oauth.authorize, for the needs that reach files. The others skip gates that files must pass.
CREATE FUNCTION docs.authorize(proof bytea, need text, file uuid DEFAULT NULL) RETURNS oauth.caller
LANGUAGE sql STABLE
RETURN oauth.authorize(proof, CASE WHEN split_part(need, ':', 1) IN ('sync', 'documents', 'records', 'todo', 'kanban')
    THEN need END, file);

CREATE FUNCTION docs.may_see(caller oauth.caller, file docs.files) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN file.workspace_id = caller.workspace_id
    AND (file.readers IS NULL OR caller.user_id = ANY (file.readers))
    AND (NOT caller.confined OR coalesce(
        file.id = caller.bound_file AND file.lifecycle = caller.bound_lifecycle AND NOT file.deleted, false));

CREATE FUNCTION docs.refuse_missing() RETURNS void LANGUAGE sql
RETURN oauth.refuse('NOT_FOUND', 'No such document. List the documents to see which you can reach.');

CREATE FUNCTION docs.head_cursor(workspace uuid) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((
        SELECT cursor FROM docs.files WHERE workspace_id = workspace AND cursor > 0 ORDER BY cursor DESC LIMIT 1
    ), 0);
END $$;

-- Checks authority alone: over the workspace, and over one file if it is named.
CREATE FUNCTION docs.admit(proof bytea, need text, file uuid) RETURNS void
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    caller constant oauth.caller := docs.authorize(proof, need, file);
BEGIN
    IF file IS NOT NULL AND NOT EXISTS (
        SELECT FROM docs.files f WHERE f.workspace_id = caller.workspace_id AND f.id = file AND docs.may_see(caller, f)
    ) THEN
        PERFORM docs.refuse_missing();
    END IF;
END $$;

-- One live file.
CREATE FUNCTION docs.read_file(proof bytea, need text, file uuid) RETURNS docs.files
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    caller constant oauth.caller := docs.authorize(proof, need, file);
    found_file docs.files;
BEGIN
    SELECT * INTO found_file FROM docs.files WHERE workspace_id = caller.workspace_id AND id = file;
    IF NOT FOUND OR found_file.deleted OR NOT docs.may_see(caller, found_file) THEN
        PERFORM docs.refuse_missing();
    END IF;
    RETURN found_file;
END $$;

-- The live files at these paths.
CREATE FUNCTION docs.find_files(proof bytea, need text, path_macs bytea[]) RETURNS SETOF docs.files
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    caller constant oauth.caller := docs.authorize(proof, need);
BEGIN
    RETURN QUERY SELECT * FROM docs.files f
    WHERE f.workspace_id = caller.workspace_id AND f.path_mac = ANY (path_macs) AND NOT f.deleted AND docs.may_see(caller, f);
END $$;

-- The ciphertext that rebuilds each wanted version: its whole chain, or only the part after a version
-- that the caller already holds. `place` counts the wanted versions from 1.
CREATE FUNCTION docs.read_chains(proof bytea, need text, files uuid[], wanted bigint[], held bigint[], held_hashes bytea[])
RETURNS TABLE (place bigint, version bigint, is_snapshot boolean, body bytea)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    caller constant oauth.caller := docs.authorize(proof, need, files[1]);
BEGIN
    -- OFFSET 0 keeps each step an index lookup, whatever the statistics say of a workspace that has just grown.
    RETURN QUERY SELECT ask.place, link.version, link.version = link.snapshot_version, link.body
    FROM unnest(files, wanted, held, held_hashes) WITH ORDINALITY AS ask (file_id, version, held, held_hash, place),
    LATERAL (
        SELECT FROM docs.files f
        WHERE f.workspace_id = caller.workspace_id AND f.id = ask.file_id AND docs.may_see(caller, f) OFFSET 0
    ) visible,
    LATERAL (
        SELECT CASE WHEN ask.held BETWEEN v.snapshot_version AND v.version - 1 AND ask.held_hash = (
            SELECT h.hash FROM docs.versions h
            WHERE h.workspace_id = caller.workspace_id AND h.file_id = ask.file_id AND h.version = ask.held
        ) THEN ask.held + 1 ELSE v.snapshot_version END AS first
        FROM docs.versions v
        WHERE v.workspace_id = caller.workspace_id AND v.file_id = ask.file_id AND v.version = ask.version OFFSET 0
    ) chain,
    LATERAL (
        SELECT v.version, v.snapshot_version, v.body FROM docs.versions v
        WHERE v.workspace_id = caller.workspace_id AND v.file_id = ask.file_id AND v.version BETWEEN chain.first AND ask.version
        OFFSET 0
    ) link;
END $$;

-- Files that changed after a cursor, oldest change first. Every row repeats the workspace's state; with no
-- such file there is one row with a NULL id. A file that the caller has lost sight of gives only its id, at
-- the cursor where that happened.
CREATE FUNCTION docs.catalog(proof bytea, need text, after bigint, at_most integer)
RETURNS TABLE (history_id uuid, head_cursor bigint, id uuid, cursor bigint, file docs.files)
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    caller constant oauth.caller := docs.authorize(proof, need);
BEGIN
    history_id := (SELECT h.id FROM docs.history h);
    head_cursor := docs.head_cursor(caller.workspace_id);
    IF head_cursor > after THEN
        RETURN QUERY (
            SELECT history_id, head_cursor, f.id, f.cursor, f FROM docs.files f
            WHERE f.workspace_id = caller.workspace_id AND f.cursor > after AND f.cursor > 0 AND docs.may_see(caller, f)
            ORDER BY f.cursor LIMIT at_most
        ) UNION ALL (
            SELECT history_id, head_cursor, f.id, f.readers_cursor, NULL::docs.files FROM docs.files f
            WHERE f.workspace_id = caller.workspace_id AND f.readers_cursor > after AND f.readers_cursor > 0
                AND after > 0 AND NOT docs.may_see(caller, f)
        ) ORDER BY 4 LIMIT at_most;
    END IF;
    IF NOT FOUND THEN
        RETURN NEXT;
    END IF;
END $$;

-- Changes after a cursor, in order, to files that the caller can see now. Every row repeats the workspace's
-- state; with no such change there is one row without one.
CREATE FUNCTION docs.changes_after(proof bytea, need text, after bigint, at_most integer)
RETURNS TABLE (floor bigint, head_cursor bigint, lineage_id uuid, change docs.changes)
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    caller constant oauth.caller := docs.authorize(proof, need);
BEGIN
    floor := coalesce((SELECT c.floor FROM docs.compactions c WHERE c.workspace_id = caller.workspace_id), 0);
    head_cursor := docs.head_cursor(caller.workspace_id);
    RETURN QUERY SELECT floor, head_cursor, (SELECT r.lineage_id FROM docs.runs r WHERE r.id = c.run_id), c
    FROM docs.changes c
    WHERE c.workspace_id = caller.workspace_id AND c.cursor > after AND (
        SELECT docs.may_see(caller, f) FROM docs.files f WHERE f.workspace_id = c.workspace_id AND f.id = c.file_id
    )
    ORDER BY c.cursor LIMIT at_most;
    IF NOT FOUND THEN
        RETURN NEXT;
    END IF;
END $$;

-- The caller's granted documents under the paths they were granted at. `version` is NULL once a binding has ended.
CREATE FUNCTION docs.granted_files(proof bytea, need text)
RETURNS TABLE (file_id uuid, lifecycle bigint, path_mac bytea, sealed_path bytea, version bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    caller constant oauth.caller := docs.authorize(proof, need);
BEGIN
    RETURN QUERY SELECT b.file_id, b.lifecycle, b.path_mac, b.sealed_path, (
        SELECT CASE WHEN docs.binding_holds(f, caller.user_id, b.lifecycle, b.path_mac) THEN f.version END
        FROM docs.files f WHERE f.workspace_id = caller.workspace_id AND f.id = b.file_id
    ) FROM oauth.bindings(proof, need) b;
END $$;

CREATE FUNCTION docs.binding_holds(file docs.files, holder uuid, lifecycle bigint, path_mac bytea) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN NOT file.deleted AND file.lifecycle = lifecycle AND file.path_mac = path_mac
    AND (file.readers IS NULL OR holder = ANY (file.readers));

-- For oauth: whether each file is still where it was selected, and visible to the grant's holder.
CREATE FUNCTION docs.bindings_hold(workspace uuid, holder uuid, file_ids uuid[], lifecycles bigint[], path_macs bytea[])
RETURNS boolean[] LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN ARRAY(
    SELECT (
        SELECT docs.binding_holds(f, holder, b.lifecycle, b.path_mac)
        FROM docs.files f WHERE f.workspace_id = workspace AND f.id = b.file_id
    ) IS TRUE
    FROM unnest(file_ids, lifecycles, path_macs) WITH ORDINALITY AS b (file_id, lifecycle, path_mac, place)
    ORDER BY b.place
);

GRANT EXECUTE ON FUNCTION docs.admit, docs.read_file, docs.find_files, docs.read_chains, docs.granted_files TO leasehold_todo;
GRANT EXECUTE ON FUNCTION docs.bindings_hold TO leasehold_oauth;
