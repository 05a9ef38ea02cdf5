-- One release books at a time. On a schema that it does not know, a release only takes webhooks.

-- Replicas of the first release may be at work. This takes every lock that the migrations from here on
-- need, or none, so that they cannot deadlock with those replicas. Intake waits from the lock on `events`
-- until the commit, so what follows must be quick however large the tables are.
DO $$
BEGIN
    FOR attempt IN 1..10 LOOP
        BEGIN
            -- Workers and senders begin at these two, so they finish their batches and begin no others.
            SET LOCAL lock_timeout = '1500ms';
            LOCK hookledger.claims, hookledger.destinations IN ACCESS EXCLUSIVE MODE;
            SET LOCAL lock_timeout = '150ms';
            -- A view's lock takes in its tables, `events`, `outcomes` and `messages` among them.
            LOCK hookledger.inbox, hookledger.dead_letters, hookledger.outbox, hookledger.lookups
                IN ACCESS EXCLUSIVE MODE;
            LOCK hookledger.reconciliations, hookledger.deliveries, hookledger.actions, hookledger.ledger_transfers
                IN SHARE ROW EXCLUSIVE MODE;
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            PERFORM pg_sleep(0.3);
        END;
    END LOOP;
    RAISE EXCEPTION 'a table stayed in use, so nothing was migrated. End any long transaction, and try again'
        USING ERRCODE = 'lock_not_available';
END $$;

-- Every release takes this SQLSTATE for an outage: its events stay queued, and use up no attempt.
CREATE FUNCTION hookledger.stand_back() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'a later release has migrated the database, so this one only takes webhooks'
        USING ERRCODE = 'object_not_in_prerequisite_state';
END $$;

CREATE FUNCTION hookledger.require_schema(newest_known bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT max(version) FROM hookledger.migrations) > newest_known THEN
        PERFORM hookledger.stand_back();
    END IF;
END $$;
COMMENT ON FUNCTION hookledger.require_schema IS 'Internal. A release calls it with the number of its newest migration.';

-- The first release makes no such call. It alone connects under this name.
CREATE FUNCTION hookledger.stop_first_release() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('application_name') = 'hookledger' THEN
        PERFORM hookledger.stand_back();
    END IF;
    RETURN NULL;
END $$;

-- A claim is written before its batch. If only the batch failed, the claim would mark its events as suspects.
CREATE TRIGGER stop_first_release BEFORE INSERT ON hookledger.claims
    FOR EACH STATEMENT EXECUTE FUNCTION hookledger.stop_first_release();
CREATE TRIGGER stop_first_release BEFORE INSERT ON hookledger.actions
    FOR EACH STATEMENT EXECUTE FUNCTION hookledger.stop_first_release();
-- Only the lease, since intake adds hints to this table.
CREATE TRIGGER stop_first_release BEFORE UPDATE OF lease ON hookledger.lookups
    FOR EACH STATEMENT EXECUTE FUNCTION hookledger.stop_first_release();
CREATE TRIGGER stop_first_release BEFORE INSERT OR UPDATE OR DELETE ON hookledger.outcomes
    FOR EACH STATEMENT EXECUTE FUNCTION hookledger.stop_first_release();
CREATE TRIGGER stop_first_release BEFORE INSERT OR UPDATE OR DELETE ON hookledger.reconciliations
    FOR EACH STATEMENT EXECUTE FUNCTION hookledger.stop_first_release();
CREATE TRIGGER stop_first_release BEFORE INSERT OR UPDATE OR DELETE ON hookledger.deliveries
    FOR EACH STATEMENT EXECUTE FUNCTION hookledger.stop_first_release();
