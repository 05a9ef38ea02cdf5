//! Reads Square's subscriptions and invoices. Neither list can be filtered by time.

use futures_util::FutureExt;
use serde_json::json;

use super::client::{get, get_page_of_locations, page_in, post};
use crate::domain::billing::state::BillingKind;
use crate::domain::failure::Failure;
use crate::providers::api::billing::BillingAnswer;
use crate::providers::api::{
    Answers, ApiFuture, ApiSession, BillingApi, BillingListing, ListPage, ListQuery, QueryParams,
    billing_page, query,
};
use crate::providers::json::Object;

const SUBSCRIPTIONS: &str = "subscriptions";
const INVOICES: &str = "invoices";
const INVOICES_PER_PAGE: usize = 200;
const INVOICE_PREFIX: &str = "inv:";
/// A subscription's ID is a UUID, whose groups have these lengths.
const UUID_GROUPS: [usize; 5] = [8, 4, 4, 4, 12];

/// No list of events shows a lost change to a subscription, so each run reads them all.
const LISTINGS: &[BillingListing] = &[
    BillingListing {
        name: SUBSCRIPTIONS,
        kind: BillingKind::Subscription,
        is_daily: false,
    },
    BillingListing {
        name: INVOICES,
        kind: BillingKind::Invoice,
        is_daily: true,
    },
];

pub struct SquareBilling;

impl BillingApi for SquareBilling {
    fn permission_for(&self, kind: BillingKind) -> Option<&'static str> {
        match kind {
            BillingKind::Subscription => Some("SUBSCRIPTIONS_READ"),
            BillingKind::Invoice => Some("INVOICES_READ"),
        }
    }

    fn kind_of_id(&self, id: &str) -> Option<BillingKind> {
        if id.starts_with(INVOICE_PREFIX) {
            return Some(BillingKind::Invoice);
        }
        let is_uuid = id.split('-').map(str::len).eq(UUID_GROUPS);
        is_uuid.then_some(BillingKind::Subscription)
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
}

async fn look_up(
    session: &ApiSession<'_>,
    kind: BillingKind,
    id: &str,
) -> Result<Answers, Failure> {
    let (route, field) = match kind {
        BillingKind::Subscription => (SUBSCRIPTIONS, "subscription"),
        BillingKind::Invoice => (INVOICES, "invoice"),
    };
    let response = get(session, &[route, id], QueryParams::new()).await?;
    let object = Object::of(&response)?.get(field).raw()?.to_owned();
    Ok(BillingAnswer::new(kind, object, session.fetch.answered_at()).into_answers())
}

async fn list(session: &ApiSession<'_>, asked: &ListQuery<'_>) -> Result<ListPage, Failure> {
    if asked.listing == INVOICES {
        let params = query([("limit", &INVOICES_PER_PAGE)]);
        let page = get_page_of_locations(session, INVOICES, params, asked.after).await?;
        return billing_page(BillingKind::Invoice, page, session.fetch.answered_at());
    }

    // Without a query, the search gives the subscriptions of all locations.
    let search = match asked.after {
        Some(cursor) => json!({ "cursor": cursor }),
        None => json!({}),
    };
    let response = post(session, &[SUBSCRIPTIONS, "search"], search).await?;
    let page = page_in(&response, SUBSCRIPTIONS)?;
    billing_page(BillingKind::Subscription, page, session.fetch.answered_at())
}
