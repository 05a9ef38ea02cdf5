//! Razorpay's settlements, and the rows of their reconciliation.

mod recon;
#[cfg(test)]
mod tests;

use serde_json::{Value, json};

pub use recon::combined_recon;

use super::{ACCOUNT_ID, ID_DIGITS};
use crate::testkit::provider::settlement::{
    Books, Chargeable, CurrencyRoute, Feature, Fees, Habits, LinesShown, Movement, Payout,
    Schedule, SettlementAbilities, share,
};
use crate::testkit::provider::stand_ins::common::{DatedWebhook, Record};
use crate::testkit::provider::stand_ins::interface::Settling;

const CURRENCIES: [CurrencyRoute; 1] = [CurrencyRoute::own("INR")];

const FEE_BASIS_POINTS: i64 = 200;
const FEE_TAX_BASIS_POINTS: i64 = 1800;

pub struct RazorpaySettling;

impl Settling for RazorpaySettling {
    fn abilities(&self) -> SettlementAbilities {
        SettlementAbilities {
            currencies: &CURRENCIES,
            features: &[Feature::OpeningBalance, Feature::Connect],
            habits: Habits::USUAL,
            fees,
            credits_whole_hold: false,
            lines_shown: LinesShown::WithPayout,
            days_pending: 2,
            schedule: Schedule::Daily,
            days_in_transit: 0,
            payout_id: |key| format!("setl_{}", &key.id("settlement")[..ID_DIGITS]),
            bank_reference: |key| Some(format!("AXISCN{}", key.digits("utr", 10))),
            name_at_bank: "RAZORPAY SOFTWARE",
        }
    }

    fn webhooks(&self, books: &Books) -> Vec<DatedWebhook> {
        let payouts = books.payouts().iter();
        let processed = payouts.filter(|payout| payout.paid_at <= books.now());
        processed.map(processed_event).collect()
    }

    fn records(&self, books: &Books) -> Vec<Record> {
        let records = books.payouts().iter().map(|payout| Record {
            kind: "settlements",
            id: payout.id.clone(),
            payment_id: payout.id.clone(),
            listed_at: payout.key.created_at,
            body: settlement(payout, books.now()),
        });
        records.collect()
    }
}

/// A payment of 1000.00 costs 20.00, and 3.60 in tax on that. A refund returns neither.
fn fees(line: &Chargeable) -> Fees {
    if line.movement != Movement::Capture {
        return Fees::default();
    }
    let provider = share(line.gross, FEE_BASIS_POINTS);
    Fees {
        provider,
        tax: share(provider, FEE_TAX_BASIS_POINTS),
        ..Fees::default()
    }
}

/// It names no currency, and has its bank's reference only once it is processed.
fn settlement(payout: &Payout, now: i64) -> Value {
    let is_processed = payout.paid_at <= now;
    json!({
        "id": payout.id,
        "entity": "settlement",
        "amount": payout.amount,
        "status": if is_processed { "processed" } else { "created" },
        "fees": 0,
        "tax": 0,
        "utr": payout.bank_reference.as_ref().filter(|_| is_processed),
        "created_at": payout.key.created_at,
    })
}

fn processed_event(payout: &Payout) -> DatedWebhook {
    let event = json!({
        "entity": "event",
        "account_id": ACCOUNT_ID,
        "event": "settlement.processed",
        "contains": ["settlement"],
        "payload": { "settlement": { "entity": settlement(payout, payout.paid_at) } },
        "created_at": payout.paid_at,
    });
    DatedWebhook::new(payout.paid_at, payout.key.id("processed"), &event)
}
