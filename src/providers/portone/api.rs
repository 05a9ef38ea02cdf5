//! The requests to PortOne's read API.

use futures_util::FutureExt;
use serde_json::json;

use super::PortOne;
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::providers::api::{
    Answering, Answers, Defaults, ListQuery, Listed, Query, Raw, ReadApi, Request, Session, Sighting,
    Subject, answers, elements, numbered, query, rfc3339,
};
use crate::providers::json::Object;

const PAGE: usize = 100;

impl ReadApi for PortOne {
    fn defaults(&self, _: Mode) -> Defaults {
        Defaults::new("https://api.portone.io", 20)
    }

    fn check_key(&self, key: &str, _: Mode) -> Result<(), &'static str> {
        if key.starts_with("whsec_") { Err("is the webhook secret. Use the V2 API secret") } else { Ok(()) }
    }

    fn error_code(&self, error: &Object) -> Result<String, Failure> {
        error.get("type").id()
    }

    fn look_up<'a>(&self, session: &'a Session, subject: &'a Subject) -> Answering<'a, Answers> {
        async move {
            Ok(answers([("payments", &[get(session, &["payments", &subject.id], Query::new()).await?])]))
        }
        .boxed()
    }

    fn listings(&self) -> &'static [&'static str] {
        &["payments"]
    }

    fn list<'a>(&self, session: &'a Session, asked: &'a ListQuery) -> Answering<'a, Listed> {
        list(session, asked).boxed()
    }
}

/// Each page starts at the time of the last payment before it, since page numbers end at 60,000 payments,
/// and skip some when others change meanwhile.
async fn list(session: &Session<'_>, asked: &ListQuery<'_>) -> Result<Listed, Failure> {
    let (from, number) = numbered(asked.after).unwrap_or((asked.since, 0));
    let filter = json!({
        "timestampType": "STATUS_CHANGED_AT", "from": rfc3339(from), "until": rfc3339(asked.until),
        "isTest": session.mode == Mode::Test, "sortBy": "STATUS_CHANGED_AT", "sortOrder": "ASC",
    });
    let body = json!({ "page": { "number": number, "size": PAGE }, "filter": filter });
    let page = get(session, &["payments"], query([("requestBody", &body)])).await?;
    let payments = elements(&Object::of(&page)?, "items")?;

    let (mut listed, mut last) = (Listed::default(), None::<Timestamp>);
    for raw in &payments {
        let payment = Object::of(raw)?;
        last = payment.get("statusChangedAt").time();
        let whole = answers([("payments", std::slice::from_ref(raw))]);
        listed.payments.push(Sighting::whole(payment.get("id").id()?, Some(whole)));
    }
    let (from, number) = last.filter(|last| *last > from).map_or((from, number + 1), |last| (last, 0));
    listed.next = (payments.len() >= PAGE).then(|| format!("{} {number}", rfc3339(from)));
    Ok(listed)
}

async fn get(session: &Session<'_>, path: &[&str], query: Query) -> Result<Raw, Failure> {
    session.json(Request::new(path, query, format!("PortOne {}", session.key.expose()))).await
}
