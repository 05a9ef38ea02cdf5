-- Destinations and readers of the feed choose between live and test messages.

ALTER TABLE hookledger.messages ADD predates_modes boolean NOT NULL DEFAULT true;
ALTER TABLE hookledger.messages ALTER predates_modes SET DEFAULT false;
COMMENT ON COLUMN hookledger.messages.predates_modes IS
    'It was written when everyone got both modes, so it stays for those who name none.';
