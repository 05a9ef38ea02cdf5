//! Reads Stripe's subscriptions and invoices, and the objects that join an invoice to its payments.

use futures_util::FutureExt;

use super::client::{created_between, expand, expand_each, get, get_all, get_page};
use crate::domain::Timestamp;
use crate::domain::billing::state::BillingKind;
use crate::domain::failure::Failure;
use crate::providers::api::billing::{BillingAnswer, INVOICE_PAYMENTS};
use crate::providers::api::{
    Answers, ApiFuture, ApiSession, BillingApi, BillingListing, ListPage, ListQuery, ListedBilling,
    QueryParams, RawJson, billing_page, elements, query,
};
use crate::providers::json::Object;

const SUBSCRIPTIONS: &str = "subscriptions";
const INVOICES: &str = "invoices";
/// An invoice shows its payments only if this field is expanded.
const PAYMENTS: &str = "payments";

/// Between two readings of all subscriptions, the list of events shows what has changed.
const LISTINGS: &[BillingListing] = &[
    BillingListing {
        name: SUBSCRIPTIONS,
        kind: BillingKind::Subscription,
        is_daily: true,
    },
    BillingListing {
        name: INVOICES,
        kind: BillingKind::Invoice,
        is_daily: false,
    },
];

pub struct StripeBilling;

impl BillingApi for StripeBilling {
    fn permission_for(&self, kind: BillingKind) -> Option<&'static str> {
        match kind {
            BillingKind::Subscription => Some("Subscriptions: Read"),
            BillingKind::Invoice => Some("Invoices: Read"),
        }
    }

    fn kind_of_id(&self, id: &str) -> Option<BillingKind> {
        match id.split_once('_')?.0 {
            "sub" => Some(BillingKind::Subscription),
            "in" => Some(BillingKind::Invoice),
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
    let answer = match kind {
        BillingKind::Subscription => {
            let subscription = get(session, &[SUBSCRIPTIONS, id], QueryParams::new()).await?;
            BillingAnswer::new(kind, subscription, session.fetch.answered_at())
        }
        BillingKind::Invoice => {
            let invoice = get(session, &[INVOICES, id], expand(&[PAYMENTS])).await?;
            with_its_payments(session, invoice, session.fetch.answered_at()).await?
        }
    };
    Ok(answer.into_answers())
}

async fn list(session: &ApiSession<'_>, asked: &ListQuery<'_>) -> Result<ListPage, Failure> {
    if asked.listing == INVOICES {
        return list_invoices(session, asked).await;
    }

    // Otherwise Stripe leaves out the canceled ones.
    let params = query([("status", &"all")]);
    let cursor = asked.after.map(str::to_owned);
    let page = get_page(session, SUBSCRIPTIONS, params, cursor).await?;
    billing_page(BillingKind::Subscription, page, session.fetch.answered_at())
}

async fn list_invoices(
    session: &ApiSession<'_>,
    asked: &ListQuery<'_>,
) -> Result<ListPage, Failure> {
    let mut params = created_between(asked.since.timestamp().max(0), asked.until.timestamp());
    params.extend(expand_each(&[PAYMENTS]));
    let cursor = asked.after.map(str::to_owned);
    let page = get_page(session, INVOICES, params, cursor).await?;
    let answered_at = session.fetch.answered_at();

    let mut listed = ListPage {
        next: page.next,
        ..ListPage::default()
    };
    for invoice in page.objects {
        let answer = with_its_payments(session, invoice, answered_at).await?;
        listed.billing.push(ListedBilling::of(answer)?);
    }
    Ok(listed)
}

async fn with_its_payments(
    session: &ApiSession<'_>,
    invoice: RawJson,
    answered_at: Timestamp,
) -> Result<BillingAnswer, Failure> {
    Ok(BillingAnswer {
        invoice_payments: payments_of_invoice(session, &Object::of(&invoice)?).await?,
        ..BillingAnswer::new(BillingKind::Invoice, invoice, answered_at)
    })
}

/// The invoice holds only its first few. That is nearly always all, and then no read is spent.
async fn payments_of_invoice(
    session: &ApiSession<'_>,
    invoice: &Object<'_>,
) -> Result<Vec<RawJson>, Failure> {
    let Ok(first_few) = invoice.get(PAYMENTS).object() else {
        return Ok(Vec::new());
    };
    if first_few.get("has_more").flag() != Ok(true) {
        return elements(&first_few, "data");
    }

    let filter = query([("invoice", &invoice.get("id").id()?)]);
    get_all(session, INVOICE_PAYMENTS, filter).await
}

/// What joins a PaymentIntent to its invoices. No event does that for a payment which has failed.
pub async fn invoice_payments_of(
    session: &ApiSession<'_>,
    intent: &RawJson,
) -> Result<Vec<RawJson>, Failure> {
    let intent = Object::of(intent)?;
    let can_pay_an_invoice = intent.get("customer").is_present();
    if !can_pay_an_invoice {
        return Ok(Vec::new());
    }

    let filter = query([
        ("payment[type]", &"payment_intent"),
        ("payment[payment_intent]", &intent.get("id").id()?),
    ]);
    match get_all(session, INVOICE_PAYMENTS, filter).await {
        // A key that may not read invoices must not keep the money from being booked.
        Err(Failure::Permanent(..)) => Ok(Vec::new()),
        result => result,
    }
}
