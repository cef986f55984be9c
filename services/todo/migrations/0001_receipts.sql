ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;

-- The reply to each command that landed. The key and fingerprint are MACs, and the outcome is sealed.
CREATE TABLE todo.receipts (
    workspace_id uuid NOT NULL,
    key          bytea NOT NULL,
    fingerprint  bytea NOT NULL,
    outcome      bytea NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, key)
);
CREATE INDEX ON todo.receipts (created_at);

-- docs.commit, with receipts for its journal. It stands here because only this role may touch them.
CREATE FUNCTION todo.commit(workspace uuid, requests docs.commit_request[]) RETURNS SETOF docs.commit_result
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    request docs.commit_request;
    receipt todo.receipts;
    result  docs.commit_result;
    detail  text;
    hint    text;
BEGIN
    PERFORM oauth.lock_workspace(workspace);
    FOREACH request IN ARRAY requests LOOP
        BEGIN
            SELECT * INTO receipt FROM todo.receipts WHERE workspace_id = workspace AND key = request.key;
            IF FOUND THEN
                result := docs.replay(request, request.file_id, receipt.fingerprint, receipt.outcome, 0);
            ELSE
                result := docs.commit_version(request);
                IF request.outcome IS NOT NULL THEN
                    INSERT INTO todo.receipts VALUES (workspace, request.key, request.fingerprint, request.outcome);
                END IF;
            END IF;
        EXCEPTION WHEN SQLSTATE 'LH000' OR integrity_constraint_violation OR data_exception THEN
            GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
            result := docs.refusal(SQLSTATE, detail, SQLERRM, hint);
        END;
        RETURN NEXT result;
    END LOOP;
END $$;
