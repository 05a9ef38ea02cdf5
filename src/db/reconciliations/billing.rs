//! Which subscriptions and invoices a reconciliation asks about, one by one.
//!
//! Rows are read from the newest back, a bounded number at a time, and a page holds what is wanted
//! of them. So a page can be empty and still have a next.

use std::collections::HashSet;

use crate::db::{Result, Session};
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::billing::state::BillingKind;
use crate::providers::api::LookupTarget;

const ROWS_A_PAGE: i64 = 2000;

pub struct TargetPage {
    pub targets: Vec<LookupTarget>,
    /// The ID of the row before which to go on, or `None` after the last page.
    pub next: Option<i64>,
}

fn targets(kind: BillingKind, ids: &[String]) -> Vec<LookupTarget> {
    let of_id = |id: &String| LookupTarget::of_billing(kind, id);
    ids.iter().map(of_id).collect()
}

/// The invoices and subscriptions that are named by payments which have changed since then. There
/// is no next page once all rows on this one are older.
pub async fn named_by_payments(
    conn: &mut Session,
    account: &Account,
    since: Timestamp,
    before: i64,
) -> Result<TargetPage> {
    let page = sqlx::query!(
        r#"SELECT coalesce(array_agg(DISTINCT invoice_id)
                               FILTER (WHERE is_wanted AND invoice_id IS NOT NULL),
                           '{}') AS "invoices!",
                  coalesce(array_agg(DISTINCT subscription_id)
                               FILTER (WHERE is_wanted AND subscription_id IS NOT NULL),
                           '{}') AS "subscriptions!",
                  CASE WHEN max(updated_at) >= $4 THEN min(id) END AS last_row
           FROM (SELECT id, invoice_id, subscription_id, updated_at,
                        (provider, account, mode) = ($1, $2, $3) AND updated_at >= $4 AS is_wanted
                 FROM hookledger.payments
                 WHERE id < $5
                 ORDER BY id DESC
                 LIMIT $6) page"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        since,
        before,
        ROWS_A_PAGE,
    )
    .fetch_one(conn)
    .await?;

    let invoices = targets(BillingKind::Invoice, &page.invoices);
    let subscriptions = targets(BillingKind::Subscription, &page.subscriptions);
    Ok(TargetPage {
        targets: [invoices, subscriptions].concat(),
        next: page.last_row,
    })
}

/// Like [`named_by_payments`], for the subscriptions that invoices name.
pub async fn named_by_invoices(
    conn: &mut Session,
    account: &Account,
    since: Timestamp,
    before: i64,
) -> Result<TargetPage> {
    let page = sqlx::query!(
        r#"SELECT coalesce(array_agg(DISTINCT subscription_id) FILTER (
                      WHERE (provider, account, mode) = ($1, $2, $3)
                        AND updated_at >= $4
                        AND subscription_id IS NOT NULL
                  ), '{}') AS "subscriptions!",
                  CASE WHEN max(updated_at) >= $4 THEN min(id) END AS last_row
           FROM (SELECT id, provider, account, mode, subscription_id, updated_at
                 FROM hookledger.billing_records
                 WHERE kind = 'invoice' AND id < $5
                 ORDER BY id DESC
                 LIMIT $6) page"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        since,
        before,
        ROWS_A_PAGE,
    )
    .fetch_one(conn)
    .await?;
    Ok(TargetPage {
        targets: targets(BillingKind::Subscription, &page.subscriptions),
        next: page.last_row,
    })
}

/// The entities of a kind that can still change, or of which only links are known. With a `weekday`
/// from 0 to 6, it gives the seventh of them that has its turn on that day.
pub async fn unfinished(
    conn: &mut Session,
    account: &Account,
    kind: BillingKind,
    weekday: Option<i64>,
    before: i64,
) -> Result<TargetPage> {
    let page = sqlx::query!(
        r#"SELECT coalesce(array_agg(entity_id) FILTER (
                      WHERE (provider, account, mode) = ($1, $2, $3)
                        AND (status IS NULL
                             OR status NOT IN ('canceled', 'expired', 'paid', 'void'))
                        AND ($5::bigint IS NULL OR abs(hashtext(entity_id) % 7) = $5)
                  ), '{}') AS "ids!",
                  min(id) AS last_row
           FROM (SELECT id, provider, account, mode, entity_id, status
                 FROM hookledger.billing_records
                 WHERE kind = $4 AND id < $6
                 ORDER BY id DESC
                 LIMIT $7) page"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        kind.into_str(),
        weekday,
        before,
        ROWS_A_PAGE,
    )
    .fetch_one(conn)
    .await?;
    Ok(TargetPage {
        targets: targets(kind, &page.ids),
        next: page.last_row,
    })
}

/// Those of these IDs that are a subscription's or an invoice's, and no payment's.
pub async fn only_of_billing(
    conn: &mut Session,
    account: &Account,
    ids: &[String],
) -> Result<HashSet<String>> {
    let found = sqlx::query_scalar!(
        "SELECT entity_id
         FROM hookledger.billing_records b
         WHERE entity_id = ANY ($4)
           AND (provider, account, mode) = ($1, $2, $3)
           AND NOT EXISTS (SELECT FROM hookledger.payment_records
                           WHERE (payment_id, provider, account, mode) = (b.entity_id, $1, $2, $3))",
        account.provider,
        account.name,
        account.mode.into_str(),
        ids,
    )
    .fetch_all(conn)
    .await?;
    Ok(HashSet::from_iter(found))
}

/// The account's newest and oldest subscriptions, by which to tell whether a key belongs to it.
pub async fn samples(conn: &mut Session, account: &Account) -> Result<Vec<LookupTarget>> {
    let ids = sqlx::query_scalar!(
        r#"(SELECT subscription_id AS "subscription_id!" FROM hookledger.subscriptions
            WHERE (provider, account, mode) = ($1, $2, $3)
            ORDER BY id DESC
            LIMIT 3)
           UNION
           (SELECT subscription_id FROM hookledger.subscriptions
            WHERE (provider, account, mode) = ($1, $2, $3)
            ORDER BY id
            LIMIT 3)"#,
        account.provider,
        account.name,
        account.mode.into_str(),
    )
    .fetch_all(conn)
    .await?;
    Ok(targets(BillingKind::Subscription, &ids))
}
