//! Thin events, which have no amounts. Their URL is never used: only their object's type and ID are.

use super::catalog::{EVENT_TYPES, News, without_version};
use super::lookup;
use super::objects::Kind;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::payment::event_facts::{EventFacts, Fact};
use crate::domain::payment::item::Item;
use crate::providers::Meaning;
use crate::providers::api::{Answers, LookupTarget};
use crate::providers::json::{Field, Object};

pub fn is_thin(event: &Object) -> bool {
    event.get("object").is("v2.core.event")
}

pub fn translate(event: &Object) -> Result<Meaning, Failure> {
    let Some((kind, id)) = related_object(event)? else {
        return Ok(Meaning::NoPayment);
    };
    Ok(Meaning::NeedsLookup(LookupTarget::of_kind(
        kind.into_str(),
        id,
    )))
}

/// `None` unless it is an object by which a payment can be looked up.
fn related_object(event: &Object) -> Result<Option<(Kind, String)>, Failure> {
    let Some(related) = event.get("related_object").optional(Field::object)? else {
        return Ok(None);
    };
    match related.get("type").text()?.parse() {
        Ok(Kind::Checkout) | Err(_) => Ok(None),
        Ok(kind) => Ok(Some((kind, related.get("id").id()?))),
    }
}

/// Whether the answer does not yet show the money that the event was sent to report. `None` where the two
/// cannot be compared.
pub fn is_behind(notice: &[u8], answers: &Answers) -> Option<bool> {
    let event = Object::parse(notice).ok()?;
    let (kind, id) = related_object(&event).ok()??;
    let news = EVENT_TYPES.booked(without_version(&event.get("type").text().ok()?))?;

    let answers = Object::of(answers).ok()?;
    let meaning = lookup::translate(&answers, Timestamp::UNIX_EPOCH, None).ok()?;
    Some(!shows(meaning.event_facts()?, news, kind, &id))
}

fn shows(answer: &EventFacts, news: News, kind: Kind, id: &str) -> bool {
    let has = |fact| answer.facts.contains(&fact);
    let has_item = |movement| answer.item_keys().any(|key| key == Item::key(movement, id));
    match (kind, news) {
        (Kind::Refund, _) => has_item(Movement::Refund) || has(Fact::Canceled),
        (Kind::Dispute, _) => has_item(Movement::Dispute),
        (_, News::Approval) => {
            has_item(Movement::Capture) || has(Fact::Authorized) || has(Fact::Canceled)
        }
        (_, News::Capture) => answer.shows_money(Movement::Capture),
        (_, News::RefundedTotal) => {
            let any_refund = Item::key(Movement::Refund, "");
            answer.item_keys().any(|key| key.starts_with(&any_refund)) || has(Fact::Canceled)
        }
        _ => true,
    }
}
