//! Asks Square for the payouts of every location, and for each one's entries.

use chrono::TimeDelta;
use futures_util::FutureExt;

use super::entry::fields_of;
use super::entry_types::TYPES_OF_PAYOUTS;
use super::payout::PAYOUT_FIELDS;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::providers::api::{
    ApiFuture, ApiSession, ListQuery, QueryParams, RawJson, all_pages, answers, cursor_param,
    query, rfc3339,
};
use crate::providers::json::Object;
use crate::providers::lines::only_fields_of_each;
use crate::providers::settlement::{SettlementApi, SettlementPage, only_fields};
use crate::providers::square::api::client::{get, get_page, get_page_of_locations, page_in};

// The lists of a stored page.
pub const PAYOUTS: &str = "payouts";
pub const ENTRIES: &str = "payout_entries";
/// The failed and the simple payouts before a batch, if one of its entries can be about those.
pub const EARLIER_PAYOUTS: &str = "earlier_payouts";

const PAGE_SIZE: usize = 100;
/// How long before a batch a payout can have been made that is among its entries.
const LONGEST_WAIT_FOR_BATCH: TimeDelta = TimeDelta::days(90);

pub struct SquareSettlement;

impl SettlementApi for SquareSettlement {
    fn permissions(&self) -> &'static str {
        "PAYOUTS_READ and MERCHANT_PROFILE_READ"
    }

    fn listings(&self) -> &'static [&'static str] {
        &[PAYOUTS]
    }

    fn list<'a>(
        &self,
        session: &'a ApiSession,
        query: &'a ListQuery,
    ) -> ApiFuture<'a, SettlementPage> {
        list_payouts(session, query).boxed()
    }

    fn payout<'a>(&self, session: &'a ApiSession, id: &'a str) -> ApiFuture<'a, SettlementPage> {
        async move { page_of_payouts(&[get_payout(session, id).await?], None) }.boxed()
    }

    fn members<'a>(
        &self,
        session: &'a ApiSession,
        payout_id: &'a str,
        after: Option<&'a str>,
    ) -> ApiFuture<'a, SettlementPage> {
        list_entries(session, payout_id, after).boxed()
    }
}

async fn list_payouts(
    session: &ApiSession<'_>,
    asked: &ListQuery<'_>,
) -> Result<SettlementPage, Failure> {
    let params = created_between(asked.since, asked.until);
    let page = get_page_of_locations(session, PAYOUTS, params, asked.after).await?;
    page_of_payouts(&page.objects, page.next)
}

fn created_between(since: Timestamp, until: Timestamp) -> QueryParams {
    query([
        ("begin_time", &rfc3339(since)),
        ("end_time", &rfc3339(until + TimeDelta::seconds(1))),
        ("limit", &PAGE_SIZE),
    ])
}

fn page_of_payouts(payouts: &[RawJson], next: Option<String>) -> Result<SettlementPage, Failure> {
    let kept = only_fields_of_each(payouts, PAYOUT_FIELDS)?;
    Ok(SettlementPage {
        answers: (!kept.is_empty()).then(|| answers([(PAYOUTS, &kept)])),
        next,
        complete_until: None,
    })
}

async fn get_payout(session: &ApiSession<'_>, id: &str) -> Result<RawJson, Failure> {
    let answer = get(session, &[PAYOUTS, id], QueryParams::new()).await?;
    Ok(Object::of(&answer)?.get("payout").raw()?.to_owned())
}

async fn list_entries(
    session: &ApiSession<'_>,
    payout_id: &str,
    after: Option<&str>,
) -> Result<SettlementPage, Failure> {
    let mut params = query([("limit", &PAGE_SIZE)]);
    params.extend(cursor_param("cursor", after));
    let answer = get(session, &[PAYOUTS, payout_id, "payout-entries"], params).await?;
    let page = page_in(&answer, ENTRIES)?;

    let mut entries = Vec::new();
    let mut may_tell_of_payouts = false;
    for entry in &page.objects {
        let entry_type = Object::of(entry).and_then(|entry| entry.get("type").text());
        let entry_type = entry_type.unwrap_or_default();
        may_tell_of_payouts |= TYPES_OF_PAYOUTS.contains(&entry_type.as_str());

        let fields = fields_of(&entry_type);
        let fields: Vec<&str> = fields.iter().map(String::as_str).collect();
        entries.push(only_fields(entry, &fields)?);
    }

    let mut earlier = Vec::new();
    if may_tell_of_payouts {
        earlier = get_earlier_payouts(session, payout_id).await?;
    }
    let lists = answers([(ENTRIES, &entries), (EARLIER_PAYOUTS, &earlier)]);
    Ok(SettlementPage {
        answers: (!entries.is_empty()).then_some(lists),
        next: page.next,
        complete_until: None,
    })
}

async fn get_earlier_payouts(
    session: &ApiSession<'_>,
    batch_id: &str,
) -> Result<Vec<RawJson>, Failure> {
    let raw_batch = get_payout(session, batch_id).await?;
    let batch = Object::of(&raw_batch)?;
    let made_at = batch.get("created_at").exact_time()?;
    let mut params = created_between(made_at - LONGEST_WAIT_FOR_BATCH, made_at);
    params.push(("location_id".to_owned(), batch.get("location_id").id()?));

    let params = &params;
    let read_page = |cursor: Option<String>| async move {
        get_page(session, PAYOUTS, params.clone(), cursor.as_deref()).await
    };
    let mut payouts = all_pages(read_page).await?;
    payouts.retain(|payout| {
        Object::of(payout)
            .is_ok_and(|of| of.get("status").is("FAILED") || of.get("type").is("SIMPLE"))
    });
    only_fields_of_each(&payouts, PAYOUT_FIELDS)
}
