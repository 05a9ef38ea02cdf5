//! The signed webhooks of one entity, with which a look-up's answer is compared.

use std::time::Duration;

use crate::db::{Result, Session};
use crate::domain::account::EntityKey;
use crate::domain::{InboxId, Timestamp};

const MOST_NOTICES: i64 = 20;

/// A signed webhook that still has its body.
pub struct Notice {
    pub inbox_id: InboxId,
    pub event_type: String,
    /// When it happened, or else when it came.
    pub made_at: Timestamp,
    pub body: Vec<u8>,
    pub is_waiting: bool,
    /// It came lately, and no stored answer is newer.
    pub is_fresh: bool,
}

/// The notices that are filed under the entity, and those that name one of `target_ids` and have
/// had no answer, newest first. A notice stays fresh for `fresh_for`.
pub async fn newest(
    conn: &mut Session,
    entity: &EntityKey,
    target_ids: &[&str],
    fresh_for: Duration,
) -> Result<Vec<Notice>> {
    let notices = sqlx::query_as!(
        Notice,
        r#"WITH related AS (
               SELECT e.*, o.status, o.reason, o.erased
               FROM hookledger.events e,
               LATERAL (SELECT * FROM hookledger.outcomes WHERE inbox_id = e.id OFFSET 0) o
               WHERE (e.provider, coalesce(o.booked_in, e.account), e.mode) = ($1, $2, $3)
                 AND e.id = ANY (ARRAY(
                     SELECT inbox_id FROM hookledger.outcomes WHERE payment_id = $4
                     UNION
                     SELECT inbox_id FROM hookledger.event_subjects WHERE subject = ANY ($5)
                     UNION
                     SELECT unnest(inbox_ids) FROM hookledger.lookups WHERE subject = ANY ($5)))
           ), newest AS (
               SELECT *, coalesce(occurred_at, received_at) AS made_at
               FROM related
               WHERE source = 'webhook' AND event_type IS NOT NULL AND NOT erased
                 AND status <> 'discarded' AND reason IS DISTINCT FROM 'unconfirmed'
               ORDER BY made_at DESC
               LIMIT $6
           )
           SELECT n.id AS inbox_id, n.event_type AS "event_type!", n.made_at AS "made_at!",
                  hookledger.part_of(b.body, n.part) AS "body!",
                  n.status = 'waiting' AS "is_waiting!",
                  n.received_at > now() - $7::interval
                      AND NOT EXISTS (SELECT FROM related
                                      WHERE source = 'lookup' AND occurred_at > n.received_at)
                      AS "is_fresh!"
           FROM newest n,
           LATERAL (SELECT body FROM hookledger.bodies WHERE id = n.body_id OFFSET 0) b
           WHERE b.body IS NOT NULL
           ORDER BY n.made_at DESC"#,
        entity.account.provider,
        entity.account.name,
        entity.account.mode.into_str(),
        entity.id,
        target_ids as _,
        MOST_NOTICES,
        fresh_for as _,
    )
    .fetch_all(conn)
    .await?;
    Ok(notices)
}
