//! What a PayPal dispute gave back to the seller. What it takes arrives as a reversal, a refund or
//! a chargeback row.

use super::catalog::{
    DISPUTE_OUTCOMES, DISPUTE_STATUSES, Direction, MOVEMENT_PARTIES, MOVEMENT_REASONS,
    MOVEMENT_TYPES, MoneyBack,
};
use super::fields::signed_money;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::{Currency, Money};
use crate::domain::payment::item::Item;
use crate::domain::payment::question::{OpenWhile, Question, Unbooked};
use crate::domain::payment::same_currency;
use crate::providers::catalog::Handling;
use crate::providers::facts_builder::FactsBuilder;
use crate::providers::json::{Field, Object};

/// The stage of a dispute that lists one credit. Each further credit adds one.
const FIRST_CREDIT_STAGE: i64 = 0;

/// What a dispute says of the seller's money.
enum DisputeEffect {
    Nothing,
    Returned {
        currency: Currency,
        item: Item,
        at: Option<Timestamp>,
    },
    /// Money may have come back. The text says why it is not booked.
    Unclear(String),
}

pub fn payment_id(dispute: &Object) -> Result<String, Failure> {
    let transactions = dispute.get("disputed_transactions");
    match transactions.objects()?.as_slice() {
        [transaction] => transaction.get("seller_transaction_id").id(),
        _ => Err(transactions.error("does not name exactly one payment")),
    }
}

pub fn may_return_money(dispute: &Object) -> bool {
    !matches!(effect(dispute), DisputeEffect::Nothing)
}

pub fn is_resolved(dispute: &Object) -> bool {
    let status = dispute.get("status").text().unwrap_or_default();
    DISPUTE_STATUSES.booked(&status).is_some()
}

/// What the seller got back, or 0 where that is not known.
pub fn amount_returned(dispute: &Object) -> i64 {
    match effect(dispute) {
        DisputeEffect::Returned { item, .. } => item.amount,
        DisputeEffect::Nothing | DisputeEffect::Unclear(_) => 0,
    }
}

pub fn add_facts(facts: &mut FactsBuilder, dispute: &Object) -> Result<(), Failure> {
    let id = dispute.get("dispute_id").id()?;
    match effect(dispute) {
        DisputeEffect::Nothing => Ok(()),
        DisputeEffect::Returned { currency, item, at } => {
            facts.item(Movement::Dispute, id, at, currency, item)
        }
        DisputeEffect::Unclear(why) => {
            let cause =
                format!("dispute {id} may have returned the money that was taken, but {why}");
            let disputed = disputed_money(dispute).map_or(0, |money| money.amount());
            let question = Question::new(Movement::Dispute, id, -disputed, cause)
                .open_while(OpenWhile::MoneyIsBooked)
                .answered_at_stage(FIRST_CREDIT_STAGE);
            facts.question(question, None)
        }
    }
}

/// For a dispute that may return money, and names no payment or several.
pub fn without_payment(dispute: &Object) -> Result<Unbooked, Failure> {
    let cause = "the dispute may have returned money, and does not name exactly one payment";
    Ok(Unbooked {
        id: dispute.get("dispute_id").id()?,
        money: disputed_money(dispute),
        cause: cause.to_owned(),
    })
}

fn disputed_money(dispute: &Object) -> Option<Money> {
    signed_money(dispute.get("dispute_amount")).ok()
}

fn effect(dispute: &Object) -> DisputeEffect {
    let movements = match SellerMovements::read(dispute) {
        Ok(movements) => movements,
        Err(failure) => {
            return DisputeEffect::Unclear(format!("its movements cannot be read: {failure}"));
        }
    };
    if movements.credited > 0
        && let Some(currency) = movements.currency
    {
        return effect_of_credit(dispute, &movements, currency);
    }

    // No credit is listed, so the outcome says whether one is missing.
    let was_debited = movements.debited > 0;
    match money_back(dispute) {
        None => DisputeEffect::Nothing,
        Some(MoneyBack::Possible) if was_debited => DisputeEffect::Nothing,
        Some(_) => DisputeEffect::Unclear("it lists no credit to the seller".to_owned()),
    }
}

fn effect_of_credit(
    dispute: &Object,
    movements: &SellerMovements,
    currency: Currency,
) -> DisputeEffect {
    if disputed_money(dispute).is_some_and(|disputed| disputed.currency() != currency) {
        return DisputeEffect::Unclear(format!("its credit is in another currency, {currency}"));
    }
    let updated_at = dispute.get("update_time").time();
    DisputeEffect::Returned {
        currency,
        item: movements.returned(),
        at: movements.last_credit_at.or(updated_at),
    }
}

/// `None` while the dispute is open, and once it is lost.
fn money_back(dispute: &Object) -> Option<MoneyBack> {
    let Ok(outcome) = dispute.at("/dispute_outcome/outcome_code", |code| code.text()) else {
        // With neither an outcome nor movements, a resolved dispute can have ended either way.
        let lists_movements = dispute.get("fund_movements").is_present()
            || dispute.get("money_movements").is_present();
        if is_resolved(dispute) && !lists_movements {
            return Some(MoneyBack::Possible);
        }
        return None;
    };
    match DISPUTE_OUTCOMES.get(&outcome) {
        Some(Handling::Book(money_back)) => Some(money_back),
        Some(Handling::Ignore(_)) => None,
        Some(Handling::Mismatch(_)) | None => Some(MoneyBack::Possible),
    }
}

/// The sums of what a dispute took from the seller and gave back, without fees.
#[derive(Default)]
struct SellerMovements {
    debited: i64,
    credited: i64,
    credit_count: i64,
    last_credit_at: Option<Timestamp>,
    currency: Option<Currency>,
}

impl SellerMovements {
    fn read(dispute: &Object) -> Result<Self, Failure> {
        // The older list, `money_movements`, repeats the newer, so only one is read.
        let newer_list = dispute.get("fund_movements");
        if newer_list.is_present() {
            return Self::sum(newer_list, "party");
        }
        Self::sum(dispute.get("money_movements"), "affected_party")
    }

    fn sum(list: Field, party_field: &str) -> Result<Self, Failure> {
        let mut sums = Self::default();
        for movement in list.any_objects()? {
            let party = movement.get(party_field).text().unwrap_or_default();
            let reason = movement.get("reason").text().unwrap_or_default();
            match (MOVEMENT_PARTIES.get(&party), MOVEMENT_REASONS.get(&reason)) {
                (Some(Handling::Ignore(_)), _) | (_, Some(Handling::Ignore(_))) => {}
                (Some(Handling::Book(())), Some(Handling::Book(()))) => sums.add(&movement)?,
                _ => return Err(list.error("holds one of an unknown party or reason")),
            }
        }
        Ok(sums)
    }

    fn add(&mut self, movement: &Object) -> Result<(), Failure> {
        let moved = signed_money(movement.get("amount"))?;
        self.currency = same_currency(self.currency, Some(moved.currency()))?;

        let direction = MOVEMENT_TYPES.status(movement.get("type"))?;
        let amount = moved.abs().amount();
        match direction {
            Direction::Debit => self.debited = self.debited.saturating_add(amount),
            Direction::Credit => {
                self.credited = self.credited.saturating_add(amount);
                self.credit_count += 1;
                let credited_at = movement.get("initiated_time").time();
                self.last_credit_at = self.last_credit_at.max(credited_at);
            }
        }
        Ok(())
    }

    /// A debit of 40 and a credit of 55 return 40. A list without the debit returns its credits,
    /// and the ledger stops at what it has booked as taken.
    fn returned(&self) -> Item {
        let amount = if self.debited > 0 {
            self.credited.min(self.debited)
        } else {
            self.credited
        };

        // A list with one more credit is the newer, and no contradiction.
        let further_credits = self.credit_count - 1;
        Item {
            stage: FIRST_CREDIT_STAGE + further_credits,
            ..Item::giving_back(amount)
        }
    }
}
