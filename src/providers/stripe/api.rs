//! The requests to Stripe's read API.

use futures_util::FutureExt;
use serde_json::value::RawValue;

use super::Stripe;
use super::objects::{Kind, linked_id, payment_of};
use crate::domain::account::Mode;
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::{
    self, Answering, Answers, Defaults, ListQuery, Listed, Page, Query, Raw, ReadApi, Request, Session,
    Sighting, Subject, answers, check_mode_prefix, continuing, elements, query,
};
use crate::providers::json::Object;

/// Pinned, so that the account's default version cannot change the answers.
const VERSION: &str = "2025-03-31.basil";
/// The balance transactions say when money moved, and tell a released hold from a refund.
const WITH_TRANSACTIONS: [&str; 2] = ["data.balance_transaction", "data.failure_balance_transaction"];

impl ReadApi for Stripe {
    fn defaults(&self, _: Mode) -> Defaults {
        Defaults::new("https://api.stripe.com", 20)
    }

    fn check_key(&self, key: &str, mode: Mode) -> Result<(), &'static str> {
        let rest = key.strip_prefix("sk_").or(key.strip_prefix("rk_"));
        let rest = rest.ok_or("is not a Stripe API key. Use a restricted key (rk_…) with read access")?;
        check_mode_prefix(rest, ["live_", "test_"], mode)
    }

    fn monthly_reads(&self, payments: i64) -> i64 {
        (500 * payments).max(10_000)
    }

    fn error_code(&self, error: &Object) -> Result<String, Failure> {
        error.at("/error/code", |code| code.id()).or_else(|_| error.at("/error/type", |kind| kind.id()))
    }

    fn look_up<'a>(&self, session: &'a Session, subject: &'a Subject) -> Answering<'a, Answers> {
        look_up(session, subject).boxed()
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
        id = payment_of(kind, &Object::of(&object)?)?.unwrap_or(id);
    }

    let mut charges = Vec::new();
    // Only a PaymentIntent's prefix can be relied on.
    if !id.starts_with("pi_") {
        let charge =
            get(session, &["charges", &id], expand(&WITH_TRANSACTIONS.map(|path| &path["data.".len()..])))
                .await?;
        match linked_id(Object::of(&charge)?.get("payment_intent"))? {
            Some(intent) => id = intent,
            None => charges.push(charge),
        }
    }
    let owner = if charges.is_empty() { "payment_intent" } else { "charge" };
    let of_payment = |expansions| [query([(owner, &id)]), expand(expansions)].concat();
    let mut intents = Vec::new();
    if charges.is_empty() {
        intents.push(get(session, &["payment_intents", &id], Query::new()).await?);
        charges = all_pages(session, "charges", of_payment(&WITH_TRANSACTIONS)).await?;
    }
    if charges.is_empty() {
        return Ok(answers([("payment_intents", &intents)]));
    }
    let refunds = all_pages(session, "refunds", of_payment(&WITH_TRANSACTIONS)).await?;
    let disputes = all_pages(session, "disputes", of_payment(&[])).await?;
    Ok(answers([
        ("payment_intents", &intents),
        ("charges", &charges),
        ("refunds", &refunds),
        ("disputes", &disputes),
    ]))
}

async fn list(session: &Session<'_>, asked: &ListQuery<'_>) -> Result<Listed, Failure> {
    let mut filter = query([
        ("created[gte]", &asked.since.timestamp().max(0)),
        ("created[lte]", &asked.until.timestamp()),
    ]);
    if asked.listing == "charges" {
        filter.extend(expand(&WITH_TRANSACTIONS).into_iter().chain(expand(&["data.payment_intent"])));
    }
    let (objects, next) = page(session, asked.listing, &filter, asked.after.map(str::to_owned)).await?;
    let mut listed = Listed { next, ..Listed::default() };
    for raw in objects {
        match asked.listing {
            "events" => listed.events.push(raw.get().into()),
            listing => listed.payments.extend(sighting(listing, raw)?),
        }
    }
    Ok(listed)
}

fn sighting(listing: &str, raw: Raw) -> Result<Option<Sighting>, Failure> {
    let object = Object::of(&raw)?;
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
    Ok(Some(Sighting::whole(payment, tells_all.then(|| answers([(listing, std::slice::from_ref(&raw))])))))
}

fn expand(paths: &[&str]) -> Query {
    paths.iter().flat_map(|path| query([("expand[]", path)])).collect()
}

async fn all_pages(session: &Session<'_>, route: &str, filter: Query) -> Result<Vec<Raw>, Failure> {
    api::all_pages(|after| page(session, route, &filter, after)).await
}

async fn page(
    session: &Session<'_>,
    route: &str,
    filter: &Query,
    after: Option<String>,
) -> Result<Page, Failure> {
    let paging = [query([("limit", &100)]), continuing("starting_after", after.as_deref())].concat();
    let body = get(session, &[route], [filter.clone(), paging].concat()).await?;
    let list = Object::of(&body)?;
    let objects = list.get("data").raw().and_then(|_| elements(&list, "data"))?;
    objects.iter().try_for_each(|object| check_mode(session, object))?;
    if !list.get("has_more").flag()? {
        return Ok((objects, None));
    }
    match objects.last().map(|last| Object::of(last)?.get("id").id()).transpose()? {
        Some(last) if after.as_ref() != Some(&last) => Ok((objects, Some(last))),
        _ => Err(Failure::Transient(format!(
            "the list of {route} says that it has more, but does not move on"
        ))),
    }
}

async fn get(session: &Session<'_>, path: &[&str], query: Query) -> Result<Raw, Failure> {
    let mut request =
        Request::new(&[&["v1"], path].concat(), query, format!("Bearer {}", session.key.expose()))
            .header("stripe-version", VERSION);
    if let Some(account) = session.sub_account {
        request = request.header("stripe-account", account);
    }
    let raw = session.json(request).await?;
    check_mode(session, &raw)?;
    Ok(raw)
}

fn check_mode(session: &Session, object: &RawValue) -> Result<(), Failure> {
    match Object::of(object)?.get("livemode").flag() {
        Ok(live) if live != (session.mode == Mode::Live) => Err(Failure::Permanent(
            Reason::Permission,
            format!("the API key is not for {} mode", session.mode),
        )),
        _ => Ok(()),
    }
}
