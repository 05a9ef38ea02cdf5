//! Erasing what is stored of an event apart from its own body: in a conflict, or in a batch that was
//! stored for another event.

use std::ops::Range;

use crate::db::{Result, Session, Tx};
use crate::domain::InboxId;

/// The row that holds a request.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Body(i64),
    Conflict(i64),
}

pub struct EventInBatch {
    pub id: InboxId,
    /// Where its item begins.
    pub start: i32,
    pub is_erased: bool,
}

/// The events whose body is a part of this one.
pub async fn events_in(conn: &mut Session, body_id: i64) -> Result<Vec<EventInBatch>> {
    let events = sqlx::query_as!(
        EventInBatch,
        r#"SELECT id, lower(part) AS "start!",
                  (SELECT erased FROM hookledger.outcomes WHERE inbox_id = e.id) IS TRUE
                      AS "is_erased!"
           FROM hookledger.events e
           WHERE body_id = $1 AND part IS NOT NULL
           ORDER BY id"#,
        body_id,
    )
    .fetch_all(conn)
    .await?;
    Ok(events)
}

/// Overwrites an item with an empty object and blanks, so that the others stay where they are.
/// Returns whether the item was still there.
pub async fn blank(tx: &mut Tx, place: Place, part: &Range<usize>, item: &[u8]) -> Result<bool> {
    let first_byte = part.start as i32 + 1;
    let mut blanks = b"{}".to_vec();
    blanks.resize(item.len(), b' ');

    let statement = match place {
        Place::Body(id) => sqlx::query!(
            "UPDATE hookledger.bodies
             SET body = overlay(body PLACING $4::bytea FROM $2::int),
                 -- A body that somebody had altered must go on failing the audit.
                 sha256 = CASE WHEN sha256(body) = sha256
                               THEN sha256(overlay(body PLACING $4 FROM $2)) ELSE sha256 END
             WHERE id = $1 AND substring(body FROM $2 FOR length($3::bytea)) = $3",
            id,
            first_byte,
            item,
            blanks,
        ),
        Place::Conflict(id) => sqlx::query!(
            "UPDATE hookledger.conflicts
             SET body = overlay(body PLACING $4::bytea FROM $2::int)
             WHERE id = $1 AND substring(body FROM $2 FOR length($3::bytea)) = $3",
            id,
            first_byte,
            item,
            blanks,
        ),
    };
    let blanked = statement.execute(&mut **tx).await?;
    Ok(blanked.rows_affected() > 0)
}

/// Closes a conflict whose other body is erased. Returns whether it was open.
pub async fn close_conflict(tx: &mut Tx, id: i64) -> Result<bool> {
    let closed = sqlx::query!(
        "UPDATE hookledger.conflicts
         SET resolved_at = now(), resolution = 'erased'
         WHERE id = $1 AND resolved_at IS NULL",
        id,
    )
    .execute(&mut **tx)
    .await?;
    Ok(closed.rows_affected() > 0)
}
