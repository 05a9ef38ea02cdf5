//! Adyen's settlement: one Settlement details report for each batch, and the webhook that names it.

mod batch;
mod large_report;
mod row;
#[cfg(test)]
mod tests;

use serde_json::json;

pub use large_report::LargeReport;

use super::changes::merchant_account_of;
use crate::testkit::provider::settlement::{
    Books, Chargeable, CurrencyRoute, Feature, Fees, Habits, LinesShown, Movement, PayoutKey,
    PayoutsShown, Schedule, SettlementAbilities, share,
};
use crate::testkit::provider::stand_ins::common::{ApiRequest, DatedWebhook, Report};
use crate::testkit::provider::stand_ins::interface::Settling;
use batch::{Batch, batches};
use row::local_time;

/// Where the links in its webhooks point. Nothing can be reached there.
const LINK_ORIGIN: &str = "https://ca-test.adyen.invalid";

const CURRENCIES: [CurrencyRoute; 4] = [
    CurrencyRoute::own("EUR"),
    CurrencyRoute::own("GBP"),
    CurrencyRoute::converted("USD", "EUR"),
    CurrencyRoute::converted("JPY", "EUR"),
];

const CARD_FEE_BASIS_POINTS: i64 = 140;
const CARD_FEE_FIXED: i64 = 11;
const CHARGEBACK_FEE: i64 = 750;

pub struct AdyenSettling;

impl Settling for AdyenSettling {
    fn abilities(&self) -> SettlementAbilities {
        SettlementAbilities {
            currencies: &CURRENCIES,
            // A ledger starts with the first line of a report, so nothing lies before its start.
            features: &[
                Feature::StandaloneFees,
                Feature::Reserve,
                Feature::NegativePayout,
            ],
            habits: Habits {
                payouts_shown: PayoutsShown::AsBatch,
                refunds_come_back: true,
                carries_deficits: true,
                repeats_a_fee: true,
                ..Habits::USUAL
            },
            fees,
            credits_whole_hold: false,
            lines_shown: LinesShown::WithPayout,
            days_pending: 2,
            schedule: Schedule::Daily,
            days_in_transit: 1,
            payout_id: transfer_reference,
            bank_reference: |key| Some(transfer_reference(key)),
            name_at_bank: "ADYEN N.V.",
        }
    }

    fn webhooks(&self, books: &Books) -> Vec<DatedWebhook> {
        let announce = |batch| report_available(books, batch);
        batches(books).iter().map(announce).collect()
    }

    fn reports(&self, books: &Books) -> Vec<Report> {
        let report = |batch: &Batch| Report {
            file_name: batch.file_name(),
            text: batch.report(books),
        };
        batches(books).iter().map(report).collect()
    }

    fn download(&self, request: &ApiRequest) -> Option<String> {
        let ["reports", "download", "MerchantAccount", account, file_name] = request.route else {
            return None;
        };
        let books = request.books?;
        if *account != merchant_account_of(books.period().sub_account) {
            return None;
        }
        let mut batches = batches(books).into_iter();
        let batch = batches.find(|batch| batch.file_name() == *file_name)?;
        Some(batch.report(books))
    }
}

fn fees(line: &Chargeable) -> Fees {
    let provider = match line.movement {
        Movement::Capture => capture_fee(line.gross),
        Movement::Dispute => CHARGEBACK_FEE,
        _ => 0,
    };
    Fees {
        provider,
        ..Fees::default()
    }
}

/// A capture of 20.00 costs 0.28 and 0.11.
fn capture_fee(gross: i64) -> i64 {
    share(gross, CARD_FEE_BASIS_POINTS) + CARD_FEE_FIXED
}

/// A payout has no ID, but its row begins with this, and the bank repeats it.
fn transfer_reference(key: PayoutKey) -> String {
    format!("TX{}XT", key.digits("transfer", 11))
}

fn report_available(books: &Books, batch: &Batch) -> DatedWebhook {
    let account = merchant_account_of(books.period().sub_account);
    let file_name = batch.file_name();
    let item = json!({
        "additionalData": {},
        "amount": { "currency": "EUR", "value": 0 },
        "eventCode": "REPORT_AVAILABLE",
        "eventDate": local_time(batch.closed_at).0.to_rfc3339(),
        "merchantAccountCode": account,
        "merchantReference": "",
        "pspReference": file_name,
        "reason": format!("{LINK_ORIGIN}/reports/download/MerchantAccount/{account}/{file_name}"),
        "success": "true",
    });
    let body = json!({
        "live": "false",
        "notificationItems": [{ "NotificationRequestItem": item }],
    });
    DatedWebhook::new(batch.closed_at, books.id("report", batch.closed_at), &body)
}
