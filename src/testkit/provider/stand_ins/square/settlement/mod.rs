//! Square's payouts and their entries. Each location is paid out by itself.

mod entries;
mod payouts;
#[cfg(test)]
mod tests;

pub use entries::entries_of;
pub use payouts::write_payout;

use super::LOCATIONS;
use crate::testkit::provider::settlement::{
    Books, Chargeable, CurrencyRoute, Feature, Fees, Habits, LinesShown, Movement, Schedule,
    SettlementAbilities, share,
};
use crate::testkit::provider::stand_ins::common::{DatedWebhook, as_uuid};
use crate::testkit::provider::stand_ins::interface::Settling;

/// A seller takes only the currency of its country.
const CURRENCIES: [CurrencyRoute; 1] = [CurrencyRoute::own("USD")];

const CARD_FEE_BASIS_POINTS: i64 = 290;
const CARD_FEE_FIXED: i64 = 30;

pub struct SquareSettling;

impl Settling for SquareSettling {
    fn abilities(&self) -> SettlementAbilities {
        SettlementAbilities {
            currencies: &CURRENCIES,
            features: &[
                Feature::OpeningBalance,
                Feature::StandaloneFees,
                Feature::StandaloneFeeTax,
                Feature::Reserve,
                Feature::NegativePayout,
                Feature::InstantPayout,
                Feature::ManualPayout,
                Feature::FailedPayout,
            ],
            habits: Habits {
                locations: LOCATIONS.len(),
                ..Habits::USUAL
            },
            fees,
            credits_whole_hold: false,
            lines_shown: LinesShown::WithPayout,
            days_pending: 0,
            schedule: Schedule::Daily,
            days_in_transit: 1,
            payout_id: |key| format!("po_{}", as_uuid(&key.id("payout"))),
            bank_reference: |key| Some(format!("L{}", key.digits("end to end", 10))),
            name_at_bank: "SQUARE INC",
        }
    }

    fn webhooks(&self, books: &Books) -> Vec<DatedWebhook> {
        let payouts = books.payouts().iter();
        let events = payouts.flat_map(|payout| payouts::events(books, payout));
        events.collect()
    }
}

/// A payment of 20.00 costs 0.58 and 0.30. Its refund returns the 0.58. A dispute is free.
fn fees(line: &Chargeable) -> Fees {
    let provider = match line.movement {
        Movement::Capture => share(line.gross, CARD_FEE_BASIS_POINTS) + CARD_FEE_FIXED,
        Movement::Refund => share(line.gross, CARD_FEE_BASIS_POINTS),
        _ => 0,
    };
    Fees {
        provider,
        ..Fees::default()
    }
}
