//! Writes that are rolled back. They tell a database that takes no event from an event that the
//! database does not take. Their rows have negative numbers, and so use up none.

use rand::RngExt;
use sqlx::Executor;

use super::{Db, Result, Tx};

/// More than the room that a full disk leaves in a table's last pages.
const BODY_BYTES: usize = 256 << 10;

fn unused_number() -> i64 {
    rand::random_range(i64::MIN / 2..0)
}

/// Writes nothing. It fails if the server only reads, or the inbox is locked or closed to us.
pub async fn may_store(db: &Db) -> Result<()> {
    let mut conn = db.conn().await?;
    sqlx::query!("INSERT INTO hookledger.events SELECT * FROM hookledger.events WHERE false")
        .execute(&mut *conn)
        .await?;
    Ok(())
}

/// Stores an event, as intake does.
pub async fn store(db: &Db) -> Result<()> {
    // Random, so that it cannot be compressed.
    let mut body = vec![0_u8; BODY_BYTES];
    rand::rng().fill(&mut body[..]);

    let mut tx = db.begin_on_any_schema().await?;
    sqlx::query!(
        "WITH body AS (
             INSERT INTO hookledger.bodies (id, sha256, body) VALUES ($1, '', $2)
         ), queued AS (
             INSERT INTO hookledger.queue (inbox_id, bytes) VALUES ($1, 0)
         )
         INSERT INTO hookledger.events
             (id, body_id, quiet, provider, account, mode, event_id, endpoint, source, content_hash)
         VALUES ($1, $1, false, 'trial', 'trial', 'test', $1::text, 'trial', 'webhook', '')",
        unused_number(),
        body,
    )
    .execute(&mut *tx)
    .await?;
    check_and_roll_back(tx).await
}

/// Books a sale, and touches each other table that a worker uses.
pub async fn book(db: &Db) -> Result<()> {
    let mut tx = db.begin().await?;
    let number = unused_number();
    let payment_id = format!("trial{number}");

    // Nothing here conflicts. Each DO UPDATE tries the privilege to update.
    sqlx::query!(
        "WITH read AS (
             SELECT
             FROM hookledger.inbox, hookledger.accounts, hookledger.retracted_payments,
                  hookledger.replicas
             WHERE false
         ), dequeued AS (
             DELETE FROM hookledger.queue WHERE false
         ), released AS (
             DELETE FROM hookledger.claims WHERE false
         ), items AS (
             INSERT INTO hookledger.payment_items SELECT * FROM hookledger.payment_items WHERE false
         ), orders AS (
             INSERT INTO hookledger.order_records OVERRIDING SYSTEM VALUE
             SELECT * FROM hookledger.order_records WHERE false
             ON CONFLICT (reference, mode) DO UPDATE SET revision = 1
         ), billing AS (
             INSERT INTO hookledger.billing_records OVERRIDING SYSTEM VALUE
             SELECT * FROM hookledger.billing_records WHERE false
             ON CONFLICT (entity_id, provider, account, mode, kind) DO UPDATE SET revision = 1
         ), mentions AS (
             INSERT INTO hookledger.mentions SELECT * FROM hookledger.mentions WHERE false
         ), filings AS (
             INSERT INTO hookledger.also_filed SELECT * FROM hookledger.also_filed WHERE false
         ), stores AS (
             INSERT INTO hookledger.stores SELECT * FROM hookledger.stores WHERE false
         ), members AS (
             INSERT INTO hookledger.member_accounts
             SELECT * FROM hookledger.member_accounts WHERE false
         ), lookup AS (
             INSERT INTO hookledger.lookups (subject, provider, account, mode, quiet, inbox_ids)
             VALUES ($2, 'trial', 'trial', 'test', false, '{}')
             ON CONFLICT (subject, provider, account, mode) DO UPDATE SET quiet = false
         ), mismatch AS (
             INSERT INTO hookledger.mismatches (id, provider, account, mode, payment_id, kind)
             OVERRIDING SYSTEM VALUE
             VALUES ($1, 'trial', 'trial', 'test', $2, 'trial')
             ON CONFLICT (id) DO UPDATE SET ours = NULL
         ), marker AS (
             INSERT INTO hookledger.outcomes (inbox_id, attempts, forwarded, status, payment_id)
             VALUES ($1, 1, false, 'succeeded', $2)
             ON CONFLICT (inbox_id) DO UPDATE SET attempts = 1
         ), payment AS (
             INSERT INTO hookledger.payment_records
                 (id, revision, captured, refunded, disputed,
                  provider, account, mode, payment_id, status, memory)
             OVERRIDING SYSTEM VALUE
             VALUES ($1, 1, 1, 0, 0, 'trial', 'trial', 'test', $2, 'captured', '{}')
             ON CONFLICT (payment_id, provider, account, mode) DO UPDATE SET revision = 1
         ), message AS (
             INSERT INTO hookledger.messages
                 (id, inbox_id, happened_at, message_id, type, provider, account, mode, payment_id)
             OVERRIDING SYSTEM VALUE
             VALUES ($1, $1, now(), gen_random_uuid(), 'payment.captured',
                     'trial', 'trial', 'test', $2)
         ), unpublished AS (
             INSERT INTO hookledger.unpublished VALUES ($1, ARRAY[$1])
         )
         INSERT INTO hookledger.ledger_transfers
             (id, effect_key, inbox_id, provider, account, mode, payment_id,
              kind, debit_account, credit_account, amount, currency, effective_at)
         OVERRIDING SYSTEM VALUE
         VALUES ($1, $2, $1, 'trial', 'trial', 'test', $2,
                 'capture', 'provider_balance', 'sales', 1, 'USD', now())",
        number,
        payment_id,
    )
    .execute(&mut *tx)
    .await?;
    check_and_roll_back(tx).await
}

/// Checks what would otherwise be checked only by a commit.
async fn check_and_roll_back(mut tx: Tx) -> Result<()> {
    // It names nothing that the compiler could check.
    tx.execute("SET CONSTRAINTS ALL IMMEDIATE").await?;
    tx.rollback().await
}
