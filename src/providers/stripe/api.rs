//! The requests to Stripe's read API.

mod listing;
mod payment;

use futures_util::FutureExt;
use serde_json::value::RawValue;

use super::Stripe;
use super::thin;
use crate::domain::account::Mode;
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::{
    self, Answers, ApiDefaults, ApiFuture, ApiSession, KeyPrefixes, ListPage, ListQuery,
    LookupTarget, ObjectPage, QueryParams, RawJson, ReadApi, Request, cursor_param, elements,
    query,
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
    fn defaults(&self, _: Mode) -> ApiDefaults {
        ApiDefaults::new("https://api.stripe.com", 20)
    }

    fn check_key(&self, key: &str, mode: Mode) -> Result<(), &'static str> {
        let rest = key.strip_prefix("sk_").or(key.strip_prefix("rk_"));
        let rest =
            rest.ok_or("is not a Stripe API key. Use a restricted key (rk_…) with read access")?;
        let prefixes = KeyPrefixes {
            live: "live_",
            test: "test_",
        };
        prefixes.check(rest, mode)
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
        session: &'a ApiSession,
        subject: &'a LookupTarget,
    ) -> ApiFuture<'a, Answers> {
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

    fn list<'a>(&self, session: &'a ApiSession, query: &'a ListQuery) -> ApiFuture<'a, ListPage> {
        listing::list(session, query).boxed()
    }

    fn is_behind(&self, notice: &[u8], answers: &Answers) -> Option<bool> {
        thin::is_behind(notice, answers)
    }
}

fn expand(paths: &[&str]) -> QueryParams {
    paths
        .iter()
        .flat_map(|path| query([("expand[]", path)]))
        .collect()
}

async fn all_pages(
    session: &ApiSession<'_>,
    route: &str,
    filter: QueryParams,
) -> Result<Vec<RawJson>, Failure> {
    api::all_pages(|after| page(session, route, &filter, after)).await
}

async fn page(
    session: &ApiSession<'_>,
    route: &str,
    filter: &QueryParams,
    after: Option<String>,
) -> Result<ObjectPage, Failure> {
    let paging = [
        query([("limit", &100)]),
        cursor_param("starting_after", after.as_deref()),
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
        return Ok(ObjectPage {
            objects,
            next: None,
        });
    }
    match objects
        .last()
        .map(|last| Object::of(last)?.get("id").id())
        .transpose()?
    {
        Some(last) if after.as_ref() != Some(&last) => Ok(ObjectPage {
            objects,
            next: Some(last),
        }),
        _ => Err(Failure::Transient(format!(
            "the list of {route} says that it has more, but does not move on"
        ))),
    }
}

async fn get(
    session: &ApiSession<'_>,
    path: &[&str],
    query: QueryParams,
) -> Result<RawJson, Failure> {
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

fn check_mode(session: &ApiSession, object: &RawValue) -> Result<(), Failure> {
    match Object::of(object)?.get("livemode").flag() {
        Ok(live) if live != (session.mode == Mode::Live) => Err(Failure::Permanent(
            Reason::Permission,
            format!("the API key is not for {} mode", session.mode),
        )),
        _ => Ok(()),
    }
}
