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

/// How far a destination is.
pub struct Standing {
    pub name: String,
    /// The feed up to here has been turned into deliveries.
    pub position: i64,
    pub is_behind_feed: bool,
    /// A delivery can go out, or the destination has no row yet.
    pub has_work: bool,
}

pub async fn standings(conn: &mut Session, names: &[String]) -> Result<Vec<Standing>> {
    let standings = sqlx::query_as!(
        Standing,
        r#"SELECT asked.name AS "name!",
                  coalesce(position, 0) AS "position!",
                  coalesce(position < (SELECT max(position) FROM hookledger.feed), false)
                      AS "is_behind_feed!",
                  d.name IS NULL
                      OR (paused IS NULL
                          AND quiet_until <= now()
                          AND (SELECT min(due_at) FROM hookledger.deliveries
                               WHERE destination = d.name AND due_at BETWEEN d.due_from AND now())
                              IS NOT NULL)
                      AS "has_work!"
           FROM unnest($1::text[]) AS asked (name)
           LEFT JOIN LATERAL (SELECT * FROM hookledger.destinations WHERE name = asked.name OFFSET 0) d
               ON true"#,
        names,
    )
    .fetch_all(conn)
    .await?;
    Ok(standings)
}

/// Locks those of these destinations that are at this position of the feed, and returns their
/// names. It passes over any that is busy, so that the others need not wait for it.
pub async fn try_lock_at(tx: &mut Tx, names: &[String], position: i64) -> Result<Vec<String>> {
    let locked = sqlx::query_scalar!(
        "SELECT name FROM hookledger.destinations
         WHERE name = ANY ($1) AND position = $2
         FOR UPDATE SKIP LOCKED",
        names,
        position,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(locked)
}

/// Moves these locked destinations on in the feed, once their deliveries are added.
pub async fn advance(tx: &mut Tx, names: &[String], position: i64) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.destinations
         SET position = $2, due_from = least(due_from, now()), seen_at = now()
         WHERE name = ANY ($1)",
        names,
        position,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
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
    /// With a rate, the earliest time for the next message.
    pub next_slot_at: Timestamp,
    /// A restore is unfinished, so nothing may go out.
    pub awaits_restore: bool,
    /// The transaction's time.
    pub now: Timestamp,
}

/// Waits for the destination's lock. `None` if it has no row.
pub async fn lock(tx: &mut Tx, name: &str) -> Result<Option<LockedDestination>> {
    let destination = sqlx::query!(
        r#"SELECT failures, quiet_until, paused, position, next_slot_at,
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
        next_slot_at: row.next_slot_at,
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
                 next_slot_at = $7,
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
            self.next_slot_at,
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
