//! The facts in a row of PayPal's transaction search.

use chrono::TimeDelta;

use super::billing;
use super::catalog::{ROW_CODES, ROW_STATUSES, RowKind, RowStatus};
use super::fields::{CUSTOM_FIELD_RANK, INVOICE_ID_RANK, signed_money};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Money;
use crate::domain::payment::item::{Item, Origin};
use crate::domain::payment::question::{OpenWhile, Question, Unbooked};
use crate::providers::catalog::Handling;
use crate::providers::facts_builder::{FactsBuilder, build_facts};
use crate::providers::json::Object;
use crate::providers::{Meaning, Translated};

/// The name of a row among a look-up's answers.
pub const ANSWER: &str = "transaction";
/// The name of a row whose `paypal_reference_id` is no capture or sale that the API knows.
pub const ANSWER_WITHOUT_PAYMENT: &str = "stray_transaction";

/// A sale's row is last updated within this time, unless it was pending or has changed since.
const USUAL_COMPLETION: TimeDelta = TimeDelta::hours(1);

/// What a row means to the ledger.
pub enum RowEffect {
    Nothing,
    Sale,
    PendingSale,
    /// A refund or dispute of the payment that the row refers to.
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
    /// The text says why the row cannot be booked.
    Unbookable(String),
}

/// A row that cannot be read must not stop the search, so it is one that cannot be booked.
pub fn effect(row: &Object) -> RowEffect {
    read_effect(row).unwrap_or_else(|failure| RowEffect::Unbookable(failure.to_string()))
}

fn read_effect(row: &Object) -> Result<RowEffect, Failure> {
    let code = row.get("transaction_event_code").text()?;
    let kind_or_why_not = match ROW_CODES.get(&code) {
        Some(Handling::Ignore(_)) => return Ok(RowEffect::Nothing),
        Some(Handling::Book(kind)) => Ok(kind),
        Some(Handling::Mismatch(why)) => Err(why),
        None => Err("an unknown code"),
    };
    let status = ROW_STATUSES.status(row.get("transaction_status"))?;
    let amount = row_money(row)?.amount();

    // A denied refund still counts, since it may have been booked while it was pending.
    let is_refund = kind_or_why_not == Ok(RowKind::Refund);
    if amount == 0 || (status == RowStatus::Denied && !is_refund) {
        return Ok(RowEffect::Nothing);
    }

    match kind_or_why_not {
        Ok(kind) if goes_the_sellers_way(kind, amount) => sellers_effect(row, kind, status, amount),
        // A purchase that the account made itself, or its refund.
        Ok(RowKind::Sale | RowKind::Refund) => Ok(RowEffect::Nothing),
        Ok(_) => Ok(unbookable(
            "its money goes the other way than a seller's would",
        )),
        Err(why) => Ok(unbookable(why)),
    }
}

fn unbookable(why: &str) -> RowEffect {
    RowEffect::Unbookable(why.to_owned())
}

/// `amount` is positive where money came into the account.
fn goes_the_sellers_way(kind: RowKind, amount: i64) -> bool {
    let came_in = amount > 0;
    let should_come_in = matches!(kind, RowKind::Sale | RowKind::ChargebackReturned);
    came_in == should_come_in
}

fn sellers_effect(
    row: &Object,
    kind: RowKind,
    status: RowStatus,
    amount: i64,
) -> Result<RowEffect, Failure> {
    let taken = Item {
        amount: amount.abs(),
        void: status == RowStatus::Denied,
        ..Item::default()
    };
    let item = match kind {
        RowKind::Sale if status == RowStatus::Pending => return Ok(RowEffect::PendingSale),
        RowKind::Sale => return Ok(RowEffect::Sale),
        RowKind::Refund | RowKind::Reversal => taken,
        RowKind::Chargeback => under_own_id(taken),
        RowKind::ChargebackReturned if status != RowStatus::Succeeded => {
            return Ok(unbookable(
                "it returns a chargeback, but is pending or undone",
            ));
        }
        RowKind::ChargebackReturned => under_own_id(Item::giving_back(amount)),
    };
    let movement = match kind {
        RowKind::Refund => Movement::Refund,
        _ => Movement::Dispute,
    };

    let payment = row.get("paypal_reference_id").id()?;
    if status == RowStatus::Undone {
        return Ok(RowEffect::Undone { payment, movement });
    }
    Ok(RowEffect::Moves {
        payment,
        movement,
        item,
    })
}

/// A chargeback's row may have another ID than the reversal or dispute that told of its money.
fn under_own_id(item: Item) -> Item {
    Item {
        origin: Origin::Report,
        ..item
    }
}

/// Whether a sale's money may have moved later than its row began.
pub fn was_updated_later(row: &Object) -> bool {
    let Some(initiated_at) = initiated_at(row) else {
        return false;
    };
    let updated_at = row.get("transaction_updated_date").time();
    updated_at.is_some_and(|updated_at| updated_at - initiated_at > USUAL_COMPLETION)
}

fn initiated_at(row: &Object) -> Option<Timestamp> {
    row.get("transaction_initiation_date").time()
}

/// Positive where money came into the account.
fn row_money(row: &Object) -> Result<Money, Failure> {
    signed_money(row.get("transaction_amount"))
}

pub fn translate(row: &Object, began_at: Timestamp) -> Translated {
    let id = row.get("transaction_id").id()?;
    match effect(row) {
        RowEffect::Nothing | RowEffect::PendingSale => Ok(Meaning::NoPayment),
        RowEffect::Sale => build_facts(id, began_at, |facts| add_sale(facts, row)),
        RowEffect::Moves {
            payment,
            movement,
            item,
        } => build_facts(payment, began_at, |facts| {
            let currency = row_money(row)?.currency();
            facts.item(movement, id, initiated_at(row), currency, item)
        }),
        RowEffect::Undone { payment, movement } => build_facts(payment, began_at, |facts| {
            question_undone(facts, row, movement, id)
        }),
        RowEffect::Unbookable(why) => unbooked_row(row, &why),
    }
}

pub fn translate_without_payment(row: &Object) -> Translated {
    unbooked_row(row, "it refers to no capture or sale that the API knows")
}

fn add_sale(facts: &mut FactsBuilder, row: &Object) -> Result<(), Failure> {
    let money = row_money(row)?;
    facts.reference(INVOICE_ID_RANK, row.reference_at("invoice_id"));
    facts.reference(CUSTOM_FIELD_RANK, row.reference_at("custom_field"));
    billing::add_subscription_of_sale(facts, row.get("paypal_reference_id"));
    facts.firm_price(money);
    facts.captured(money, initiated_at(row))
}

fn question_undone(
    facts: &mut FactsBuilder,
    row: &Object,
    movement: Movement,
    id: String,
) -> Result<(), Failure> {
    let money = row_money(row)?;
    let cause = format!("the transaction search shows the {movement} {id} as undone");
    let question =
        Question::new(movement, id, money.amount(), cause).open_while(OpenWhile::MoneyIsBooked);
    facts.question(question, Some(money.currency()))
}

fn unbooked_row(row: &Object, why: &str) -> Translated {
    let code = row.get("transaction_event_code").id().unwrap_or_default();
    let for_payment = match row.get("paypal_reference_id").id() {
        Ok(payment) => format!(" for {payment}"),
        Err(_) => String::new(),
    };
    Ok(Meaning::Unbooked(Unbooked {
        id: row.get("transaction_id").id()?,
        money: row_money(row).ok(),
        cause: format!("a row {code}{for_payment} in the transaction search is not booked: {why}"),
    }))
}
