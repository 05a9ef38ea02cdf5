//! Compares what the ledger holds for a payment with the payment's state.

use std::collections::BTreeMap;

use strum::VariantArray;

use crate::db::audit::TransferTotal;
use crate::domain::Timestamp;
use crate::domain::ledger::{Movement, Posting};
use crate::domain::money::Currency;
use crate::domain::payment::state::PaymentState;

/// A signed amount of one kind of money.
pub struct MoneyChange {
    pub movement: Movement,
    pub currency: Currency,
    pub change: i64,
}

/// What a sum of transfers has changed. It is `None` unless we could have booked such transfers:
/// their kind and their two ledger accounts must be those of a posting.
pub fn change_by(total: &TransferTotal) -> Option<MoneyChange> {
    let currency = total.currency?;
    let accounts = (total.debit_account.as_str(), total.credit_account.as_str());

    for &movement in Movement::VARIANTS {
        for change in [total.amount, -total.amount] {
            let posting = Posting {
                movement,
                change,
                currency,
                effective_at: Timestamp::UNIX_EPOCH,
                inbox_id: 0,
            };
            if posting.kind() == total.kind && posting.debit_and_credit() == accounts {
                return Some(MoneyChange {
                    movement,
                    currency,
                    change,
                });
            }
        }
    }
    None
}

/// What must be posted for the ledger to hold a payment in this state.
///
/// The state has 1000 captured and 300 refunded. The ledger holds a capture of 1000 and refunds of
/// 500. The one shortfall is a refund of -200.
pub fn shortfalls(totals: &[TransferTotal], state: &PaymentState) -> Vec<MoneyChange> {
    let mut lacking: BTreeMap<(Movement, Currency), i64> = BTreeMap::new();
    if let Some(currency) = state.currency {
        for &movement in Movement::VARIANTS {
            lacking.insert((movement, currency), state.amounts[movement]);
        }
    }
    for held in totals.iter().filter_map(change_by) {
        *lacking.entry((held.movement, held.currency)).or_default() -= held.change;
    }

    let mut shortfalls = Vec::new();
    for ((movement, currency), change) in lacking {
        if change != 0 {
            shortfalls.push(MoneyChange {
                movement,
                currency,
                change,
            });
        }
    }
    shortfalls
}

/// Whether the ledger has any transfer of this kind of money.
pub fn has_any(totals: &[TransferTotal], movement: Movement) -> bool {
    totals
        .iter()
        .filter_map(change_by)
        .any(|held| held.movement == movement)
}
