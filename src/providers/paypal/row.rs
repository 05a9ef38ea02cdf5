//! What a row of the transaction search proves.

use chrono::TimeDelta;

use super::catalog::{ROW_CODES, ROW_STATUSES, RowKind, RowStatus};
use super::resources::signed_money;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::payment::item::{Item, Origin};
use crate::domain::payment::question::{OpenWhile, Question, Unbooked};
use crate::providers::catalog::Handling;
use crate::providers::facts_builder::{FactsBuilder, build_facts};
use crate::providers::json::Object;
use crate::providers::{Meaning, Translated};

/// The name of a row among a look-up's answers.
pub const ANSWER: &str = "transaction";
/// The same, for a row whose `paypal_reference_id` is no capture or sale that the API knows.
pub const STRAY_ANSWER: &str = "stray_transaction";

/// A sale's row is last updated within this time, unless it was pending or has changed since.
const USUAL_COMPLETION: TimeDelta = TimeDelta::hours(1);

pub enum Effect {
    Nothing,
    Sale,
    PendingSale,
    /// Money of the payment that the row refers to.
    Moves {
        payment: String,
        movement: Movement,
        item: Item,
    },
    /// Money that had left this payment is said to have come back, and no row of that is in hand.
    Undone {
        payment: String,
        movement: Movement,
    },
    /// The text says why it cannot be booked.
    Unbookable(String),
}

/// A row that cannot be read must not stop the search, so it is one that cannot be booked.
pub fn effect(row: &Object) -> Effect {
    read_effect(row).unwrap_or_else(|failure| Effect::Unbookable(failure.to_string()))
}

fn read_effect(row: &Object) -> Result<Effect, Failure> {
    let kind = match ROW_CODES.get(&row.get("transaction_event_code").text()?) {
        Some(Handling::Ignore(_)) => return Ok(Effect::Nothing),
        Some(Handling::Book(kind)) => Ok(kind),
        Some(Handling::Mismatch(why)) => Err(why),
        None => Err("an unknown code"),
    };
    let status = ROW_STATUSES.status(row.get("transaction_status"))?;
    let amount = signed_money(row.get("transaction_amount"))?.amount();

    // A denied refund may have been booked while it was pending.
    let was_denied = status == RowStatus::Denied && kind != Ok(RowKind::Refund);
    if amount == 0 || was_denied {
        return Ok(Effect::Nothing);
    }
    match kind {
        Ok(kind) => effect_of(kind, status, amount, row),
        Err(why) => Ok(Effect::Unbookable(why.to_owned())),
    }
}

/// `amount` is positive where money came into the account.
fn effect_of(
    kind: RowKind,
    status: RowStatus,
    amount: i64,
    row: &Object,
) -> Result<Effect, Failure> {
    let should_come_in = matches!(kind, RowKind::Sale | RowKind::ChargebackReturned);
    if (amount > 0) != should_come_in {
        return Ok(match kind {
            // A purchase that the account made itself, or its refund.
            RowKind::Sale | RowKind::Refund => Effect::Nothing,
            _ => {
                Effect::Unbookable("its money goes the other way than a seller's would".to_owned())
            }
        });
    }

    let taken = Item::new(amount.abs(), 0, status == RowStatus::Denied);
    // A chargeback's row may have another ID than the reversal or dispute that told of the same money.
    let under_own_id = |item| Item {
        origin: Origin::Report,
        ..item
    };
    let (movement, item) = match kind {
        RowKind::Sale if status == RowStatus::Pending => return Ok(Effect::PendingSale),
        RowKind::Sale => return Ok(Effect::Sale),
        RowKind::Refund => (Movement::Refund, taken),
        RowKind::Reversal => (Movement::Dispute, taken),
        RowKind::Chargeback => (Movement::Dispute, under_own_id(taken)),
        RowKind::ChargebackReturned if status != RowStatus::Succeeded => {
            return Ok(Effect::Unbookable(
                "it returns a chargeback, but is pending or undone".to_owned(),
            ));
        }
        RowKind::ChargebackReturned => (Movement::Dispute, under_own_id(Item::giving_back(amount))),
    };

    let payment = row.get("paypal_reference_id").id()?;
    if status == RowStatus::Undone {
        return Ok(Effect::Undone { payment, movement });
    }
    Ok(Effect::Moves {
        payment,
        movement,
        item,
    })
}

/// Whether a sale's money may have moved later than its row began.
pub fn was_updated_later(row: &Object) -> bool {
    let updated_at = row.get("transaction_updated_date").time();
    initiated_at(row)
        .zip(updated_at)
        .is_some_and(|(began, updated)| updated - began > USUAL_COMPLETION)
}

fn initiated_at(row: &Object) -> Option<Timestamp> {
    row.get("transaction_initiation_date").time()
}

pub fn translate(row: &Object, began_at: Timestamp) -> Translated {
    let id = row.get("transaction_id").id()?;
    let money = signed_money(row.get("transaction_amount"));
    match effect(row) {
        Effect::Nothing | Effect::PendingSale => Ok(Meaning::NoPayment),
        Effect::Sale => build_facts(id, began_at, |facts| read_sale(facts, row)),
        Effect::Moves {
            payment,
            movement,
            item,
        } => build_facts(payment, began_at, |facts| {
            facts.item(movement, id, initiated_at(row), money?.currency(), item)
        }),
        Effect::Undone { payment, movement } => build_facts(payment, began_at, |facts| {
            let money = money?;
            let cause = format!("the transaction search shows the {movement} {id} as undone");
            let question = Question::new(movement, id, money.amount(), cause)
                .open_while(OpenWhile::MoneyIsBooked);
            facts.question(question, Some(money.currency()))
        }),
        Effect::Unbookable(why) => unbooked(row, &why),
    }
}

pub fn translate_stray(row: &Object) -> Translated {
    unbooked(row, "it refers to no capture or sale that the API knows")
}

fn read_sale(facts: &mut FactsBuilder, row: &Object) -> Result<(), Failure> {
    let money = signed_money(row.get("transaction_amount"))?;
    facts.reference(2, row.reference_at("invoice_id"));
    facts.reference(1, row.reference_at("custom_field"));
    facts.firm_price(money);
    facts.captured(money, initiated_at(row))
}

fn unbooked(row: &Object, why: &str) -> Translated {
    let code = row.get("transaction_event_code").id().unwrap_or_default();
    let reference = row
        .get("paypal_reference_id")
        .id()
        .map(|id| format!(" for {id}"))
        .unwrap_or_default();
    Ok(Meaning::Unbooked(Unbooked {
        id: row.get("transaction_id").id()?,
        money: signed_money(row.get("transaction_amount")).ok(),
        cause: format!("a row {code}{reference} in the transaction search is not booked: {why}"),
    }))
}
