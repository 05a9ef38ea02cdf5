//! What a dispute gave back to the seller. What it takes arrives as a reversal, a refund or a chargeback row.

use super::catalog::{
    DISPUTE_OUTCOMES, DISPUTE_STATUSES, Direction, MOVEMENT_PARTIES, MOVEMENT_REASONS,
    MOVEMENT_TYPES, MoneyBack,
};
use super::resources::signed_money;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::{Currency, Money};
use crate::domain::payment::item::Item;
use crate::domain::payment::question::{OpenWhile, Question, Unbooked};
use crate::domain::payment::same_currency;
use crate::providers::catalog::Handling;
use crate::providers::facts_builder::FactsBuilder;
use crate::providers::json::Object;

/// What a dispute says of the seller's money.
enum Finding {
    Nothing,
    Returned {
        currency: Currency,
        item: Item,
        at: Option<Timestamp>,
    },
    /// Money may have come back. The text says why it is not booked.
    Unclear(String),
}

/// The seller's movements, without fees.
#[derive(Default)]
struct Settlement {
    debited: i64,
    credited: i64,
    credits: i64,
    last_credit_at: Option<Timestamp>,
    currency: Option<Currency>,
}

pub fn payment(dispute: &Object) -> Result<String, Failure> {
    let transactions = dispute.get("disputed_transactions");
    match &transactions.objects()?[..] {
        [transaction] => transaction.get("seller_transaction_id").id(),
        _ => Err(transactions.error("does not name exactly one payment")),
    }
}

pub fn may_return_money(dispute: &Object) -> bool {
    !matches!(finding(dispute), Finding::Nothing)
}

pub fn is_resolved(dispute: &Object) -> bool {
    let status = dispute.get("status").text().unwrap_or_default();
    DISPUTE_STATUSES.booked(&status).is_some()
}

/// 0 where that is not known.
pub fn amount_returned(dispute: &Object) -> i64 {
    match finding(dispute) {
        Finding::Returned { item, .. } => item.amount,
        Finding::Nothing | Finding::Unclear(_) => 0,
    }
}

pub fn read(facts: &mut FactsBuilder, dispute: &Object) -> Result<(), Failure> {
    let id = dispute.get("dispute_id").id()?;
    match finding(dispute) {
        Finding::Nothing => Ok(()),
        Finding::Returned { currency, item, at } => {
            facts.item(Movement::Dispute, id, at, currency, item)
        }
        Finding::Unclear(why) => {
            let cause =
                format!("dispute {id} may have returned the money that was taken, but {why}");
            let change = disputed_money(dispute).map_or(0, |disputed| -disputed.amount());
            let question = Question::new(Movement::Dispute, id, change, cause)
                .open_while(OpenWhile::MoneyIsBooked)
                .answered_at_stage(0);
            facts.question(question, None)
        }
    }
}

/// For a dispute that may return money, and names no payment or several.
pub fn without_payment(dispute: &Object) -> Result<Unbooked, Failure> {
    Ok(Unbooked {
        id: dispute.get("dispute_id").id()?,
        money: disputed_money(dispute),
        cause: "the dispute may have returned money, and does not name exactly one payment"
            .to_owned(),
    })
}

fn disputed_money(dispute: &Object) -> Option<Money> {
    signed_money(dispute.get("dispute_amount")).ok()
}

fn finding(dispute: &Object) -> Finding {
    let settlement = match Settlement::of(dispute) {
        Ok(settlement) => settlement,
        Err(failure) => {
            return Finding::Unclear(format!("its movements cannot be read: {failure}"));
        }
    };
    if let Some(currency) = settlement.currency.filter(|_| settlement.credited > 0) {
        if disputed_money(dispute).is_some_and(|disputed| disputed.currency() != currency) {
            return Finding::Unclear(format!("its credit is in another currency, {currency}"));
        }
        let at = settlement
            .last_credit_at
            .or(dispute.get("update_time").time());
        return Finding::Returned {
            currency,
            item: settlement.returned(),
            at,
        };
    }

    let was_debited = settlement.debited > 0;
    match money_back(dispute) {
        None => Finding::Nothing,
        Some(MoneyBack::Possible) if was_debited => Finding::Nothing,
        Some(_) => Finding::Unclear("it lists no credit to the seller".to_owned()),
    }
}

/// `None` while the dispute is open, and once it is lost.
fn money_back(dispute: &Object) -> Option<MoneyBack> {
    let Ok(outcome) = dispute.at("/dispute_outcome/outcome_code", |code| code.text()) else {
        let lists_movements = dispute.get("fund_movements").is_present()
            || dispute.get("money_movements").is_present();
        return (is_resolved(dispute) && !lists_movements).then_some(MoneyBack::Possible);
    };
    match DISPUTE_OUTCOMES.get(&outcome) {
        Some(Handling::Book(money_back)) => Some(money_back),
        Some(Handling::Ignore(_)) => None,
        Some(Handling::Mismatch(_)) | None => Some(MoneyBack::Possible),
    }
}

impl Settlement {
    fn of(dispute: &Object) -> Result<Self, Failure> {
        // The older list repeats the newer.
        let (list, party) = match dispute.get("fund_movements").is_present() {
            true => ("fund_movements", "party"),
            false => ("money_movements", "affected_party"),
        };
        let mut settlement = Self::default();
        for movement in dispute.get(list).any_objects()? {
            let party = MOVEMENT_PARTIES.get(&movement.get(party).text().unwrap_or_default());
            let reason = MOVEMENT_REASONS.get(&movement.get("reason").text().unwrap_or_default());
            match (party, reason) {
                (Some(Handling::Ignore(_)), _) | (_, Some(Handling::Ignore(_))) => {}
                (Some(Handling::Book(())), Some(Handling::Book(()))) => {
                    settlement.add(&movement)?
                }
                _ => {
                    return Err(dispute
                        .get(list)
                        .error("holds one of an unknown party or reason"));
                }
            }
        }
        Ok(settlement)
    }

    fn add(&mut self, movement: &Object) -> Result<(), Failure> {
        let moved = signed_money(movement.get("amount"))?;
        self.currency = same_currency(self.currency, Some(moved.currency()))?;
        match MOVEMENT_TYPES.status(movement.get("type"))? {
            Direction::Debit => self.debited = self.debited.saturating_add(moved.abs().amount()),
            Direction::Credit => {
                self.credited = self.credited.saturating_add(moved.abs().amount());
                self.credits += 1;
                self.last_credit_at = self
                    .last_credit_at
                    .max(movement.get("initiated_time").time());
            }
        }
        Ok(())
    }

    /// A debit of 40 and a credit of 55 return 40. A list without the debit returns its credits, and the ledger
    /// stops at what it has booked as taken.
    fn returned(&self) -> Item {
        let amount = if self.debited > 0 {
            self.credited.min(self.debited)
        } else {
            self.credited
        };
        // A list with one more credit is the newer, and no contradiction.
        Item {
            stage: self.credits - 1,
            ..Item::giving_back(amount)
        }
    }
}
