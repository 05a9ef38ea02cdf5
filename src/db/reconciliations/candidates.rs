//! Which of our payments a reconciliation asks the provider about.

use chrono::TimeDelta;

use super::runs::RunRow;
use crate::db::{Result, Session};
use crate::domain::InboxId;
use crate::domain::account::Account;

/// One page of the payments that are to be compared.
#[derive(Default)]
pub struct PaymentPage {
    pub payment_ids: Vec<String>,
    /// The ID of the row from which to go on, or `None` after the last page.
    pub next: Option<i64>,
}

impl RunRow {
    /// A page of the payments that webhooks told of in the run's span, after the event `after`.
    /// Discarded events count, since some of what a leaked key signed was honest.
    pub async fn payments_from_webhooks(
        &self,
        conn: &mut Session,
        account: &Account,
        after: InboxId,
    ) -> Result<PaymentPage> {
        let page = sqlx::query!(
            r#"SELECT coalesce(array_agg(DISTINCT payment_id) FILTER (WHERE payment_id IS NOT NULL),
                               '{}') AS "payment_ids!",
                      max(id) AS last_event
               FROM (
                   SELECT id,
                          (SELECT payment_id FROM hookledger.outcomes
                           WHERE inbox_id = id
                             AND (evidence IS NOT NULL OR status = 'discarded')
                             AND coalesce(booked_in, account) = $2)
                   FROM hookledger.events
                   WHERE (provider, mode) = ($1, $3)
                     -- An event's key has the account, or a member's name for it.
                     AND account = ANY ($2::text || ARRAY(
                         SELECT account FROM hookledger.member_accounts
                         WHERE split_part(account, '/', 1) = $2))
                     AND source = 'webhook'
                     AND received_at BETWEEN $4 AND $5
                     AND id > $6
                   ORDER BY id
                   LIMIT 500
               ) page"#,
            account.provider,
            account.name,
            account.mode.into_str(),
            self.since,
            self.until,
            after,
        )
        .fetch_one(conn)
        .await?;
        Ok(PaymentPage {
            payment_ids: page.payment_ids,
            next: page.last_event,
        })
    }

    /// Looks at the 2,000 payments that were stored before the row `before`, and returns the
    /// account's unfinished ones that changed within `longest`. Those older than three days are
    /// given once a day, since most stay as they are. There is no next page once all on this
    /// one are too old.
    ///
    /// With `leaves_none_out` it gives each of them now, and also every payment that is authorised.
    pub async fn unfinished_payments(
        &self,
        conn: &mut Session,
        account: &Account,
        longest: TimeDelta,
        leaves_none_out: bool,
        before: i64,
    ) -> Result<PaymentPage> {
        let page = sqlx::query!(
            r#"SELECT coalesce(array_agg(payment_id) FILTER (
                          WHERE (provider, account, mode) = ($1, $2, $3)
                            AND status IN ('pending', 'authorized', 'failed')
                            -- It is recent enough.
                            AND ((updated_at BETWEEN $4::timestamptz - $6::interval AND $5
                                  AND $6 > interval '0')
                                 OR ($8 AND status = 'authorized'))
                            -- It is young, or has become a day older during the run's span.
                            AND ($8
                                 OR updated_at > $5 - interval '3 days'
                                 OR extract(day FROM $5 - updated_at)
                                     <> extract(day FROM $4 - updated_at))
                      ), '{}') AS "payment_ids!",
                      CASE WHEN $8 OR max(updated_at) >= $4 - $6 THEN min(id) END AS last_row
               FROM (SELECT * FROM hookledger.payments
                     WHERE id < $7
                     ORDER BY id DESC
                     LIMIT 2000) page"#,
            account.provider,
            account.name,
            account.mode.into_str(),
            self.since,
            self.until,
            longest as _,
            before,
            leaves_none_out,
        )
        .fetch_one(conn)
        .await?;
        Ok(PaymentPage {
            payment_ids: page.payment_ids,
            next: page.last_row,
        })
    }
}

/// A page of the payments that have open mismatches.
pub async fn mismatched(conn: &mut Session, account: &Account, after: &str) -> Result<Vec<String>> {
    let payment_ids = sqlx::query_scalar!(
        "SELECT DISTINCT payment_id
         FROM hookledger.mismatches
         WHERE (provider, account, mode) = ($1, $2, $3) AND resolved_at IS NULL AND payment_id > $4
         ORDER BY 1
         LIMIT 100",
        account.provider,
        account.name,
        account.mode.into_str(),
        after,
    )
    .fetch_all(conn)
    .await?;
    Ok(payment_ids)
}

/// The account's newest and oldest payments, by which to tell whether a key belongs to it.
pub async fn samples(conn: &mut Session, account: &Account) -> Result<Vec<String>> {
    let payment_ids = sqlx::query_scalar!(
        r#"(SELECT payment_id AS "payment_id!" FROM hookledger.payments
            WHERE (provider, account, mode) = ($1, $2, $3)
            ORDER BY id DESC
            LIMIT 3)
           UNION
           (SELECT payment_id FROM hookledger.payments
            WHERE (provider, account, mode) = ($1, $2, $3)
            ORDER BY id
            LIMIT 3)"#,
        account.provider,
        account.name,
        account.mode.into_str(),
    )
    .fetch_all(conn)
    .await?;
    Ok(payment_ids)
}
