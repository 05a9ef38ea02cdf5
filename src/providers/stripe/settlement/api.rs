//! The requests that read Stripe's settlement, and the pages that are stored of them.

use chrono::{SubsecRound, TimeDelta};
use futures_util::FutureExt;
use serde_json::json;
use serde_json::value::to_raw_value;

use super::{line, payout};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::providers::api::{ApiFuture, ApiSession, ListQuery, QueryParams, RawJson, query};
use crate::providers::settlement::{SettlementApi, SettlementPage, only_fields};
use crate::providers::stripe::api::client::{created_between, expand_each, get, get_all, get_page};

// The routes. A stored page has their objects under the same names.
pub const BALANCE: &str = "balance";
pub const LINES: &str = "balance_transactions";
pub const PAYOUTS: &str = "payouts";

/// In a page of lines: the payout whose list it is.
pub const OF_PAYOUT: &str = "of_payout";
/// In the page of the balance: the time for which it is wanted, and the lines since then.
pub const AT: &str = "at";
pub const NEWER_LINES: &str = "newer_lines";

/// Stripe's clock can be behind ours, so it may yet make lines that are this old.
const CLOCK_MARGIN: TimeDelta = TimeDelta::minutes(1);
/// How often the balance is read, in the hope of a moment in which no line is made.
const TRIES_FOR_BALANCE: usize = 5;

pub struct StripeSettlementApi;

impl SettlementApi for StripeSettlementApi {
    fn permissions(&self) -> &'static str {
        "read access to Balance, Balance transaction sources and Payouts"
    }

    fn listings(&self) -> &'static [&'static str] {
        &[BALANCE, LINES, PAYOUTS]
    }

    fn list<'a>(
        &self,
        session: &'a ApiSession,
        query: &'a ListQuery,
    ) -> ApiFuture<'a, SettlementPage> {
        let in_span = created_between(query.since.timestamp(), query.until.timestamp());
        match query.listing {
            BALANCE => balance(session, (query.until - CLOCK_MARGIN).trunc_subsecs(0)).boxed(),
            LINES => lines(session, in_span, None, query.after).boxed(),
            _ => payouts(session, in_span, query.after).boxed(),
        }
    }

    fn payout<'a>(&self, session: &'a ApiSession, id: &'a str) -> ApiFuture<'a, SettlementPage> {
        let read = async move {
            let object = get(session, &[PAYOUTS, id], QueryParams::new()).await?;
            let kept = only_fields(&object, payout::FIELDS)?;
            Ok(page_of(&json!({ PAYOUTS: [kept] }), None))
        };
        read.boxed()
    }

    fn members<'a>(
        &self,
        session: &'a ApiSession,
        payout_id: &'a str,
        after: Option<&'a str>,
    ) -> ApiFuture<'a, SettlementPage> {
        lines(
            session,
            query([("payout", &payout_id)]),
            Some(payout_id),
            after,
        )
        .boxed()
    }
}

async fn lines(
    session: &ApiSession<'_>,
    mut filter: QueryParams,
    of_payout: Option<&str>,
    after: Option<&str>,
) -> Result<SettlementPage, Failure> {
    filter.extend(expand_each(&["source"]));
    let page = get_page(session, LINES, filter, after.map(str::to_owned)).await?;
    let kept = each_with_only(&page.objects, line::FIELDS)?;
    Ok(page_of(
        &json!({ OF_PAYOUT: of_payout, LINES: kept }),
        page.next,
    ))
}

async fn payouts(
    session: &ApiSession<'_>,
    filter: QueryParams,
    after: Option<&str>,
) -> Result<SettlementPage, Failure> {
    let page = get_page(session, PAYOUTS, filter, after.map(str::to_owned)).await?;
    let kept = each_with_only(&page.objects, payout::FIELDS)?;
    Ok(page_of(&json!({ PAYOUTS: kept }), page.next))
}

/// The balance, with the lines that it holds from `at` on. Those are read before and after it, and
/// must be the same. If the account is too busy for that, the next sync tries again.
async fn balance(session: &ApiSession<'_>, at: Timestamp) -> Result<SettlementPage, Failure> {
    let mut page = SettlementPage::default();
    let mut lines_before = newer_lines(session, at).await?;

    for _ in 0..TRIES_FOR_BALANCE {
        let balance = get(session, &[BALANCE], QueryParams::new()).await?;
        let lines_after = newer_lines(session, at).await?;
        // Lines are never removed.
        if lines_after.len() == lines_before.len() {
            page = page_of(
                &json!({ AT: at, BALANCE: balance, NEWER_LINES: lines_after }),
                None,
            );
            break;
        }
        lines_before = lines_after;
    }

    page.complete_until = Some(at);
    Ok(page)
}

async fn newer_lines(session: &ApiSession<'_>, at: Timestamp) -> Result<Vec<RawJson>, Failure> {
    let objects = get_all(session, LINES, query([("created[gte]", &at.timestamp())])).await?;
    each_with_only(&objects, &["id", "currency", "net", "balance_type"])
}

fn each_with_only(objects: &[RawJson], fields: &[&str]) -> Result<Vec<RawJson>, Failure> {
    objects
        .iter()
        .map(|object| only_fields(object, fields))
        .collect()
}

fn page_of(answers: &serde_json::Value, next: Option<String>) -> SettlementPage {
    SettlementPage {
        answers: Some(to_raw_value(answers).expect("JSON serialises")),
        next,
        complete_until: None,
    }
}
