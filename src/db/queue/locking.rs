//! Locking queue rows, which gives a transaction their events.
//!
//! A worker takes only as many events as it may book. An event locks about three names: its
//! payment, an alias and an order. They stand in a table of locks that the whole server shares. So
//! half of that table is split into shares of 100 events (300 locks), and a batch takes up to four
//! shares. Without a share it has 16 events, whose locks fit the room that Postgres keeps for any
//! transaction. `batch_size` in the statement is this rule. A batch of nothing but renewals' payments
//! also locks an invoice and a subscription for each, and those fit into the table's other half.

use crate::db::{Result, Tx};
use crate::domain::{InboxId, Timestamp};
use crate::providers::ObjectHash;

/// A queue row that this transaction holds.
#[derive(Clone)]
pub struct LockedEvent {
    pub inbox_id: InboxId,
    /// The size of the event's payload.
    pub bytes: i32,
    pub object: Option<ObjectHash>,
    /// A claim held it when the statement began. Its worker may have died, or committed since.
    pub seems_claimed: bool,
    /// The transaction's time.
    pub now: Timestamp,
    /// How many events the transaction could take.
    pub batch_size: i64,
}

/// The statement that locks the oldest free rows that meet a condition, up to a batch of them. Its
/// first argument is an ID that none of them is below, which bounds the search for claims.
macro_rules! lock_batch {
    ($condition:literal, $($arguments:tt)+) => {
        sqlx::query_as!(
            LockedEvent,
            r#"WITH batch_size AS MATERIALIZED (
                   SELECT greatest(100 * count(*), 16)
                   FROM (SELECT
                         FROM generate_series(
                             1,
                             current_setting('max_locks_per_transaction')::int
                                 * current_setting('max_connections')::int / 2 / 300) AS share
                         WHERE pg_try_advisory_xact_lock(hashtext('hookledger batch'), share)
                         LIMIT 4) taken
               )
               SELECT inbox_id, bytes, now() AS "now!", (TABLE batch_size) AS "batch_size!",
                      object_hash AS object,
                      coalesce(inbox_id <@ (SELECT range_agg(ids)
                                            FROM hookledger.claims, unnest(inbox_ids) ids
                                            WHERE upper(inbox_ids) > $1), false) AS "seems_claimed!"
               FROM hookledger.queue q,
               LATERAL (SELECT endpoint, object_hash FROM hookledger.events
                        WHERE id = q.inbox_id
                        OFFSET 0) e
               WHERE "# + $condition + "
               ORDER BY inbox_id
               LIMIT (TABLE batch_size)
               FOR UPDATE OF q SKIP LOCKED",
            $($arguments)+
        )
    };
}

/// Locks these endpoints' oldest events after `after` that no other worker holds, apart from those
/// about the objects to be `passed_over`.
pub async fn lock_next(
    tx: &mut Tx,
    endpoints: &[&str],
    after: InboxId,
    passed_over: &[ObjectHash],
) -> Result<Vec<LockedEvent>> {
    let locked = lock_batch!(
        "inbox_id > $1
         AND endpoint = ANY ($2)
         AND (object_hash IN (SELECT unnest($3::bigint[]))) IS NOT TRUE",
        after,
        endpoints as _,
        passed_over
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(locked)
}

/// Locks these events, if they are still queued and no other worker holds them.
pub async fn lock_these(tx: &mut Tx, ids: &[InboxId]) -> Result<Vec<LockedEvent>> {
    let oldest = ids.iter().min().copied();
    let locked = lock_batch!("inbox_id = ANY ($2)", oldest, ids)
        .fetch_all(&mut **tx)
        .await?;
    Ok(locked)
}

/// Locks these events' queue rows, and waits for any worker that has one. An event that is not
/// queued is queued first.
pub async fn enqueue_and_lock(tx: &mut Tx, ids: &[InboxId]) -> Result<()> {
    sqlx::query!(
        "INSERT INTO hookledger.queue AS q (inbox_id, bytes)
         SELECT id, coalesce(octet_length(payload), 0)
         FROM hookledger.inbox
         WHERE id = ANY ($1)
         ORDER BY id
         -- This changes nothing, but takes the row's lock.
         ON CONFLICT (inbox_id) DO UPDATE SET bytes = q.bytes",
        ids,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Waits for any worker that has one of these events, and keeps workers from those that stay
/// queued.
pub async fn wait_for(tx: &mut Tx, ids: &[InboxId]) -> Result<()> {
    sqlx::query!(
        "SELECT FROM hookledger.queue WHERE inbox_id = ANY ($1) ORDER BY inbox_id FOR UPDATE",
        ids,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
