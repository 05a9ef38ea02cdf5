//! Lists the PortOne payments whose status changed in a span of time, for reconciliation.

use std::collections::BTreeMap;

use serde_json::json;

use super::client::get;
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::providers::api::{
    ApiSession, ListPage, ListQuery, ListedPayment, RawJson, answers, elements, query, rfc3339,
};
use crate::providers::json::Object;
use crate::providers::portone::stores::store_of;

const PAGE_SIZE: usize = 100;

/// Each page starts at the time of the last payment before it, since page numbers end at 60,000
/// payments, and skip some when others change meanwhile.
#[derive(Clone, Copy)]
struct Cursor {
    from: Timestamp,
    page_number: u32,
}

impl Cursor {
    fn first_page(from: Timestamp) -> Self {
        Self {
            from,
            page_number: 0,
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let (from, page_number) = text.split_once(' ')?;
        Some(Self {
            from: from.parse().ok()?,
            page_number: page_number.parse().ok()?,
        })
    }

    fn to_text(self) -> String {
        format!("{} {}", rfc3339(self.from), self.page_number)
    }

    /// The page number goes up only where a whole page has not moved the time on.
    fn next(self, last_changed_at: Option<Timestamp>) -> Self {
        match last_changed_at {
            Some(changed_at) if changed_at > self.from => Self::first_page(changed_at),
            _ => Self {
                page_number: self.page_number + 1,
                ..self
            },
        }
    }
}

pub async fn list(session: &ApiSession<'_>, query: &ListQuery<'_>) -> Result<ListPage, Failure> {
    let saved_cursor = query.after.and_then(Cursor::parse);
    let cursor = saved_cursor.unwrap_or(Cursor::first_page(query.since));
    let payments = get_page(session, cursor, query.until).await?;

    let mut page = ListPage {
        payments: listed_payments(session, &payments)?,
        ..ListPage::default()
    };
    let is_full = payments.len() >= PAGE_SIZE;
    if is_full && let Some(last) = payments.last() {
        let last_changed_at = Object::of(last)?.get("statusChangedAt").time();
        page.next = Some(cursor.next(last_changed_at).to_text());
    }
    Ok(page)
}

async fn get_page(
    session: &ApiSession<'_>,
    cursor: Cursor,
    until: Timestamp,
) -> Result<Vec<RawJson>, Failure> {
    let body = json!({
        "page": { "number": cursor.page_number, "size": PAGE_SIZE },
        "filter": {
            "timestampType": "STATUS_CHANGED_AT",
            "from": rfc3339(cursor.from),
            "until": rfc3339(until),
            "isTest": session.mode == Mode::Test,
            "sortBy": "STATUS_CHANGED_AT",
            "sortOrder": "ASC",
        },
    });
    let params = query([("requestBody", &body)]);
    let answer = get(session, &["payments"], params).await?;
    elements(&Object::of(&answer)?, "items")
}

/// The list holds every store that the key can read. Other accounts' stores are left out here and
/// not by the request, since only a key of the whole merchant may filter by store.
fn listed_payments(
    session: &ApiSession,
    payments: &[RawJson],
) -> Result<Vec<ListedPayment>, Failure> {
    let mut by_id: BTreeMap<String, Vec<RawJson>> = BTreeMap::new();
    for raw_payment in payments {
        let payment = Object::of(raw_payment)?;
        if is_of_account(session, &payment) {
            let id = payment.get("id").id()?;
            by_id.entry(id).or_default().push(raw_payment.clone());
        }
    }

    // Another page may hold the same ID in another of the account's stores. Only a look-up sees
    // them all.
    if session.stores.len() > 1 {
        return Ok(by_id.into_keys().map(ListedPayment::name_only).collect());
    }

    let mut listed = Vec::new();
    for (id, with_this_id) in by_id {
        let whole_answers = answers([("payments", &with_this_id)]);
        listed.push(ListedPayment::with_answers(id, Some(whole_answers)));
    }
    Ok(listed)
}

/// An account whose webhooks have named no store owns all that its key can read.
fn is_of_account(session: &ApiSession, payment: &Object) -> bool {
    if session.stores.is_empty() {
        return true;
    }
    store_of(payment).is_none_or(|store| session.stores.contains(&store))
}
