//! The facts in a Toss Payment object. Its amounts are decimals in major units.

use super::catalog::{CANCEL_STATUSES, CancelStatus, PAYMENT_STATUSES, PaymentStatus};
use super::dates::read_time;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Money;
use crate::domain::payment::event_facts::Fact;
use crate::domain::payment::item::Item;
use crate::providers::facts_builder::{FactsBuilder, build_facts, lookup_stage};
use crate::providers::json::{Field, Object};
use crate::providers::{StoredEvent, Translated};

/// The ID of a payment's one capture.
const CAPTURE_ID: &str = "approval";
const ORDER_ID_RANK: u8 = 0;
/// Webhooks have no order, so all have one stage, which is below that of any look-up.
const EVENT_STAGE: i64 = 0;
/// Toss's currency `MUSD` counts millionths of a dollar.
const MUSD_DECIMALS: u32 = 6;

/// Where a Payment came from. Only a look-up can undo a capture, since a deposit can be reversed
/// and made again, and webhooks have no order.
#[derive(Clone, Copy)]
pub enum Source {
    Event { created_at: Timestamp },
    Lookup { began_at: Timestamp },
}

impl Source {
    fn lookup_began_at(self) -> Option<Timestamp> {
        match self {
            Self::Event { .. } => None,
            Self::Lookup { began_at } => Some(began_at),
        }
    }

    fn is_lookup(self) -> bool {
        matches!(self, Self::Lookup { .. })
    }

    fn capture_stage(self) -> i64 {
        match self {
            Self::Event { .. } => EVENT_STAGE,
            Self::Lookup { began_at } => lookup_stage(began_at),
        }
    }
}

pub fn translate(payment: &Object, source: Source, stored: &StoredEvent) -> Translated {
    let payment_key = payment.get("paymentKey").id()?;
    let as_of = match source {
        Source::Event { created_at } => created_at,
        Source::Lookup { began_at } => status_changed_at(payment, began_at).unwrap_or(began_at),
    };
    build_facts(payment_key, as_of, |facts| {
        add_payment(facts, payment, source, stored)
    })
}

fn add_payment(
    facts: &mut FactsBuilder,
    payment: &Object,
    source: Source,
    stored: &StoredEvent,
) -> Result<(), Failure> {
    add_order(facts, payment, source);
    facts.configured_reference(payment, stored.reference_from);

    let total = read_money(payment, payment.get("totalAmount"))?;
    let status = PAYMENT_STATUSES.status(payment.get("status"))?;
    let is_paid = is_paid(payment, status);
    if is_paid {
        facts.firm_price(total);
    } else {
        facts.provisional_price(total);
    }

    if status == PaymentStatus::Canceled && !is_paid {
        facts.add(Fact::Canceled);
    }
    if has_failed(payment, status) {
        facts.add(Fact::AttemptFailed);
    }
    if source.is_lookup() || status != PaymentStatus::Started {
        facts.unordered(Movement::Capture, is_paid, source.lookup_began_at(), stored);
    }

    if is_paid {
        add_capture(facts, payment, total, source)?;
        add_refunds(facts, payment, status, stored)?;
    } else if let Source::Lookup { began_at } = source {
        void_capture(facts, total, began_at)?;
    }
    Ok(())
}

/// A payment has one order for life. Where two events name different ones, a look-up decides.
fn add_order(facts: &mut FactsBuilder, payment: &Object, source: Source) {
    let Some(order_id) = payment.reference_at("orderId") else {
        return;
    };
    facts.add(Fact::Fixed {
        what: "order".to_owned(),
        value: order_id.clone(),
        is_confirmed: source.is_lookup(),
    });
    facts.reference(ORDER_ID_RANK, Some(order_id));
}

fn add_capture(
    facts: &mut FactsBuilder,
    payment: &Object,
    total: Money,
    source: Source,
) -> Result<(), Failure> {
    let capture = Item {
        amount: total.amount(),
        stage: source.capture_stage(),
        ..Item::default()
    };
    let approved_at = read_time(payment.get("approvedAt"));
    let id = CAPTURE_ID.to_owned();
    facts.item(
        Movement::Capture,
        id,
        approved_at,
        total.currency(),
        capture,
    )
}

/// Toss does not say when a deposit was reversed, so the look-up's time stands in.
fn void_capture(
    facts: &mut FactsBuilder,
    total: Money,
    began_at: Timestamp,
) -> Result<(), Failure> {
    let voided = Item {
        stage: lookup_stage(began_at),
        void: true,
        ..Item::default()
    };
    let id = CAPTURE_ID.to_owned();
    facts.item(
        Movement::Capture,
        id,
        Some(began_at),
        total.currency(),
        voided,
    )
}

/// Once a payment is paid, its cancels are refunds.
fn add_refunds(
    facts: &mut FactsBuilder,
    payment: &Object,
    status: PaymentStatus,
    stored: &StoredEvent,
) -> Result<(), Failure> {
    let cancels = payment.get("cancels").any_objects()?;

    // Without a list of cancels, the balance tells: 7000 left of 10000 means 3000 refunded.
    if cancels.is_empty() && status != PaymentStatus::Paid {
        let total = read_money(payment, payment.get("totalAmount"))?;
        let balance = read_money(payment, payment.get("balanceAmount"))?;
        facts.add(Fact::RefundedTotal {
            amount: (total.amount() - balance.amount()).max(0),
            received_at: stored.received_at,
        });
    }

    for cancel in &cancels {
        add_cancel(facts, payment, cancel)?;
    }
    Ok(())
}

fn add_cancel(facts: &mut FactsBuilder, payment: &Object, cancel: &Object) -> Result<(), Failure> {
    let status = cancel_status(cancel)?;

    // The event that ends an asynchronous cancel has only this key to name the payment by.
    let is_asynchronous =
        status == CancelStatus::InProgress || cancel.get("cancelRequestId").is_present();
    if is_asynchronous && let Ok(key) = cancel.get("transactionKey").id() {
        facts.alias(key);
    }

    if status != CancelStatus::Done {
        return Ok(());
    }
    let key = cancel.get("transactionKey").id()?;
    let refunded = read_money(payment, cancel.get("cancelAmount"))?;
    let canceled_at = read_time(cancel.get("canceledAt"));
    let refund = Item {
        amount: refunded.amount(),
        ..Item::default()
    };
    facts.item(
        Movement::Refund,
        key,
        canceled_at,
        refunded.currency(),
        refund,
    )
}

fn is_paid(payment: &Object, status: PaymentStatus) -> bool {
    match status {
        PaymentStatus::Paid | PaymentStatus::PartlyCanceled => true,
        // An unpaid virtual account can be canceled too.
        PaymentStatus::Canceled => payment.get("approvedAt").is_present(),
        PaymentStatus::Started | PaymentStatus::AwaitsDeposit | PaymentStatus::Failed => false,
    }
}

/// A virtual account that has expired may keep its status, and only say so in a flag.
fn has_failed(payment: &Object, status: PaymentStatus) -> bool {
    let has_expired = payment.at("/virtualAccount/expired", |expired| expired.flag()) == Ok(true);
    status == PaymentStatus::Failed || (status == PaymentStatus::AwaitsDeposit && has_expired)
}

/// When a payment that was looked up at `began_at` got its status.
fn status_changed_at(payment: &Object, began_at: Timestamp) -> Option<Timestamp> {
    let status = PAYMENT_STATUSES.status(payment.get("status")).ok()?;
    let ended_unpaid_at = if has_failed(payment, status) {
        deposit_due_at(payment).filter(|due_at| *due_at <= began_at)
    } else if status == PaymentStatus::Canceled && !is_paid(payment, status) {
        last_canceled_at(payment)
    } else {
        None
    };

    let approved_at = read_time(payment.get("approvedAt"));
    let requested_at = read_time(payment.get("requestedAt"));
    ended_unpaid_at.or(approved_at).or(requested_at)
}

fn deposit_due_at(payment: &Object) -> Option<Timestamp> {
    let virtual_account = payment.get("virtualAccount").object().ok()?;
    read_time(virtual_account.get("dueDate"))
}

fn last_canceled_at(payment: &Object) -> Option<Timestamp> {
    let cancels = payment.get("cancels").any_objects().ok()?;
    cancels
        .iter()
        .filter_map(|cancel| read_time(cancel.get("canceledAt")))
        .max()
}

/// Older API versions give a cancel no status.
pub fn cancel_status(cancel: &Object) -> Result<CancelStatus, Failure> {
    let status = cancel.get("cancelStatus");
    if !status.is_present() {
        return Ok(CancelStatus::Done);
    }
    CANCEL_STATUSES.status(status)
}

/// Whether the cancel is finished, and so has given money back.
pub fn is_refund(cancel: &Object) -> bool {
    cancel_status(cancel) == Ok(CancelStatus::Done)
}

/// Reads `amount` in the payment's currency.
fn read_money(payment: &Object, amount: Field) -> Result<Money, Failure> {
    if payment.get("currency").is("MUSD") {
        let dollar = "USD".parse().expect("an ISO 4217 code");
        return amount.money_with_decimals(dollar, MUSD_DECIMALS);
    }
    let currency = payment.get("currency").currency()?;
    amount.decimal_money(currency)
}
