//! Each destination's row. Whoever adds or finishes deliveries holds its lock, so that no lane is left
//! with no delivery due, or with two.

use sqlx::Row;

use super::feed::like;
use super::{Conn, Result, Tx, column};
use crate::domain::Timestamp;
use crate::domain::delivery::Health;
use crate::domain::message::Subscription;

/// A new destination begins at the end of the feed.
pub async fn register(conn: &mut Conn, name: &str, subscription: &Subscription) -> Result<()> {
    sqlx::query(
        "INSERT INTO hookledger.destinations (name, patterns, modes, names_modes, position)
         VALUES ($1, $2, $3, $4, (SELECT coalesce(max(position), 0) FROM hookledger.feed))
         ON CONFLICT (name) DO UPDATE SET patterns = $2, modes = $3, names_modes = $4, seen_at = now()",
    )
    .bind(name)
    .bind(like(&subscription.types))
    .bind(column(&subscription.modes, |mode| mode.as_str()))
    .bind(subscription.names_modes)
    .execute(conn)
    .await?;
    Ok(())
}

/// Keeps test messages from the destinations that name no modes.
pub async fn default_to_live(conn: &mut Conn) -> Result<()> {
    let restrict =
        "UPDATE hookledger.destinations SET modes = '{live}' WHERE NOT names_modes AND modes <> '{live}'";
    sqlx::query(restrict).execute(conn).await?;
    Ok(())
}

#[derive(sqlx::FromRow)]
pub struct Outlook {
    pub unpublished: bool,
    /// Messages wait to become its deliveries, or a delivery can go out.
    pub has_work: bool,
}

pub async fn outlook(conn: &mut Conn, name: &str) -> Result<Outlook> {
    let outlook = sqlx::query_as(
        "SELECT EXISTS (TABLE hookledger.unpublished) AS unpublished,
                EXISTS (SELECT FROM hookledger.feed WHERE position > d.position)
                OR (paused IS NULL AND quiet_until <= now() AND coalesce(
                    (SELECT min(due_at) FROM hookledger.deliveries WHERE destination = $1 AND due_at IS NOT NULL) <= now(), false)
                ) AS has_work
         FROM hookledger.destinations d WHERE name = $1",
    );
    Ok(outlook.bind(name).fetch_one(conn).await?)
}

pub struct Locked {
    pub name: String,
    pub health: Health,
    pub position: i64,
    /// The feed goes on past `position`.
    pub behind: bool,
    pub now: Timestamp,
}

pub async fn lock(tx: &mut Tx, name: &str) -> Result<Option<Locked>> {
    let lock = sqlx::query(
        "SELECT failures, quiet_until, paused, position, now(),
                EXISTS (SELECT FROM hookledger.feed WHERE position > d.position) AS behind
         FROM hookledger.destinations d WHERE name = $1 FOR UPDATE",
    );
    let Some(row) = lock.bind(name).fetch_optional(&mut **tx).await? else { return Ok(None) };
    let health = Health {
        failures: row.try_get("failures")?,
        quiet_until: row.try_get("quiet_until")?,
        paused: row.try_get("paused")?,
    };
    Ok(Some(Locked {
        name: name.to_owned(),
        health,
        position: row.try_get("position")?,
        behind: row.try_get("behind")?,
        now: row.try_get("now")?,
    }))
}

impl Locked {
    pub async fn save(&self, tx: &mut Tx) -> Result<()> {
        let save = sqlx::query(
            "UPDATE hookledger.destinations SET position = $2, failures = $3, quiet_until = $4, paused = $5, seen_at = now()
             WHERE name = $1 AND (position, failures, quiet_until, paused) IS DISTINCT FROM ($2, $3, $4, $5)",
        );
        let Health { failures, quiet_until, paused } = &self.health;
        save.bind(&self.name)
            .bind(self.position)
            .bind(failures)
            .bind(quiet_until)
            .bind(paused)
            .execute(&mut **tx)
            .await?;
        Ok(())
    }
}
