//! Everything that is stored about some entities, for deriving them again.

mod balances;
mod selections;

use std::collections::HashMap;

pub use balances::{mend_balances, wrong_balances};
pub use selections::{SelectedEvent, events_of_account, events_received_by, events_verified_by};

use super::rows::{MaybeUnreadable, entity_key_of};
use super::{Result, Session};
use crate::domain::InboxId;
use crate::domain::account::{Mode, PaymentKey};
use crate::domain::money::Currency;

/// The next IDs of payments, subscriptions and invoices that any table knows, so that a row missing
/// from one of them is noticed.
pub async fn payment_ids_after(conn: &mut Session, after: &str, limit: i64) -> Result<Vec<String>> {
    let payment_ids = sqlx::query_scalar!(
        r#"(SELECT DISTINCT payment_id AS "payment_id!" FROM hookledger.payment_records
            WHERE payment_id > $1 ORDER BY 1 LIMIT $2)
           UNION
           (SELECT DISTINCT payment_id FROM hookledger.outcomes
            WHERE payment_id > $1 ORDER BY 1 LIMIT $2)
           UNION
           (SELECT DISTINCT payment_id FROM hookledger.ledger_transfers
            WHERE payment_id > $1 ORDER BY 1 LIMIT $2)
           UNION
           (SELECT DISTINCT entity_id FROM hookledger.billing_records
            WHERE entity_id > $1 ORDER BY 1 LIMIT $2)
           UNION
           (SELECT DISTINCT entity_id FROM hookledger.also_filed
            WHERE entity_id > $1 ORDER BY 1 LIMIT $2)
           ORDER BY 1
           LIMIT $2"#,
        after,
        limit,
    )
    .fetch_all(conn)
    .await?;
    Ok(payment_ids)
}

/// The next IDs that an order or an event is filed under, each with whether it is an order's
/// reference. Those of payments are not left out, since a search past millions of them would not
/// end in time.
pub async fn order_references_after(
    conn: &mut Session,
    after: &str,
    limit: i64,
) -> Result<Vec<(String, bool)>> {
    let ids = sqlx::query!(
        r#"SELECT id AS "id!", bool_or(is_order) AS "is_order!"
           FROM ((SELECT DISTINCT reference AS id, true AS is_order FROM hookledger.order_records
                  WHERE reference > $1 ORDER BY 1 LIMIT $2)
                 UNION ALL
                 (SELECT payment_id, bool_or(outcome IS NOT DISTINCT FROM 'registered')
                  FROM hookledger.outcomes
                  WHERE payment_id > $1 GROUP BY 1 ORDER BY 1 LIMIT $2)) known
           GROUP BY 1
           ORDER BY 1
           LIMIT $2"#,
        after,
        limit,
    )
    .map(|row| (row.id, row.is_order))
    .fetch_all(conn)
    .await?;
    Ok(ids)
}

/// The sum of a payment's transfers of one kind.
pub struct TransferTotal {
    pub kind: String,
    pub debit_account: String,
    pub credit_account: String,
    /// `None` if what is stored is not a currency.
    pub currency: Option<Currency>,
    pub amount: i64,
    /// Each of the transfers leads back to an event in the inbox.
    pub has_evidence: bool,
    pub last_inbox_id: InboxId,
}

/// What the ledger holds for the payments with these IDs, in any account.
pub async fn transfer_totals(
    conn: &mut Session,
    payment_ids: &[String],
) -> Result<HashMap<PaymentKey, Vec<TransferTotal>>> {
    let rows = sqlx::query!(
        r#"SELECT payment_id, provider, account, mode AS "mode: Mode",
                  kind, debit_account, credit_account,
                  currency AS "currency: MaybeUnreadable<Currency>",
                  -- Capped, so that the sum of a damaged ledger still fits.
                  least(sum(amount), 1e18)::bigint AS "amount!",
                  max(inbox_id) AS "last_inbox_id!",
                  bool_and(coalesce(
                      (SELECT (provider, mode) = (t.provider, t.mode)
                              AND t.account IN (account, (SELECT booked_in FROM hookledger.outcomes
                                                          WHERE inbox_id = id))
                       FROM hookledger.events
                       WHERE id = t.inbox_id),
                      false)) AS "has_evidence!"
           FROM hookledger.ledger_transfers t
           WHERE payment_id = ANY ($1)
           GROUP BY 1, 2, 3, 4, 5, 6, 7, 8"#,
        payment_ids,
    )
    .fetch_all(conn)
    .await?;

    let mut by_payment: HashMap<_, Vec<_>> = HashMap::new();
    for row in rows {
        let total = TransferTotal {
            kind: row.kind,
            debit_account: row.debit_account,
            credit_account: row.credit_account,
            currency: row.currency.ok(),
            amount: row.amount,
            has_evidence: row.has_evidence,
            last_inbox_id: row.last_inbox_id,
        };
        by_payment
            .entry(entity_key_of!(row))
            .or_default()
            .push(total);
    }
    Ok(by_payment)
}
