//! The replicas' heartbeats.

use serde::Serialize;
use sqlx::types::Json;

use super::{Result, Session};
use crate::config::{Role, Summary};
use crate::domain::Timestamp;
use crate::telemetry::loop_health::Stall;

#[derive(Clone, Serialize, schemars::JsonSchema)]
pub struct Replica {
    /// Its host's name and its port.
    pub name: String,
    pub role: Role,
    pub version: String,
    /// When it started, or last took a changed configuration.
    pub configured_at: Timestamp,
    pub seen_at: Timestamp,
    /// Its loops that get nothing done.
    pub stalled: Vec<Stall>,
    #[serde(skip)]
    pub settings: Summary,
    /// Its last heartbeat is at most half a minute old, and the session that sent it is still
    /// there.
    #[serde(skip)]
    pub is_running: bool,
}

impl Replica {
    /// The names of its stalled loops, with commas between them.
    pub fn stalled_names(&self) -> String {
        let names: Vec<&str> = self
            .stalled
            .iter()
            .map(|stall| stall.name.as_str())
            .collect();
        names.join(", ")
    }
}

struct ReplicaRow {
    name: String,
    role: Role,
    version: String,
    configured_at: Timestamp,
    seen_at: Timestamp,
    stalled: Json<Vec<Stall>>,
    settings: Summary,
    is_running: bool,
}

/// The replicas that have sent a heartbeat in the last ten minutes, which is longer than a restart
/// takes.
pub async fn recently_seen(conn: &mut Session) -> Result<Vec<Replica>> {
    let replicas = sqlx::query_as!(
        ReplicaRow,
        r#"SELECT name, role AS "role: Role", version, configured_at, seen_at,
                  stalled AS "stalled: _", settings AS "settings: Summary",
                  seen_at > now() - interval '30 seconds' AND EXISTS (
                      SELECT FROM pg_stat_get_activity(backend_pid)
                      WHERE datid = (SELECT oid FROM pg_database WHERE datname = current_database())
                  ) AS "is_running!"
           FROM hookledger.replicas
           WHERE seen_at > now() - interval '10 minutes'
           ORDER BY name, configured_at"#
    )
    .map(|row| Replica {
        name: row.name,
        role: row.role,
        version: row.version,
        configured_at: row.configured_at,
        seen_at: row.seen_at,
        stalled: row.stalled.into_inner(),
        settings: row.settings,
        is_running: row.is_running,
    })
    .fetch_all(conn)
    .await?;
    Ok(replicas)
}

/// What a replica says of itself.
pub struct Heartbeat<'a> {
    /// The replica's ID.
    pub id: i64,
    pub name: &'a str,
    pub role: Role,
    /// Its place among this replica's heartbeats.
    pub number: i64,
    pub settings: &'a Summary,
    pub stalled: &'a [Stall],
}

/// What a replica's row has said so far.
pub struct LastHeartbeat {
    pub heartbeats: i64,
    pub seen_at: Timestamp,
}

/// `None` if the replica has no row.
pub async fn last_heartbeat(conn: &mut Session, id: i64) -> Result<Option<LastHeartbeat>> {
    let last_heartbeat = sqlx::query_as!(
        LastHeartbeat,
        "SELECT heartbeats, seen_at FROM hookledger.replicas WHERE id = $1",
        id,
    )
    .fetch_optional(conn)
    .await?;
    Ok(last_heartbeat)
}

/// Writes a heartbeat, and returns the database's time.
pub async fn record(conn: &mut Session, heartbeat: &Heartbeat<'_>) -> Result<Timestamp> {
    let seen_at = sqlx::query_scalar!(
        "INSERT INTO hookledger.replicas AS r
             (id, name, role, version, heartbeats, backend_pid, settings, stalled)
         VALUES ($1, $2, $3, $4, $5, pg_backend_pid(), $6, $7)
         ON CONFLICT (id) DO UPDATE
         SET seen_at = now(), heartbeats = $5, backend_pid = pg_backend_pid(), stalled = $7,
             -- Settings that are the same keep their stored value, which is then not written again.
             settings = CASE WHEN r.settings = $6 THEN r.settings ELSE $6 END,
             configured_at = CASE WHEN r.settings = $6 THEN r.configured_at ELSE now() END
         WHERE r.heartbeats < $5
         RETURNING seen_at",
        heartbeat.id,
        heartbeat.name,
        heartbeat.role.into_str(),
        env!("CARGO_PKG_VERSION"),
        heartbeat.number,
        Json(heartbeat.settings) as _,
        Json(heartbeat.stalled) as _,
    )
    .fetch_one(conn)
    .await?;
    Ok(seen_at)
}

/// Notes a clean stop. The replica's row stays, since it may only be restarting.
pub async fn note_stopped(conn: &mut Session, id: i64) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.replicas SET backend_pid = 0, seen_at = now() WHERE id = $1",
        id,
    )
    .execute(conn)
    .await?;
    Ok(())
}
