use std::collections::BTreeMap;

use super::{Reader, linked_id};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Currency;
use crate::domain::payment::event_facts::Fact;
use crate::domain::payment::item::Item;
use crate::domain::payment::question::{OpenWhile, Question};
use crate::providers::json::{Field, Object};
use crate::providers::stripe::amounts::{self, amount, signed_amount};
use crate::providers::stripe::catalog::{DISPUTE_STATUSES, DisputeStatus};

/// One of a dispute's balance transactions.
struct Entry {
    id: String,
    at: Timestamp,
    /// Negative for money that came back.
    withdrawn: i64,
    /// It is in another currency than the dispute.
    converted: bool,
}

/// What the money that came back in another currency says of the dispute's own amount.
enum ConvertedReturn {
    /// The net says it: all came back, or nothing but a small correction did.
    Plain,
    /// All came back, at a rate that left the balance short by this much.
    Whole {
        shortfall: i64,
    },
    Unclear,
}

impl Reader<'_> {
    /// The balance transactions decide. The status counts only where an event leaves them out.
    pub(super) fn dispute(&mut self, dispute: &Object) -> Result<(), Failure> {
        let id = dispute.get("id").id()?;
        let currency = self.money_currency(dispute)?;
        let amount = amount(dispute.get("amount"), currency)?;
        self.alias(linked_id(dispute.get("charge"))?);

        let transactions = dispute
            .get("balance_transactions")
            .optional(Field::objects)?;
        let entries = transactions
            .iter()
            .flatten()
            .map(|transaction| self.entry(transaction, currency));
        let entries = entries.collect::<Result<Vec<_>, _>>()?;
        if !entries.is_empty() {
            let is_won = DISPUTE_STATUSES.status(dispute.get("status")) == Ok(DisputeStatus::WON);
            self.dispute_entries(id, amount, &entries, is_won);
            return Ok(());
        }

        let status = DISPUTE_STATUSES.status(dispute.get("status"))?;
        // An empty list says that no money has moved yet, whatever the status.
        let status = if transactions.is_some() {
            DisputeStatus::INQUIRY
        } else {
            status
        };
        let at = if status.holds_money {
            self.created(dispute)
        } else {
            self.context.at
        };
        self.item(
            Movement::Dispute,
            id,
            at,
            Item::new(amount, status.stage, !status.holds_money),
        );
        Ok(())
    }

    fn entry(&self, transaction: &Object, disputed_in: Currency) -> Result<Entry, Failure> {
        let converted = amounts::currency(transaction)? != disputed_in;
        let field = transaction.get("amount");
        let credited = if converted {
            field.integer()?
        } else {
            signed_amount(field, disputed_in)?
        };
        Ok(Entry {
            id: transaction.get("id").id()?,
            at: self.created(transaction),
            withdrawn: credited.saturating_neg(),
            converted,
        })
    }

    fn dispute_entries(&mut self, id: String, amount: i64, entries: &[Entry], is_won: bool) {
        let converted_return = ConvertedReturn::of(entries, is_won);
        let last_return = entries
            .iter()
            .filter(|entry| entry.withdrawn < 0)
            .max_by_key(|entry| entry.at);

        for entry in entries {
            let mut moved = BTreeMap::from([(entry.id.clone(), entry.withdrawn)]);
            // An entry of our own makes up for the rate, so that the net is nothing in any order of events.
            if let ConvertedReturn::Whole { shortfall } = converted_return
                && last_return.is_some_and(|last| last.id == entry.id)
            {
                moved.insert(format!("{}:rate", entry.id), -shortfall);
            }
            let item = Item {
                amount,
                entries: Some(moved),
                converted: entry.converted,
                ..Item::default()
            };
            self.item(Movement::Dispute, id.clone(), entry.at, item);
        }

        if matches!(converted_return, ConvertedReturn::Unclear) {
            let cause = format!(
                "money of the dispute {id} came back in another currency, and may not be all"
            );
            let question = Question::new(Movement::Dispute, id, -amount, cause);
            self.add(Fact::Question(
                question.open_while(OpenWhile::MoneyIsBooked),
            ));
        }
    }
}

impl ConvertedReturn {
    /// Of EUR 9.20 that was withdrawn, 9.05 is all of it if the dispute is won, and 0.07 is a correction
    /// if it is not. The other two pairings are unclear.
    fn of(entries: &[Entry], is_won: bool) -> Self {
        let moves = entries
            .iter()
            .filter(|entry| entry.converted)
            .map(|entry| entry.withdrawn);
        let withdrawn = moves
            .clone()
            .filter(|amount| *amount > 0)
            .fold(0, i64::saturating_add);
        let returned = moves
            .filter(|amount| *amount < 0)
            .fold(0, i64::saturating_sub);
        if returned == 0 || returned >= withdrawn {
            return Self::Plain;
        }

        let shortfall = withdrawn - returned;
        if is_won && shortfall <= withdrawn / 4 {
            return Self::Whole { shortfall };
        }
        if !is_won && returned <= withdrawn / 10 {
            return Self::Plain;
        }
        Self::Unclear
    }
}
