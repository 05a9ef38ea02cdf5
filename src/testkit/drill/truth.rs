//! Compares each payment and its ledger with what truly happened at the provider.

use anyhow::Result;

use super::system::SystemUnderTest;
use crate::testkit::provider::{Status, Truth};

pub const NO_PAYMENT_DIFFERS: &str = "0 payments differ";

/// A ledger amount is an account's debits less its credits, with the sign turned for `sales`. A
/// capture of 1000 credits `sales` and a refund of 300 debits `refunds`, which gives 1000, 300, 0.
const BOOKED_PAYMENTS: &str = "
    SELECT payment_id,
           status,
           currency,
           ARRAY[captured, refunded, disputed] AS payment_amounts,
           ARRAY(
               SELECT (
                   SELECT coalesce(sum(
                       sign * amount * ((debit_account = name)::int - (credit_account = name)::int)
                   ), 0)::bigint
                   FROM hookledger.ledger_transfers
                   WHERE payment_id = p.payment_id
               )
               FROM (VALUES ('sales', -1), ('refunds', 1), ('disputes', 1)) accounts (name, sign)
           ) AS ledger_amounts
    FROM hookledger.payments p";

#[derive(sqlx::FromRow)]
struct BookedPayment {
    payment_id: String,
    status: String,
    currency: String,
    /// Captured, refunded and disputed, as the payment's row has them.
    payment_amounts: Vec<i64>,
    /// Captured, refunded and disputed, as the ledger has them.
    ledger_amounts: Vec<i64>,
}

impl BookedPayment {
    fn agrees_with(&self, truth: &Truth) -> bool {
        // Stripe's events do not say that a pending debit came after a decline.
        let may_be_pending_after_decline =
            truth.status == Status::Pending && self.status == "failed";
        let status_fits = self.status == truth.status.as_str() || may_be_pending_after_decline;
        let true_amounts = [truth.captured, truth.refunded, truth.disputed];

        status_fits
            && self.currency == truth.currency
            && self.payment_amounts == true_amounts
            && self.ledger_amounts == true_amounts
    }
}

/// Says how many payments are wrong, missing or made up, once the workers are done.
pub async fn differing_payments(system: &SystemUnderTest) -> Result<String> {
    system.database.wait_for_workers().await?;
    let booked: Vec<BookedPayment> = sqlx::query_as(BOOKED_PAYMENTS)
        .fetch_all(&system.database.pool)
        .await?;

    let truths = system.provider.truths();
    let mut agreeing = 0;
    for payment in &booked {
        if let Some(truth) = truths.get(&payment.payment_id)
            && payment.agrees_with(truth)
        {
            agreeing += 1;
        }
    }

    let differing = truths.len().max(booked.len()) - agreeing;
    Ok(format!("{differing} payments differ"))
}
