//! Refusals, actions, and the figures that say how things stand.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use super::select::{Page, Select};
use crate::db::{Result, Session, old_transactions};
use crate::domain::Timestamp;
use crate::domain::account::APP;
use crate::domain::order::discrepancy::DiscrepancyKind;

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
#[schemars(rename = "Refusal")]
pub struct RefusalCount {
    pub id: i64,
    pub hour: Timestamp,
    pub endpoint: String,
    pub cause: String,
    pub count: i64,
    pub last_at: Timestamp,
    pub detail: String,
}

pub async fn refusals(conn: &mut Session, page: Page) -> Result<Vec<RefusalCount>> {
    let select = Select::new(
        "SELECT id, hour, endpoint, cause, count, last_at, detail
         FROM hookledger.refusals",
    );
    select.page(conn, "id", page).await
}

/// What an endpoint's `allow_from` has refused in the last hour or two.
#[derive(Serialize, JsonSchema)]
pub struct AddressRefusals {
    pub endpoint: String,
    pub count: i64,
    /// Why one of the latest was refused, with its address.
    pub detail: String,
}

/// A detail about a proxy is preferred, since a stranger's request could otherwise hide it.
pub async fn address_refusals(conn: &mut Session) -> Result<Vec<AddressRefusals>> {
    let refusals = sqlx::query_as!(
        AddressRefusals,
        r#"SELECT DISTINCT ON (endpoint)
                  endpoint, sum(count) OVER (PARTITION BY endpoint)::bigint AS "count!", detail
           FROM hookledger.refusals
           WHERE last_at > now() - interval '1 hour'
             AND cause IN ('address_not_allowed', 'untrusted_proxy', 'no_forwarded_address')
           ORDER BY endpoint, cause = 'address_not_allowed', last_at DESC"#
    )
    .fetch_all(conn)
    .await?;
    Ok(refusals)
}

/// Open work. Each figure comes from the queue or from a small index, never from the inbox as a
/// whole.
#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "Counts")]
pub struct OpenWork {
    pub queued: i64,
    pub oldest_queued_at: Option<Timestamp>,
    pub retrying: i64,
    pub waiting: i64,
    pub held: i64,
    pub dead_letters: i64,
    pub oldest_dead_letter_at: Option<Timestamp>,
    pub conflicts: i64,
    pub mismatches: i64,
    pub lookups: i64,
    /// In the last hour or two.
    pub refusals: i64,
    /// In the same time, for `server.max_connections`.
    pub connections_refused: i64,
    /// In the same time, the requests that named an unknown endpoint.
    pub refusals_without_endpoint: i64,
    pub oldest_transaction_at: Option<Timestamp>,
    /// Whose that transaction is.
    pub oldest_transaction: Option<String>,
    pub now: Timestamp,
}

pub async fn counts(conn: &mut Session) -> Result<OpenWork> {
    // Refusals that belong to no endpoint are recorded under `-`.
    let mut counts = sqlx::query_as!(
        OpenWork,
        r#"SELECT (SELECT count(*) FROM hookledger.queue) AS "queued!",
                  (SELECT coalesce(
                       (SELECT processed_at FROM hookledger.outcomes WHERE inbox_id = e.id),
                       received_at)
                   FROM hookledger.events e
                   WHERE id = (SELECT min(inbox_id) FROM hookledger.queue)) AS oldest_queued_at,
                  count(*) FILTER (WHERE status = 'retrying') AS "retrying!",
                  count(*) FILTER (WHERE status = 'waiting') AS "waiting!",
                  count(*) FILTER (WHERE status = 'held') AS "held!",
                  count(*) FILTER (WHERE status = 'failed') AS "dead_letters!",
                  min(processed_at) FILTER (WHERE status = 'failed') AS oldest_dead_letter_at,
                  (SELECT count(*) FROM hookledger.conflicts
                   WHERE resolved_at IS NULL) AS "conflicts!",
                  (SELECT count(*) FROM hookledger.mismatches
                   WHERE resolved_at IS NULL) AS "mismatches!",
                  (SELECT count(*) FROM hookledger.lookups) AS "lookups!",
                  (SELECT coalesce(sum(count), 0)::bigint FROM hookledger.refusals
                   WHERE last_at > now() - interval '1 hour' AND endpoint <> '-') AS "refusals!",
                  (SELECT coalesce(sum(count), 0)::bigint FROM hookledger.refusals
                   WHERE last_at > now() - interval '1 hour' AND endpoint = '-'
                     AND cause = 'unavailable') AS "connections_refused!",
                  (SELECT coalesce(sum(count), 0)::bigint FROM hookledger.refusals
                   WHERE last_at > now() - interval '1 hour' AND endpoint = '-'
                     AND cause = 'unknown_endpoint') AS "refusals_without_endpoint!",
                  NULL::timestamptz AS oldest_transaction_at,
                  NULL::text AS oldest_transaction,
                  now() AS "now!"
           FROM hookledger.outcomes
           WHERE status IN ('retrying', 'waiting', 'held', 'failed')"#
    )
    .fetch_one(&mut *conn)
    .await?;

    if let Some(oldest) = old_transactions::oldest(conn).await? {
        counts.oldest_transaction_at = Some(oldest.since);
        counts.oldest_transaction = Some(oldest.holder);
    }
    Ok(counts)
}

/// How many of the open mismatches are about orders, for each kind that an order can have.
pub async fn order_mismatches(conn: &mut Session) -> Result<BTreeMap<&'static str, i64>> {
    let rows = sqlx::query!(
        r#"SELECT kind, count(*) AS "open!"
           FROM hookledger.mismatches
           WHERE resolved_at IS NULL AND provider = $1
           GROUP BY kind"#,
        APP,
    )
    .fetch_all(conn)
    .await?;

    let mut by_kind = BTreeMap::new();
    for kind in DiscrepancyKind::VARIANTS {
        let kind = kind.into_str();
        let row = rows.iter().find(|row| row.kind == kind);
        by_kind.insert(kind, row.map_or(0, |row| row.open));
    }
    Ok(by_kind)
}

#[derive(Serialize, JsonSchema)]
pub struct KeyUse {
    pub endpoint: String,
    pub key_id: String,
    pub last_used_at: Option<Timestamp>,
    /// False for a key that has left the configuration, or whose secret cannot be read here.
    pub configured: bool,
    pub until: Option<Timestamp>,
}

/// Each key that was ever used. What the configuration says of it is for the caller to fill in.
pub async fn key_uses(conn: &mut Session) -> Result<Vec<KeyUse>> {
    let uses = sqlx::query_as!(
        KeyUse,
        r#"SELECT endpoint, key_id, last_used_at AS "last_used_at?",
                  false AS "configured!", NULL::timestamptz AS until
           FROM hookledger.key_uses
           ORDER BY endpoint, last_used_at DESC"#
    )
    .fetch_all(conn)
    .await?;
    Ok(uses)
}

#[derive(Serialize, JsonSchema)]
pub struct Coverage {
    pub provider: String,
    pub account: String,
    pub mode: String,
    pub complete_until: Option<Timestamp>,
    /// Why the scheduled reconciliation has stopped.
    pub last_error: Option<String>,
}

/// How far each account is reconciled. The list is cut off, so stopped schedules come first, and
/// sub-accounts last.
pub async fn coverage(conn: &mut Session) -> Result<Vec<Coverage>> {
    let coverage = sqlx::query_as!(
        Coverage,
        r#"SELECT provider AS "provider!", account AS "account!", mode AS "mode!",
                  complete_until AS "complete_until?", last_error AS "last_error?"
           FROM hookledger.coverage
           FULL JOIN (SELECT * FROM hookledger.reconciliations WHERE request = 'schedule') r
               USING (provider, account, mode)
           ORDER BY last_error IS NULL, account LIKE '%/%', complete_until, provider, account, mode
           LIMIT 200"#
    )
    .fetch_all(conn)
    .await?;
    Ok(coverage)
}

#[derive(Serialize, JsonSchema)]
pub struct Traffic {
    pub from: Timestamp,
    pub accepted: i64,
    pub refused: i64,
    /// Attempts that ended in a retry or a dead letter.
    pub failed: i64,
    /// The longest that an event waited for its first result.
    pub longest_ms: i64,
}

/// The last 60 steps of `minutes` each, oldest first.
pub async fn traffic(conn: &mut Session, minutes: i32) -> Result<Vec<Traffic>> {
    let traffic = sqlx::query_as!(
        Traffic,
        r#"SELECT step AS "from!",
                  coalesce(sum(accepted), 0)::bigint AS "accepted!",
                  coalesce(sum(refused), 0)::bigint AS "refused!",
                  coalesce(sum(failed), 0)::bigint AS "failed!",
                  coalesce(max(longest_ms), 0) AS "longest_ms!"
           FROM make_interval(mins => $1) size,
                date_bin(size, now(), 'epoch') last,
                generate_series(last - 59 * size, last, size) step
           LEFT JOIN hookledger.traffic
               ON minute >= step AND minute < step + make_interval(mins => $1)
           GROUP BY step
           ORDER BY step"#,
        minutes,
    )
    .fetch_all(conn)
    .await?;
    Ok(traffic)
}
