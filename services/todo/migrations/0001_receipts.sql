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
CREATE FUNCTION todo.commit(workspace uuid, requests docs.commit_request[]) RETURNS docs.commit_result[]
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    half    constant integer := cardinality(requests) / 2;
    receipt todo.receipts;
    results docs.commit_result[];
    detail  text;
    hint    text;
BEGIN
    PERFORM oauth.lock_workspace(workspace);
    BEGIN
        SELECT used.* INTO receipt FROM (SELECT (unnest(requests)).key) asked,
            LATERAL (SELECT * FROM todo.receipts WHERE workspace_id = workspace AND key = asked.key OFFSET 0) used;
        IF NOT FOUND THEN
            results := docs.commit_versions(requests);
            INSERT INTO todo.receipts SELECT workspace, (request).key, (request).fingerprint, (request).outcome
            FROM (SELECT unnest(requests) request) landed WHERE (request).outcome IS NOT NULL;
            RETURN results;
        ELSIF half = 0 THEN
            RETURN ARRAY[docs.replay(requests[1], (requests[1]).file_id, receipt.fingerprint, receipt.outcome, 0)];
        END IF;
    EXCEPTION WHEN SQLSTATE 'LH000' OR integrity_constraint_violation OR data_exception THEN
        GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
        IF half = 0 THEN
            RETURN ARRAY[docs.refusal(SQLSTATE, detail, SQLERRM, hint)];
        END IF;
    END;
    results := todo.commit(workspace, requests[:half]);
    RETURN results || todo.commit(workspace, requests[half + 1:]);
END $$;
