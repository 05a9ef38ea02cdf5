//! Which orders a change of some payments can reach. They are locked before the change is made.

use std::collections::BTreeSet;

use crate::domain::account::{Mode, PaymentKey};
use crate::domain::order::{self, OrderKey};
use crate::domain::payment::Payment;
use crate::domain::payment::event_facts::EventFacts;

/// The orders of every reference that the payments have, or can have with these further facts.
pub fn possible_orders<'a>(
    payments: impl IntoIterator<Item = (&'a PaymentKey, &'a Payment)>,
    further_facts: impl IntoIterator<Item = (Mode, &'a EventFacts)>,
) -> BTreeSet<OrderKey> {
    // A payment's events all repeat its reference, so the keys are made only of those that differ.
    let mut references: BTreeSet<(Mode, &str)> = BTreeSet::new();
    for (key, payment) in payments {
        let shown = payment.state.reference.as_deref();
        for text in payment.record.facts.possible_references().chain(shown) {
            references.insert((key.account.mode, text));
        }
    }
    for (mode, facts) in further_facts {
        references.extend(facts.possible_references().map(|text| (mode, text)));
    }

    let key_of = |(mode, text)| order::key(mode, text);
    references.into_iter().map(key_of).collect()
}
