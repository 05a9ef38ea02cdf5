//! The requests to Stripe's read API.

mod listing;
mod payment;

use futures_util::FutureExt;
use serde_json::value::RawValue;

use super::Stripe;
use crate::domain::account::Mode;
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::{
    self, Answering, Answers, Defaults, ListQuery, Listed, LookupTarget, Page, Query, Raw, ReadApi,
    Request, Session, check_mode_prefix, continuing, elements, query,
};
use crate::providers::json::Object;

/// Pinned, so that the account's default version cannot change the answers.
const VERSION: &str = "2025-03-31.basil";
/// The balance transactions say when money moved, and tell a released hold from a refund.
const WITH_TRANSACTIONS: [&str; 2] = [
    "data.balance_transaction",
    "data.failure_balance_transaction",
];

impl ReadApi for Stripe {
    fn defaults(&self, _: Mode) -> Defaults {
        Defaults::new("https://api.stripe.com", 20)
    }

    fn check_key(&self, key: &str, mode: Mode) -> Result<(), &'static str> {
        let rest = key.strip_prefix("sk_").or(key.strip_prefix("rk_"));
        let rest =
            rest.ok_or("is not a Stripe API key. Use a restricted key (rk_…) with read access")?;
        check_mode_prefix(rest, ["live_", "test_"], mode)
    }

    fn monthly_reads(&self, payments: i64) -> i64 {
        (500 * payments).max(10_000)
    }

    fn error_code(&self, error: &Object) -> Result<String, Failure> {
        error
            .at("/error/code", |code| code.id())
            .or_else(|_| error.at("/error/type", |kind| kind.id()))
    }

    fn look_up<'a>(
        &self,
        session: &'a Session,
        subject: &'a LookupTarget,
    ) -> Answering<'a, Answers> {
        payment::look_up(session, subject).boxed()
    }

    fn listings(&self) -> &'static [&'static str] {
        // Stripe filters only by creation time, so the last three are what finds news of older payments.
        &[
            "charges",
            "payment_intents",
            "refunds",
            "disputes",
            "events",
        ]
    }

    fn list<'a>(&self, session: &'a Session, query: &'a ListQuery) -> Answering<'a, Listed> {
        listing::list(session, query).boxed()
    }
}

fn expand(paths: &[&str]) -> Query {
    paths
        .iter()
        .flat_map(|path| query([("expand[]", path)]))
        .collect()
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
    let paging = [
        query([("limit", &100)]),
        continuing("starting_after", after.as_deref()),
    ]
    .concat();
    let body = get(session, &[route], [filter.clone(), paging].concat()).await?;
    let list = Object::of(&body)?;
    let objects = list
        .get("data")
        .raw()
        .and_then(|_| elements(&list, "data"))?;
    objects
        .iter()
        .try_for_each(|object| check_mode(session, object))?;
    if !list.get("has_more").flag()? {
        return Ok((objects, None));
    }
    match objects
        .last()
        .map(|last| Object::of(last)?.get("id").id())
        .transpose()?
    {
        Some(last) if after.as_ref() != Some(&last) => Ok((objects, Some(last))),
        _ => Err(Failure::Transient(format!(
            "the list of {route} says that it has more, but does not move on"
        ))),
    }
}

async fn get(session: &Session<'_>, path: &[&str], query: Query) -> Result<Raw, Failure> {
    let mut request = Request::new(
        &[&["v1"], path].concat(),
        query,
        format!("Bearer {}", session.key.expose()),
    )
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
