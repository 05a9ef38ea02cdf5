//! PayPal's balance: its rows in the transaction search, and the balances that they lead to.

mod balances;
mod rows;
#[cfg(test)]
mod tests;

pub use balances::list_balances;

use super::resources::ID_DIGITS;
use crate::testkit::provider::settlement::{
    Books, Chargeable, CurrencyRoute, Feature, Fees, Habits, LinesShown, Movement, PayoutsShown,
    Schedule, SettlementAbilities, share,
};
use crate::testkit::provider::stand_ins::common::Record;
use crate::testkit::provider::stand_ins::interface::Settling;

const CURRENCIES: [CurrencyRoute; 4] = [
    CurrencyRoute::own("USD"),
    CurrencyRoute::own("EUR"),
    CurrencyRoute::converted("GBP", "USD"),
    CurrencyRoute::converted("JPY", "USD"),
];

const SALE_FEE_BASIS_POINTS: i64 = 349;
const SALE_FEE_FIXED: i64 = 49;
const CHARGEBACK_FEE: i64 = 2000;

pub struct PayPalSettling;

impl Settling for PayPalSettling {
    fn abilities(&self) -> SettlementAbilities {
        SettlementAbilities {
            currencies: &CURRENCIES,
            features: &[
                Feature::OpeningBalance,
                Feature::StandaloneFees,
                Feature::Reserve,
                Feature::InstantPayout,
                Feature::ManualPayout,
                Feature::FailedPayout,
            ],
            habits: Habits {
                tells_balance: true,
                payouts_shown: PayoutsShown::AsWithdrawal,
                converts_in_own_lines: true,
                ..Habits::USUAL
            },
            fees,
            credits_whole_hold: false,
            lines_shown: LinesShown::After(super::search::LAG_SECONDS),
            days_pending: 0,
            schedule: Schedule::Daily,
            days_in_transit: 1,
            payout_id: |key| key.id("withdrawal")[..ID_DIGITS].to_uppercase(),
            bank_reference: |key| Some(key.digits("bank reference", 13).to_string()),
            name_at_bank: "PAYPAL",
        }
    }

    fn records(&self, books: &Books) -> Vec<Record> {
        let lines = books.listed_lines();
        lines.flat_map(|line| rows::records(books, line)).collect()
    }
}

/// A sale of 20.00 costs 0.70 and 0.49. A refund returns none of that.
fn fees(line: &Chargeable) -> Fees {
    let provider = match line.movement {
        Movement::Capture => share(line.gross, SALE_FEE_BASIS_POINTS) + SALE_FEE_FIXED,
        Movement::Dispute => CHARGEBACK_FEE,
        _ => 0,
    };
    Fees {
        provider,
        ..Fees::default()
    }
}
