//! Says what the answers of a look-up mean. Their objects are read like a webhook's, and merged
//! like them.

use chrono::{SubsecRound, TimeDelta};

use super::amounts::{read_amount, read_currency, read_optional_amount};
use super::catalog::EventPurpose;
use super::facts::{FactCollector, FactSource};
use super::objects::{
    ObjectKind, balance_transaction_time, comes_from_a_transfer, expanded, payment_of,
};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::payment::event_facts::{Fact, Release};
use crate::providers::api::billing::INVOICE_PAYMENTS;
use crate::providers::json::Object;
use crate::providers::{Meaning, Translated};

/// 2025-03-31 in Unix seconds. Any partial capture of an older charge was reported with a refund.
const BASIL_RELEASE_TIME: i64 = 1_743_379_200;

/// A list that stands in place of all other answers. It holds the object that a thin event named,
/// which belongs to no sale.
pub const NO_PAYMENT: &str = "no_payment";
/// An empty list beside the other answers. It marks that the account which was asked for has turned
/// out to be the key's own.
pub const IN_OWN_ACCOUNT: &str = "in_own_account";
/// Holds the Checkout Session by which the payment was asked for, since that may be the only object
/// with the order's reference.
pub const CHECKOUT_SESSIONS: &str = "checkout_sessions";

pub fn translate(
    answers: &Object,
    began_at: Timestamp,
    reference_from: Option<&str>,
) -> Translated {
    if answers.has(NO_PAYMENT) {
        return Ok(Meaning::NoPayment);
    }

    let objects = PaymentObjects::read(answers)?;
    let Some((first_kind, first)) = objects.in_reading_order().next() else {
        return Err(Failure::format("the look-up holds no payment").into());
    };
    let Some(payment) = payment_of(first_kind, first)? else {
        return Ok(Meaning::NoPayment);
    };

    let source = FactSource {
        purpose: EventPurpose::Snapshot,
        at: began_at.trunc_subsecs(0),
        // Just before the look-up, so that its own list of refunds explains any total in it.
        received_at: began_at - TimeDelta::microseconds(1),
        reports_release_as_refund: false,
        money_just_moved: false,
        reference_from,
    };
    let mut collector = FactCollector::new(payment, source);
    if comes_from_a_transfer(first_kind, first) {
        // Said as a fact, so that a refund or dispute of it waits for no capture.
        collector.add(Fact::NoNewMoney);
    } else if let Err(failure) = objects.add_to(&mut collector, began_at) {
        return Err(collector.fail(failure));
    }

    let mut event_facts = collector.finish();
    // A change of status dates from the payment's last change, not from the day on which we asked.
    event_facts.at = objects.last_changed_at().unwrap_or(source.at);
    Ok(Meaning::Facts(event_facts))
}

/// The objects that a look-up or a listing gave of one payment.
struct PaymentObjects<'a> {
    intents: Vec<Object<'a>>,
    charges: Vec<Object<'a>>,
    refunds: Vec<Object<'a>>,
    disputes: Vec<Object<'a>>,
    checkout_sessions: Vec<Object<'a>>,
    invoice_payments: Vec<Object<'a>>,
    /// The answers have a list of refunds, even if it is empty.
    lists_refunds: bool,
}

impl<'a> PaymentObjects<'a> {
    fn read(answers: &Object<'a>) -> Result<Self, Failure> {
        let mut intents = answers.get("payment_intents").any_objects()?;
        let charges = answers.get("charges").any_objects()?;
        // The list of charges has each one's PaymentIntent inside it.
        for charge in &charges {
            if let Some(intent) = expanded(charge.get("payment_intent")) {
                intents.push(intent);
            }
        }

        Ok(Self {
            intents,
            charges,
            refunds: answers.get("refunds").any_objects()?,
            disputes: answers.get("disputes").any_objects()?,
            checkout_sessions: answers.get(CHECKOUT_SESSIONS).any_objects()?,
            // They give only links, which must not keep money from being booked.
            invoice_payments: answers
                .get(INVOICE_PAYMENTS)
                .any_objects()
                .unwrap_or_default(),
            lists_refunds: answers.get("refunds").is_present(),
        })
    }

    /// Charges come first, since they know when the money moved.
    fn in_reading_order(&self) -> impl Iterator<Item = (ObjectKind, &Object<'a>)> {
        let lists = [
            (ObjectKind::Charge, &self.charges),
            (ObjectKind::PaymentIntent, &self.intents),
            (ObjectKind::Refund, &self.refunds),
            (ObjectKind::Dispute, &self.disputes),
            (ObjectKind::CheckoutSession, &self.checkout_sessions),
        ];
        lists
            .into_iter()
            .flat_map(|(kind, objects)| objects.iter().map(move |object| (kind, object)))
    }

    fn add_to(&self, collector: &mut FactCollector, began_at: Timestamp) -> Result<(), Failure> {
        for (kind, object) in self.in_reading_order() {
            collector.add_object(kind, object)?;
        }
        for invoice_payment in &self.invoice_payments {
            collector.add_invoice_link(invoice_payment);
        }
        if !self.lists_refunds {
            return Ok(());
        }

        // The rest follows from having the whole list of refunds.
        collector.add(Fact::RefundsListed(began_at));
        collector.drop_totals_with_held_refunds();
        for charge in &self.charges {
            if let Some(release) = release_among(&self.refunds, charge)? {
                collector.add(Fact::Release(release));
            }
        }
        Ok(())
    }

    fn last_changed_at(&self) -> Option<Timestamp> {
        let objects = self.intents.iter().chain(&self.charges);
        objects.filter_map(changed_at).max()
    }
}

/// When a PaymentIntent or a charge last changed. A bank debit can fail days after it was created.
fn changed_at(object: &Object) -> Option<Timestamp> {
    let created_at = object.get("created").time();
    let canceled_at = object.get("canceled_at").time();
    let failed_at = balance_transaction_time(object.get("failure_balance_transaction"));
    created_at.max(canceled_at).max(failed_at)
}

/// Whether one of the refunds is the released rest of a partly captured charge. If 70 of 100 was
/// captured, a refund of 30 may be. Stripe's books say so in that refund's reporting category.
fn release_among(refunds: &[Object], charge: &Object) -> Result<Option<Release>, Failure> {
    let currency = read_currency(charge)?;
    let captured = read_optional_amount(charge.get("amount_captured"), currency)?;
    let authorized = read_amount(charge.get("amount"), currency)?;
    let Some(captured) = captured else {
        return Ok(None);
    };

    let uncaptured = authorized - captured;
    let is_capture_final = charge.get("captured").flag() == Ok(true);
    let is_paid = charge.get("paid").flag() == Ok(true);
    if uncaptured <= 0 || !is_capture_final || !is_paid {
        return Ok(None);
    }

    let mut are_all_categories_known = true;
    for refund in refunds {
        if read_amount(refund.get("amount"), currency) != Ok(uncaptured) {
            continue;
        }
        match reporting_category(refund).as_deref() {
            Some("partial_capture_reversal") => return Ok(Some(Release::Confirmed(uncaptured))),
            Some(_) => {}
            None => are_all_categories_known = false,
        }
    }
    if are_all_categories_known {
        // Every refund is a real one.
        return Ok(Some(Release::Confirmed(0)));
    }

    let created = charge.get("created").integer();
    if created.is_ok_and(|seconds| seconds < BASIL_RELEASE_TIME) {
        return Ok(Some(Release::Implied(uncaptured)));
    }
    Ok(None)
}

fn reporting_category(refund: &Object) -> Option<String> {
    let transaction = expanded(refund.get("balance_transaction"))?;
    transaction.get("reporting_category").text().ok()
}
