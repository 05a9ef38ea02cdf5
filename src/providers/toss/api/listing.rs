//! Lists the Toss payments that had a transaction in a span of time, for reconciliation.

use super::client::{TransactionQuery, get_transactions};
use crate::domain::failure::Failure;
use crate::providers::api::{ApiSession, ListPage, ListQuery, ListedPayment};
use crate::providers::json::Object;

const PAGE_SIZE: usize = 100;

pub async fn list(session: &ApiSession<'_>, query: &ListQuery<'_>) -> Result<ListPage, Failure> {
    let wanted = TransactionQuery {
        since: query.since,
        until: query.until,
        limit: PAGE_SIZE,
        after: query.after,
    };
    let rows = get_transactions(session, wanted).await?;

    let mut page = ListPage::default();
    for row in &rows {
        let payment_key = Object::of(row)?.get("paymentKey").id()?;
        page.payments.push(ListedPayment::name_only(payment_key));
    }

    let is_full = rows.len() >= PAGE_SIZE;
    if is_full && let Some(last_row) = rows.last() {
        page.next = Some(Object::of(last_row)?.get("transactionKey").id()?);
    }
    Ok(page)
}
