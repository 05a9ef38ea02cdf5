//! Writes a Checkout Session, as it stands when the customer leaves it.

use super::ObjectWriter;
use crate::testkit::provider::stand_ins::stripe::ids::session_id_of;
use crate::testkit::provider::stand_ins::stripe::json::{Json, object};

impl<'a> ObjectWriter<'a> {
    pub(super) fn checkout_session(self) -> Json<'a> {
        let objects = self.objects;
        let intent = &objects.intent;
        object! {
            "id": session_id_of(&intent.id),
            "object": "checkout.session",
            "amount_subtotal": intent.amount,
            "amount_total": intent.amount,
            "client_reference_id": &objects.story.reference,
            "created": intent.created,
            "currency": &objects.currency,
            "customer": &objects.customer.id,
            "livemode": false,
            "metadata": object! {},
            "mode": "payment",
            "payment_intent": &intent.id,
            "payment_status": if intent.received > 0 { "paid" } else { "unpaid" },
            "status": if objects.has_checkout_expired() { "expired" } else { "complete" },
        }
    }
}
