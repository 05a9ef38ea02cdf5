-- Bank statements, and which of their entries are the deposits of payouts.

CREATE TABLE hookledger.bank_imports (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    uploaded_at  timestamptz NOT NULL DEFAULT now(),
    imported_at  timestamptz,
    entries      bigint NOT NULL DEFAULT 0,
    new_entries  bigint NOT NULL DEFAULT 0,
    bank_account text NOT NULL,
    mode         text NOT NULL,
    file_name    text NOT NULL,
    format       text NOT NULL DEFAULT '',
    digest       bytea NOT NULL DEFAULT '',
    warnings     text[] NOT NULL DEFAULT '{}'
);
CREATE UNIQUE INDEX bank_imports_by_content ON hookledger.bank_imports (bank_account, digest) WHERE imported_at IS NOT NULL;
CREATE INDEX bank_imports_waiting ON hookledger.bank_imports (uploaded_at) WHERE imported_at IS NULL;
COMMENT ON TABLE hookledger.bank_imports IS 'Internal. Each bank file that was read.';
COMMENT ON COLUMN hookledger.bank_imports.imported_at IS 'Null while it is an upload, which counts for nothing and soon expires.';
COMMENT ON COLUMN hookledger.bank_imports.digest IS 'A hash of all that was read, by which the same file is known again.';

CREATE TABLE hookledger.bank_uploaded_entries (
    import_id      bigint NOT NULL,
    position       bigint NOT NULL,
    amount         bigint NOT NULL,
    booked_on      date NOT NULL,
    account_number text NOT NULL,
    currency       text NOT NULL,
    reference      text COLLATE "C" NOT NULL
);
CREATE INDEX bank_uploaded_entries_by_import ON hookledger.bank_uploaded_entries (import_id);
COMMENT ON TABLE hookledger.bank_uploaded_entries IS 'Internal. The entries of an upload, until it is imported or expires.';
COMMENT ON COLUMN hookledger.bank_uploaded_entries.position IS 'How many entries of the file come before it.';

CREATE TABLE hookledger.bank_statements (
    import_id      bigint NOT NULL REFERENCES hookledger.bank_imports ON DELETE CASCADE,
    opening        bigint,
    closing        bigint,
    first_day      date,
    last_day       date,
    account_number text NOT NULL,
    bank_account   text,
    mode           text NOT NULL,
    currency       text NOT NULL
);
CREATE INDEX bank_statements_by_import ON hookledger.bank_statements (import_id);
CREATE INDEX bank_statements_by_day ON hookledger.bank_statements (mode, currency, last_day);
CREATE INDEX bank_statements_by_number ON hookledger.bank_statements (account_number, bank_account);
COMMENT ON TABLE hookledger.bank_statements IS 'Internal. The days that each file covers.';
COMMENT ON COLUMN hookledger.bank_statements.account_number IS 'As the file writes it. It is empty if the file has none.';
COMMENT ON COLUMN hookledger.bank_statements.bank_account IS 'NAME or NAME/number. Null while the file is an upload.';

CREATE TABLE hookledger.bank_entry_records (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    amount       bigint NOT NULL,
    booked_on    date NOT NULL,
    occurrence   integer NOT NULL,
    bank_account text NOT NULL,
    mode         text NOT NULL,
    currency     text NOT NULL,
    UNIQUE (amount, currency, mode, booked_on, bank_account, occurrence)
);
-- A table that has just been filled has no statistics. The condition keeps a search by amount from taking this
-- index then, which would read a whole day for each entry.
CREATE INDEX bank_entries_by_day ON hookledger.bank_entry_records (mode, currency, booked_on, amount) WHERE amount <> 0;
COMMENT ON TABLE hookledger.bank_entry_records IS 'Internal. Each entry''s fingerprint. Query hookledger.bank_entries.';
COMMENT ON COLUMN hookledger.bank_entry_records.occurrence IS 'Counts the entries that are equal in all else, from 1.';

CREATE TABLE hookledger.bank_sightings (
    entry_id      bigint NOT NULL,
    import_id     bigint NOT NULL,
    equal_entries integer NOT NULL,
    is_confirmed  boolean NOT NULL DEFAULT false,
    reference     text COLLATE "C",
    PRIMARY KEY (entry_id, import_id)
);
CREATE INDEX bank_sightings_by_import ON hookledger.bank_sightings (import_id, entry_id);
CREATE INDEX bank_sightings_with_text ON hookledger.bank_sightings (import_id, entry_id) WHERE reference IS NOT NULL;
COMMENT ON TABLE hookledger.bank_sightings IS 'Internal. Each file that holds an entry, and the text that it gives it.';
COMMENT ON COLUMN hookledger.bank_sightings.equal_entries IS 'How many entries of this day and amount the file has.';
COMMENT ON COLUMN hookledger.bank_sightings.is_confirmed IS 'The entry showed this text when a person last matched it.';
COMMENT ON COLUMN hookledger.bank_sightings.reference IS 'Null once it has expired.';

CREATE TABLE hookledger.bank_mentions (
    entry_id   bigint NOT NULL,
    import_id  bigint NOT NULL,
    span_start integer NOT NULL,
    span_end   integer NOT NULL,
    is_certain boolean NOT NULL,
    payout_id  text COLLATE "C" NOT NULL,
    provider   text NOT NULL,
    account    text NOT NULL,
    mode       text NOT NULL,
    PRIMARY KEY (payout_id, provider, account, mode, entry_id, import_id),
    FOREIGN KEY (entry_id, import_id) REFERENCES hookledger.bank_sightings ON DELETE CASCADE
);
CREATE INDEX bank_mentions_by_entry ON hookledger.bank_mentions (entry_id, import_id);
COMMENT ON TABLE hookledger.bank_mentions IS 'Internal. Where an entry''s text holds a payout''s ID or reference. It outlasts the text.';

CREATE TABLE hookledger.bank_decisions (
    entry_id  bigint NOT NULL,
    is_match  boolean NOT NULL,
    payout_id text COLLATE "C" NOT NULL,
    provider  text NOT NULL,
    account   text NOT NULL,
    mode      text NOT NULL,
    PRIMARY KEY (payout_id, provider, account, mode, entry_id)
);
CREATE INDEX bank_decisions_by_entry ON hookledger.bank_decisions (entry_id);
CREATE UNIQUE INDEX bank_decisions_one_match ON hookledger.bank_decisions (entry_id) WHERE is_match;
COMMENT ON TABLE hookledger.bank_decisions IS 'Internal. A person has said that the entry is this payout''s, or that it is not.';

CREATE TABLE hookledger.bank_matches (
    entry_id  bigint PRIMARY KEY,
    basis     text NOT NULL,
    payout_id text COLLATE "C" NOT NULL,
    provider  text NOT NULL,
    account   text NOT NULL,
    mode      text NOT NULL
);
CREATE INDEX bank_matches_by_payout ON hookledger.bank_matches (payout_id);
CREATE INDEX bank_matches_certain ON hookledger.bank_matches (provider, account, mode) WHERE basis <> 'amount';
COMMENT ON TABLE hookledger.bank_matches IS 'Internal. The payout of each entry that has one. Query hookledger.bank_entries.';
COMMENT ON COLUMN hookledger.bank_matches.basis IS 'reference, amount or person.';

CREATE TABLE hookledger.deposit_records (
    id             bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    amount         bigint NOT NULL,
    awaited_amount bigint,
    arrival_date   date NOT NULL,
    awaited_from   date,
    awaited_until  date,
    is_deposited   boolean NOT NULL,
    payout_id      text COLLATE "C" NOT NULL,
    provider       text NOT NULL,
    account        text NOT NULL,
    mode           text NOT NULL,
    currency       text NOT NULL,
    PRIMARY KEY (payout_id, provider, account, mode)
);
CREATE INDEX deposits_awaited ON hookledger.deposit_records (id) WHERE awaited_amount IS NOT NULL;
COMMENT ON TABLE hookledger.deposit_records IS 'Internal. How each payout stood when the matcher last looked at it.';
COMMENT ON COLUMN hookledger.deposit_records.awaited_amount IS 'The entry that it still lacks, for which there can be suggestions.';

CREATE INDEX payouts_by_amount ON hookledger.payout_records (amount, currency, arrival_date);
CREATE INDEX payouts_to_match ON hookledger.settlement_work (entity_id) WHERE kind = 'match';

-- Each file orders equal entries in its own way, so an entry's text in one file can be a stranger's. A viewer
-- sees a matched entry, which therefore shows a text only if that names its payout, or a person has confirmed
-- it, or all equal entries are matched too.
--
-- Else the longest text of the fullest file is shown. Equal entries all take theirs from the same file, or
-- two could show one text and hide another.
CREATE VIEW hookledger.bank_entries AS
SELECT e.id, e.bank_account, e.booked_on, e.currency, e.amount,
       (SELECT s.reference
        FROM hookledger.bank_sightings s,
             LATERAL (SELECT EXISTS (SELECT FROM hookledger.bank_mentions n
                                     WHERE (n.entry_id, n.import_id, n.payout_id) = (s.entry_id, s.import_id, m.payout_id)),
                             s.is_confirmed AND m.basis = 'person') own (by_name, by_person)
        WHERE s.entry_id = e.id AND s.reference IS NOT NULL
          AND (m.payout_id IS NULL OR own.by_name OR own.by_person OR NOT EXISTS (
                  SELECT FROM hookledger.bank_entry_records other
                  WHERE (other.amount, other.currency, other.mode, other.booked_on, other.bank_account)
                      = (e.amount, e.currency, e.mode, e.booked_on, e.bank_account)
                    AND (SELECT true FROM hookledger.bank_matches WHERE entry_id = other.id) IS NULL))
        ORDER BY own.by_name DESC, own.by_person IS TRUE DESC, s.equal_entries DESC,
                 (SELECT digest FROM hookledger.bank_imports WHERE id = s.import_id AND s.equal_entries > 1),
                 length(s.reference) DESC, s.reference
        LIMIT 1) AS reference,
       m.payout_id
FROM hookledger.bank_entry_records e
LEFT JOIN hookledger.bank_matches m ON m.entry_id = e.id;
COMMENT ON VIEW hookledger.bank_entries IS
    'Each entry of the bank statements, once. Those with no payout can hold other people''s data, such as salaries.';
COMMENT ON COLUMN hookledger.bank_entries.amount IS 'In ISO 4217 minor units. Positive when money comes in.';
COMMENT ON COLUMN hookledger.bank_entries.reference IS
    'The bank''s text. Null once it has expired, or if the entry has a payout and the text could be an equal entry''s.';
COMMENT ON COLUMN hookledger.bank_entries.payout_id IS 'The payout that it deposits or returns.';
