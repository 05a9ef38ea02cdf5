//! The requests to PortOne's read API.

use std::collections::BTreeMap;

use futures_util::FutureExt;
use serde_json::json;

use super::lag;
use super::{PortOne, stores};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::providers::api::{
    Answers, ApiDefaults, ApiFuture, ApiSession, ListPage, ListQuery, ListedPayment, LookupTarget,
    QueryParams, RawJson, ReadApi, Request, answers, elements, query, rfc3339,
};
use crate::providers::json::Object;

const PAGE: usize = 100;

impl ReadApi for PortOne {
    fn defaults(&self, _: Mode) -> ApiDefaults {
        ApiDefaults::new("https://api.portone.io", 20)
    }

    fn check_key(&self, key: &str, _: Mode) -> Result<(), &'static str> {
        if key.starts_with("whsec_") {
            Err("is the webhook secret. Use the V2 API secret")
        } else {
            Ok(())
        }
    }

    fn error_code(&self, error: &Object) -> Result<String, Failure> {
        error.get("type").id()
    }

    fn may_lack_new_objects(&self) -> bool {
        true
    }

    fn has_stores(&self) -> bool {
        true
    }

    /// Its kinds tell only in which store to look.
    fn is_payment(&self, _: &LookupTarget) -> bool {
        true
    }

    fn look_up<'a>(
        &self,
        session: &'a ApiSession,
        subject: &'a LookupTarget,
    ) -> ApiFuture<'a, Answers> {
        async move {
            let payments = stores::find(session, subject).await?;
            Ok(answers([("payments", &payments)]))
        }
        .boxed()
    }

    fn listings(&self) -> &'static [&'static str] {
        &["payments"]
    }

    fn list<'a>(&self, session: &'a ApiSession, asked: &'a ListQuery) -> ApiFuture<'a, ListPage> {
        list(session, asked).boxed()
    }

    fn is_behind(&self, notice: &[u8], answers: &Answers) -> Option<bool> {
        lag::is_behind(notice, answers).ok()
    }
}

/// Each page starts at the time of the last payment before it, since page numbers end at 60,000 payments,
/// and skip some when others change meanwhile.
async fn list(session: &ApiSession<'_>, asked: &ListQuery<'_>) -> Result<ListPage, Failure> {
    let (from, number) = numbered(asked.after).unwrap_or((asked.since, 0));
    let filter = json!({
        "timestampType": "STATUS_CHANGED_AT", "from": rfc3339(from), "until": rfc3339(asked.until),
        "isTest": session.mode == Mode::Test, "sortBy": "STATUS_CHANGED_AT", "sortOrder": "ASC",
    });
    let body = json!({ "page": { "number": number, "size": PAGE }, "filter": filter });
    let page = get(session, &["payments"], query([("requestBody", &body)])).await?;
    let payments = elements(&Object::of(&page)?, "items")?;

    let mut listed = ListPage {
        payments: sightings(session, &payments)?,
        ..ListPage::default()
    };
    if let Some(last) = payments.last().filter(|_| payments.len() >= PAGE) {
        let last_changed_at = Object::of(last)?.get("statusChangedAt").time();
        listed.next = Some(next_cursor(from, number, last_changed_at));
    }
    Ok(listed)
}

fn next_cursor(from: Timestamp, number: u32, last_changed_at: Option<Timestamp>) -> String {
    match last_changed_at {
        Some(last) if last > from => format!("{} 0", rfc3339(last)),
        _ => format!("{} {}", rfc3339(from), number + 1),
    }
}

/// The list holds every store that the key can read. Other stores are left out here and not by the request,
/// since only a key of the whole merchant may filter by store.
fn sightings(session: &ApiSession, payments: &[RawJson]) -> Result<Vec<ListedPayment>, Failure> {
    let mut by_id: BTreeMap<String, Vec<RawJson>> = BTreeMap::new();
    for raw in payments {
        let payment = Object::of(raw)?;
        if stores::is_of_account(session, &payment) {
            by_id
                .entry(payment.get("id").id()?)
                .or_default()
                .push(raw.clone());
        }
    }

    // Another page may hold the same ID in another of the account's stores. Only a look-up sees them all.
    if session.stores.len() > 1 {
        return Ok(by_id.into_keys().map(ListedPayment::named).collect());
    }
    let whole = |(id, payments): (String, Vec<RawJson>)| {
        ListedPayment::whole(id, Some(answers([("payments", &payments)])))
    };
    Ok(by_id.into_iter().map(whole).collect())
}

pub(super) async fn get(
    session: &ApiSession<'_>,
    path: &[&str],
    query: QueryParams,
) -> Result<RawJson, Failure> {
    session
        .json(Request::new(
            path,
            query,
            format!("PortOne {}", session.key.expose()),
        ))
        .await
}

/// Reads a cursor that is a time, a blank and a page number.
fn numbered(cursor: Option<&str>) -> Option<(Timestamp, u32)> {
    let (time, number) = cursor?.split_once(' ')?;
    time.parse().ok().zip(number.parse().ok())
}
