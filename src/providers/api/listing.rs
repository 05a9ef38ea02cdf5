//! What a reconciliation asks of a provider's lists, and what it gets.

use super::answers::Answers;
use crate::domain::Timestamp;
use crate::domain::billing::state::BillingKind;

/// Asks for one page of a listing.
pub struct ListQuery<'a> {
    pub listing: &'a str,
    pub since: Timestamp,
    pub until: Timestamp,
    /// The [`ListPage::next`] of the page before.
    pub after: Option<&'a str>,
    /// For settlement: the account's start, which can be long before `since`.
    pub journal_start: Option<Timestamp>,
}

impl ListQuery<'_> {
    /// Where the account's journal begins. Without a stored start, that is where this query does.
    pub fn start(&self) -> Timestamp {
        self.journal_start.unwrap_or(self.since)
    }
}

/// One page of a listing.
#[derive(Default)]
pub struct ListPage {
    pub payments: Vec<ListedPayment>,
    pub partial_answers: Vec<PartialAnswers>,
    pub billing: Vec<ListedBilling>,
    /// Events in the shape of their webhooks.
    pub events: Vec<Vec<u8>>,
    /// The cursor of the next page, if there is one.
    pub next: Option<String>,
    /// Where the listing's data begins, if that is later than was asked for and no other listing
    /// makes up for it.
    pub complete_from: Option<Timestamp>,
    /// Where the listing's data ends, if that is earlier than was asked for.
    pub complete_until: Option<Timestamp>,
}

/// A payment that a listing shows.
pub struct ListedPayment {
    pub payment: String,
    /// Given where the listing told all of the payment's money, which saves a look-up.
    pub answers: Option<Answers>,
    /// The answers also hold the order reference, so a missing payment can be booked from them.
    pub has_reference: bool,
}

impl ListedPayment {
    /// A payment that the listing only names, and that has to be looked up.
    pub fn name_only(payment: String) -> Self {
        Self {
            payment,
            answers: None,
            has_reference: false,
        }
    }

    /// A payment whose answers, if there are any, say as much as a look-up would.
    pub(in crate::providers) fn with_answers(payment: String, answers: Option<Answers>) -> Self {
        Self {
            payment,
            answers,
            has_reference: true,
        }
    }
}

/// Some of what happened to a payment, such as one refund. It can show what we lack, but not that
/// we have too much.
pub struct PartialAnswers {
    pub payment: String,
    pub answers: Answers,
}

/// A subscription or invoice that a listing shows. Its answers say as much as a look-up would.
pub struct ListedBilling {
    pub kind: BillingKind,
    pub id: String,
    pub answers: Answers,
}
