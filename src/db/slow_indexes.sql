-- Runs before the pending migrations, in their transaction. It builds the indexes that a late migration
-- wants on a large table of the first release. By that migration's turn, an earlier one holds up intake.
-- Here only booking waits.
DO $$
BEGIN
    IF to_regclass('hookledger.claims') IS NULL
        OR to_regclass('hookledger.ledger_transfers') IS NULL
        OR to_regclass('hookledger.ledger_by_time') IS NOT NULL
    THEN
        RETURN;
    END IF;

    SET LOCAL lock_timeout = '1500ms';
    FOR attempt IN 1..10 LOOP
        BEGIN
            -- Workers of the first release begin at `claims`, so with its lock none is halfway through a batch.
            LOCK hookledger.claims IN ACCESS EXCLUSIVE MODE;
            CREATE INDEX ledger_by_time ON hookledger.ledger_transfers (effective_at);
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            PERFORM pg_sleep(0.3);
        END;
    END LOOP;
    RAISE EXCEPTION 'a table stayed in use, so nothing was migrated. End any long transaction, and try again'
        USING ERRCODE = 'lock_not_available';
END $$;
