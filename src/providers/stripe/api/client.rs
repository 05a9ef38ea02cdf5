//! Sends one request to Stripe, with its authentication and paging, and checks the answer's mode.

use serde_json::value::RawValue;

use crate::domain::account::Mode;
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::{
    ApiSession, ObjectPage, QueryParams, RawJson, Request, all_pages, cursor_param, elements, query,
};
use crate::providers::json::Object;

// The routes that list objects. A look-up's answers have the same names.
pub const PAYMENT_INTENTS: &str = "payment_intents";
pub const CHARGES: &str = "charges";
pub const REFUNDS: &str = "refunds";
pub const DISPUTES: &str = "disputes";
pub const EVENTS: &str = "events";

/// The links to expand in a charge or refund. Balance transactions say when money moved, and tell a
/// released hold from a refund.
pub const BALANCE_TRANSACTIONS: &[&str] = &["balance_transaction", "failure_balance_transaction"];

/// Pinned, so that the account's default version cannot change the answers.
const API_VERSION: &str = "2025-03-31.basil";
pub const PAGE_SIZE: u32 = 100;

/// Asks for the objects behind these links of a single object, in place of their IDs.
pub fn expand(links: &[&str]) -> QueryParams {
    links
        .iter()
        .flat_map(|link| query([("expand[]", link)]))
        .collect()
}

/// Asks for the objects behind these links of each object in a list.
pub fn expand_each(links: &[&str]) -> QueryParams {
    links
        .iter()
        .flat_map(|link| expand(&[&format!("data.{link}")]))
        .collect()
}

/// Filters a list by creation time, in Unix seconds. Both ends are included.
pub fn created_between(first: i64, last: i64) -> QueryParams {
    query([("created[gte]", &first), ("created[lte]", &last)])
}

pub async fn get(
    session: &ApiSession<'_>,
    path: &[&str],
    params: QueryParams,
) -> Result<RawJson, Failure> {
    let versioned_path = [&["v1"], path].concat();
    let authorization = format!("Bearer {}", session.key.expose());
    let mut request =
        Request::new(&versioned_path, params, authorization).header("stripe-version", API_VERSION);
    if let Some(account) = session.sub_account {
        request = request.header("stripe-account", account);
    }

    let answer = session.json(request).await?;
    check_mode(session, &answer)?;
    Ok(answer)
}

/// Every object of a list.
pub async fn get_all(
    session: &ApiSession<'_>,
    route: &str,
    params: QueryParams,
) -> Result<Vec<RawJson>, Failure> {
    all_pages(|cursor| get_page(session, route, params.clone(), cursor)).await
}

/// One page of a list. A cursor is the ID of the last object on the page before.
pub async fn get_page(
    session: &ApiSession<'_>,
    route: &str,
    mut params: QueryParams,
    cursor: Option<String>,
) -> Result<ObjectPage, Failure> {
    params.extend(query([("limit", &PAGE_SIZE)]));
    params.extend(cursor_param("starting_after", cursor.as_deref()));
    let answer = get(session, &[route], params).await?;

    let list = Object::of(&answer)?;
    let objects = elements(&list, "data")?;
    for object in &objects {
        check_mode(session, object)?;
    }

    let has_more = list.get("has_more").flag()?;
    let next = match objects.last() {
        Some(last) if has_more => Some(Object::of(last)?.get("id").id()?),
        _ => None,
    };
    if has_more && (next.is_none() || next == cursor) {
        return Err(Failure::Transient(format!(
            "the list of {route} says that it has more, but does not move on"
        )));
    }
    Ok(ObjectPage { objects, next })
}

fn check_mode(session: &ApiSession, object: &RawValue) -> Result<(), Failure> {
    let Ok(is_live) = Object::of(object)?.get("livemode").flag() else {
        return Ok(());
    };
    if is_live != (session.mode == Mode::Live) {
        let cause = format!("the API key is not for {} mode", session.mode);
        return Err(Failure::Permanent(Reason::Permission, cause));
    }
    Ok(())
}
