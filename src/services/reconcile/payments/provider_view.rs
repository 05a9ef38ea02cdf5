//! The provider's side of a comparison: its answers, read as booking would read them.

use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::billing::links::OwnLinks;
use crate::domain::outcome::Source;
use crate::domain::payment::doubt::{Doubt, doubts};
use crate::domain::payment::state::{Amounts, PaymentState};
use crate::domain::payment::{Payment, same_currency};
use crate::providers::api::{Answers, lookup_body};
use crate::providers::{Meaning, StoredEvent};
use crate::services::translation::translate;

/// What the provider says of one payment.
pub enum ProviderView {
    Known(Box<KnownPayment>),
    /// It may move money, and is no payment. Once its answers are booked, they open a mismatch.
    Unbooked(Vec<Answers>),
    /// The provider has no such payment.
    Unknown,
    /// With the cause, such as a currency or status that we do not know.
    Unreadable(String),
}

/// Where a payment stands by the provider's answers.
pub struct KnownPayment {
    pub answers: Vec<Answers>,
    pub state: PaymentState,
    /// The amounts before refunds are capped at the capture.
    pub proven: Amounts,
    pub doubts: Vec<Doubt>,
    links: OwnLinks,
}

impl ProviderView {
    /// Merges the answers into `payment` in memory, and says where it then stands.
    pub fn merged_into(
        mut payment: Payment,
        answers: Vec<Answers>,
        account: &Account,
        asked_at: Timestamp,
    ) -> Self {
        for answer in &answers {
            let body = lookup_body(asked_at, answer);
            let stored = StoredEvent::new(&body, account.mode, asked_at);
            let event_facts = match translate(account, Source::Lookup, &stored) {
                Ok(Meaning::Facts(event_facts)) => event_facts,
                Ok(Meaning::Unbooked(_)) => return Self::Unbooked(answers),
                Ok(_) => return Self::Unknown,
                Err(untranslatable) => return Self::Unreadable(untranslatable.failure.to_string()),
            };

            let currency = payment.record.facts.currency;
            if let Err(failure) = same_currency(currency, event_facts.currency) {
                return Self::Unreadable(failure.to_string());
            }
            // The answer has no inbox ID yet, and this copy of the payment is never stored.
            payment.merge(&event_facts, 0);
        }

        Self::Known(Box::new(KnownPayment {
            answers,
            proven: payment.record.facts.proven(),
            doubts: doubts(&payment.record.facts),
            links: payment.record.facts.links,
            state: payment.state,
        }))
    }
}

impl KnownPayment {
    /// Whether this names a customer, invoice, subscription or provider's order that `ours` lacks.
    pub fn has_more_links_than(&self, ours: &OwnLinks) -> bool {
        let theirs = &self.links;
        (theirs.customer().is_some() && ours.customer().is_none())
            || (theirs.subscription().is_some() && ours.subscription().is_none())
            || !theirs.invoices.is_subset(&ours.invoices)
            || !theirs.provider_orders.is_subset(&ours.provider_orders)
    }

    /// Whether this has other proven amounts or doubts than `ours`. That can be so while the states
    /// agree, as when one of too many refunds has failed.
    pub fn has_other_facts_than(&self, ours: &Payment) -> bool {
        let our_facts = &ours.record.facts;
        our_facts.proven() != self.proven || doubts(our_facts) != self.doubts
    }
}
