-- Subscriptions and invoices.

CREATE TABLE hookledger.billing_records (
    id                 bigint GENERATED ALWAYS AS IDENTITY,
    revision           bigint NOT NULL,
    total              bigint,
    amount_paid        bigint,
    current_period_end timestamptz,
    trial_end          timestamptz,
    cancel_at          timestamptz,
    overdue_at         timestamptz,
    updated_at         timestamptz NOT NULL DEFAULT now(),
    is_overdue         boolean NOT NULL,
    provider           text NOT NULL,
    account            text NOT NULL,
    mode               text NOT NULL,
    kind               text NOT NULL,
    entity_id          text COLLATE "C" NOT NULL,
    customer_id        text COLLATE "C",
    subscription_id    text COLLATE "C",
    reference          text COLLATE "C",
    status             text,
    provider_status    text,
    currency           text,
    items              jsonb,
    memory             json NOT NULL,
    PRIMARY KEY (entity_id, provider, account, mode, kind)
) WITH (fillfactor = 90);
CREATE INDEX billing_by_age ON hookledger.billing_records (kind, id);
CREATE INDEX billing_by_status ON hookledger.billing_records (kind, status, id) INCLUDE (mode);
CREATE INDEX billing_by_customer ON hookledger.billing_records (customer_id, kind, id) WHERE customer_id IS NOT NULL;
CREATE INDEX billing_by_subscription ON hookledger.billing_records (subscription_id, kind, id)
    WHERE subscription_id IS NOT NULL;
CREATE INDEX billing_by_reference ON hookledger.billing_records (reference) WHERE reference IS NOT NULL;
CREATE INDEX billing_overdue ON hookledger.billing_records (overdue_at) WHERE overdue_at IS NOT NULL AND NOT is_overdue;
COMMENT ON TABLE hookledger.billing_records IS
    'Internal. The merged facts of each subscription and invoice. Query hookledger.subscriptions and hookledger.invoices.';
COMMENT ON COLUMN hookledger.billing_records.status IS
    'Null while only links are known, and once all is discarded: the row stays, so that no revision is used twice.';
COMMENT ON COLUMN hookledger.billing_records.overdue_at IS 'When a running subscription has gone too long without news.';
COMMENT ON COLUMN hookledger.billing_records.is_overdue IS 'That time has passed, and a look-up or a mismatch has followed.';

CREATE VIEW hookledger.subscriptions AS
SELECT id, provider, account, mode, entity_id AS subscription_id, customer_id, reference, status, provider_status, items,
       current_period_end, trial_end, cancel_at, revision, updated_at
FROM hookledger.billing_records
WHERE kind = 'subscription' AND status IS NOT NULL;
COMMENT ON VIEW hookledger.subscriptions IS 'The present state of each subscription.';
COMMENT ON COLUMN hookledger.subscriptions.reference IS 'The merchant''s own ID, such as that of its user. Optional, and not unique.';
COMMENT ON COLUMN hookledger.subscriptions.status IS
    'incomplete, trialing, active, past_due, unpaid, paused, canceled or expired.';
COMMENT ON COLUMN hookledger.subscriptions.provider_status IS 'The provider''s own word for the status.';
COMMENT ON COLUMN hookledger.subscriptions.items IS 'A list of objects with price_id, product_id and quantity.';
COMMENT ON COLUMN hookledger.subscriptions.current_period_end IS 'Where the items differ, the earliest end.';
COMMENT ON COLUMN hookledger.subscriptions.cancel_at IS 'When a cancellation that has been scheduled takes effect.';
COMMENT ON COLUMN hookledger.subscriptions.revision IS 'Grows with every change, with gaps.';

CREATE VIEW hookledger.invoices AS
SELECT id, provider, account, mode, entity_id AS invoice_id, customer_id, subscription_id, status, currency, total,
       amount_paid, revision, updated_at
FROM hookledger.billing_records
WHERE kind = 'invoice' AND status IS NOT NULL;
COMMENT ON VIEW hookledger.invoices IS 'The present state of each invoice. It books no money. Amounts are in ISO 4217 minor units.';
COMMENT ON COLUMN hookledger.invoices.status IS 'draft, open, paid, void or uncollectible. A deleted draft is void.';
COMMENT ON COLUMN hookledger.invoices.total IS 'Negative for a credit. Null where the provider has told only of its deletion.';
COMMENT ON COLUMN hookledger.invoices.amount_paid IS 'As the provider counts it. That can include money which has no payment here.';
COMMENT ON COLUMN hookledger.invoices.revision IS 'Grows with every change, with gaps.';

CREATE FUNCTION hookledger.rfc3339(at timestamptz) RETURNS text LANGUAGE sql STABLE
RETURN replace(to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'), '.000000', '');
COMMENT ON FUNCTION hookledger.rfc3339 IS 'Internal. A time as it stands in a message.';

-- The next two only help to find things. The facts decide, so a row that a discard has left behind does no harm.
CREATE TABLE hookledger.mentions (
    name         text COLLATE "C" NOT NULL,
    provider     text NOT NULL,
    account      text NOT NULL,
    mode         text NOT NULL,
    by_invoice   boolean NOT NULL,
    mentioned_by text COLLATE "C" NOT NULL,
    PRIMARY KEY (name, provider, account, mode, by_invoice, mentioned_by)
);
COMMENT ON TABLE hookledger.mentions IS
    'Internal. The payments and provider''s orders that an invoice names, and the invoices and provider''s orders that a payment names.';

CREATE TABLE hookledger.also_filed (
    entity_id text COLLATE "C" NOT NULL,
    inbox_id  bigint NOT NULL,
    PRIMARY KEY (entity_id, inbox_id)
);
COMMENT ON TABLE hookledger.also_filed IS
    'Internal. The subscriptions and invoices that an event gives facts to, besides the entity that its outcome names.';

-- Older events were booked by a release that knew nothing of billing.
CREATE TABLE hookledger.billing_upgrade (
    done_up_to bigint NOT NULL,
    last       bigint NOT NULL
);
INSERT INTO hookledger.billing_upgrade SELECT 0, inbox_id FROM hookledger.outcomes ORDER BY inbox_id DESC LIMIT 1;
COMMENT ON TABLE hookledger.billing_upgrade IS
    'Internal. Has a row while the events up to last are still being read for links, subscriptions and invoices.';

ALTER TABLE hookledger.accounts ADD billing_since timestamptz;
UPDATE hookledger.accounts SET billing_since = date_trunc('second', now());
COMMENT ON COLUMN hookledger.accounts.billing_since IS
    'For an account that was served before there was billing: older subscriptions and invoices that are only found are history.';

COMMENT ON COLUMN hookledger.inbox.payment_id IS
    'The payment that it is about, or else the subscription or invoice. Where provider is app, the order''s reference.';
COMMENT ON COLUMN hookledger.inbox.evidence IS 'The facts that it gave.';
COMMENT ON COLUMN hookledger.outbox.payment_id IS
    'The payment, subscription or invoice that it is about. Where provider is app, the order''s reference.';
COMMENT ON COLUMN hookledger.outbox.type IS
    'payment., order., subscription. or invoice. and a milestone, or <provider>.<event type> for a forwarded event.';
COMMENT ON COLUMN hookledger.mismatches.payment_id IS
    'The payment, subscription or invoice that it is about. Where provider is app, the order''s reference.';
