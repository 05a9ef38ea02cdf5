//! Sends requests to Toss's API.

use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::providers::api::{
    ApiSession, QueryParams, RawJson, Request, basic_auth_header, cursor_param, query,
};
use crate::providers::toss::dates::format_time;

/// One page of the list of transactions.
pub struct TransactionQuery<'a> {
    pub since: Timestamp,
    pub until: Timestamp,
    pub limit: usize,
    /// The key of the last transaction on the page before.
    pub after: Option<&'a str>,
}

pub async fn get_transactions(
    session: &ApiSession<'_>,
    wanted: TransactionQuery<'_>,
) -> Result<Vec<RawJson>, Failure> {
    let mut params = query([
        ("startDate", &format_time(wanted.since)),
        ("endDate", &format_time(wanted.until)),
        ("limit", &wanted.limit),
    ]);
    params.extend(cursor_param("startingAfter", wanted.after));

    let page = get(session, &["transactions"], params).await?;
    serde_json::from_str(page.get()).map_err(|_| Failure::format("the transactions are not a list"))
}

/// `route` is the path after `/v1`.
pub async fn get(
    session: &ApiSession<'_>,
    route: &[&str],
    params: QueryParams,
) -> Result<RawJson, Failure> {
    // The key is the user name, and the password is empty.
    let credentials = format!("{}:", session.key.expose().trim_end_matches(':'));
    let path = [&["v1"], route].concat();
    let request = Request::new(&path, params, basic_auth_header(&credentials));
    session.json(request).await
}
