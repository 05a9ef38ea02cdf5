//! Thin events, which have no amounts and so prompt a look-up. That goes by their object's type and
//! ID, and never by the URL that they give.

use super::answers;
use super::catalog::{EVENT_TYPES, EventPurpose, without_version};
use super::objects::ObjectKind;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::payment::event_facts::{EventFacts, Fact};
use crate::domain::payment::item::Item;
use crate::providers::api::{Answers, LookupTarget};
use crate::providers::json::{Field, Object};
use crate::providers::snapshot_builder::{
    BillingEvent, SnapshotBuilder, SnapshotSource, needing_lookup,
};
use crate::providers::{Meaning, StoredEvent};

pub fn translate(event: &Object) -> Result<Meaning, Failure> {
    let Some(related) = RelatedObject::read(event)? else {
        return Ok(Meaning::NoPayment);
    };
    let target = LookupTarget::of_kind(related.kind.into_str(), related.id);
    Ok(Meaning::NeedsLookup(target))
}

/// The type alone tells of a deletion or a failed attempt. The rest takes a look-up.
pub fn translate_billing(
    event: &Object,
    event_type: BillingEvent,
    stored: &StoredEvent,
) -> Result<Meaning, Failure> {
    let id = event.at("/related_object/id", |id| id.id())?;
    let created = event.get("created");

    // The API no longer knows a deleted draft.
    if event_type == BillingEvent::InvoiceDeleted {
        let source = SnapshotSource::of_event(event_type, created.exact_time()?, stored);
        let deleted = SnapshotBuilder::of_deleted_invoice().finish(id, source);
        return Ok(Meaning::Billing(vec![deleted]));
    }

    let mut facts = needing_lookup(event_type.kind(), id);
    if event_type == BillingEvent::InvoicePaymentFailed {
        facts.failed_at = Some(created.exact_time()?);
    }
    Ok(Meaning::Billing(vec![facts]))
}

/// Whether a look-up's answers do not yet show the money that the event was sent to report. `None`
/// where the two cannot be compared.
pub fn are_answers_behind(event_body: &[u8], raw_answers: &Answers) -> Option<bool> {
    let event = Object::parse(event_body).ok()?;
    let Ok(Some(related)) = RelatedObject::read(&event) else {
        return None;
    };
    let event_type = event.get("type").text().ok()?;
    let purpose = EVENT_TYPES.booked(without_version(&event_type))?;

    // Neither dates nor references matter to the comparison.
    let answers = Object::of(raw_answers).ok()?;
    let meaning = answers::translate(&answers, Timestamp::UNIX_EPOCH, None).ok()?;
    let found = meaning.event_facts()?;
    Some(!shows_reported_money(found, purpose, &related))
}

fn shows_reported_money(
    found: &EventFacts,
    purpose: EventPurpose,
    related: &RelatedObject,
) -> bool {
    let has_its_item = |movement| {
        let its_key = Item::key(movement, &related.id);
        found.item_keys().any(|key| key == its_key)
    };
    // A hold that was released shows as canceled, with neither a capture nor a refund.
    let is_canceled = found.facts.contains(&Fact::Canceled);

    match (related.kind, purpose) {
        (ObjectKind::Refund, _) => has_its_item(Movement::Refund) || is_canceled,
        (ObjectKind::Dispute, _) => has_its_item(Movement::Dispute),
        (_, EventPurpose::Approval) => {
            let is_authorized = found.facts.contains(&Fact::Authorized);
            has_its_item(Movement::Capture) || is_authorized || is_canceled
        }
        (_, EventPurpose::Capture) => found.shows_money(Movement::Capture),
        (_, EventPurpose::RefundedTotal) => {
            let refund_prefix = Item::key(Movement::Refund, "");
            let has_any_refund = found.item_keys().any(|key| key.starts_with(&refund_prefix));
            has_any_refund || is_canceled
        }
        _ => true,
    }
}

/// The object that a thin event is about.
struct RelatedObject {
    kind: ObjectKind,
    id: String,
}

impl RelatedObject {
    /// `None` unless the event names an object by which a payment can be looked up.
    fn read(event: &Object) -> Result<Option<Self>, Failure> {
        let Some(related) = event.get("related_object").optional(Field::object)? else {
            return Ok(None);
        };
        let kind = match related.get("type").text()?.parse() {
            Ok(ObjectKind::CheckoutSession) | Err(_) => return Ok(None),
            Ok(kind) => kind,
        };
        let id = related.get("id").id()?;
        Ok(Some(Self { kind, id }))
    }
}
