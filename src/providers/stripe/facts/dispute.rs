//! The facts that a dispute proves. Its balance transactions decide, and its status counts only
//! where an event leaves them out.

use std::collections::BTreeMap;

use super::FactCollector;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Currency;
use crate::domain::payment::event_facts::Fact;
use crate::domain::payment::item::Item;
use crate::domain::payment::question::{OpenWhile, Question};
use crate::providers::json::Object;
use crate::providers::stripe::amounts::{read_amount, read_currency, read_signed_money};
use crate::providers::stripe::catalog::{DISPUTE_STATUSES, DisputeStatus};
use crate::providers::stripe::objects::linked_id;

/// A change of the exchange rate can cost a won dispute up to a quarter of what was withdrawn.
const RATE_LOSS_DIVISOR: i64 = 4;
/// A return of up to a tenth of what was withdrawn is a correction, if the dispute is not won.
const CORRECTION_DIVISOR: i64 = 10;

/// One of a dispute's balance transactions.
struct BalanceTransaction {
    id: String,
    at: Timestamp,
    /// Negative for money that came back.
    withdrawn: i64,
    /// It is in another currency than the dispute.
    is_converted: bool,
}

impl FactCollector<'_> {
    pub(super) fn add_dispute(&mut self, dispute: &Object) -> Result<(), Failure> {
        let id = dispute.get("id").id()?;
        let currency = self.adopt_currency(dispute)?;
        let amount = read_amount(dispute.get("amount"), currency)?;
        if let Some(charge_id) = linked_id(dispute.get("charge"))? {
            self.add_alias(charge_id);
        }

        let mut transactions = Vec::new();
        for transaction in &dispute.get("balance_transactions").any_objects()? {
            transactions.push(self.read_balance_transaction(transaction, currency)?);
        }
        if transactions.is_empty() {
            return self.add_dispute_by_status(id, amount, dispute);
        }

        let converted_return = ConvertedReturn::of(dispute, &transactions);
        self.add_dispute_transactions(&id, amount, &transactions, converted_return);
        if converted_return == ConvertedReturn::Unclear {
            self.question_converted_return(id, amount);
        }
        Ok(())
    }

    fn read_balance_transaction(
        &self,
        transaction: &Object,
        dispute_currency: Currency,
    ) -> Result<BalanceTransaction, Failure> {
        let is_converted = read_currency(transaction)? != dispute_currency;
        let amount = transaction.get("amount");
        // Converted amounts are only compared with each other, so their unit does not matter.
        let credited = if is_converted {
            amount.integer()?
        } else {
            read_signed_money(amount, dispute_currency)?.amount()
        };

        Ok(BalanceTransaction {
            id: transaction.get("id").id()?,
            at: self.created_at(transaction),
            withdrawn: credited.saturating_neg(),
            is_converted,
        })
    }

    /// Adds a dispute that shows no balance transaction.
    fn add_dispute_by_status(
        &mut self,
        id: String,
        amount: i64,
        dispute: &Object,
    ) -> Result<(), Failure> {
        let mut status = DISPUTE_STATUSES.status(dispute.get("status"))?;
        // An empty list says that no money has moved yet, whatever the status.
        if dispute.get("balance_transactions").is_present() {
            status = DisputeStatus::INQUIRY;
        }

        let at = if status.holds_money {
            self.created_at(dispute)
        } else {
            self.source.at
        };
        let is_void = !status.holds_money;
        let item = Item::new(amount, status.stage, is_void);
        self.add_item(Movement::Dispute, id, at, item);
        Ok(())
    }

    /// Adds an item for each balance transaction, so that each is booked on its own date.
    fn add_dispute_transactions(
        &mut self,
        dispute_id: &str,
        amount: i64,
        transactions: &[BalanceTransaction],
        converted_return: ConvertedReturn,
    ) {
        let last_return = transactions
            .iter()
            .filter(|transaction| transaction.withdrawn < 0)
            .max_by_key(|transaction| transaction.at);

        for transaction in transactions {
            let mut entries = BTreeMap::from([(transaction.id.clone(), transaction.withdrawn)]);

            // An entry of our own makes up for the rate, so the net is 0 in any order of events.
            let is_last_return = last_return.is_some_and(|last| last.id == transaction.id);
            if is_last_return && let ConvertedReturn::Whole { shortfall } = converted_return {
                entries.insert(format!("{}:rate", transaction.id), -shortfall);
            }

            let item = Item {
                amount,
                entries: Some(entries),
                converted: transaction.is_converted,
                ..Item::default()
            };
            let id = dispute_id.to_owned();
            self.add_item(Movement::Dispute, id, transaction.at, item);
        }
    }

    fn question_converted_return(&mut self, id: String, amount: i64) {
        let cause =
            format!("money of the dispute {id} came back in another currency, and may not be all");
        let question = Question::new(Movement::Dispute, id, -amount, cause)
            .open_while(OpenWhile::MoneyIsBooked);
        self.add(Fact::Question(question));
    }
}

/// What the money that came back in another currency says of the dispute's own amount.
#[derive(Clone, Copy, PartialEq)]
enum ConvertedReturn {
    /// The net can be trusted: all came back, or nothing but a small correction did.
    NetDecides,
    /// All came back, at a rate that left the balance short by this much.
    Whole { shortfall: i64 },
    /// What came back does not fit the dispute's status.
    Unclear,
}

impl ConvertedReturn {
    /// Of EUR 9.20 that was withdrawn, 9.05 is all of it if the dispute is won, and 0.07 is a
    /// correction if it is not. The other two pairings are unclear.
    fn of(dispute: &Object, transactions: &[BalanceTransaction]) -> Self {
        let mut withdrawn: i64 = 0;
        let mut returned: i64 = 0;
        for transaction in transactions {
            if !transaction.is_converted {
                continue;
            }
            if transaction.withdrawn > 0 {
                withdrawn = withdrawn.saturating_add(transaction.withdrawn);
            } else {
                returned = returned.saturating_sub(transaction.withdrawn);
            }
        }
        if returned == 0 || returned >= withdrawn {
            return Self::NetDecides;
        }

        let is_won = DISPUTE_STATUSES.status(dispute.get("status")) == Ok(DisputeStatus::WON);
        let shortfall = withdrawn - returned;
        if is_won && shortfall <= withdrawn / RATE_LOSS_DIVISOR {
            return Self::Whole { shortfall };
        }
        if !is_won && returned <= withdrawn / CORRECTION_DIVISOR {
            return Self::NetDecides;
        }
        Self::Unclear
    }
}
