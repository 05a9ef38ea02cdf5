-- A statement on a parent table fires only the row triggers of its partitions.

CREATE OR REPLACE TRIGGER append_only BEFORE UPDATE OR DELETE ON hookledger.ledger_transfers
    FOR EACH ROW EXECUTE FUNCTION hookledger.refuse_change();
CREATE TRIGGER never_truncated BEFORE TRUNCATE ON hookledger.ledger_transfers
    FOR EACH STATEMENT EXECUTE FUNCTION hookledger.refuse_change();
