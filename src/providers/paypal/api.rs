//! The requests to PayPal's read API.

use chrono::Duration;
use futures_util::FutureExt;

use super::resources::{Kind, link};
use super::{PayPal, event_copy};
use crate::domain::account::Mode;
use crate::domain::failure::{Failure, Reason};
use crate::domain::ledger::Movement;
use crate::domain::secret::Secret;
use crate::providers::api::{
    Answering, Answers, Defaults, ListQuery, Listed, Part, Query, Raw, ReadApi, Request, Session, Sighting,
    Subject, answers, basic, elements, numbered, query, rfc3339,
};
use crate::providers::json::Object;

const EVENTS_KEPT: Duration = Duration::days(30);
const TRANSACTIONS_KEPT: Duration = Duration::days(3 * 365 - 1);
const LONGEST_SEARCH: Duration = Duration::days(30);

impl ReadApi for PayPal {
    fn defaults(&self, mode: Mode) -> Defaults {
        Defaults::new(
            if mode == Mode::Live { "https://api-m.paypal.com" } else { "https://api-m.sandbox.paypal.com" },
            10,
        )
    }

    fn check_key(&self, key: &str, _: Mode) -> Result<(), &'static str> {
        if key.contains(':') {
            Ok(())
        } else {
            Err("needs the app's client ID and its secret, as CLIENT_ID:SECRET")
        }
    }

    fn error_code(&self, error: &Object) -> Result<String, Failure> {
        error.get("name").id().or_else(|_| error.get("error").id())
    }

    fn look_up<'a>(&self, session: &'a Session, subject: &'a Subject) -> Answering<'a, Answers> {
        look_up(session, subject).boxed()
    }

    fn unlisted(&self) -> &'static [Movement] {
        &[Movement::Refund, Movement::Dispute]
    }

    fn listings(&self) -> &'static [&'static str] {
        &["events", "transactions"]
    }

    fn list<'a>(&self, session: &'a Session, asked: &'a ListQuery) -> Answering<'a, Listed> {
        if asked.listing == "events" {
            events(session, asked).boxed()
        } else {
            transactions(session, asked).boxed()
        }
    }
}

async fn look_up(session: &Session<'_>, subject: &Subject) -> Result<Answers, Failure> {
    if subject.kind.as_deref() == Some(event_copy::KIND) {
        let copy =
            get(session, &["v1", "notifications", "webhooks-events", &subject.id], Query::new()).await?;
        return Ok(answers([(event_copy::KIND, &[copy])]));
    }
    let kind = subject.kind.as_deref().and_then(|kind| kind.parse().ok());
    let (kind, found) = match kind {
        Some(kind) => (kind, read(session, kind, &subject.id).await?),
        None => match read(session, Kind::Capture, &subject.id).await {
            Err(Failure::Permanent(Reason::NotFound, _)) => {
                (Kind::Authorization, read(session, Kind::Authorization, &subject.id).await?)
            }
            capture => (Kind::Capture, capture?),
        },
    };
    let parent = if kind > Kind::Capture { kind.payment(&Object::of(&found)?)? } else { None };
    Ok(match parent {
        Some(id) => answers([
            (Kind::Capture.as_str(), &[read(session, Kind::Capture, &id).await?]),
            (kind.as_str(), &[found]),
        ]),
        None => answers([(kind.as_str(), &[found])]),
    })
}

/// What v2 does not know may be an object of v1, such as a subscription's sale.
async fn read(session: &Session<'_>, kind: Kind, id: &str) -> Result<Raw, Failure> {
    let (new, old) = match kind {
        Kind::Authorization => ("authorizations", "authorization"),
        Kind::Capture | Kind::Transaction => ("captures", "sale"),
        Kind::Refund | Kind::Reversal => ("refunds", "refund"),
        Kind::Dispute => return get(session, &["v1", "customer", "disputes", id], Query::new()).await,
    };
    match get(session, &["v2", "payments", new, id], Query::new()).await {
        Err(unknown @ Failure::Permanent(Reason::NotFound, _)) => {
            let older = get(session, &["v1", "payments", old, id], Query::new()).await;
            older.map_err(|failure| if matches!(failure, Failure::Transient(_)) { failure } else { unknown })
        }
        answer => answer,
    }
}

/// The cursor is the query of PayPal's `next` link. Its host and path are not used.
async fn events(session: &Session<'_>, asked: &ListQuery<'_>) -> Result<Listed, Failure> {
    let since = asked.since.max(asked.until - EVENTS_KEPT);
    let first =
        query([("start_time", &rfc3339(since)), ("end_time", &rfc3339(asked.until)), ("page_size", &100)]);
    let query =
        asked.after.map_or(first, |next| url::form_urlencoded::parse(next.as_bytes()).into_owned().collect());
    let page = get(session, &["v1", "notifications", "webhooks-events"], query).await?;
    let page = Object::of(&page)?;
    let events: Vec<Vec<u8>> = page.get("events").list()?.iter().map(|event| event.get().into()).collect();
    let next =
        link(&page, "next").filter(|_| !events.is_empty()).and_then(|next| next.query().map(str::to_owned));
    Ok(Listed { events, next, ..Listed::default() })
}

async fn transactions(session: &Session<'_>, asked: &ListQuery<'_>) -> Result<Listed, Failure> {
    let (from, number) =
        numbered(asked.after).unwrap_or((asked.since.max(asked.until - TRANSACTIONS_KEPT), 1));
    let until = asked.until.min(from + LONGEST_SEARCH);
    let query = query([
        ("start_date", &rfc3339(from)),
        ("end_date", &rfc3339(until)),
        ("page", &number),
        ("page_size", &500),
    ]);
    let page = match get(session, &["v1", "reporting", "transactions"], query).await {
        // The search is up to three hours behind, and knows no later start.
        Err(Failure::Permanent(Reason::NotFound, _)) if until == asked.until => return Ok(Listed::default()),
        page => page?,
    };
    let (page, mut listed) = (Object::of(&page)?, Listed::default());
    for details in elements(&page, "transaction_details")? {
        let row = Object::of(&details)?.get("transaction_info").raw()?.to_owned();
        let Some(payment) = Kind::Transaction.payment(&Object::of(&row)?)? else { continue };
        // A refund's payment can be older than the search.
        if !Object::of(&row)?.get("transaction_id").is(&payment) {
            listed.payments.push(Sighting::named(payment.clone()));
        }
        listed.parts.push(Part { payment, answers: answers([(Kind::Transaction.as_str(), &[row])]) });
    }
    listed.next = match page.get("total_pages").integer().is_ok_and(|pages| pages > number.into()) {
        true => Some(format!("{} {}", rfc3339(from), number + 1)),
        false => (until < asked.until).then(|| format!("{} 1", rfc3339(until))),
    };
    Ok(listed)
}

/// A token is used until PayPal refuses it.
async fn get(session: &Session<'_>, path: &[&str], query: Query) -> Result<Raw, Failure> {
    let with = |token: &Secret| {
        session.json(Request::new(path, query.clone(), format!("Bearer {}", token.expose())))
    };
    let cached = session.token.lock().expect("nothing panics under this lock").clone();
    if let Some(token) = cached {
        match with(&token).await {
            Err(Failure::Permanent(Reason::Permission, _)) => {}
            answer => return answer,
        }
    }
    let login = Request::new(&["v1", "oauth2", "token"], Query::new(), basic(session.key.expose()));
    let grant = session.json(Request { form: Some("grant_type=client_credentials"), ..login }).await?;
    let token = Secret::new(Object::of(&grant)?.get("access_token").text()?);
    *session.token.lock().expect("nothing panics under this lock") = Some(token.clone());
    with(&token).await
}
