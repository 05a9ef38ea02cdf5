-- What decides whether the app hears of a change, and under which ID.

CREATE TABLE hookledger.accounts (
    provider     text NOT NULL,
    account      text NOT NULL,
    mode         text NOT NULL,
    served_since timestamptz NOT NULL,
    PRIMARY KEY (provider, account, mode)
);
COMMENT ON TABLE hookledger.accounts IS
    'Internal. When each account was first served. Older money that is only found is booked in silence.';

INSERT INTO hookledger.accounts
SELECT provider, split_part(account, '/', 1), mode,
       date_trunc('second', coalesce(min(received_at) FILTER (WHERE source = 'webhook'), min(received_at)))
FROM hookledger.events
GROUP BY 1, 2, 3;

CREATE TABLE hookledger.retracted_payments (
    payment_id text COLLATE "C" NOT NULL,
    provider   text NOT NULL,
    account    text NOT NULL,
    mode       text NOT NULL,
    revision   bigint NOT NULL,
    milestones json NOT NULL,
    PRIMARY KEY (payment_id, provider, account, mode)
);
COMMENT ON TABLE hookledger.retracted_payments IS
    'Internal. Payments whose evidence was all discarded, so that one that comes back uses no revision or message ID twice.';
