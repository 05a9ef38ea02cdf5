-- Three roles for Hookledger; see docs/deployment.md. Run it as a superuser, in Hookledger's database,
-- after the first `hookledger migrate`:
--
--     psql -d hookledger -v ON_ERROR_STOP=1 -f deploy/roles.sql
--
-- It sets no passwords: use psql's \password. Running it again does no harm.

BEGIN;

DO $$
DECLARE
    name text;
    object record;
BEGIN
    FOREACH name IN ARRAY ARRAY['hookledger_owner', 'hookledger_service', 'hookledger_reader'] LOOP
        IF to_regrole(name) IS NULL THEN
            EXECUTE format('CREATE ROLE %I', name);
        END IF;
        EXECUTE format('GRANT CONNECT ON DATABASE %I TO %I', current_database(), name);
    END LOOP;

    -- Indexes and sequences follow their tables.
    ALTER SCHEMA hookledger OWNER TO hookledger_owner;
    FOR object IN
        SELECT 'TABLE' AS kind, oid::regclass::text AS name FROM pg_class
        WHERE relnamespace = 'hookledger'::regnamespace AND relkind IN ('r', 'p', 'v', 'm')
        UNION ALL
        SELECT 'ROUTINE', oid::regprocedure::text FROM pg_proc WHERE pronamespace = 'hookledger'::regnamespace
    LOOP
        EXECUTE format('ALTER %s %s OWNER TO hookledger_owner', object.kind, object.name);
    END LOOP;
END $$;

-- hookledger_owner: `hookledger migrate`, and nothing else.
ALTER ROLE hookledger_owner LOGIN;

-- hookledger_service: `hookledger serve --no-migrate`, and the operator commands.
ALTER ROLE hookledger_service LOGIN;
GRANT USAGE ON SCHEMA hookledger TO hookledger_service;
GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA hookledger TO hookledger_service;
-- UPDATE lets it move the numbers on after a restore.
GRANT USAGE, UPDATE ON ALL SEQUENCES IN SCHEMA hookledger TO hookledger_service;
REVOKE INSERT, UPDATE, DELETE ON hookledger.migrations FROM hookledger_service;
REVOKE UPDATE, DELETE ON
    hookledger.ledger_transfers, hookledger.settlement_transfers, hookledger.closed_months, hookledger.closed_memberships
    FROM hookledger_service;
REVOKE DELETE ON hookledger.events, hookledger.outcomes, hookledger.conflicts, hookledger.actions
    FROM hookledger_service;
-- An action gets its result when it ends. A trigger lets that happen only once.
REVOKE UPDATE ON hookledger.actions FROM hookledger_service;
GRANT UPDATE (result) ON hookledger.actions TO hookledger_service;
ALTER DEFAULT PRIVILEGES FOR ROLE hookledger_owner IN SCHEMA hookledger
    GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO hookledger_service;
ALTER DEFAULT PRIVILEGES FOR ROLE hookledger_owner IN SCHEMA hookledger
    GRANT USAGE, UPDATE ON SEQUENCES TO hookledger_service;
-- Lets the service notice another role's long transaction. It also shows that role's query text.
GRANT pg_read_all_stats TO hookledger_service;

-- hookledger_reader: cannot log in. Grant it to each engineer's own role.
-- It sees only what is named here, and nothing that a later migration adds.
ALTER DEFAULT PRIVILEGES FOR ROLE hookledger_owner IN SCHEMA hookledger REVOKE ALL ON TABLES FROM hookledger_reader;
REVOKE ALL ON ALL TABLES IN SCHEMA hookledger FROM hookledger_reader;
GRANT USAGE ON SCHEMA hookledger TO hookledger_reader;
GRANT SELECT ON
    hookledger.inbox, hookledger.dead_letters, hookledger.conflicts, hookledger.payments, hookledger.orders,
    hookledger.ledger_transfers, hookledger.ledger_balances, hookledger.outbox, hookledger.deliveries,
    hookledger.mismatches, hookledger.lookups, hookledger.reconciliations, hookledger.coverage,
    hookledger.subscriptions, hookledger.invoices, hookledger.settlement_lines, hookledger.payouts,
    hookledger.settlement_coverage, hookledger.bank_entries, hookledger.journal, hookledger.journal_balances
    TO hookledger_reader;
-- What the commands that list those need: the schema's version, the restores, and the columns by which they filter.
GRANT SELECT ON hookledger.migrations, hookledger.restores, hookledger.event_subjects, hookledger.order_records
    TO hookledger_reader;
GRANT SELECT (id, event_id) ON hookledger.events TO hookledger_reader;
GRANT SELECT (inbox_id) ON hookledger.queue TO hookledger_reader;
GRANT SELECT (inbox_id, status, payment_id) ON hookledger.outcomes TO hookledger_reader;
GRANT SELECT (id, payment_id, provider, account, mode, alias_of, reference, inherits_reference, invoice_id, memory, items)
    ON hookledger.payment_records TO hookledger_reader;
GRANT SELECT (entity_id, provider, account, mode, kind, reference, memory)
    ON hookledger.billing_records TO hookledger_reader;
GRANT SELECT ON hookledger.mentions, hookledger.also_filed, hookledger.payment_items TO hookledger_reader;
GRANT SELECT (id, payment_id) ON hookledger.messages TO hookledger_reader;
GRANT SELECT (mode) ON hookledger.balance_slots TO hookledger_reader;
-- What the commands that show payouts, lines and fees read.
GRANT SELECT ON
    hookledger.line_records, hookledger.payout_records, hookledger.settlement_transfers, hookledger.fee_sums,
    hookledger.accounting, hookledger.bank_matches
    TO hookledger_reader;
GRANT SELECT (id, mode, amount, booked_on) ON hookledger.bank_entry_records TO hookledger_reader;
GRANT SELECT (entry_id, import_id) ON hookledger.bank_sightings TO hookledger_reader;
-- What the commands that list and export months read.
GRANT SELECT ON hookledger.periods, hookledger.closed_months, hookledger.closed_memberships TO hookledger_reader;

COMMIT;
