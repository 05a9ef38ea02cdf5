-- What the app expects to be paid, and how each order stands.

CREATE TABLE hookledger.order_records (
    id            bigint GENERATED ALWAYS AS IDENTITY,
    revision      bigint NOT NULL,
    registered_by bigint,
    amount        bigint NOT NULL,
    captured      bigint NOT NULL,
    refunded      bigint NOT NULL,
    disputed      bigint NOT NULL,
    updated_at    timestamptz NOT NULL DEFAULT now(),
    reference     text COLLATE "C" NOT NULL,
    mode          text NOT NULL,
    status        text NOT NULL,
    currency      text NOT NULL,
    accounts      json NOT NULL,
    memory        json NOT NULL,
    PRIMARY KEY (reference, mode)
) WITH (fillfactor = 80);
CREATE INDEX orders_by_age ON hookledger.order_records (id);
CREATE INDEX orders_by_status ON hookledger.order_records (status, id);
COMMENT ON TABLE hookledger.order_records IS 'Internal. Each order''s terms and state. Query hookledger.orders.';
COMMENT ON COLUMN hookledger.order_records.registered_by IS
    'The event that gave its terms. Null once all are discarded: the row stays, so that no revision or message ID is used twice.';

CREATE VIEW hookledger.orders AS
SELECT mode, reference, status, currency, amount, captured, refunded, disputed, revision,
       (SELECT array_agg(name) FROM json_array_elements_text(accounts -> 'named') name) AS accounts,
       updated_at, id
FROM hookledger.order_records
WHERE registered_by IS NOT NULL;
COMMENT ON VIEW hookledger.orders IS 'Each order that the app has registered, and how it stands. Amounts are in ISO 4217 minor units.';
COMMENT ON COLUMN hookledger.orders.reference IS 'The app''s ID of the order. Its payments have it as their reference.';
COMMENT ON COLUMN hookledger.orders.status IS 'open, underpaid, paid, overpaid or refunded.';
COMMENT ON COLUMN hookledger.orders.amount IS 'What the app expects.';
COMMENT ON COLUMN hookledger.orders.captured IS 'The sum over its payments in its currency, like refunded and disputed.';
COMMENT ON COLUMN hookledger.orders.revision IS 'Grows with every change, with gaps.';
COMMENT ON COLUMN hookledger.orders.accounts IS 'The only accounts whose payments count, or null if the app named none.';

-- A statement sees only what had committed when it began, which is before it gets its locks. Each statement of
-- a function begins anew, so the second one here sees what a lock's last holder has committed.
CREATE FUNCTION hookledger.lock_unused_references(texts text[], modes text[], locks bigint[], newest_known bigint)
RETURNS bigint[] LANGUAGE plpgsql SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    held bigint[];
BEGIN
    -- A migration is running, and may be waiting for the caller's tables.
    IF NOT pg_try_advisory_xact_lock_shared(hashtext('hookledger'), 0) THEN
        RETURN '{}';
    END IF;
    PERFORM hookledger.require_schema(newest_known);

    held := ARRAY(SELECT number FROM unnest(locks) WITH ORDINALITY AS l (name, number)
                  WHERE pg_try_advisory_xact_lock(name));
    RETURN ARRAY(
        SELECT number
        FROM unnest(texts, modes) WITH ORDINALITY AS k (reference, mode, number)
        WHERE number = ANY (held)
          AND (SELECT true FROM hookledger.order_records WHERE (reference, mode) = (k.reference, k.mode)) IS NULL
          AND (SELECT true FROM hookledger.payment_records
               WHERE reference = k.reference AND mode = k.mode AND captured > 0
               LIMIT 1) IS NULL);
END $$;
COMMENT ON FUNCTION hookledger.lock_unused_references IS
    'Internal. Tries these orders'' locks. Returns the places, from 1, of those that it holds and that have no row and no money.';

COMMENT ON COLUMN hookledger.inbox.source IS
    'webhook; lookup for what the provider''s API or report said; recovered for a lost event read from it; registration for an order.';
COMMENT ON COLUMN hookledger.inbox.outcome IS
    'booked, updated, no_change, no_payment, unbooked, wrong_mode, awaits_capture, awaits_lookup, looked_up, applied_late, behind_dead_letter or registered.';
COMMENT ON COLUMN hookledger.inbox.payment_id IS 'The payment that it is about. Where provider is app, the order''s reference.';
COMMENT ON COLUMN hookledger.outbox.payment_id IS 'The payment that it is about. Where provider is app, the order''s reference.';
COMMENT ON COLUMN hookledger.outbox.type IS 'payment.<milestone>, order.<milestone>, or <provider>.<event type> for a forwarded event.';
COMMENT ON COLUMN hookledger.outbox.withdrawn IS
    'A discard has made it untrue, or its order is no longer paid, so it is no longer handed out.';
COMMENT ON COLUMN hookledger.mismatches.payment_id IS 'The payment that it is about. Where provider is app, the order''s reference.';
