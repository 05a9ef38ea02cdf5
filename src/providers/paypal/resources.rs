//! What authorisations, captures and refunds prove, in the shapes of both v1 and v2.

use chrono::TimeDelta;
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::catalog::{
    AUTHORIZATION_STATUSES, CAPTURE_STATUSES, PaymentStatus, REFUND_STATUSES, RefundStatus,
};
use super::dispute;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Money;
use crate::domain::payment::event_facts::Fact;
use crate::domain::payment::item::Item;
use crate::providers::StoredEvent;
use crate::providers::catalog::Catalog;
use crate::providers::facts_builder::{FactsBuilder, unknown_status};
use crate::providers::json::{Field, Object, is_usable_id};

/// PayPal returns a payment that has not been accepted within this time.
pub const LONGEST_PENDING: TimeDelta = TimeDelta::days(30);

/// In the order in which money moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Kind {
    /// A payment of its own, without money.
    Authorization,
    Capture,
    Refund,
    /// PayPal took the money back. Its object is a refund.
    Reversal,
    /// It proves only that money came back. What it takes arrives as a reversal or a refund.
    Dispute,
}

impl Kind {
    pub fn id_field(self) -> &'static str {
        if self == Self::Dispute {
            "dispute_id"
        } else {
            "id"
        }
    }

    /// The ID of the payment that the resource is, or belongs to.
    pub fn payment(self, resource: &Object) -> Result<String, Failure> {
        match self {
            Self::Authorization | Self::Capture => resource.get("id").id(),
            Self::Refund | Self::Reversal => refunded_payment(resource),
            Self::Dispute => dispute::payment(resource),
        }
    }

    pub fn read(
        self,
        facts: &mut FactsBuilder,
        resource: &Object,
        stored: &StoredEvent,
    ) -> Result<(), Failure> {
        match self {
            Self::Authorization => read_payment(facts, resource, &AUTHORIZATION_STATUSES, stored),
            Self::Capture => read_payment(facts, resource, &CAPTURE_STATUSES, stored),
            Self::Refund => read_refund(facts, resource, Movement::Refund),
            Self::Reversal => read_refund(facts, resource, Movement::Dispute),
            Self::Dispute => dispute::read(facts, resource),
        }
    }
}

fn read_payment(
    facts: &mut FactsBuilder,
    resource: &Object,
    statuses: &Catalog<PaymentStatus>,
    stored: &StoredEvent,
) -> Result<(), Failure> {
    let first = |names: [&str; 2]| {
        names
            .into_iter()
            .find_map(|name| resource.reference_at(name))
    };
    facts.reference(2, first(["invoice_id", "invoice_number"]));
    facts.reference(1, first(["custom_id", "custom"]));
    facts.configured_reference(resource, stored.reference_from);

    let money = signed_money(resource.get("amount"))?;
    if money.amount() < 0 {
        return Err(resource.get("amount").error("is negative"));
    }
    facts.firm_price(money);

    match status(resource, statuses)? {
        PaymentStatus::Pending => {}
        PaymentStatus::Declined => facts.add(Fact::AttemptFailed),
        PaymentStatus::Held => facts.authorized(money)?,
        PaymentStatus::Released => facts.add(Fact::Canceled),
        PaymentStatus::Completed => facts.captured(money, completed_at(resource))?,
        PaymentStatus::CompletedEarlier => {
            facts.captured(money, resource.get("create_time").time())?
        }
    }
    Ok(())
}

fn read_refund(
    facts: &mut FactsBuilder,
    refund: &Object,
    movement: Movement,
) -> Result<(), Failure> {
    let has_failed = status(refund, &REFUND_STATUSES)? == RefundStatus::Failed;
    let refunded = signed_money(refund.get("amount"))?.abs();
    let at = refund
        .get(if has_failed {
            "update_time"
        } else {
            "create_time"
        })
        .time();
    facts.item(
        movement,
        refund.get("id").id()?,
        at,
        refunded.currency(),
        Item::new(refunded.amount(), 0, has_failed),
    )
}

/// A capture completes at its last update, unless that is too late for a pending one, and so is another change.
fn completed_at(capture: &Object) -> Option<Timestamp> {
    let (created_at, updated_at) = (
        capture.get("create_time").time(),
        capture.get("update_time").time(),
    );
    let is_too_late = created_at
        .zip(updated_at)
        .is_some_and(|(created, updated)| updated - created > LONGEST_PENDING);
    if is_too_late { created_at } else { updated_at }
}

/// v1 calls it `state`, and writes it in lower case.
pub fn status<T: Copy>(resource: &Object, statuses: &Catalog<T>) -> Result<T, Failure> {
    let field = resource.get(if resource.has("state") {
        "state"
    } else {
        "status"
    });
    statuses
        .booked(&field.text()?.to_ascii_uppercase())
        .ok_or_else(|| unknown_status(field))
}

pub fn signed_money(field: Field) -> Result<Money, Failure> {
    let amount = field.object()?;
    let [value, currency] = if amount.has("total") {
        ["total", "currency"]
    } else {
        ["value", "currency_code"]
    };
    let currency = amount.get(currency).currency()?;
    amount.get(value).signed_decimal_money(currency)
}

/// The target of a link, which is read and never fetched.
pub fn link(object: &Object, relation: &str) -> Option<url::Url> {
    let links = object.get("links").objects().ok()?;
    links
        .iter()
        .find(|link| link.get("rel").is(relation))?
        .get("href")
        .text()
        .ok()?
        .parse()
        .ok()
}

/// The capture or sale of a refund.
fn refunded_payment(refund: &Object) -> Result<String, Failure> {
    let linked = || {
        let up = link(refund, "up")?;
        let mut steps = up.path_segments()?.rev();
        let (id, route) = (steps.next()?, steps.next()?);
        (matches!(route, "captures" | "capture" | "sale") && is_usable_id(id))
            .then(|| id.to_owned())
    };
    let named = refund
        .get("sale_id")
        .id()
        .or_else(|_| refund.get("capture_id").id());
    named.ok().or_else(linked).ok_or_else(|| {
        Failure::format("it names no capture or sale. `reconcile` can find its payment")
    })
}
