//! Answers a GET as Stripe's API does, and refuses what Stripe would refuse.

use std::ops::Bound;

use http::StatusCode;
use serde_json::{Value, json};

use super::books::{Account, Books, Place};
use crate::testkit::provider::api::{Call, Refusal};
use crate::testkit::provider::stripe::ApiVersion;

const EVENTS_KEPT: i64 = 30 * 86_400;

/// Each route, with the filters that it has besides `created`, and the fields that can be expanded.
const ROUTES: [(&str, &[&str], &[&str]); 5] = [
    ("payment_intents", &[], &["latest_charge"]),
    (
        "charges",
        &["payment_intent"],
        &[
            "payment_intent",
            "balance_transaction",
            "failure_balance_transaction",
        ],
    ),
    (
        "refunds",
        &["payment_intent", "charge"],
        &[
            "payment_intent",
            "charge",
            "balance_transaction",
            "failure_balance_transaction",
        ],
    ),
    (
        "disputes",
        &["payment_intent", "charge"],
        &["payment_intent", "charge"],
    ),
    ("events", &[], &[]),
];

pub fn refusal(status: StatusCode, code: &str, message: &str) -> Refusal {
    let kind = if status.is_server_error() {
        "api_error"
    } else {
        "invalid_request_error"
    };
    (
        status,
        json!({ "error": { "type": kind, "code": code, "message": message } }),
    )
}

fn missing(what: &str) -> Refusal {
    refusal(
        StatusCode::NOT_FOUND,
        "resource_missing",
        &format!("No such object: {what}"),
    )
}

fn invalid(parameter: &str) -> Refusal {
    refusal(
        StatusCode::BAD_REQUEST,
        "parameter_unknown",
        &format!("Invalid parameter: {parameter}"),
    )
}

#[derive(Default)]
struct Parameters<'a> {
    expansions: Vec<&'a str>,
    parent: Option<String>,
    after: Option<&'a str>,
    limit: Option<usize>,
    from: Option<i64>,
    before: Option<i64>,
}

pub fn answer(books: &Books, call: &Call, page_limit: usize) -> Result<Value, Refusal> {
    let path = call
        .path
        .strip_prefix("/v1/")
        .ok_or_else(|| missing(&call.path))?;
    let (route, id) = path
        .split_once('/')
        .map_or((path, None), |(route, id)| (route, Some(id)));
    let (route, filters, expandable) = ROUTES
        .into_iter()
        .find(|known| known.0 == route)
        .ok_or_else(|| missing(route))?;
    let parameters = parameters(call, id.is_none(), filters, expandable)?;
    let asked = call
        .version
        .as_deref()
        .unwrap_or(ApiVersion::default().as_str());
    let version = ApiVersion::ALL
        .into_iter()
        .rfind(|known| known.as_str()[..10] <= *asked)
        .unwrap_or(ApiVersion::V2019);

    let empty = Account::default();
    let connected = call
        .account
        .clone()
        .filter(|account| !books.own_ids.contains(account));
    let account = match (books.accounts.get(&connected), &connected) {
        (None, Some(other)) => {
            return Err(refusal(
                StatusCode::FORBIDDEN,
                "account_invalid",
                &format!("No access to {other}"),
            ));
        }
        (account, _) => account.unwrap_or(&empty),
    };
    let oldest = if route == "events" {
        chrono::Utc::now().timestamp() - EVENTS_KEPT
    } else {
        i64::MIN
    };
    let find = |id: &str| {
        account
            .by_id
            .get(id)
            .filter(|place| place.0 == route && place.1 >= oldest)
            .ok_or_else(|| missing(id))
    };
    let show = |place: &Place| {
        books.show(
            &place.2,
            &account.by_time[place],
            version,
            &parameters.expansions,
        )
    };
    if let Some(id) = id {
        return Ok(show(find(id)?));
    }

    let first: Place = (
        route,
        parameters.from.unwrap_or(oldest).max(oldest),
        String::new(),
    );
    let end: Place = (route, parameters.before.unwrap_or(i64::MAX), String::new());
    let end = parameters
        .after
        .map(find)
        .transpose()?
        .map_or(&end, |after| after.min(&end))
        .max(&first);
    let limit = parameters.limit.unwrap_or(10).min(page_limit);
    let mut places: Vec<&Place> = match &parameters.parent {
        Some(parent) => account
            .children
            .get(parent)
            .into_iter()
            .flatten()
            .filter(|p| (&first..end).contains(p))
            .collect(),
        None => account
            .by_time
            .range::<Place, _>((Bound::Included(&first), Bound::Excluded(end)))
            .rev()
            .take(limit + 1)
            .map(|e| e.0)
            .collect(),
    };
    places.sort_by(|a, b| b.cmp(a));
    let data: Vec<Value> = places.iter().take(limit).map(|place| show(place)).collect();
    Ok(
        json!({ "object": "list", "data": data, "has_more": places.len() > limit, "url": call.path }),
    )
}

fn parameters<'a>(
    call: &'a Call,
    is_list: bool,
    filters: &[&str],
    expandable: &[&str],
) -> Result<Parameters<'a>, Refusal> {
    let mut found = Parameters::default();
    for (name, value) in &call.query {
        let number = || value.parse::<i64>().map_err(|_| invalid(name));
        match name.as_str() {
            _ if name.starts_with("expand[") => {
                let path = if is_list {
                    value.strip_prefix("data.")
                } else {
                    Some(value.as_str())
                };
                let known = path.filter(|path| expandable.contains(path));
                found.expansions.push(known.ok_or_else(|| invalid(value))?);
            }
            _ if !is_list => return Err(invalid(name)),
            "limit" => {
                found.limit = Some(
                    Some(number()?)
                        .filter(|n| (1..=100).contains(n))
                        .ok_or_else(|| invalid(name))? as usize,
                )
            }
            "starting_after" => found.after = Some(value),
            "created[gte]" => found.from = Some(number()?),
            "created[gt]" => found.from = Some(number()?.saturating_add(1)),
            "created[lt]" => found.before = Some(number()?),
            "created[lte]" => found.before = Some(number()?.saturating_add(1)),
            filter if filters.contains(&filter) => found.parent = Some(format!("{filter}={value}")),
            _ => return Err(invalid(name)),
        }
    }
    Ok(found)
}
