-- Who made each payment, and what for.

-- This comes before intake has to wait, since building an index reads the whole table. Readers wait meanwhile.
DO $$
BEGIN
    SET LOCAL lock_timeout = '500ms';
    FOR attempt IN 1..10 LOOP
        BEGIN
            -- A view's lock takes in its table.
            LOCK hookledger.payments IN ACCESS EXCLUSIVE MODE;
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            PERFORM pg_sleep(0.3);
        END;
    END LOOP;
    RAISE EXCEPTION 'a table stayed in use, so nothing was migrated. End any long transaction, and try again'
        USING ERRCODE = 'lock_not_available';
END $$;

ALTER TABLE hookledger.payment_records
    ADD customer_id text COLLATE "C",
    ADD invoice_id text COLLATE "C",
    ADD subscription_id text COLLATE "C",
    ADD inherits_reference boolean NOT NULL DEFAULT false;
COMMENT ON COLUMN hookledger.payment_records.inherits_reference IS
    'Its reference is its subscription''s, and pays no order.';
CREATE INDEX payments_by_customer ON hookledger.payment_records (customer_id) WHERE customer_id IS NOT NULL;
CREATE INDEX payments_by_invoice ON hookledger.payment_records (invoice_id) WHERE invoice_id IS NOT NULL;
CREATE INDEX payments_by_subscription ON hookledger.payment_records (subscription_id) WHERE subscription_id IS NOT NULL;

CREATE OR REPLACE VIEW hookledger.payments AS
SELECT id, provider, account, mode, payment_id, reference, status, currency, amount, captured, refunded, disputed,
       revision, updated_at, customer_id, invoice_id, subscription_id
FROM hookledger.payment_records
WHERE alias_of IS NULL;
COMMENT ON COLUMN hookledger.payments.reference IS
    'The merchant''s own ID, or else that of its subscription. Optional, and not unique.';
COMMENT ON COLUMN hookledger.payments.customer_id IS 'The provider''s ID of the customer, where an event has told.';
COMMENT ON COLUMN hookledger.payments.invoice_id IS 'The invoice that it pays. Of several, the lowest ID.';
COMMENT ON COLUMN hookledger.payments.subscription_id IS 'The subscription that it pays for.';
