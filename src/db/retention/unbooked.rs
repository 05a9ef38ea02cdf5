//! The bodies that an erasure must leave, since they may be all that is known of some money.

use crate::db::{Result, Session, Tx};
use crate::domain::InboxId;
use crate::domain::payment::doubt::DoubtKind;

pub struct UnbookedEvent {
    pub id: InboxId,
    /// The event that is not applied yet: this one, or one that came in the same request.
    pub unapplied_id: Option<InboxId>,
    pub unapplied_status: Option<String>,
    /// The open mismatch about money that it tells of, and that belongs to no payment.
    pub mismatch: Option<i64>,
}

/// Those of these events whose bodies must stay.
pub async fn among(conn: &mut Session, ids: &[InboxId]) -> Result<Vec<UnbookedEvent>> {
    let unbooked = sqlx::query_as!(
        UnbookedEvent,
        r#"SELECT i.id AS "id!", unapplied.id AS "unapplied_id?",
                  unapplied.status AS "unapplied_status?", mismatch.id AS "mismatch?"
           FROM (SELECT * FROM hookledger.inbox WHERE id = ANY ($1) AND body IS NOT NULL OFFSET 0) i
           -- A replay may have to verify the whole request again, so all of a batch waits.
           LEFT JOIN LATERAL (
               SELECT id, status FROM hookledger.inbox
               WHERE id = ANY (i.id || ARRAY(
                         SELECT id FROM hookledger.events
                         WHERE part IS NOT NULL
                           AND body_id = (SELECT body_id FROM hookledger.events WHERE id = i.id)))
                 AND evidence IS NULL AND status NOT IN ('succeeded', 'discarded')
               ORDER BY id <> i.id, id
               LIMIT 1) unapplied ON true
           -- Such a mismatch goes by an ID from the body.
           LEFT JOIN LATERAL (
               SELECT id FROM hookledger.mismatches m
               WHERE i.outcome = 'unbooked' AND resolved_at IS NULL AND kind = $2
                 AND (m.provider, m.account, m.mode) = (i.provider, i.account, i.mode)
                 AND position(convert_to(m.payment_id, 'UTF8') IN i.payload) > 0
               LIMIT 1) mismatch ON true
           WHERE unapplied.id IS NOT NULL OR mismatch.id IS NOT NULL
           ORDER BY i.id"#,
        ids,
        DoubtKind::UnbookedMoney.into_str(),
    )
    .fetch_all(conn)
    .await?;
    Ok(unbooked)
}

/// Keeps these events from being reopened until the transaction ends.
pub async fn lock_markers(tx: &mut Tx, ids: &[InboxId]) -> Result<()> {
    sqlx::query!(
        "SELECT FROM hookledger.outcomes WHERE inbox_id = ANY ($1) ORDER BY inbox_id FOR UPDATE",
        ids,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
