-- A live event on a test endpoint is a dead letter, unless a live endpoint has received it too.

UPDATE hookledger.outcomes o
SET status = 'failed', outcome = NULL, reason = 'wrong_mode',
    last_error = 'the event is live, but its endpoint had mode = "test". Mend `mode`, restart, and replay it'
FROM hookledger.events e
WHERE o.evidence IS NULL AND NOT o.erased AND o.status = 'succeeded'
  AND e.id = o.inbox_id AND e.mode = 'test' AND e.source = 'webhook'
  -- At PortOne only the look-up shows the mode, and one of the other mode names no payment.
  AND (o.outcome = 'wrong_mode' OR (e.provider = 'portone' AND o.outcome = 'looked_up' AND o.payment_id IS NULL))
  AND NOT EXISTS (SELECT FROM hookledger.events live
                  WHERE (live.event_id, live.provider, live.mode) = (e.event_id, e.provider, 'live'));

COMMENT ON COLUMN hookledger.dead_letters.reason IS
    'unreadable, format, unknown_status, currency_mismatch, wrong_mode, unconfirmed, missing_payment, permission, not_found, rejected, retries_exhausted or crashed.';
