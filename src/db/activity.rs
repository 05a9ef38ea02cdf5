//! Refusals, key uses and traffic.

use super::{Result, Session};
use crate::domain::Timestamp;
use crate::telemetry::activity::Activity;

#[derive(Default)]
struct RefusalColumns<'a> {
    endpoint: Vec<&'a str>,
    cause: Vec<&'static str>,
    count: Vec<i64>,
    last_at: Vec<Timestamp>,
    detail: Vec<&'a str>,
}

impl<'a> RefusalColumns<'a> {
    fn of(activity: &'a Activity) -> Self {
        let mut columns = Self::default();
        for ((endpoint, cause), refusals) in &activity.refusals {
            columns.endpoint.push(endpoint);
            columns.cause.push(cause.into_str());
            columns.count.push(refusals.count);
            columns.last_at.push(refusals.last_at);
            columns.detail.push(&refusals.detail);
        }
        columns
    }
}

#[derive(Default)]
struct KeyUseColumns<'a> {
    endpoint: Vec<&'a str>,
    key_id: Vec<&'a str>,
    last_used_at: Vec<Timestamp>,
}

impl<'a> KeyUseColumns<'a> {
    fn of(activity: &'a Activity) -> Self {
        let mut columns = Self::default();
        for ((endpoint, key_id), last_used_at) in &activity.key_uses {
            columns.endpoint.push(endpoint);
            columns.key_id.push(key_id);
            columns.last_used_at.push(*last_used_at);
        }
        columns
    }
}

/// Adds what a replica has counted. It is one statement, with rows in sorted order, so that
/// replicas cannot deadlock.
pub async fn add(conn: &mut Session, activity: &Activity) -> Result<()> {
    let refusals = RefusalColumns::of(activity);
    let key_uses = KeyUseColumns::of(activity);
    let refused: i64 = refusals.count.iter().sum();
    sqlx::query!(
        "WITH refused AS (
             INSERT INTO hookledger.refusals AS r (hour, endpoint, cause, count, last_at, detail)
             SELECT date_trunc('hour', now()), *
             FROM unnest($1::text[], $2::text[], $3::bigint[], $4::timestamptz[], $5::text[])
             ON CONFLICT (hour, endpoint, cause) DO UPDATE
             SET count = r.count + excluded.count,
                 last_at = excluded.last_at,
                 detail = excluded.detail
         ), used AS (
             INSERT INTO hookledger.key_uses AS k (endpoint, key_id, last_used_at)
             SELECT * FROM unnest($6::text[], $7::text[], $8::timestamptz[])
             ON CONFLICT (endpoint, key_id) DO UPDATE
             SET last_used_at = greatest(k.last_used_at, excluded.last_used_at)
         )
         INSERT INTO hookledger.traffic AS t (minute, accepted, refused, failed, longest_ms)
         VALUES (date_trunc('minute', now()), $9, $10, $11, $12)
         ON CONFLICT (minute) DO UPDATE
         SET accepted = t.accepted + $9,
             refused = t.refused + $10,
             failed = t.failed + $11,
             longest_ms = greatest(t.longest_ms, $12)",
        refusals.endpoint as _,
        refusals.cause as _,
        &refusals.count,
        &refusals.last_at,
        refusals.detail as _,
        key_uses.endpoint as _,
        key_uses.key_id as _,
        &key_uses.last_used_at,
        activity.accepted,
        refused,
        activity.failed,
        activity.longest_ms,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Deletes the counts, heartbeats, previews and signatures that are too old to matter.
pub async fn forget_old(conn: &mut Session) -> Result<()> {
    sqlx::query!(
        "WITH refusals AS (
             DELETE FROM hookledger.refusals WHERE hour < now() - interval '7 days'
         ), reads AS (
             DELETE FROM hookledger.api_reads WHERE day < current_date - 90
         ), replicas AS (
             -- A backend_pid of 0 marks a clean stop.
             DELETE FROM hookledger.replicas
             WHERE seen_at < now() - CASE backend_pid WHEN 0 THEN interval '1 hour'
                                                      ELSE interval '30 days' END
         ), previews AS (
             DELETE FROM hookledger.previews WHERE created_at < now() - interval '1 day'
         ), signatures AS (
             DELETE FROM hookledger.used_signatures WHERE expires_at < now() - interval '30 days'
         )
         DELETE FROM hookledger.traffic WHERE minute < now() - interval '7 days'"
    )
    .execute(conn)
    .await?;
    Ok(())
}
