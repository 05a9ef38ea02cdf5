//! Paddle's monthly payouts. Their events name no transaction, so only a report ties the two.

mod report;
#[cfg(test)]
mod tests;

use serde_json::{Value, json};

use super::events::dated_id;
use super::totals::Deductions;
use crate::testkit::provider::settlement::{
    Books, CurrencyRoute, Feature, Habits, LinesShown, Payout, Schedule, SettlementAbilities,
};
use crate::testkit::provider::stand_ins::common::{DatedWebhook, Record, Report, instant, utc};
use crate::testkit::provider::stand_ins::interface::Settling;

/// A seller has one balance, into which all else is converted.
const CURRENCIES: [CurrencyRoute; 3] = [
    CurrencyRoute::own("USD"),
    CurrencyRoute::converted("EUR", "USD"),
    CurrencyRoute::converted("JPY", "USD"),
];

pub struct PaddleSettling;

impl Settling for PaddleSettling {
    fn abilities(&self) -> SettlementAbilities {
        SettlementAbilities {
            currencies: &CURRENCIES,
            features: &[Feature::OpeningBalance, Feature::StandaloneFees],
            habits: Habits::USUAL,
            fees: |line| Deductions::of(line.movement, line.gross).as_fees(),
            credits_whole_hold: false,
            lines_shown: LinesShown::PaymentsAtOnce,
            days_pending: 0,
            schedule: Schedule::Monthly,
            // It is made on the 1st, and sent by the 15th.
            days_in_transit: 10,
            payout_id: |key| dated_id("pay", key.created_at, &key.id("payout")),
            bank_reference: |key| {
                let month = instant(key.created_at).format("%Y%m");
                Some(format!("RMT{month}{}", key.digits("remittance", 6)))
            },
            name_at_bank: "PADDLE.COM MARKET LTD",
        }
    }

    fn webhooks(&self, books: &Books) -> Vec<DatedWebhook> {
        let webhooks = self.records(books).into_iter().map(|mut event| {
            event.body["notification_id"] = event.id.replacen("evt", "ntf", 1).into();
            DatedWebhook::new(event.listed_at, event.id, &event.body)
        });
        webhooks.collect()
    }

    /// No route lists payouts, but their events are among all others.
    fn records(&self, books: &Books) -> Vec<Record> {
        let mut events = Vec::new();
        for payout in books.payouts() {
            events.push(event(
                payout,
                "payout.created",
                "unpaid",
                payout.key.created_at,
            ));
            if payout.paid_at <= books.now() {
                events.push(event(payout, "payout.paid", "paid", payout.paid_at));
            }
        }
        events
    }

    fn reports(&self, books: &Books) -> Vec<Report> {
        let payouts = books.payouts().iter();
        let reports = payouts.map(|payout| report::payout_reconciliation(books, payout));
        reports.collect()
    }
}

fn event(payout: &Payout, event_type: &str, status: &str, at: i64) -> Record {
    let event_id = dated_id("evt", at, &payout.key.id(event_type));
    let body = json!({
        "event_id": event_id,
        "event_type": event_type,
        "occurred_at": utc(at),
        "data": entity(payout, status),
    });
    Record {
        kind: "events",
        id: event_id,
        payment_id: payout.id.clone(),
        listed_at: at,
        body,
    }
}

fn entity(payout: &Payout, status: &str) -> Value {
    json!({
        "id": payout.id,
        "status": status,
        "amount": payout.amount.to_string(),
        "currency_code": payout.currency,
        "remittance_reference": payout.bank_reference,
    })
}
