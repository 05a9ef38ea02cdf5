//! Reads Razorpay's subscriptions and invoices.

use futures_util::FutureExt;

use super::client::{created_between, get_entity, get_page};
use crate::domain::billing::state::BillingKind;
use crate::domain::failure::Failure;
use crate::providers::api::billing::BillingAnswer;
use crate::providers::api::{
    Answers, ApiFuture, ApiSession, BillingApi, BillingListing, ListPage, ListQuery, QueryParams,
    billing_page,
};

const SUBSCRIPTIONS: &str = "subscriptions";
const INVOICES: &str = "invoices";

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
        is_daily: false,
    },
];

pub struct RazorpayBilling;

impl BillingApi for RazorpayBilling {
    fn permission_for(&self, kind: BillingKind) -> Option<&'static str> {
        match kind {
            BillingKind::Subscription => Some("Subscriptions enabled for the account"),
            BillingKind::Invoice => Some("Invoices enabled for the account"),
        }
    }

    fn kind_of_id(&self, id: &str) -> Option<BillingKind> {
        match id.split_once('_')?.0 {
            "sub" => Some(BillingKind::Subscription),
            "inv" => Some(BillingKind::Invoice),
            _ => None,
        }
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
    let route = match kind {
        BillingKind::Subscription => SUBSCRIPTIONS,
        BillingKind::Invoice => INVOICES,
    };
    let entity = get_entity(session, route, id).await?;
    Ok(BillingAnswer::new(kind, entity, session.fetch.answered_at()).into_answers())
}

async fn list(session: &ApiSession<'_>, asked: &ListQuery<'_>) -> Result<ListPage, Failure> {
    let (kind, filter) = match asked.listing {
        INVOICES => (
            BillingKind::Invoice,
            created_between(asked.since, asked.until),
        ),
        _ => (BillingKind::Subscription, QueryParams::new()),
    };
    let cursor = asked.after.map(str::to_owned);
    let page = get_page(session, &[asked.listing], filter, cursor).await?;
    billing_page(kind, page, session.fetch.answered_at())
}
