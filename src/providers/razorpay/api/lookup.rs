//! Fetches one payment with its order and refunds. Razorpay does not list disputes by payment.

use super::client::{get, get_entity, get_page};
use crate::domain::failure::Failure;
use crate::providers::api::{Answers, ApiSession, QueryParams, RawJson, all_pages, answers_from};
use crate::providers::json::{Field, Object};
use crate::providers::razorpay::entities::refund_has_failed;
use crate::providers::razorpay::source::WAS_UNFINISHED;

pub async fn look_up(session: &ApiSession<'_>, payment_id: &str) -> Result<Answers, Failure> {
    let fetched = FetchedPayment::fetch(session, payment_id).await?;
    Ok(answers_from(&fetched.named_lists()))
}

/// Marks the answers, so that the translator dates a change as recent.
pub async fn look_up_unfinished(
    session: &ApiSession<'_>,
    payment_id: &str,
) -> Result<Answers, Failure> {
    let fetched = FetchedPayment::fetch(session, payment_id).await?;
    let mut lists = fetched.named_lists();
    lists.push((WAS_UNFINISHED, &[]));
    Ok(answers_from(&lists))
}

/// Whether the event says that a refund has failed, and the answers still show it as standing.
///
/// A look-up decides only a refund's state, so only there can a stale answer undo an event.
pub fn lacks_refund_failure(event_body: &[u8], answers: &Answers) -> Result<bool, Failure> {
    let event = Object::parse(event_body)?;
    let in_event = event.at("/payload/refund/entity", |refund| refund.object())?;
    let id = in_event.get("id").id()?;

    let refunds = Object::of(answers)?.get("refunds").any_objects()?;
    let Some(in_answers) = refunds.iter().find(|refund| refund.get("id").is(&id)) else {
        return Ok(false);
    };
    Ok(refund_has_failed(&in_event) && !refund_has_failed(in_answers))
}

/// A payment's entities as Razorpay sent them.
struct FetchedPayment {
    payment: RawJson,
    order: Option<RawJson>,
    refunds: Vec<RawJson>,
}

impl FetchedPayment {
    async fn fetch(session: &ApiSession<'_>, id: &str) -> Result<Self, Failure> {
        let payment = get_entity(session, "payments", id).await?;

        let order_id = Object::of(&payment)?.get("order_id").optional(Field::id)?;
        let order = match order_id {
            Some(order_id) => Some(get(session, &["orders", &order_id], QueryParams::new()).await?),
            None => None,
        };

        let path = ["payments", id, "refunds"];
        let refunds =
            all_pages(|cursor| get_page(session, &path, QueryParams::new(), cursor)).await?;

        Ok(Self {
            payment,
            order,
            refunds,
        })
    }

    /// The entities under the names by which the translator reads them.
    fn named_lists(&self) -> Vec<(&str, &[RawJson])> {
        vec![
            ("payments", std::slice::from_ref(&self.payment)),
            ("orders", self.order.as_slice()),
            ("refunds", &self.refunds),
        ]
    }
}
