//! Fetches one transaction with its adjustments.

use super::client::{ADJUSTMENTS, ADJUSTMENTS_PER_PAGE, TRANSACTIONS, get, get_page};
use crate::domain::failure::Failure;
use crate::providers::api::{Answers, ApiSession, QueryParams, all_pages, answers, query};
use crate::providers::json::Object;

pub async fn look_up(session: &ApiSession<'_>, transaction_id: &str) -> Result<Answers, Failure> {
    let answer = get(session, &[TRANSACTIONS, transaction_id], QueryParams::new()).await?;
    let transaction = Object::of(&answer)?.get("data").raw()?.to_owned();

    let filter = query([
        ("transaction_id", &transaction_id),
        ("per_page", &ADJUSTMENTS_PER_PAGE),
    ]);
    let adjustments =
        all_pages(|cursor| get_page(session, ADJUSTMENTS, filter.clone(), cursor)).await?;

    Ok(answers([
        (TRANSACTIONS, &[transaction]),
        (ADJUSTMENTS, &adjustments),
    ]))
}
