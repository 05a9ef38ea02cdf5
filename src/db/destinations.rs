//! Each destination's row. Whoever adds or finishes deliveries holds its lock, so that no lane is left
//! with no delivery due, or with two.

use sqlx::Row;

use super::{Conn, Result, Tx};
use crate::domain::Timestamp;
use crate::domain::delivery::Health;

/// A new destination begins at the end of the feed.
pub async fn register(conn: &mut Conn, names: &[&str]) -> Result<()> {
    let register = sqlx::query(
        "INSERT INTO hookledger.destinations (name, position)
         SELECT name, (SELECT coalesce(max(position), 0) FROM hookledger.feed) FROM unnest($1::text[]) name ORDER BY name
         ON CONFLICT (name) DO UPDATE SET seen_at = now(), due_from = 'epoch'",
    );
    register.bind(names).execute(conn).await?;
    Ok(())
}

/// Keeps every sender from recording an attempt until the transaction ends.
pub async fn lock_all(tx: &mut Tx) -> Result<()> {
    sqlx::query("SELECT FROM hookledger.destinations ORDER BY name FOR UPDATE")
        .execute(&mut **tx)
        .await?;
    Ok(())
}

/// Whether messages wait to become its deliveries, or a delivery can go out. `None` if it has no row.
pub async fn has_work(conn: &mut Conn, name: &str) -> Result<Option<bool>> {
    let has_work = sqlx::query_scalar(
        "SELECT EXISTS (SELECT FROM hookledger.feed WHERE position > d.position)
             OR (paused IS NULL AND quiet_until <= now() AND (
                 SELECT min(due_at) FROM hookledger.deliveries WHERE destination = $1 AND due_at BETWEEN d.due_from AND now()
             ) IS NOT NULL)
         FROM hookledger.destinations d WHERE name = $1",
    );
    Ok(has_work.bind(name).fetch_optional(conn).await?)
}

pub struct Locked {
    pub name: String,
    pub health: Health,
    pub position: i64,
    /// The feed goes on past `position`.
    pub behind: bool,
    /// No delivery is due before this, nor will one be that this transaction makes due. An old transaction keeps
    /// the index entries of finished ones from being cleared, and a search from here passes them by.
    pub due_from: Timestamp,
    /// A restore is unfinished, so nothing may go out.
    pub awaits_restore: bool,
    pub now: Timestamp,
}

pub async fn lock(tx: &mut Tx, name: &str) -> Result<Option<Locked>> {
    let lock = sqlx::query(
        "SELECT failures, quiet_until, paused, position, now(), least(due_from, now()) AS due_from,
                EXISTS (SELECT FROM hookledger.restores WHERE finished_at IS NULL) AS awaits_restore,
                EXISTS (SELECT FROM hookledger.feed WHERE position > d.position) AS behind
         FROM hookledger.destinations d WHERE name = $1 FOR UPDATE",
    );
    let Some(row) = lock.bind(name).fetch_optional(&mut **tx).await? else {
        return Ok(None);
    };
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
        due_from: row.try_get("due_from")?,
        awaits_restore: row.try_get("awaits_restore")?,
        now: row.try_get("now")?,
    }))
}

impl Locked {
    /// Whoever makes a delivery due calls this.
    pub async fn save(&self, tx: &mut Tx) -> Result<()> {
        let save = sqlx::query(
            "UPDATE hookledger.destinations SET position = $2, failures = $3, quiet_until = $4, paused = $5, seen_at = now(),
                 due_from = coalesce(
                     (SELECT min(due_at) FROM hookledger.deliveries WHERE destination = $1 AND due_at BETWEEN $6 AND now()), now())
             WHERE name = $1",
        );
        let Health {
            failures,
            quiet_until,
            paused,
        } = &self.health;
        let save = save
            .bind(&self.name)
            .bind(self.position)
            .bind(failures)
            .bind(quiet_until)
            .bind(paused);
        save.bind(self.due_from).execute(&mut **tx).await?;
        Ok(())
    }

    pub async fn delete(self, tx: &mut Tx) -> Result<()> {
        sqlx::query("DELETE FROM hookledger.destinations WHERE name = $1")
            .bind(self.name)
            .execute(&mut **tx)
            .await?;
        Ok(())
    }
}
