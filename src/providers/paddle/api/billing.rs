//! Reads Paddle's subscriptions. Its invoice is its transaction, which is read as a payment.

use futures_util::FutureExt;

use super::client::{get, get_page};
use super::lookup;
use crate::domain::billing::state::BillingKind;
use crate::domain::failure::Failure;
use crate::providers::api::billing::BillingAnswer;
use crate::providers::api::{
    Answers, ApiFuture, ApiSession, BillingApi, BillingListing, ListPage, ListQuery, QueryParams,
    billing_page, query,
};
use crate::providers::json::Object;

const SUBSCRIPTIONS: &str = "subscriptions";
const SUBSCRIPTIONS_PER_PAGE: u32 = 200;

/// Between two readings of all subscriptions, the list of events shows what has changed.
const LISTINGS: &[BillingListing] = &[BillingListing {
    name: SUBSCRIPTIONS,
    kind: BillingKind::Subscription,
    is_daily: true,
}];

pub struct PaddleBilling;

impl BillingApi for PaddleBilling {
    fn permission_for(&self, kind: BillingKind) -> Option<&'static str> {
        (kind == BillingKind::Subscription).then_some("subscription.read")
    }

    fn kind_of_id(&self, id: &str) -> Option<BillingKind> {
        id.starts_with("sub_").then_some(BillingKind::Subscription)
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
        LISTINGS
    }

    fn list_billing<'a>(
        &self,
        session: &'a ApiSession,
        query: &'a ListQuery,
    ) -> ApiFuture<'a, ListPage> {
        list(session, query).boxed()
    }

    fn invoice_is_payment(&self) -> bool {
        true
    }
}

async fn look_up(
    session: &ApiSession<'_>,
    kind: BillingKind,
    id: &str,
) -> Result<Answers, Failure> {
    if kind == BillingKind::Invoice {
        return lookup::look_up(session, id).await;
    }

    let response = get(session, &[SUBSCRIPTIONS, id], QueryParams::new()).await?;
    let subscription = Object::of(&response)?.get("data").raw()?.to_owned();
    Ok(BillingAnswer::new(kind, subscription, session.fetch.answered_at()).into_answers())
}

async fn list(session: &ApiSession<'_>, asked: &ListQuery<'_>) -> Result<ListPage, Failure> {
    let params = query([
        ("order_by", &"id[ASC]"),
        ("per_page", &SUBSCRIPTIONS_PER_PAGE),
    ]);
    let cursor = asked.after.map(str::to_owned);
    let page = get_page(session, SUBSCRIPTIONS, params, cursor).await?;
    billing_page(BillingKind::Subscription, page, session.fetch.answered_at())
}
