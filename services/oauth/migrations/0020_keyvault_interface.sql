-- What oauth publishes to keyvault, beside the predicate.

-- Lets a member's wrapped keyring be deleted with their seat.
GRANT REFERENCES (workspace_id, user_id) ON oauth.seats TO leasehold_keyvault;

-- Ends every lease and grant of the session's workspace. Gives the new generation.
CREATE FUNCTION oauth.raise_generation(proof bytea) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '10s' AS $$
DECLARE
    caller oauth.caller;
BEGIN
    PERFORM oauth.lock_workspace(oauth.proof_workspace(proof));
    caller := oauth.authorize(proof, 'session');
    UPDATE oauth.workspaces SET generation = caller.generation + 1 WHERE id = caller.workspace_id;
    INSERT INTO oauth.audit_events (workspace_id, user_id, action)
    VALUES (caller.workspace_id, caller.user_id, 'passphrase_changed');
    PERFORM oauth.revoke_grants(caller.workspace_id, NULL, NULL, caller.user_id);
    RETURN caller.generation + 1;
END $$;

-- Whether a lease on these terms still has authority behind it. A key session has no grant.
-- `settled` means that its unlock has had time to finish, so the grant must name a lease by now.
CREATE FUNCTION oauth.lease_stands(
    workspace uuid, member uuid, generation bigint, grant_id uuid, revision bigint, settled boolean
)
RETURNS boolean LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN EXISTS (
    SELECT FROM oauth.workspaces w JOIN oauth.seats s ON s.workspace_id = w.id
    WHERE w.id = workspace AND w.generation = lease_stands.generation AND s.user_id = member AND s.seat <> 'blocked'
) AND (grant_id IS NULL OR EXISTS (
    SELECT FROM oauth.grants g
    WHERE g.id = grant_id AND g.workspace_id = workspace AND g.user_id = member AND g.revision = lease_stands.revision
      AND g.revoked_at IS NULL AND coalesce(g.expires_at > now(), true) AND (g.lease_id IS NOT NULL OR NOT settled)
));

GRANT EXECUTE ON FUNCTION oauth.raise_generation, oauth.lease_stands TO leasehold_keyvault;
