//! Stripe's balance: its transactions and its payouts. A period has no currency whose
//! units at Stripe differ from those of ISO 4217.

mod ids;
mod payout;
mod source;
#[cfg(test)]
mod tests;
mod transaction;

pub use ids::{account_of, line_id};
pub use payout::{is_reconciled, payout_events, payout_status, write_payout};
pub use source::Source;
pub use transaction::{type_and_category, write_transaction};

use super::objects::DISPUTE_FEE;
use super::version::ApiVersion;
use crate::testkit::provider::settlement::{
    Books, Chargeable, CurrencyRoute, Feature, Fees, Habits, LinesShown, Movement, Schedule,
    SettlementAbilities, share,
};
use crate::testkit::provider::stand_ins::common::{DatedWebhook, Webhook};
use crate::testkit::provider::stand_ins::interface::Settling;

const CURRENCIES: [CurrencyRoute; 3] = [
    CurrencyRoute::own("USD"),
    CurrencyRoute::own("EUR"),
    CurrencyRoute::converted("JPY", "USD"),
];

const CARD_FEE_BASIS_POINTS: i64 = 290;
const CARD_FEE_FIXED: i64 = 30;
const CONVERSION_FEE_BASIS_POINTS: i64 = 100;
const APPLICATION_FEE_BASIS_POINTS: i64 = 500;
const FEE_TAX_BASIS_POINTS: i64 = 1900;
const WITHHELD_TAX_BASIS_POINTS: i64 = 200;
/// One in this many payments has tax on its fee.
const FEE_TAX_EVERY: u64 = 3;
/// One in this many has tax withheld.
const WITHHELD_TAX_EVERY: u64 = 16;

pub struct StripeSettling {
    pub version: ApiVersion,
}

impl Settling for StripeSettling {
    fn abilities(&self) -> SettlementAbilities {
        SettlementAbilities {
            currencies: &CURRENCIES,
            features: &Feature::ALL,
            habits: Habits {
                tells_balance: true,
                refunds_come_back: true,
                ..Habits::USUAL
            },
            fees,
            credits_whole_hold: self.version.shows_release_as_refund(),
            lines_shown: LinesShown::After(0),
            days_pending: 2,
            schedule: Schedule::Daily,
            days_in_transit: 2,
            payout_id: ids::payout_id,
            bank_reference: |key| Some(ids::trace_id(key)),
            name_at_bank: "STRIPE",
        }
    }

    fn webhooks(&self, books: &Books) -> Vec<DatedWebhook> {
        let events = payout_events(books, self.version).into_iter();
        let dated = events.map(|event| DatedWebhook {
            at: event.created,
            webhook: Webhook {
                id: event.id,
                body: event.body,
            },
        });
        dated.collect()
    }
}

/// A refund returns no fee, and neither does a dispute that is won.
fn fees(line: &Chargeable) -> Fees {
    match line.movement {
        Movement::Capture => capture_fees(line),
        Movement::Dispute => Fees {
            provider: DISPUTE_FEE,
            ..Fees::default()
        },
        _ => Fees::default(),
    }
}

/// A capture of 20.00 costs 0.58 and 0.30, and 0.20 more if it was converted.
fn capture_fees(line: &Chargeable) -> Fees {
    let story = line.story;
    let mut fees = Fees {
        provider: share(line.gross, CARD_FEE_BASIS_POINTS) + CARD_FEE_FIXED,
        ..Fees::default()
    };
    if story.currency != line.currency {
        fees.provider += share(line.gross, CONVERSION_FEE_BASIS_POINTS);
    }
    if story.sub_account.is_some() {
        fees.application = share(line.gross, APPLICATION_FEE_BASIS_POINTS);
    }
    if story.serial.is_multiple_of(FEE_TAX_EVERY) {
        fees.tax = share(fees.provider, FEE_TAX_BASIS_POINTS);
    }
    if story.serial.is_multiple_of(WITHHELD_TAX_EVERY) {
        fees.withheld_tax = share(line.gross, WITHHELD_TAX_BASIS_POINTS);
    }
    fees
}
