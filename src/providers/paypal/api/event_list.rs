//! Lists the events that PayPal has sent, so that reconciliation can recover lost ones.

use chrono::{TimeDelta, Utc};

use super::client::get;
use crate::domain::failure::Failure;
use crate::providers::api::{ApiSession, ListPage, ListQuery, query, rfc3339};
use crate::providers::json::Object;
use crate::providers::paypal::fields::link;

/// Older events are gone, which limits no coverage: the transaction search shows their money.
const EVENTS_KEPT: TimeDelta = TimeDelta::days(30);
const PAGE_SIZE: usize = 100;

pub async fn list(session: &ApiSession<'_>, wanted: &ListQuery<'_>) -> Result<ListPage, Failure> {
    let since = wanted.since.max(Utc::now() - EVENTS_KEPT);
    if since > wanted.until {
        return Ok(ListPage::default());
    }

    let params = match wanted.after {
        Some(cursor) => url::form_urlencoded::parse(cursor.as_bytes())
            .into_owned()
            .collect(),
        None => query([
            ("start_time", &rfc3339(since)),
            ("end_time", &rfc3339(wanted.until)),
            ("page_size", &PAGE_SIZE),
        ]),
    };
    let raw_answer = get(session, &["v1", "notifications", "webhooks-events"], params).await?;
    let answer = Object::of(&raw_answer)?;

    let mut page = ListPage::default();
    for event in answer.get("events").list()? {
        page.events.push(event.get().into());
    }
    if !page.events.is_empty() {
        page.next = next_cursor(&answer);
    }
    Ok(page)
}

/// The cursor is the query of PayPal's `next` link. The link's host and path are not used.
fn next_cursor(answer: &Object) -> Option<String> {
    let url = link(answer, "next")?;
    url.query().map(str::to_owned)
}
