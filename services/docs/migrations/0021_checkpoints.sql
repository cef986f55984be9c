-- A checkpoint is a place in the change log. The first change to a file after it says how the file was.

CREATE TABLE docs.checkpoints (
    workspace_id uuid NOT NULL,
    id           uuid NOT NULL,
    user_id      uuid NOT NULL,
    cursor       bigint NOT NULL,
    sealed_name  bytea NOT NULL,
    created_at   timestamptz NOT NULL,
    PRIMARY KEY (workspace_id, id)
);

CREATE FUNCTION docs.create_checkpoint(proof bytea, need text, new_id uuid, name bytea, at_most integer)
RETURNS docs.checkpoints LANGUAGE plpgsql AS $$
DECLARE
    caller oauth.caller;
    made   docs.checkpoints;
BEGIN
    PERFORM oauth.lock_workspace(oauth.proof_workspace(proof));
    caller := docs.authorize(proof, need);
    IF (SELECT count(*) FROM docs.checkpoints WHERE workspace_id = caller.workspace_id) >= at_most THEN
        PERFORM oauth.refuse('CONFLICT', format('A workspace holds at most %s checkpoints. Delete one first.', at_most));
    END IF;
    IF caller.daily_writes IS NOT NULL THEN
        PERFORM oauth.spend_write(caller);
    END IF;
    INSERT INTO docs.checkpoints
    VALUES (caller.workspace_id, new_id, caller.user_id, docs.head_cursor(caller.workspace_id), name, clock_timestamp())
    RETURNING * INTO made;
    RETURN made;
END $$;

-- All of the workspace's, or the one with this id.
CREATE FUNCTION docs.find_checkpoints(proof bytea, need text, wanted uuid) RETURNS SETOF docs.checkpoints
LANGUAGE plpgsql STABLE AS $$
DECLARE
    caller constant oauth.caller := docs.authorize(proof, need);
BEGIN
    RETURN QUERY SELECT * FROM docs.checkpoints
    WHERE workspace_id = caller.workspace_id AND id = coalesce(wanted, id) ORDER BY created_at DESC;
    IF wanted IS NOT NULL AND NOT FOUND THEN
        PERFORM oauth.refuse('NOT_FOUND', 'No such checkpoint. List the checkpoints to see their ids.');
    END IF;
END $$;

CREATE FUNCTION docs.delete_checkpoint(proof bytea, need text, doomed uuid) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    caller oauth.caller;
    maker  uuid;
BEGIN
    PERFORM oauth.lock_workspace(oauth.proof_workspace(proof));
    caller := docs.authorize_person(proof, need);
    maker := (SELECT user_id FROM docs.find_checkpoints(proof, need, doomed));
    IF maker <> caller.user_id AND caller.seat NOT IN ('owner', 'admin') THEN
        PERFORM oauth.refuse('FORBIDDEN', 'Only its maker or an admin can delete a checkpoint.');
    END IF;
    DELETE FROM docs.checkpoints WHERE workspace_id = caller.workspace_id AND id = doomed;
END $$;

-- Each file that the caller can see and that changed after `since`, as it was then and as it is now.
-- Every row repeats the workspace's cursor; with no such file there is one row without one.
CREATE FUNCTION docs.files_since(proof bytea, need text, since bigint)
RETURNS TABLE (head_cursor bigint, was docs.file_state, file docs.files) LANGUAGE plpgsql STABLE AS $$
DECLARE
    caller constant oauth.caller := docs.authorize(proof, need);
BEGIN
    IF EXISTS (SELECT FROM docs.compactions WHERE workspace_id = caller.workspace_id AND floor > since) THEN
        PERFORM oauth.refuse('HISTORY_COMPACTED', 'The change log no longer reaches back to this checkpoint.');
    END IF;
    head_cursor := docs.head_cursor(caller.workspace_id);
    RETURN QUERY SELECT head_cursor, docs.state_before(first.change), visible.f
    FROM (
        SELECT DISTINCT ON (c.file_id) c.file_id, c AS change FROM docs.changes c
        WHERE c.workspace_id = caller.workspace_id AND c.cursor > since ORDER BY c.file_id, c.cursor
    ) first,
    LATERAL (
        SELECT f FROM docs.files f
        WHERE f.workspace_id = caller.workspace_id AND f.id = first.file_id AND docs.may_see(caller, f) OFFSET 0
    ) visible;
    IF NOT FOUND THEN
        RETURN NEXT;
    END IF;
END $$;
