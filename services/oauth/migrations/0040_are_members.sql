-- For docs, when a file's readers are named: whether each of them has a seat beside the caller.
CREATE FUNCTION oauth.are_members(caller oauth.caller, people uuid[]) RETURNS boolean
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN people <@ ARRAY(SELECT user_id FROM oauth.seats WHERE workspace_id = caller.workspace_id);

GRANT EXECUTE ON FUNCTION oauth.are_members TO leasehold_docs;
