//! What a provider can do that can be asked about its subscriptions and invoices.

use super::answers::{Answers, RawJson};
use super::billing::BillingAnswer;
use super::listing::{ListPage, ListQuery, ListedBilling};
use super::paging::ObjectPage;
use super::session::{ApiFuture, ApiSession};
use crate::domain::Timestamp;
use crate::domain::billing::state::BillingKind;
use crate::domain::failure::Failure;
use crate::providers::json::Object;

/// The routes that are read only with `billing = true`.
pub trait BillingApi: Sync {
    /// What the key needs to read this kind, in the provider's words. `None` if the provider has no
    /// such kind, or gives it with its payments.
    fn permission_for(&self, kind: BillingKind) -> Option<&'static str>;

    /// The kind that the ID's spelling shows. `None` if it can be a payment's.
    fn kind_of_id(&self, id: &str) -> Option<BillingKind>;

    /// One subscription or invoice as it stands.
    fn look_up_billing<'a>(
        &self,
        session: &'a ApiSession,
        kind: BillingKind,
        id: &'a str,
    ) -> ApiFuture<'a, Answers>;

    /// The lists that a reconciliation reads after those of payments, in order.
    fn billing_listings(&self) -> &'static [BillingListing];

    /// One page of one of the [`Self::billing_listings`].
    fn list_billing<'a>(
        &self,
        session: &'a ApiSession,
        query: &'a ListQuery,
    ) -> ApiFuture<'a, ListPage>;

    /// Whether an invoice is its payment, and so is listed and looked up as that.
    fn invoice_is_payment(&self) -> bool {
        false
    }
}

/// A list of subscriptions or of invoices.
pub struct BillingListing {
    pub name: &'static str,
    pub kind: BillingKind,
    /// It cannot be narrowed to a span, so the schedule reads it only once a day.
    pub is_daily: bool,
}

impl ListedBilling {
    pub(in crate::providers) fn of(answer: BillingAnswer) -> Result<Self, Failure> {
        Ok(Self {
            kind: answer.kind,
            id: Object::of(&answer.object)?.get("id").id()?,
            answers: answer.into_answers(),
        })
    }
}

/// A page of which each object is a whole answer.
pub fn billing_page(
    kind: BillingKind,
    page: ObjectPage,
    answered_at: Timestamp,
) -> Result<ListPage, Failure> {
    let as_listed =
        |object: RawJson| ListedBilling::of(BillingAnswer::new(kind, object, answered_at));
    Ok(ListPage {
        billing: page
            .objects
            .into_iter()
            .map(as_listed)
            .collect::<Result<_, _>>()?,
        next: page.next,
        ..ListPage::default()
    })
}
