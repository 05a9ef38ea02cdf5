//! Looks up a Toss payment by its key, its order or one of its cancels.

use chrono::{TimeDelta, Utc};

use super::client::{TransactionQuery, get, get_transactions};
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::{Answers, ApiSession, LookupTarget, QueryParams, answers};
use crate::providers::json::Object;
use crate::providers::toss::notice::{CANCEL_KIND, ORDER_KIND};

const LARGEST_PAGE_SIZE: usize = 5000;
/// How far back each search for a cancel looks. The first is short, so that a busy shop's newest
/// rows fit one page.
const SEARCH_SPANS: [TimeDelta; 2] = [TimeDelta::hours(1), TimeDelta::days(7)];

pub async fn look_up(session: &ApiSession<'_>, target: &LookupTarget) -> Result<Answers, Failure> {
    let no_params = QueryParams::new();
    let payment = match target.kind.as_deref() {
        Some(ORDER_KIND) => get(session, &["payments", "orders", &target.id], no_params).await?,
        Some(CANCEL_KIND) => {
            let payment_key = find_payment_of_cancel(session, &target.id).await?;
            get(session, &["payments", &payment_key], no_params).await?
        }
        _ => get(session, &["payments", &target.id], no_params).await?,
    };
    Ok(answers([("payments", &[payment])]))
}

/// Only the list of transactions tells which payment a cancel belongs to.
async fn find_payment_of_cancel(
    session: &ApiSession<'_>,
    cancel_key: &str,
) -> Result<String, Failure> {
    let now = Utc::now();
    for span in SEARCH_SPANS {
        let recent = TransactionQuery {
            since: now - span,
            until: now,
            limit: LARGEST_PAGE_SIZE,
            after: None,
        };
        let rows = match get_transactions(session, recent).await {
            Ok(rows) => rows,
            Err(Failure::Permanent(Reason::NotFound, _)) => continue,
            Err(failure) => return Err(failure),
        };

        for raw_row in &rows {
            let row = Object::of(raw_row)?;
            if row.get("transactionKey").is(cancel_key) {
                return row.get("paymentKey").id();
            }
        }
    }
    Err(Failure::Transient(format!(
        "no payment is known to have the cancel {cancel_key}"
    )))
}
