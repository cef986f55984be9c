-- Reading versions and runs under authority.

-- A file's versions up to `newest`, newest first.
CREATE FUNCTION docs.file_versions(proof bytea, need text, file uuid, newest bigint, at_most integer)
RETURNS TABLE (version bigint, size integer, hash bytea, created_at timestamptz, run_id uuid, user_id uuid, key_name text)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    caller constant oauth.caller := docs.authorize(proof, need, file);
BEGIN
    PERFORM docs.admit(proof, need, file);
    RETURN QUERY SELECT v.version, v.size, v.hash, v.created_at, v.run_id, r.user_id, r.key_name
    FROM docs.versions v JOIN docs.runs r ON r.id = v.run_id
    WHERE v.workspace_id = caller.workspace_id AND v.file_id = file AND v.version <= newest
    ORDER BY v.version DESC LIMIT at_most;
END $$;

-- docs.authorize, for what only a person or their own token may do.
CREATE FUNCTION docs.authorize_person(proof bytea, need text) RETURNS oauth.caller LANGUAGE plpgsql STABLE AS $$
DECLARE
    caller constant oauth.caller := docs.authorize(proof, need);
BEGIN
    IF caller.grant_id IS NOT NULL THEN
        PERFORM oauth.refuse('FORBIDDEN_SCOPE', 'A connection cannot do this. Do not retry; ask its owner to.');
    END IF;
    RETURN caller;
END $$;

-- What a run did to the files that the caller can see.
CREATE FUNCTION docs.visible_changes(caller oauth.caller, run uuid) RETURNS SETOF docs.changes LANGUAGE sql STABLE AS $$
    SELECT * FROM docs.changes c
    WHERE c.run_id = run AND c.effect <> 'readers' AND (
        SELECT docs.may_see(caller, f) FROM docs.files f WHERE f.workspace_id = c.workspace_id AND f.id = c.file_id
    )
$$;

-- Runs in which the caller can see a write, latest writer first: those with this id or name, or else
-- those after a place in the list. `first_files` are the first three that each touched.
CREATE FUNCTION docs.find_runs(
    proof bytea, need text, reference text, after_time timestamptz, after_id uuid, at_most integer
) RETURNS TABLE (
    id uuid, name text, user_id uuid, email text, key_name text, started_at timestamptz, listed_at timestamptz,
    last_write_at timestamptz, writes bigint, file_count bigint, first_files uuid[]
) LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan SET jit = off AS $$
DECLARE
    caller constant oauth.caller := docs.authorize_person(proof, need);
    -- An id beats a name, so that no one can shadow a run by naming theirs after its id.
    by_id  constant uuid := (
        SELECT r.id FROM docs.runs r WHERE r.workspace_id = caller.workspace_id
            AND r.id = substring(lower(reference) FROM '^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$')::uuid
    );
    head   constant bigint := docs.head_cursor(caller.workspace_id);
BEGIN
    RETURN QUERY WITH hidden AS MATERIALIZED (
        SELECT f.id FROM docs.files f
        WHERE f.workspace_id = caller.workspace_id AND f.readers_cursor > 0 AND NOT docs.may_see(caller, f)
    ), uncounted AS MATERIALIZED (
        SELECT t.*, (SELECT true FROM docs.run_files k WHERE k.run_id = t.run_id AND k.file_id = t.file_id) IS NULL AS is_first
        FROM docs.tally(caller.workspace_id, docs.counted_cursor(head), head) t
    ), page AS (
        SELECT r.id, r.name, r.user_id, r.key_name, r.started_at, r.last_write_at AS listed_at, done.*
        FROM (
            SELECT * FROM docs.runs r
            WHERE r.workspace_id = caller.workspace_id AND NOT r.expired
                AND (reference IS NULL OR r.id = by_id OR (by_id IS NULL AND r.name = nullif(reference, '')))
                AND (after_time IS NULL OR (r.last_write_at, r.id) < (after_time, after_id))
            ORDER BY r.last_write_at DESC, r.id DESC OFFSET 0
        ) r, LATERAL (
            SELECT max(t.last_write_at) AS last_write, sum(t.writes)::bigint AS total, count(*) FILTER (WHERE t.is_first) AS files,
                (array_agg(t.file_id ORDER BY t.first_cursor) FILTER (WHERE t.is_first))[:3] AS first_three
            FROM (SELECT *, true AS is_first FROM docs.run_files UNION ALL SELECT * FROM uncounted) t
            WHERE t.run_id = r.id AND t.file_id NOT IN (TABLE hidden)
            HAVING count(*) > 0
        ) done
        ORDER BY r.last_write_at DESC, r.id DESC LIMIT at_most
    )
    SELECT p.id, p.name, p.user_id, m.email, p.key_name, p.started_at, p.listed_at, p.last_write, p.total, p.files, p.first_three
    FROM page p LEFT JOIN oauth.member_emails(proof) m ON m.user_id = p.user_id
    ORDER BY p.listed_at DESC, p.id DESC;
END $$;

-- A file that exists, on one side of a change.
CREATE TYPE docs.file_state AS (
    version     bigint,
    size        integer,
    hash        bytea,
    lifecycle   bigint,
    path_mac    bytea,
    sealed_path bytea
);

-- The file as a change found it, or NULL if it did not exist. Of a move, give the 'move_from' row.
CREATE FUNCTION docs.state_before(c docs.changes) RETURNS docs.file_state LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT ROW(v.version, v.size, v.hash, c.lifecycle, c.path_mac, c.sealed_path)::docs.file_state
        FROM docs.versions v
        WHERE v.workspace_id = c.workspace_id AND v.file_id = c.file_id AND v.version = c.version_before
            AND c.effect <> 'create'
    );
END $$;

-- A run's writes, as stretches to one file that no other write came between. Each file's are in order.
CREATE FUNCTION docs.run_steps(proof bytea, need text, run uuid)
RETURNS TABLE (file_id uuid, before docs.file_state, after docs.file_state) LANGUAGE plpgsql STABLE AS $$
DECLARE
    caller constant oauth.caller := docs.authorize_person(proof, need);
BEGIN
    IF EXISTS (SELECT FROM docs.runs r WHERE r.id = run AND r.expired) THEN
        PERFORM oauth.refuse('HISTORY_COMPACTED', 'This run is older than the history that the server keeps.');
    END IF;
    -- A change continues the one before if it found the file at the version, place and existence that it left.
    RETURN QUERY WITH marked AS (
        SELECT c.file_id, c.cursor, (
            lag(c.version) OVER file = c.version_before
            AND lag(c.lifecycle) OVER file = c.lifecycle - (c.effect IN ('create', 'move_to'))::integer
            AND (lag(c.effect) OVER file = 'delete') = (c.effect = 'create')
        ) IS NOT TRUE AS starts
        FROM docs.visible_changes(caller, run) c WINDOW file AS (PARTITION BY c.file_id ORDER BY c.cursor)
    ), numbered AS (
        SELECT m.cursor, count(*) FILTER (WHERE m.starts) OVER (ORDER BY m.file_id, m.cursor) AS step FROM marked m
    ), steps AS (
        SELECT n.step, min(n.cursor) AS first, max(n.cursor) AS last FROM numbered n GROUP BY n.step
    )
    SELECT opening.file_id, opening.state, closing.state
    FROM steps s,
    LATERAL (
        SELECT c.file_id, docs.state_before(c) AS state FROM docs.changes c
        WHERE c.workspace_id = caller.workspace_id AND c.cursor = s.first OFFSET 0
    ) opening,
    LATERAL (
        SELECT CASE WHEN c.effect <> 'delete'
            THEN ROW(c.version, c.size, c.hash, c.lifecycle, c.path_mac, c.sealed_path)::docs.file_state END AS state
        FROM docs.changes c WHERE c.workspace_id = caller.workspace_id AND c.cursor = s.last OFFSET 0
    ) closing
    ORDER BY s.step;
END $$;
