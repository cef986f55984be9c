-- Retention. A run expires once its last write is older than the horizon, and everything else follows from that:
-- whatever replaced a version belongs to a run, so the version lasts at least as long after it was replaced.

-- Expires runs and raises the compaction floor. It is quick, because commits wait for it.
CREATE FUNCTION docs.expire_runs(workspace uuid, horizon timestamptz) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    new_floor bigint;
BEGIN
    PERFORM oauth.lock_workspace(workspace);
    UPDATE docs.runs SET expired = true WHERE workspace_id = workspace AND NOT expired AND last_write_at < horizon;
    IF EXISTS (SELECT FROM docs.checkpoints WHERE workspace_id = workspace) THEN
        RETURN;
    END IF;
    SELECT coalesce(min(first.cursor) - 1, docs.head_cursor(workspace)) INTO new_floor
    FROM docs.runs r, LATERAL (SELECT cursor FROM docs.changes WHERE run_id = r.id ORDER BY cursor LIMIT 1) first
    WHERE r.workspace_id = workspace AND NOT r.expired;
    INSERT INTO docs.compactions AS old VALUES (workspace, new_floor)
    ON CONFLICT (workspace_id) DO UPDATE SET floor = new_floor WHERE old.floor < new_floor;
END $$;

-- Removes what nothing can ask for any more. It needs no lock: whatever a later commit, run or checkpoint
-- starts from is a file's newest version, which always stays.
CREATE FUNCTION docs.remove_expired(workspace uuid) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    removed bigint;
BEGIN
    DELETE FROM docs.changes
    WHERE workspace_id = workspace AND cursor <= (SELECT floor FROM docs.compactions WHERE workspace_id = workspace);

    WITH logged AS (
        SELECT c.file_id, c.version_before, c.version, c.cursor, r.expired,
            lag(c.cursor, 1, 0::bigint) OVER (PARTITION BY c.file_id ORDER BY c.cursor) AS previous
        FROM docs.changes c JOIN docs.runs r ON r.id = c.run_id WHERE c.workspace_id = workspace
    ), needed (file_id, version) AS (
        SELECT id, version FROM docs.files WHERE workspace_id = workspace
        UNION SELECT file_id, unnest(ARRAY[version_before, version]) FROM logged WHERE NOT expired
        UNION SELECT file_id, version_before FROM logged WHERE expired AND EXISTS (
            SELECT FROM docs.checkpoints p WHERE p.workspace_id = workspace AND p.cursor >= previous AND p.cursor < logged.cursor
        )
    ), chains AS (
        SELECT file_id, v.snapshot_version, max(version) FILTER (WHERE needed.file_id IS NOT NULL) AS last_needed
        FROM docs.versions v LEFT JOIN needed USING (file_id, version)
        WHERE v.workspace_id = workspace GROUP BY file_id, v.snapshot_version
    )
    DELETE FROM docs.versions v USING chains
    WHERE v.workspace_id = workspace AND v.file_id = chains.file_id AND v.snapshot_version = chains.snapshot_version
        AND v.version > coalesce(chains.last_needed, 0);
    GET DIAGNOSTICS removed = ROW_COUNT;

    DELETE FROM docs.run_files WHERE run_id IN (SELECT id FROM docs.runs WHERE workspace_id = workspace AND expired);
    -- A run's row stays while it says who wrote a version or a change.
    DELETE FROM docs.runs r WHERE r.workspace_id = workspace AND r.expired
        AND NOT EXISTS (SELECT FROM docs.changes c WHERE c.run_id = r.id)
        AND NOT EXISTS (SELECT FROM docs.versions v WHERE v.workspace_id = workspace AND v.run_id = r.id);
    RETURN removed;
END $$;
