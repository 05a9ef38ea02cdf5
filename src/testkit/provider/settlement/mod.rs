//! A period in the life of one account, from its payments to its bank statements, in no provider's
//! words. Amounts are in ISO 4217 minor units, times are Unix times, and days are those of UTC.
//!
//! A [`Period`] says what to simulate, and a provider's [`SettlementAbilities`] what can happen
//! there. `Dialect::settle` gives the [`Books`]: the payments, the [`Line`]s of the balance, the
//! [`Payout`]s and the bank's entries, as they stand at some time. All else is read from those:
//!
//! | What | From |
//! |---|---|
//! | What a ledger must arrive at | [`Books::truth`] |
//! | A bank statement | [`Books::statement`] |
//! | The faults that were planted | [`Books::planted`] |
//! | The same period, earlier or later | [`Books::at`] |
//! | Webhooks and reports | `Dialect::webhooks_of`, `Dialect::reports_of` |
//! | The provider's API | `ReadApi::record_books` |
//!
//! A stand-in joins in by implementing `Settling`.

mod abilities;
mod bank;
mod books;
mod calendar;
mod faults;
mod habits;
mod line;
mod other_lines;
mod payment;
mod payout;
mod period;
mod planting;
mod pricing;
mod rates;
mod sales;
mod simulation;
mod statement;
mod sweeps;
#[cfg(test)]
mod tests;
mod truth;

pub use super::story::{Fees, Movement, Rate, Settled};
pub use abilities::{Chargeable, CurrencyRoute, Feature, LinesShown, SettlementAbilities, share};
pub use bank::BankEntry;
pub use books::Books;
pub use calendar::{Schedule, day_of, midnight};
pub use faults::{Fault, Impossible, Planted};
pub use habits::{Habits, PayoutsShown};
pub use line::{Line, LineKind, PaymentPart};
pub use payment::Payment;
pub use payout::{Payout, PayoutKey, PayoutMethod, PayoutStatus};
pub use period::Period;
pub use statement::{Statement, StatementFormat};
pub use truth::{PayoutTruth, SettlementTruth};
