-- Wrapped keyrings. Nothing here opens anything without a member's passphrase or recovery code.

ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;

CREATE TABLE keyvault.keyrings (
    workspace_id uuid PRIMARY KEY,
    -- SHA-256 of the keyring's proof. It tells this keyring from any other.
    proof_hash   bytea NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE keyvault.wrappings (
    workspace_id     uuid NOT NULL REFERENCES keyvault.keyrings,
    user_id          uuid NOT NULL,
    salt             bytea NOT NULL,
    iterations       integer NOT NULL,
    wrapped_keyring  bytea NOT NULL,
    recovery_keyring bytea NOT NULL,
    updated_at       timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, user_id),
    FOREIGN KEY (workspace_id, user_id) REFERENCES oauth.seats (workspace_id, user_id) ON DELETE CASCADE
);

-- Locks the workspace, and refuses unless a session shows the proof of its keyring.
-- Where there is no keyring yet, the owner's proof becomes it.
CREATE FUNCTION keyvault.admit_wrapping(proof bytea, shown_hash bytea) RETURNS oauth.caller
LANGUAGE plpgsql SET lock_timeout = '10s' AS $$
DECLARE
    caller oauth.caller;
BEGIN
    PERFORM oauth.lock_workspace(oauth.proof_workspace(proof));
    caller := oauth.authorize(proof, 'session');
    IF caller.seat = 'owner' THEN
        INSERT INTO keyvault.keyrings VALUES (caller.workspace_id, shown_hash) ON CONFLICT DO NOTHING;
    END IF;
    PERFORM FROM keyvault.keyrings WHERE workspace_id = caller.workspace_id AND proof_hash = shown_hash;
    IF NOT FOUND THEN
        PERFORM oauth.refuse('WRONG_PASSPHRASE',
            'That is not this workspace''s keyring. Unwrap it with the passphrase, the recovery code or an invite.');
    END IF;
    RETURN caller;
END $$;

CREATE FUNCTION keyvault.create_wrapping(
    proof bytea, shown_hash bytea, salt bytea, iterations integer, wrapped bytea, recovery bytea
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    caller oauth.caller := oauth.authorize(proof, 'session');
BEGIN
    PERFORM FROM keyvault.wrappings WHERE workspace_id = caller.workspace_id AND user_id = caller.user_id;
    IF NOT FOUND THEN
        caller := keyvault.admit_wrapping(proof, shown_hash);
        INSERT INTO keyvault.wrappings VALUES (caller.workspace_id, caller.user_id, salt, iterations, wrapped, recovery)
        ON CONFLICT DO NOTHING;
        IF FOUND THEN
            RETURN;
        END IF;
    END IF;
    PERFORM oauth.refuse('CONFLICT',
        'You already have a passphrase for this workspace. Use `leasehold passphrase change` or `leasehold passphrase recover`.');
END $$;

-- Gives the workspace's new encryption generation.
CREATE FUNCTION keyvault.replace_wrapping(
    proof bytea, shown_hash bytea, new_salt bytea, new_iterations integer, wrapped bytea, recovery bytea
) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    caller constant oauth.caller := keyvault.admit_wrapping(proof, shown_hash);
BEGIN
    UPDATE keyvault.wrappings
    SET salt = new_salt, iterations = new_iterations, wrapped_keyring = wrapped,
        recovery_keyring = coalesce(recovery, recovery_keyring), updated_at = now()
    WHERE workspace_id = caller.workspace_id AND user_id = caller.user_id;
    IF NOT FOUND THEN
        PERFORM oauth.refuse('NOT_FOUND', 'You have no passphrase for this workspace to change.');
    END IF;
    RETURN oauth.raise_generation(proof);
END $$;
