//! Compares the stored links of payments with those that they should have.

use std::collections::BTreeMap;

use super::names::{mentions_by_payment, possible_links};
use crate::db::payments::Payments;
use crate::db::{self, Tx};
use crate::domain::account::PaymentKey;
use crate::domain::payment::Payment;
use crate::services::subjects::billing::audit::check_mentions;
use crate::services::subjects::billing::locking::{Holder, LockedBilling};
use crate::services::subjects::differences::field_differences;
use crate::services::subjects::{CheckedEntities, Problem};

/// The links follow from the payments' own facts and from the stored invoices and subscriptions.
/// All of those are audited by themselves.
pub async fn check(
    tx: &mut Tx,
    payments: &Payments,
    checked: &mut CheckedEntities,
) -> db::Result<()> {
    let mut billing = LockedBilling::new(Holder::Auditor);
    let their_links = possible_links(payments, std::iter::empty());
    billing.lock(tx, &[], &their_links).await?;

    let sorted: BTreeMap<&PaymentKey, &Payment> = payments.iter().collect();
    for (key, payment) in &sorted {
        let derived = payment.links_in(key, &billing.batch);
        if payment.links != derived {
            let text = field_differences(&payment.links, &derived);
            checked
                .problems
                .push(Problem::mendable((*key).clone(), text));
        }
    }

    let needed = sorted.into_iter().flat_map(mentions_by_payment).collect();
    check_mentions(tx, needed, checked).await
}
