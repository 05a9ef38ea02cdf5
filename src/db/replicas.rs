//! The replicas' heartbeats.

use serde::Serialize;
use sqlx::types::Json;

use super::{Conn, Result};
use crate::config::{Role, Summary};
use crate::domain::Timestamp;

use crate::telemetry::pulse::Stall;

#[derive(Clone, Serialize, schemars::JsonSchema, sqlx::FromRow)]
pub struct Replica {
    /// Its host's name and its port.
    pub name: String,
    #[sqlx(try_from = "String")]
    pub role: Role,
    pub version: String,
    /// When it started, or last took a changed configuration.
    pub configured_at: Timestamp,
    pub seen_at: Timestamp,
    /// Its loops that get nothing done.
    #[sqlx(json)]
    pub stalled: Vec<Stall>,
    #[serde(skip)]
    #[sqlx(json)]
    pub settings: Summary,
    /// Its last heartbeat is at most half a minute old, and the session that sent it is still there.
    #[serde(skip)]
    pub is_running: bool,
}

impl Replica {
    pub fn stalled_names(&self) -> String {
        self.stalled
            .iter()
            .map(|stall| stall.name.as_str())
            .collect::<Vec<_>>()
            .join(", ")
    }
}

/// Those that have sent a heartbeat in the last ten minutes, which is longer than a restart takes.
pub async fn heard_lately(conn: &mut Conn) -> Result<Vec<Replica>> {
    let replicas = sqlx::query_as(
        "SELECT name, role, version, configured_at, seen_at, stalled, settings,
                seen_at > now() - interval '30 seconds' AND EXISTS (
                    SELECT FROM pg_stat_get_activity(backend_pid)
                    WHERE datid = (SELECT oid FROM pg_database WHERE datname = current_database())) AS is_running
         FROM hookledger.replicas WHERE seen_at > now() - interval '10 minutes' ORDER BY name, configured_at",
    );
    Ok(replicas.fetch_all(conn).await?)
}

pub struct Heartbeat<'a> {
    pub id: i64,
    pub name: &'a str,
    pub role: Role,
    /// Its place among this replica's heartbeats.
    pub number: i64,
    pub settings: &'a Summary,
    pub stalled: &'a [Stall],
}

/// What the replica's row has said so far.
#[derive(sqlx::FromRow)]
pub struct Recorded {
    pub heartbeats: i64,
    pub seen_at: Timestamp,
}

pub async fn recorded(conn: &mut Conn, id: i64) -> Result<Option<Recorded>> {
    let recorded =
        sqlx::query_as("SELECT heartbeats, seen_at FROM hookledger.replicas WHERE id = $1");
    Ok(recorded.bind(id).fetch_optional(conn).await?)
}

/// Returns the database's time.
pub async fn record(conn: &mut Conn, heartbeat: &Heartbeat<'_>) -> Result<Timestamp> {
    // Settings that are the same keep their stored value, which is then not written again.
    let record = sqlx::query_scalar(
        "INSERT INTO hookledger.replicas AS r (id, name, role, version, heartbeats, backend_pid, settings, stalled)
         VALUES ($1, $2, $3, $4, $5, pg_backend_pid(), $6, $7)
         ON CONFLICT (id) DO UPDATE SET seen_at = now(), heartbeats = $5, backend_pid = pg_backend_pid(), stalled = $7,
             settings = CASE WHEN r.settings = $6 THEN r.settings ELSE $6 END,
             configured_at = CASE WHEN r.settings = $6 THEN r.configured_at ELSE now() END
         WHERE r.heartbeats < $5
         RETURNING seen_at",
    )
    .bind(heartbeat.id)
    .bind(heartbeat.name)
    .bind(heartbeat.role.into_str())
    .bind(env!("CARGO_PKG_VERSION"))
    .bind(heartbeat.number)
    .bind(Json(heartbeat.settings))
    .bind(Json(heartbeat.stalled));
    Ok(record.fetch_one(conn).await?)
}

/// Its row stays, since it may only be restarting.
pub async fn note_stopped(conn: &mut Conn, id: i64) -> Result<()> {
    sqlx::query("UPDATE hookledger.replicas SET backend_pid = 0, seen_at = now() WHERE id = $1")
        .bind(id)
        .execute(conn)
        .await?;
    Ok(())
}
