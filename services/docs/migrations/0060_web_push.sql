CREATE TABLE docs.push_subscriptions (
    workspace_id uuid NOT NULL,
    session_id   uuid NOT NULL,
    user_id      uuid NOT NULL,
    -- Of no use without the server's VAPID key, which is not in the database.
    endpoint     text NOT NULL,
    -- Changes up to here have been considered.
    cursor       bigint NOT NULL,
    PRIMARY KEY (workspace_id, session_id)
);

-- Gives the endpoints that have news: a change to a file that their person may see, made by another credential.
-- Moving the cursor claims a subscription, so that only one replica sends.
CREATE FUNCTION docs.claim_pushes() RETURNS SETOF text LANGUAGE sql AS $$
    DELETE FROM docs.push_subscriptions WHERE NOT oauth.session_is_seated(session_id, workspace_id);

    WITH moved AS (
        SELECT * FROM docs.push_subscriptions WHERE cursor < docs.head_cursor(workspace_id) FOR UPDATE SKIP LOCKED
    ), claimed AS (
        UPDATE docs.push_subscriptions s SET cursor = docs.head_cursor(s.workspace_id)
        FROM moved WHERE (s.workspace_id, s.session_id) = (moved.workspace_id, moved.session_id)
    )
    SELECT DISTINCT endpoint FROM moved WHERE EXISTS (
        SELECT FROM docs.changes c
        JOIN docs.runs r ON r.id = c.run_id
        JOIN docs.files f ON (f.workspace_id, f.id) = (c.workspace_id, c.file_id)
        WHERE c.workspace_id = moved.workspace_id AND c.cursor > moved.cursor AND r.lineage_id <> moved.session_id
            AND (f.readers IS NULL OR moved.user_id = ANY (f.readers))
    );
$$;
