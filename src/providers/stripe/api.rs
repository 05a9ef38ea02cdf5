//! The requests to Stripe's read API.

use std::collections::BTreeMap;

use futures_util::FutureExt;
use serde_json::value::{RawValue, to_raw_value};

use super::objects::{Kind, linked_id, payment_of};
use super::{Stripe, lookup};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::{Failure, Reason};
use crate::domain::secret::Secret;
use crate::providers::api::{
    Answering, Answers, ListQuery, Listed, ReadApi, Request, Session, Sighting, Subject,
};
use crate::providers::json::Object;
use crate::providers::{Meaning, StoredEvent, Untranslatable};

/// Pinned, so that the account's default version cannot change the answers.
const VERSION: &str = "2025-03-31.basil";
/// The balance transactions say when money moved, and tell a released hold from a refund.
const WITH_TRANSACTIONS: [&str; 2] = ["data.balance_transaction", "data.failure_balance_transaction"];
/// 50,000 objects of one payment, which only an API that pages in circles reaches.
const MOST_PAGES: usize = 500;

type Query = Vec<(&'static str, String)>;
type Raw = Box<RawValue>;

impl ReadApi for Stripe {
    fn default_base_url(&self) -> &'static str {
        "https://api.stripe.com"
    }

    fn check_key(&self, key: &str, mode: Mode) -> Result<(), &'static str> {
        match (key.strip_prefix("sk_").or(key.strip_prefix("rk_")), mode) {
            (None, _) => Err("is not a Stripe API key. Use a restricted key (rk_…) with read access"),
            (Some(rest), Mode::Live) if rest.starts_with("test_") => {
                Err("is a test key, but the endpoint is live. Use a live key, or set mode = \"test\"")
            }
            (Some(rest), Mode::Test) if rest.starts_with("live_") => {
                Err("is a live key, but the endpoint has mode = \"test\". Use a test key")
            }
            _ => Ok(()),
        }
    }

    fn monthly_reads(&self, payments: i64) -> i64 {
        (500 * payments).max(10_000)
    }

    fn error_code(&self, body: &[u8]) -> Option<String> {
        let error = Object::parse(body).ok()?.get("error").object().ok()?;
        error.get("code").id().or_else(|_| error.get("type").id()).ok()
    }

    fn look_up<'a>(&self, session: &'a Session, subject: &'a Subject) -> Answering<'a, Answers> {
        look_up(session, subject).boxed()
    }

    fn translate(
        &self,
        answers: &Object,
        began_at: Timestamp,
        stored: &StoredEvent,
    ) -> Result<Meaning, Untranslatable> {
        lookup::translate(answers, began_at, stored)
    }

    fn listings(&self) -> &'static [&'static str] {
        // Stripe filters only by creation time, so the last three are what finds news of older payments.
        &["charges", "payment_intents", "refunds", "disputes", "events"]
    }

    fn list<'a>(&self, session: &'a Session, query: &'a ListQuery) -> Answering<'a, Listed> {
        list(session, query).boxed()
    }
}

async fn look_up(session: &Session<'_>, subject: &Subject) -> Result<Answers, Failure> {
    let mut id = subject.id.clone();
    let owned = [(Kind::Refund, "refunds"), (Kind::Dispute, "disputes")];
    if let Some((kind, route)) =
        owned.into_iter().find(|(kind, _)| subject.kind.as_deref() == Some(kind.as_str()))
    {
        let object = get(session, &[route, &id], Query::new()).await?;
        id = payment_of(kind, &parse(&object)?)?.unwrap_or(id);
    }

    let mut parts: BTreeMap<&str, Vec<Raw>> = BTreeMap::new();
    // Only a PaymentIntent's prefix can be relied on.
    if !id.starts_with("pi_") {
        let charge =
            get(session, &["charges", &id], expand(&WITH_TRANSACTIONS.map(|path| &path["data.".len()..])))
                .await?;
        match linked_id(parse(&charge)?.get("payment_intent"))? {
            Some(intent) => id = intent,
            None => _ = parts.insert("charges", vec![charge]),
        }
    }
    let owner = if parts.is_empty() { "payment_intent" } else { "charge" };
    let of_payment = |expansions| [vec![(owner, id.clone())], expand(expansions)].concat();
    if parts.is_empty() {
        parts.insert("payment_intents", vec![get(session, &["payment_intents", &id], Query::new()).await?]);
        parts.insert("charges", all_pages(session, "charges", of_payment(&WITH_TRANSACTIONS)).await?);
    }
    if !parts["charges"].is_empty() {
        parts.insert("refunds", all_pages(session, "refunds", of_payment(&WITH_TRANSACTIONS)).await?);
        parts.insert("disputes", all_pages(session, "disputes", of_payment(&[])).await?);
    }
    Ok(answers(&parts))
}

async fn list(session: &Session<'_>, query: &ListQuery<'_>) -> Result<Listed, Failure> {
    let mut filter = vec![
        ("created[gte]", query.since.timestamp().max(0).to_string()),
        ("created[lte]", query.until.timestamp().to_string()),
    ];
    if query.listing == "charges" {
        filter.extend(expand(&WITH_TRANSACTIONS).into_iter().chain(expand(&["data.payment_intent"])));
    }
    let (objects, next) = page(session, query.listing, filter, query.after).await?;
    let mut listed = Listed { next, ..Listed::default() };
    for raw in objects {
        match query.listing {
            "events" => listed.events.push(raw.get().into()),
            listing => listed.payments.extend(sighting(listing, raw)?),
        }
    }
    Ok(listed)
}

fn sighting(listing: &str, raw: Raw) -> Result<Option<Sighting>, Failure> {
    let object = parse(&raw)?;
    let (kind, tells_all) = match listing {
        "charges" => {
            let intent = object.get("payment_intent");
            let latest =
                if intent.is_object() { linked_id(intent.object()?.get("latest_charge"))? } else { None };
            if latest.is_some_and(|latest| Ok(latest) != object.get("id").id()) {
                // An earlier attempt. The latest one speaks for the payment.
                return Ok(None);
            }
            let plain = object.get("amount_refunded").integer() == Ok(0)
                && object.get("disputed").flag() == Ok(false);
            (Kind::Charge, plain && (intent.is_object() || !intent.is_present()))
        }
        "payment_intents" => {
            let moved =
                object.get("latest_charge").is_present() || object.get("amount_received").integer() != Ok(0);
            (Kind::Intent, !moved)
        }
        "refunds" => (Kind::Refund, false),
        _ => (Kind::Dispute, false),
    };
    // A refund of a top-up or the like belongs to no payment.
    let Ok(Some(payment)) = payment_of(kind, &object) else { return Ok(None) };
    Ok(Some(Sighting {
        payment,
        answers: tells_all.then(|| answers(&BTreeMap::from([(listing, vec![raw.clone()])]))),
    }))
}

fn answers(parts: &BTreeMap<&str, Vec<Raw>>) -> Answers {
    to_raw_value(parts).expect("JSON in a map with text keys serialises")
}

fn parse(raw: &RawValue) -> Result<Object<'_>, Failure> {
    Object::parse(raw.get().as_bytes())
}

fn expand(paths: &[&str]) -> Query {
    paths.iter().map(|path| ("expand[]", (*path).to_owned())).collect()
}

async fn all_pages(session: &Session<'_>, route: &str, query: Query) -> Result<Vec<Raw>, Failure> {
    let (mut objects, mut after) = (Vec::new(), None);
    for _ in 0..MOST_PAGES {
        let (more, next) = page(session, route, query.clone(), after.as_deref()).await?;
        objects.extend(more);
        let Some(next) = next else { return Ok(objects) };
        after = Some(next);
    }
    Err(Failure::format(format!("the list of {route} has more than {MOST_PAGES} pages")))
}

/// One page, and the cursor of the next.
async fn page(
    session: &Session<'_>,
    route: &str,
    mut query: Query,
    after: Option<&str>,
) -> Result<(Vec<Raw>, Option<String>), Failure> {
    query.push(("limit", "100".into()));
    query.extend(after.map(|id| ("starting_after", id.to_owned())));
    let body = get(session, &[route], query).await?;
    let list = parse(&body)?;
    let objects: Vec<Raw> = serde_json::from_str(list.get("data").raw()?.get())
        .map_err(|_| list.get("data").error("is not a list"))?;
    objects.iter().try_for_each(|object| check_mode(session, object))?;
    if !list.get("has_more").flag()? {
        return Ok((objects, None));
    }
    match objects.last().map(|last| parse(last)?.get("id").id()).transpose()? {
        Some(last) if after != Some(&last) => Ok((objects, Some(last))),
        _ => Err(Failure::Transient(format!(
            "the list of {route} says that it has more, but does not move on"
        ))),
    }
}

async fn get(session: &Session<'_>, path: &[&str], query: Query) -> Result<Raw, Failure> {
    let mut headers = vec![
        ("authorization", format!("Bearer {}", session.key.expose())),
        ("stripe-version", VERSION.into()),
    ];
    headers.extend(session.sub_account.map(|account| ("stripe-account", account.to_owned())));
    let request = Request {
        path: ["v1"].iter().chain(path).map(|segment| (*segment).to_owned()).collect(),
        query,
        headers: headers.into_iter().map(|(name, value)| (name, Secret::new(value))).collect(),
    };
    let body = session.fetch.get(request).await?;
    // Most likely a proxy's error page, so worth another try.
    let raw: Raw = serde_json::from_slice(&body)
        .map_err(|_| Failure::Transient("the API's answer is not JSON".into()))?;
    check_mode(session, &raw)?;
    Ok(raw)
}

fn check_mode(session: &Session, object: &RawValue) -> Result<(), Failure> {
    match parse(object)?.get("livemode").flag() {
        Ok(live) if live != (session.mode == Mode::Live) => Err(Failure::Permanent(
            Reason::Permission,
            format!("the API key is not for {} mode", session.mode),
        )),
        _ => Ok(()),
    }
}
