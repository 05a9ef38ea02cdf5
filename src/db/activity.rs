//! Refusals, key uses, traffic and operators' actions.

use super::{Conn, Result, column};
use crate::telemetry::activity::Activity;

/// One statement, with rows in sorted order, so that replicas cannot deadlock.
pub async fn add(conn: &mut Conn, activity: &Activity) -> Result<()> {
    let (refusals, uses): (Vec<_>, Vec<_>) = (
        activity.refusals.iter().collect(),
        activity.key_uses.iter().collect(),
    );
    sqlx::query(
        "WITH refused AS (
             INSERT INTO hookledger.refusals AS r (hour, endpoint, cause, count, last_at, detail)
             SELECT date_trunc('hour', now()), * FROM unnest($1::text[], $2::text[], $3::bigint[], $4::timestamptz[], $5::text[])
             ON CONFLICT (hour, endpoint, cause)
             DO UPDATE SET count = r.count + excluded.count, last_at = excluded.last_at, detail = excluded.detail
         ), used AS (
             INSERT INTO hookledger.key_uses AS k SELECT * FROM unnest($6::text[], $7::text[], $8::timestamptz[])
             ON CONFLICT (endpoint, key_id) DO UPDATE SET last_used_at = greatest(k.last_used_at, excluded.last_used_at)
         )
         INSERT INTO hookledger.traffic AS t VALUES (date_trunc('minute', now()), $9, $10, $11, $12)
         ON CONFLICT (minute) DO UPDATE SET accepted = t.accepted + $9, refused = t.refused + $10, failed = t.failed + $11,
                                            longest_ms = greatest(t.longest_ms, $12)",
    )
    .bind(column(&refusals, |((endpoint, _), _)| endpoint.as_str()))
    .bind(column(&refusals, |((_, cause), _)| cause.into_str()))
    .bind(column(&refusals, |(_, seen)| seen.count))
    .bind(column(&refusals, |(_, seen)| seen.last_at))
    .bind(column(&refusals, |(_, seen)| seen.detail.as_str()))
    .bind(column(&uses, |((endpoint, _), _)| endpoint.as_str()))
    .bind(column(&uses, |((_, key_id), _)| key_id.as_str()))
    .bind(column(&uses, |(_, at)| **at))
    .bind(activity.accepted)
    .bind(refusals.iter().map(|(_, seen)| seen.count).sum::<i64>())
    .bind(activity.failed)
    .bind(activity.longest_ms)
    .execute(conn)
    .await?;
    Ok(())
}

pub async fn forget_old(conn: &mut Conn) -> Result<()> {
    let forget = sqlx::query(
        "WITH refusals AS (DELETE FROM hookledger.refusals WHERE hour < now() - interval '7 days'
         ), reads AS (DELETE FROM hookledger.api_reads WHERE day < current_date - 90
         ), replicas AS (DELETE FROM hookledger.replicas
                         WHERE seen_at < now() - CASE backend_pid WHEN 0 THEN interval '1 hour' ELSE interval '30 days' END
         ), signatures AS (DELETE FROM hookledger.used_signatures WHERE expires_at < now() - interval '30 days')
         DELETE FROM hookledger.traffic WHERE minute < now() - interval '7 days'",
    );
    forget.execute(conn).await?;
    Ok(())
}

pub async fn begin_action(
    conn: &mut Conn,
    actor: &str,
    via: &str,
    details: &serde_json::Value,
    reason: Option<&str>,
) -> Result<i64> {
    let begin = sqlx::query_scalar(
        "INSERT INTO hookledger.actions (actor, via, action, details, reason)
         VALUES ($1, $2, $3->>'action', jsonb_strip_nulls($3 - 'action'), $4) RETURNING id",
    );
    Ok(begin
        .bind(actor)
        .bind(via)
        .bind(details)
        .bind(reason)
        .fetch_one(conn)
        .await?)
}

pub async fn end_action(conn: &mut Conn, id: i64, result: &str) -> Result<()> {
    sqlx::query("UPDATE hookledger.actions SET result = $2 WHERE id = $1")
        .bind(id)
        .bind(result)
        .execute(conn)
        .await?;
    Ok(())
}
