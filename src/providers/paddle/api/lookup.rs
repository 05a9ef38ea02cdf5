//! Fetches one transaction with its adjustments.

use super::client::{ADJUSTMENTS, ADJUSTMENTS_PER_PAGE, TRANSACTIONS, get, get_page};
use crate::domain::failure::Failure;
use crate::providers::api::billing::{ANSWERED_AT, date_as_json};
use crate::providers::api::{Answers, ApiSession, QueryParams, all_pages, answers_from, query};
use crate::providers::json::Object;

pub async fn look_up(session: &ApiSession<'_>, transaction_id: &str) -> Result<Answers, Failure> {
    let answer = get(session, &[TRANSACTIONS, transaction_id], QueryParams::new()).await?;
    let transaction = [Object::of(&answer)?.get("data").raw()?.to_owned()];
    let date = [date_as_json(session.fetch.answered_at())];

    let filter = query([
        ("transaction_id", &transaction_id),
        ("per_page", &ADJUSTMENTS_PER_PAGE),
    ]);
    let adjustments =
        all_pages(|cursor| get_page(session, ADJUSTMENTS, filter.clone(), cursor)).await?;

    let mut lists = vec![
        (TRANSACTIONS, &transaction[..]),
        (ADJUSTMENTS, &adjustments),
    ];
    // With its date, the answer is a snapshot of the invoice too.
    if session.reads_billing {
        lists.push((ANSWERED_AT, &date));
    }
    Ok(answers_from(&lists))
}
