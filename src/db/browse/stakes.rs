//! What it takes to tell how much money open work is about.

use crate::db::{Result, Session};
use crate::domain::InboxId;
use crate::domain::account::Mode;
use crate::domain::outcome::EventStatus;

/// The money in the open mismatches of one mode and currency.
pub struct MismatchSum {
    pub mode: Mode,
    pub currency: String,
    pub amount: i64,
}

/// Adds up the open mismatches of these kinds, which are an order's or a payment's.
///
/// An order's mismatch has what is missing, what is in excess, or what was paid in vain. For a
/// payment it is how far the two sides are apart: with 1000 captured here, and 1000 captured and 300
/// refunded there, 300. Two mismatches of a payment can be about the same money, so only the
/// larger counts.
pub async fn of_mismatches(conn: &mut Session, kinds: &[&str]) -> Result<Vec<MismatchSum>> {
    let sums = sqlx::query_as!(
        MismatchSum,
        r#"WITH each_entity AS (
               SELECT mode, coalesce(ours ->> 'currency', theirs ->> 'currency') AS currency,
                      max(coalesce(
                          (theirs ->> 'missing')::numeric,
                          (theirs ->> 'excess')::numeric,
                          (ours ->> 'paid')::numeric,
                          (SELECT sum(abs(coalesce((theirs ->> figure)::numeric, 0)
                                          - coalesce((ours ->> figure)::numeric, 0)))
                           FROM unnest('{captured,refunded,disputed,amount}'::text[]) figure
                           -- Sides in two currencies have no difference.
                           WHERE (ours ->> 'currency' <> theirs ->> 'currency') IS NOT TRUE)
                      )) AS amount
               FROM hookledger.mismatches
               WHERE resolved_at IS NULL AND kind = ANY ($1)
               GROUP BY 1, 2, provider, account, payment_id
           )
           SELECT mode AS "mode!: Mode", currency AS "currency!",
                  least(sum(amount), 9223372036854775807)::bigint AS "amount!"
           FROM each_entity
           WHERE currency IS NOT NULL AND amount IS NOT NULL
           GROUP BY 1, 2"#,
        kinds as _,
    )
    .fetch_all(conn)
    .await?;
    Ok(sums)
}

/// The first `limit` events that have this status, which must be an open one.
pub async fn events_with_status(
    conn: &mut Session,
    status: EventStatus,
    limit: i64,
) -> Result<Vec<InboxId>> {
    // The second condition lets the partial index serve.
    let ids = sqlx::query_scalar!(
        "SELECT inbox_id
         FROM hookledger.outcomes
         WHERE status = $1 AND status <> 'succeeded'
         ORDER BY inbox_id
         LIMIT $2",
        status.into_str(),
        limit,
    )
    .fetch_all(conn)
    .await?;
    Ok(ids)
}
