-- Who may do what, and the record of who did it.

CREATE TABLE hookledger.tokens (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name         text NOT NULL,
    role         text NOT NULL,
    hash         bytea NOT NULL UNIQUE,
    created_at   timestamptz NOT NULL DEFAULT now(),
    expires_at   timestamptz,
    last_used_at timestamptz,
    revoked_at   timestamptz
);
CREATE UNIQUE INDEX tokens_name ON hookledger.tokens (name) WHERE revoked_at IS NULL;
COMMENT ON TABLE hookledger.tokens IS 'Internal. The named tokens of the admin API and the console.';
COMMENT ON COLUMN hookledger.tokens.hash IS 'SHA-256 of the token, which is random and is never stored.';

CREATE TABLE hookledger.sessions (
    id               bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    hash             bytea NOT NULL UNIQUE,
    actor            text NOT NULL,
    claimed_name     text,
    token_id         bigint REFERENCES hookledger.tokens,
    admin_token_seal bytea,
    issuer           text,
    groups           text[] NOT NULL,
    began_at         timestamptz NOT NULL DEFAULT now(),
    expires_at       timestamptz NOT NULL,
    CHECK (num_nonnulls(token_id, admin_token_seal, issuer) = 1)
);
COMMENT ON TABLE hookledger.sessions IS 'Internal. Who is logged in to the console. A role is not stored, since each request finds it anew.';
COMMENT ON COLUMN hookledger.sessions.hash IS 'SHA-256 of the cookie, which is random and is never stored.';
COMMENT ON COLUMN hookledger.sessions.admin_token_seal IS 'An HMAC of the cookie under admin.token, so that a new token ends the session.';
COMMENT ON COLUMN hookledger.sessions.groups IS 'The groups that gave a role at single sign-on.';

ALTER TABLE hookledger.actions
    ADD COLUMN authenticated_by text,
    ADD COLUMN role text,
    ADD COLUMN claimed_name text;
COMMENT ON TABLE hookledger.actions IS 'Every action of an operator, written before it begins. Also log-ins, exports and opened bodies.';
COMMENT ON COLUMN hookledger.actions.actor IS 'A token''s name, a person, or a database login. Only a claim where authenticated_by is null.';
COMMENT ON COLUMN hookledger.actions.authenticated_by IS 'token, sign_on or database. Null in the rows of release 0.1.';
COMMENT ON COLUMN hookledger.actions.claimed_name IS 'A name that was typed, or the user of a shell. Nothing proves it.';

-- The one change that a row takes is its result, once.
CREATE TRIGGER result_set_once BEFORE UPDATE ON hookledger.actions
    FOR EACH ROW WHEN (OLD.result IS NOT NULL) EXECUTE FUNCTION hookledger.refuse_change();
CREATE TRIGGER append_only
    BEFORE UPDATE OF id, done_at, actor, authenticated_by, role, claimed_name, via, action, details, reason
        OR DELETE OR TRUNCATE
    ON hookledger.actions FOR EACH STATEMENT EXECUTE FUNCTION hookledger.refuse_change();
