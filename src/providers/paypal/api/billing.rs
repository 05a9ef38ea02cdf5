//! Reads PayPal's subscriptions, one at a time. It has no list of them, and they have no invoices.

use futures_util::FutureExt;

use super::client::get;
use crate::domain::billing::state::BillingKind;
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::billing::BillingAnswer;
use crate::providers::api::{
    Answers, ApiFuture, ApiSession, BillingApi, BillingListing, ListPage, ListQuery, QueryParams,
};

pub struct PayPalBilling;

impl BillingApi for PayPalBilling {
    fn permission_for(&self, kind: BillingKind) -> Option<&'static str> {
        (kind == BillingKind::Subscription).then_some("the app's Subscriptions feature")
    }

    fn kind_of_id(&self, id: &str) -> Option<BillingKind> {
        id.starts_with("I-").then_some(BillingKind::Subscription)
    }

    fn look_up_billing<'a>(
        &self,
        session: &'a ApiSession,
        kind: BillingKind,
        id: &'a str,
    ) -> ApiFuture<'a, Answers> {
        look_up(session, kind, id).boxed()
    }

    fn billing_listings(&self) -> &'static [BillingListing] {
        &[]
    }

    fn list_billing<'a>(&self, _: &'a ApiSession, _: &'a ListQuery) -> ApiFuture<'a, ListPage> {
        std::future::ready(Ok(ListPage::default())).boxed()
    }
}

async fn look_up(
    session: &ApiSession<'_>,
    kind: BillingKind,
    id: &str,
) -> Result<Answers, Failure> {
    if kind == BillingKind::Invoice {
        let cause = "PayPal's subscriptions have no invoices";
        return Err(Failure::Permanent(Reason::NotFound, cause.into()));
    }

    let path = ["v1", "billing", "subscriptions", id];
    let subscription = get(session, &path, QueryParams::new()).await?;
    Ok(BillingAnswer::new(kind, subscription, session.fetch.answered_at()).into_answers())
}
