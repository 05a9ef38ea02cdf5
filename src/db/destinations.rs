//! Each destination's row. Whoever adds or finishes deliveries holds its lock, so that no lane is
//! left with no delivery due, or with two.

use super::{Result, Session, Tx};
use crate::domain::Timestamp;
use crate::domain::delivery::DestinationHealth;

/// Gives each of these destinations a row. A new destination begins at the end of the feed.
pub async fn register(conn: &mut Session, names: &[&str]) -> Result<()> {
    sqlx::query!(
        "INSERT INTO hookledger.destinations (name, position)
         SELECT name, (SELECT coalesce(max(position), 0) FROM hookledger.feed)
         FROM unnest($1::text[]) name
         ORDER BY name
         ON CONFLICT (name) DO UPDATE SET seen_at = now(), due_from = 'epoch'",
        names as _,
    )
    .execute(conn)
    .await?;
    Ok(())
}

pub async fn names(conn: &mut Session) -> Result<Vec<String>> {
    let names = sqlx::query_scalar!("SELECT name FROM hookledger.destinations ORDER BY name")
        .fetch_all(conn)
        .await?;
    Ok(names)
}

/// Keeps every sender from recording an attempt until the transaction ends.
pub async fn lock_all(tx: &mut Tx) -> Result<()> {
    sqlx::query!("SELECT FROM hookledger.destinations ORDER BY name FOR UPDATE")
        .execute(&mut **tx)
        .await?;
    Ok(())
}

/// Whether messages wait to become the destination's deliveries, or a delivery can go out. `None`
/// if the destination has no row.
pub async fn has_work(conn: &mut Session, name: &str) -> Result<Option<bool>> {
    let has_work = sqlx::query_scalar!(
        r#"SELECT EXISTS (SELECT FROM hookledger.feed WHERE position > d.position)
               OR (paused IS NULL
                   AND quiet_until <= now()
                   AND (SELECT min(due_at) FROM hookledger.deliveries
                        WHERE destination = $1 AND due_at BETWEEN d.due_from AND now()) IS NOT NULL)
               AS "has_work!"
           FROM hookledger.destinations d
           WHERE name = $1"#,
        name,
    )
    .fetch_optional(conn)
    .await?;
    Ok(has_work)
}

/// A destination whose row this transaction holds.
pub struct LockedDestination {
    pub name: String,
    pub health: DestinationHealth,
    /// The feed up to here has been turned into deliveries.
    pub position: i64,
    /// The feed goes on past `position`.
    pub is_behind_feed: bool,
    /// No delivery is due before this, nor will one be that this transaction makes due. An old
    /// transaction keeps the index entries of finished deliveries from being cleared, and a search
    /// from here passes them by.
    pub due_from: Timestamp,
    /// A restore is unfinished, so nothing may go out.
    pub awaits_restore: bool,
    /// The transaction's time.
    pub now: Timestamp,
}

/// Waits for the destination's lock. `None` if it has no row.
pub async fn lock(tx: &mut Tx, name: &str) -> Result<Option<LockedDestination>> {
    let destination = sqlx::query!(
        r#"SELECT failures, quiet_until, paused, position,
                  now() AS "now!",
                  least(due_from, now()) AS "due_from!",
                  EXISTS (SELECT FROM hookledger.restores WHERE finished_at IS NULL)
                      AS "awaits_restore!",
                  EXISTS (SELECT FROM hookledger.feed WHERE position > d.position) AS "behind!"
           FROM hookledger.destinations d
           WHERE name = $1
           FOR UPDATE"#,
        name,
    )
    .map(|row| LockedDestination {
        name: name.to_owned(),
        health: DestinationHealth {
            failures: row.failures,
            quiet_until: row.quiet_until,
            paused: row.paused,
        },
        position: row.position,
        is_behind_feed: row.behind,
        due_from: row.due_from,
        awaits_restore: row.awaits_restore,
        now: row.now,
    })
    .fetch_optional(&mut **tx)
    .await?;
    Ok(destination)
}

impl LockedDestination {
    /// Writes the position and the health, and finds `due_from` anew. Whoever makes a delivery due
    /// must call this.
    pub async fn save(&self, tx: &mut Tx) -> Result<()> {
        sqlx::query!(
            "UPDATE hookledger.destinations
             SET position = $2, failures = $3, quiet_until = $4, paused = $5, seen_at = now(),
                 due_from = coalesce((SELECT min(due_at) FROM hookledger.deliveries
                                      WHERE destination = $1 AND due_at BETWEEN $6 AND now()),
                                     now())
             WHERE name = $1",
            self.name,
            self.position,
            self.health.failures,
            self.health.quiet_until,
            self.health.paused,
            self.due_from,
        )
        .execute(&mut **tx)
        .await?;
        Ok(())
    }

    pub async fn delete(self, tx: &mut Tx) -> Result<()> {
        sqlx::query!(
            "DELETE FROM hookledger.destinations WHERE name = $1",
            self.name
        )
        .execute(&mut **tx)
        .await?;
        Ok(())
    }
}
