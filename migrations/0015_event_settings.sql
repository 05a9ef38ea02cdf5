-- All that decides what an event means is kept with it.

ALTER TABLE hookledger.events ADD settings jsonb, ADD marked_mode text;
COMMENT ON COLUMN hookledger.events.settings IS
    'Those of its endpoint''s settings that decide what becomes of it, as they were when it came. Null if the first release took it.';
COMMENT ON COLUMN hookledger.events.marked_mode IS 'live or test, where an unsigned part of its request said so.';
