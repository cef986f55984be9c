-- A backup cannot know what was revoked after it was taken, so nothing it holds may still let anyone in.
UPDATE oauth.credentials SET revoked_at = now() WHERE revoked_at IS NULL;
UPDATE oauth.grants SET revoked_at = now(), revision = revision + 1, lease_id = NULL, lease_expires_at = NULL
WHERE revoked_at IS NULL;
DELETE FROM oauth.invites;
DELETE FROM oauth.setup_codes;

-- This tells a sync client that the server went back in time, so that it sends its newer edits again.
UPDATE docs.history SET id = gen_random_uuid();
