//! What can still change a month's figures. A thing bears on the month if its money first moved
//! before the month's end, or if nothing says when.

use serde_json::Value;

use super::period::Period;
use crate::db::{Result, Session};
use crate::domain::Timestamp;
use crate::domain::money::Currency;

pub struct OpenMismatch {
    pub id: i64,
    pub kind: String,
    pub entity_id: String,
    pub ours: Option<Value>,
    pub theirs: Option<Value>,
    /// How many there are in all.
    pub total: i64,
}

/// Those of orders, subscriptions and invoices are left out, since they move no money.
pub async fn mismatches(
    conn: &mut Session,
    period: &Period,
    limit: i64,
) -> Result<Vec<OpenMismatch>> {
    let mismatches = sqlx::query_as!(
        OpenMismatch,
        r#"SELECT id, kind, payment_id AS entity_id, ours, theirs, count(*) OVER () AS "total!"
           FROM hookledger.mismatches m
           WHERE resolved_at IS NULL AND mode = $1 AND provider <> 'app'
             AND coalesce(
                 hookledger.first_moved_at(payment_id, provider, account, mode) < $2,
                 NOT EXISTS (SELECT FROM hookledger.billing_records b
                             WHERE (b.entity_id, b.provider, b.account, b.mode)
                                 = (m.payment_id, m.provider, m.account, m.mode)))
           ORDER BY id
           LIMIT $3"#,
        period.mode.into_str(),
        period.ends_at,
        limit,
    )
    .fetch_all(conn)
    .await?;
    Ok(mismatches)
}

pub struct ShortCoverage {
    pub provider: String,
    pub account: String,
    pub complete_until: Option<Timestamp>,
}

/// The accounts whose lines have not been read up to the month's end.
pub async fn short_coverage(conn: &mut Session, period: &Period) -> Result<Vec<ShortCoverage>> {
    let accounts = sqlx::query_as!(
        ShortCoverage,
        r#"SELECT provider AS "provider!", account AS "account!", complete_until
           FROM hookledger.settlement_coverage
           WHERE mode = $1 AND start_at < $2 AND coalesce(complete_until < $2, true)
           ORDER BY provider, account"#,
        period.mode.into_str(),
        period.ends_at,
    )
    .fetch_all(conn)
    .await?;
    Ok(accounts)
}

pub struct Backlog {
    pub has_settlement_work: bool,
    pub dead_letters: i64,
    /// Events that are queued, held or waiting.
    pub unapplied_events: i64,
}

/// An event's time says when its money moved, but an API's answer or a report can be about any.
pub async fn backlog(conn: &mut Session, period: &Period) -> Result<Backlog> {
    let backlog = sqlx::query_as!(
        Backlog,
        r#"SELECT EXISTS (
                      SELECT FROM hookledger.settlement_work
                      WHERE waits_for IS NULL AND mode = $1
                        AND coalesce(
                            hookledger.first_moved_at(entity_id, provider, account, mode) < $2, true)
                  ) AS "has_settlement_work!",
                  count(*) FILTER (WHERE open.is_dead) AS "dead_letters!",
                  count(*) FILTER (WHERE NOT open.is_dead) AS "unapplied_events!"
           FROM (SELECT inbox_id, status = 'failed' AS is_dead FROM hookledger.outcomes
                 WHERE status IN ('failed', 'processing', 'retrying', 'waiting', 'held')
                 UNION
                 SELECT inbox_id, false FROM hookledger.queue) open,
                LATERAL (SELECT * FROM hookledger.events WHERE id = open.inbox_id OFFSET 0) e
           WHERE e.mode = $1 AND e.provider <> 'app'
             AND (e.source = 'lookup' OR coalesce(e.occurred_at, e.received_at) < $2)"#,
        period.mode.into_str(),
        period.ends_at,
    )
    .fetch_one(conn)
    .await?;
    Ok(backlog)
}

pub struct UnsettledSales {
    pub currency: Currency,
    pub amount: i64,
    pub example: String,
}

/// The month's sales in another currency than the books' whose line is yet to come. That line may
/// bring their rate.
pub async fn unsettled_foreign_sales(
    conn: &mut Session,
    period: &Period,
    book_currency: Currency,
) -> Result<Vec<UnsettledSales>> {
    let sales = sqlx::query_as!(
        UnsettledSales,
        r#"SELECT t.currency AS "currency!: Currency", sum(t.amount)::bigint AS "amount!",
                  min(t.payment_id) AS "example!"
           FROM hookledger.transfers_of($1, $2, $3, $4, $5, $6) t
           JOIN hookledger.settlement_accounts a USING (provider, account, mode)
           WHERE t.kind = 'capture' AND t.mode = $7 AND t.currency <> $8
             AND t.effective_at >= a.start_at
             AND NOT EXISTS (SELECT FROM hookledger.settlement_transfers s
                             WHERE (s.payment_id, s.provider, s.account, s.mode)
                                 = (t.payment_id, t.provider, t.account, t.mode)
                               AND s.kind = 'capture_settled' AND s.id <= $6
                             OFFSET 0)
           GROUP BY t.currency
           ORDER BY t.currency"#,
        period.starts_at,
        period.ends_at,
        period.after_ledger_id(),
        period.last.ledger,
        period.after_settlement_id(),
        period.last.settlement,
        period.mode.into_str(),
        book_currency.code(),
    )
    .fetch_all(conn)
    .await?;
    Ok(sales)
}
