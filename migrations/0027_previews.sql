-- An action's preview, which can be confirmed once.

CREATE TABLE hookledger.previews (
    id           text PRIMARY KEY,
    created_at   timestamptz NOT NULL DEFAULT now(),
    owner        text NOT NULL,
    action       jsonb NOT NULL,
    shown        jsonb NOT NULL,
    row_ids      bigint[] NOT NULL,
    last_message bigint,
    transfers    bigint[] NOT NULL,
    confirmed_at timestamptz,
    ending       jsonb
);
COMMENT ON TABLE hookledger.previews IS 'Internal. The previews of the last day.';
COMMENT ON COLUMN hookledger.previews.row_ids IS 'The events or deliveries that it found. Confirming it touches no others.';
COMMENT ON COLUMN hookledger.previews.last_message IS 'Where its backfill ends.';
COMMENT ON COLUMN hookledger.previews.transfers IS 'A hash of each transfer that it showed. Confirming it books no others.';
COMMENT ON COLUMN hookledger.previews.ending IS 'Null while a confirmed action runs, or if it was cut off.';
