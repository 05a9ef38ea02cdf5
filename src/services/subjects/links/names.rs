//! The invoices, subscriptions and provider's orders that payments name.

use crate::db::billing::mentions::Mention;
use crate::db::payments::Payments;
use crate::domain::account::PaymentKey;
use crate::domain::billing::links::Link;
use crate::domain::payment::Payment;
use crate::domain::payment::event_facts::EventFacts;
use crate::services::subjects::billing::locking::PossibleLinks;

/// The links to billing that these payments have, and those that further facts about a payment give it.
pub fn possible_links<'a>(
    payments: &Payments,
    further_facts: impl Iterator<Item = (PaymentKey, &'a EventFacts)>,
) -> PossibleLinks {
    let mut possible = PossibleLinks::new();
    for (key, facts) in further_facts {
        let links = possible.entry(key).or_default();
        for link in facts.links() {
            let leads_to_billing = !matches!(link, Link::Customer(_));
            if leads_to_billing && !links.contains(link) {
                links.push(link.clone());
            }
        }
    }
    for (key, payment) in payments.iter().filter(|(_, payment)| !payment.is_alias()) {
        let own = payment.record.facts.links.to_billing();
        match possible.get_mut(key) {
            Some(links) => links.extend(own),
            None => _ = possible.insert(key.clone(), own.collect()),
        }
    }
    possible
}

/// What the payment names, and its row does not show.
pub fn mentions_by_payment<'a>(
    (key, payment): (&'a PaymentKey, &'a Payment),
) -> impl Iterator<Item = Mention> + use<'a> {
    let own = &payment.record.facts.links;
    let is_shown = |id: &String| payment.links.invoice_id.as_ref() == Some(id);
    let other_invoices = own.invoices.iter().filter(move |id| !is_shown(id));

    other_invoices
        .chain(&own.provider_orders)
        .map(|id| Mention {
            name: key.account.entity(id),
            by_invoice: false,
            by: key.id.clone(),
        })
}
