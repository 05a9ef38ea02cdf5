//! The facts that a Checkout Session proves: references and links. Its money is its
//! PaymentIntent's.

use super::{FactCollector, ReferenceRank};
use crate::domain::billing::facts::{BillingFacts, RankedReference};
use crate::domain::billing::state::BillingKind;
use crate::providers::json::Object;
use crate::providers::stripe::objects::usable_link;

impl FactCollector<'_> {
    pub(super) fn add_checkout_session(&mut self, session: &Object) {
        self.add_reference(
            session,
            "client_reference_id",
            ReferenceRank::ClientReferenceId,
        );
        self.add_configured_reference(session, ReferenceRank::CheckoutSession);
        self.add_links(session);

        let billing = subscription_facts(session, self.source.reference_from);
        self.collected.billing.extend(billing);
    }
}

/// What a session gives the subscription that it began, and that one's first invoice. It shows the
/// state of neither. The list is empty for a session without a subscription.
pub fn subscription_facts(session: &Object, reference_from: Option<&str>) -> Vec<BillingFacts> {
    let Some(subscription_id) = usable_link(session.get("subscription")) else {
        return Vec::new();
    };
    let customer_id = usable_link(session.get("customer"));

    let mut billing = vec![BillingFacts {
        customer_id: customer_id.clone(),
        reference: best_reference(session, reference_from),
        ..BillingFacts::about(BillingKind::Subscription, subscription_id.clone())
    }];
    if let Some(invoice_id) = usable_link(session.get("invoice")) {
        billing.push(BillingFacts {
            customer_id,
            subscription_id: Some(subscription_id),
            ..BillingFacts::about(BillingKind::Invoice, invoice_id)
        });
    }
    billing
}

fn best_reference(session: &Object, reference_from: Option<&str>) -> Option<RankedReference> {
    let reference_at = |path, rank: ReferenceRank| {
        Some(RankedReference {
            rank: rank as u8,
            text: session.reference_at(path)?,
        })
    };
    let configured =
        reference_from.and_then(|path| reference_at(path, ReferenceRank::CheckoutSession));
    configured.or_else(|| reference_at("client_reference_id", ReferenceRank::ClientReferenceId))
}
