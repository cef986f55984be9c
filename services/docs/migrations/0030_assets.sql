-- Attachments: ciphertext that clients seal themselves, stored in pieces. They have no history.

-- A row is never removed, so that a client which was away learns of a deletion.
CREATE TABLE docs.assets (
    workspace_id uuid NOT NULL,
    id           uuid NOT NULL,
    path_mac     bytea NOT NULL CHECK (length(path_mac) = 32),
    sealed_path  bytea NOT NULL,
    lifecycle    bigint NOT NULL,
    -- 0 for a folder.
    version      bigint NOT NULL,
    deleted      boolean NOT NULL,
    size         bigint NOT NULL,
    -- Whose pieces are the content. NULL for a folder, and once deleted.
    upload_id    uuid,
    -- Counts the workspace's asset changes, apart from the documents' cursor.
    cursor       bigint NOT NULL,
    updated_at   timestamptz NOT NULL,
    PRIMARY KEY (workspace_id, id)
);
CREATE UNIQUE INDEX ON docs.assets (workspace_id, path_mac) WHERE NOT deleted;
CREATE UNIQUE INDEX ON docs.assets (workspace_id, cursor);

CREATE TABLE docs.asset_pieces (
    workspace_id uuid NOT NULL,
    upload_id    uuid NOT NULL,
    index        integer NOT NULL,
    body         bytea NOT NULL,
    PRIMARY KEY (workspace_id, upload_id, index)
);
ALTER TABLE docs.asset_pieces ALTER body SET STORAGE EXTERNAL;

-- Pieces that no asset names: an upload under way, or content that was replaced or deleted.
CREATE TABLE docs.loose_uploads (
    workspace_id uuid NOT NULL,
    id           uuid NOT NULL,
    -- Who may add to it; NULL once it is only waiting to be purged.
    user_id      uuid,
    pieces       integer NOT NULL,
    bytes        bigint NOT NULL,
    purge_after  timestamptz NOT NULL,
    PRIMARY KEY (workspace_id, id)
);

-- Adds the next piece to an upload, and returns the upload's size so far.
CREATE FUNCTION docs.stage_asset_piece(proof bytea, upload uuid, place integer, piece bytea) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    caller constant oauth.caller := oauth.authorize(proof, 'assets:write');
    total  bigint;
BEGIN
    IF place = 0 THEN
        INSERT INTO docs.loose_uploads VALUES (caller.workspace_id, upload, caller.user_id, 0, 0, now())
        ON CONFLICT DO NOTHING;
    END IF;
    UPDATE docs.loose_uploads
    SET pieces = pieces + 1, bytes = bytes + length(piece), purge_after = now() + interval '1 hour'
    WHERE workspace_id = caller.workspace_id AND id = upload AND user_id = caller.user_id AND pieces = place
    RETURNING bytes INTO total;
    IF FOUND THEN
        INSERT INTO docs.asset_pieces VALUES (caller.workspace_id, upload, place, piece) ON CONFLICT DO NOTHING;
    END IF;
    IF NOT FOUND THEN
        PERFORM oauth.refuse('CONFLICT', 'This upload has expired, or its pieces came out of order. Send the asset again.');
    END IF;
    RETURN total;
END $$;

-- The one way that an asset changes. A NULL base is not checked, and any other NULL leaves its part as it is.
CREATE FUNCTION docs.write_asset(
    proof bytea, asset uuid, base_version bigint, base_lifecycle bigint, new_mac bytea, new_path bytea,
    upload uuid, last_place integer, last_piece bytea, deletes boolean
) RETURNS docs.assets LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    caller  oauth.caller;
    a       docs.assets;
    creates constant boolean := base_version IS NULL AND base_lifecycle IS NULL;
BEGIN
    PERFORM oauth.lock_workspace(oauth.proof_workspace(proof));
    caller := oauth.authorize(proof, 'assets:write');

    SELECT * INTO a FROM docs.assets WHERE workspace_id = caller.workspace_id AND id = asset;
    IF creates THEN
        IF FOUND THEN
            PERFORM oauth.refuse('VERSION_CONFLICT', 'An asset has this id. Give baseVersion to replace it, or use a fresh id.');
        END IF;
        a := ROW(caller.workspace_id, asset, NULL, NULL, 0, 0, false, 0, NULL, NULL, NULL);
    ELSIF NOT FOUND OR a.deleted OR (upload IS NOT NULL AND a.version = 0) THEN
        PERFORM docs.refuse_missing_asset();
    ELSIF a.version <> base_version OR a.lifecycle <> base_lifecycle THEN
        PERFORM docs.refuse_changed_asset();
    END IF;

    IF new_mac IS NOT NULL THEN
        PERFORM FROM docs.assets WHERE workspace_id = caller.workspace_id AND path_mac = new_mac AND NOT deleted;
        IF FOUND THEN
            PERFORM oauth.refuse('CONFLICT', 'An asset or folder already has this path. Replace it, or choose another.');
        END IF;
        a.path_mac := new_mac;
        a.sealed_path := new_path;
        a.lifecycle := a.lifecycle + 1;
    END IF;
    IF deletes OR upload IS NOT NULL THEN
        -- Removing 256 MiB takes too long to do under the workspace's lock.
        INSERT INTO docs.loose_uploads SELECT a.workspace_id, a.upload_id, NULL, 0, 0, '-infinity' WHERE a.upload_id IS NOT NULL;
        a.upload_id := upload;
        a.deleted := deletes;
        a.size := 0;
    END IF;
    IF upload IS NOT NULL THEN
        a.size := docs.stage_asset_piece(proof, upload, last_place, last_piece);
        a.version := a.version + 1;
        DELETE FROM docs.loose_uploads WHERE workspace_id = a.workspace_id AND id = upload;
    END IF;

    a.cursor := docs.asset_cursor(a.workspace_id) + 1;
    a.updated_at := clock_timestamp();
    INSERT INTO docs.assets VALUES (a.*) ON CONFLICT (workspace_id, id) DO UPDATE
    SET path_mac = a.path_mac, sealed_path = a.sealed_path, lifecycle = a.lifecycle, version = a.version,
        deleted = a.deleted, size = a.size, upload_id = a.upload_id, cursor = a.cursor, updated_at = a.updated_at;
    IF caller.daily_writes IS NOT NULL THEN
        PERFORM oauth.spend_write(caller);
    END IF;
    RETURN a;
END $$;

CREATE FUNCTION docs.asset_cursor(workspace uuid) RETURNS bigint LANGUAGE sql STABLE
RETURN coalesce((SELECT cursor FROM docs.assets WHERE workspace_id = workspace ORDER BY cursor DESC LIMIT 1), 0);

CREATE FUNCTION docs.refuse_missing_asset() RETURNS void LANGUAGE sql
RETURN oauth.refuse('NOT_FOUND', 'No such asset. List the assets to see which there are.');

CREATE FUNCTION docs.refuse_changed_asset() RETURNS void LANGUAGE sql
RETURN oauth.refuse('VERSION_CONFLICT', 'The asset has changed. List the assets, and try again from its new state.');

CREATE FUNCTION docs.read_asset_piece(proof bytea, asset uuid, wanted bigint, place integer)
RETURNS TABLE (version bigint, size bigint, body bytea) LANGUAGE plpgsql STABLE AS $$
DECLARE
    caller constant oauth.caller := oauth.authorize(proof, 'assets:read');
    a      docs.assets;
BEGIN
    SELECT * INTO a FROM docs.assets WHERE workspace_id = caller.workspace_id AND id = asset;
    IF a.upload_id IS NOT NULL AND a.version <> wanted THEN
        PERFORM docs.refuse_changed_asset();
    END IF;
    RETURN QUERY SELECT a.version, a.size, p.body FROM docs.asset_pieces p
    WHERE p.workspace_id = caller.workspace_id AND p.upload_id = a.upload_id AND p.index = place;
    IF NOT FOUND THEN
        PERFORM docs.refuse_missing_asset();
    END IF;
END $$;

CREATE FUNCTION docs.purge_loose_uploads() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    loose docs.loose_uploads;
BEGIN
    FOR loose IN SELECT * FROM docs.loose_uploads WHERE purge_after < now() FOR UPDATE SKIP LOCKED LOOP
        DELETE FROM docs.asset_pieces WHERE workspace_id = loose.workspace_id AND upload_id = loose.id;
        DELETE FROM docs.loose_uploads WHERE workspace_id = loose.workspace_id AND id = loose.id;
    END LOOP;
END $$;
