-- Finding the few rows that matter costs the same however many others there are.

-- Booking waits while these are built, and intake goes on. Workers of the first release begin at this table,
-- so with its lock none is halfway through a batch.
DO $$
BEGIN
    SET LOCAL lock_timeout = '1500ms';
    FOR attempt IN 1..10 LOOP
        BEGIN
            LOCK hookledger.claims IN ACCESS EXCLUSIVE MODE;
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            PERFORM pg_sleep(0.3);
        END;
    END LOOP;
    RAISE EXCEPTION 'a table stayed in use, so nothing was migrated. End any long transaction, and try again'
        USING ERRCODE = 'lock_not_available';
END $$;

CREATE INDEX payments_by_status ON hookledger.payment_records (status, id) WHERE alias_of IS NULL;

-- The events behind which a payment's later ones are held.
CREATE INDEX outcomes_holding ON hookledger.outcomes (payment_id, inbox_id)
    WHERE status IN ('failed', 'processing', 'retrying') AND early IS NULL;

-- An old transaction keeps every finished claim from being cleared. This leads past them.
CREATE INDEX claims_by_end ON hookledger.claims (upper(inbox_ids));
