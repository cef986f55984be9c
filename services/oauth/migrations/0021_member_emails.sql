-- For docs, which shows who made each run: the addresses of the members of the caller's workspace.
CREATE FUNCTION oauth.member_emails(proof bytea) RETURNS TABLE (user_id uuid, email text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    caller constant oauth.caller := oauth.authorize(proof, 'keys');
BEGIN
    RETURN QUERY SELECT a.id, a.email FROM oauth.seats s JOIN oauth.accounts a ON a.id = s.user_id
    WHERE s.workspace_id = caller.workspace_id;
END $$;

GRANT EXECUTE ON FUNCTION oauth.member_emails TO leasehold_docs;
