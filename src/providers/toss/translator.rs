//! Says what a stored Toss event or look-up means.

use super::Toss;
use super::catalog::{CancelStatus, EVENT_TYPES, EventContent};
use super::notice::{CANCEL_KIND, Notice, ORDER_KIND};
use super::payment::{self, Source};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::payment::question::Unbooked;
use crate::providers::api::LookupTarget;
use crate::providers::catalog::Handling;
use crate::providers::json::Object;
use crate::providers::translator::Translator;
use crate::providers::{Meaning, StoredEvent, Translated};

impl Translator for Toss {
    fn translate_event(&self, stored: &StoredEvent) -> Translated {
        let notice = Notice::parse(stored.body)?;
        let content = match EVENT_TYPES.get(&notice.event_type) {
            Some(Handling::Book(content)) => content,
            Some(Handling::Ignore(_)) => return Ok(Meaning::NoPayment),
            Some(Handling::Mismatch(_)) | None => {
                return Ok(translate_unknown_type(&notice, stored.body));
            }
        };

        match content {
            EventContent::Payment | EventContent::LinkOrder => {
                let created_at = notice.created_at().unwrap_or(stored.received_at);
                payment::translate(&notice.object()?, Source::Event { created_at }, stored)
            }
            EventContent::Deposit => {
                let order_id = notice.event.get("orderId").id()?;
                Ok(Meaning::NeedsLookup(LookupTarget::of_kind(
                    ORDER_KIND, order_id,
                )))
            }
            EventContent::Cancel => translate_cancel(&notice),
        }
    }

    fn translate_answers(
        &self,
        answers: &Object,
        began_at: Timestamp,
        stored: &StoredEvent,
    ) -> Translated {
        let payment = answers.get("payments").only_object()?;
        payment::translate(&payment, Source::Lookup { began_at }, stored)
    }

    fn reported_movement(&self, _: &str, body: &[u8]) -> Option<Movement> {
        Notice::parse(body).ok()?.reported_movement()
    }
}

/// A Cancel has no currency, so its payment is looked up.
fn translate_cancel(notice: &Notice) -> Translated {
    let Some(target) = notice.lookup_target() else {
        return Err(Failure::format("data.transactionKey is missing or unusable").into());
    };

    // A cancel that has moved no money is not worth a search for its payment.
    let needs_search = target.kind.as_deref() == Some(CANCEL_KIND);
    let status = payment::cancel_status(&notice.object()?);
    let moved_no_money = matches!(status, Ok(CancelStatus::InProgress | CancelStatus::Aborted));
    if needs_search && moved_no_money {
        return Ok(Meaning::NoPayment);
    }
    Ok(Meaning::NeedsLookup(target))
}

/// An event of a type that the catalog does not list may move money.
fn translate_unknown_type(notice: &Notice, body: &[u8]) -> Meaning {
    if let Some(target) = notice.lookup_target() {
        return Meaning::NeedsLookup(target);
    }
    let event_type = &notice.event_type;
    Meaning::Unbooked(Unbooked {
        id: notice.envelope(body).event_id,
        money: None,
        cause: format!("the event type {event_type} is unknown, and the event names no payment"),
    })
}
