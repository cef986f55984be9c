-- Whether a sign-in session may still hear that a workspace has changed. It opens no data, so it takes no proof.
CREATE FUNCTION oauth.session_is_seated(session uuid, workspace uuid) RETURNS boolean
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN EXISTS (
    SELECT FROM oauth.credentials c JOIN oauth.seats s ON s.user_id = c.user_id
    WHERE c.id = session AND c.kind = 'session' AND c.revoked_at IS NULL AND coalesce(c.expires_at > now(), true)
        AND s.workspace_id = workspace AND s.seat <> 'blocked'
);

GRANT EXECUTE ON FUNCTION oauth.session_is_seated TO leasehold_docs;
