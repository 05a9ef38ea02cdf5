//! The requests to PayPal's read API.

use chrono::TimeDelta;
use futures_util::FutureExt;

use super::lag;
use super::resources::{Kind, LONGEST_PENDING, link};
use super::{PayPal, event_copy, search};
use crate::domain::account::Mode;
use crate::domain::failure::{Failure, Reason};
use crate::domain::ledger::Movement;
use crate::domain::secret::Secret;
use crate::providers::api::{
    Answers, ApiDefaults, ApiFuture, ApiSession, ListPage, ListQuery, LookupTarget, QueryParams,
    RawJson, ReadApi, Request, answers, basic_auth_header, query, rfc3339,
};
use crate::providers::json::Object;

const EVENTS_KEPT: TimeDelta = TimeDelta::days(30);

impl ReadApi for PayPal {
    fn defaults(&self, mode: Mode) -> ApiDefaults {
        ApiDefaults::new(
            if mode == Mode::Live {
                "https://api-m.paypal.com"
            } else {
                "https://api-m.sandbox.paypal.com"
            },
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

    fn look_up<'a>(
        &self,
        session: &'a ApiSession,
        subject: &'a LookupTarget,
    ) -> ApiFuture<'a, Answers> {
        look_up(session, subject).boxed()
    }

    fn may_lack_new_objects(&self) -> bool {
        true
    }

    fn unlisted(&self) -> &'static [Movement] {
        &[Movement::Refund, Movement::Dispute]
    }

    /// The search lists a pending sale by the day on which it began.
    fn longest_list_lag(&self) -> TimeDelta {
        super::search::LONGEST_LAG
    }

    fn revisit_for(&self) -> TimeDelta {
        LONGEST_PENDING
    }

    fn listings(&self) -> &'static [&'static str] {
        &["events", "transactions"]
    }

    fn list<'a>(&self, session: &'a ApiSession, asked: &'a ListQuery) -> ApiFuture<'a, ListPage> {
        if asked.listing == "events" {
            events(session, asked).boxed()
        } else {
            search::list(session, asked).boxed()
        }
    }

    fn is_behind(&self, notice: &[u8], answers: &Answers) -> Option<bool> {
        lag::is_behind(notice, answers).ok()
    }

    fn copy_to_ask_for(&self, event_id: &str, event_type: &str) -> Option<LookupTarget> {
        event_copy::is_about_money(event_type)
            .then(|| LookupTarget::of_kind(event_copy::KIND, event_id.to_owned()))
    }

    fn matches_copy(&self, body: &[u8], answers: &Answers) -> bool {
        event_copy::matches(body, answers)
    }
}

async fn look_up(session: &ApiSession<'_>, subject: &LookupTarget) -> Result<Answers, Failure> {
    if subject.kind.as_deref() == Some(event_copy::KIND) {
        let copy = get(
            session,
            &["v1", "notifications", "webhooks-events", &subject.id],
            QueryParams::new(),
        )
        .await?;
        return Ok(answers([(event_copy::KIND, &[copy])]));
    }
    let kind = subject.kind.as_deref().and_then(|kind| kind.parse().ok());
    let (kind, found) = match kind {
        Some(kind) => (kind, read(session, kind, &subject.id).await?),
        None => match read(session, Kind::Capture, &subject.id).await {
            Err(Failure::Permanent(Reason::NotFound, _)) => (
                Kind::Authorization,
                read(session, Kind::Authorization, &subject.id).await?,
            ),
            capture => (Kind::Capture, capture?),
        },
    };
    let payment = match kind {
        Kind::Authorization | Kind::Capture => return Ok(answers([(kind.into_str(), &[found])])),
        Kind::Refund | Kind::Reversal | Kind::Dispute => kind.payment(&Object::of(&found)?)?,
    };
    let capture = read(session, Kind::Capture, &payment).await?;
    Ok(answers([
        (Kind::Capture.into_str(), &[capture]),
        (kind.into_str(), &[found]),
    ]))
}

/// What v2 does not know may be an object of v1, such as a subscription's sale.
pub async fn read(session: &ApiSession<'_>, kind: Kind, id: &str) -> Result<RawJson, Failure> {
    let (new, old) = match kind {
        Kind::Authorization => ("authorizations", "authorization"),
        Kind::Capture => ("captures", "sale"),
        Kind::Refund | Kind::Reversal => ("refunds", "refund"),
        Kind::Dispute => {
            return get(
                session,
                &["v1", "customer", "disputes", id],
                QueryParams::new(),
            )
            .await;
        }
    };
    match get(session, &["v2", "payments", new, id], QueryParams::new()).await {
        Err(unknown @ Failure::Permanent(Reason::NotFound, _)) => {
            let older = get(session, &["v1", "payments", old, id], QueryParams::new()).await;
            older.map_err(|failure| {
                if matches!(failure, Failure::Transient(_)) {
                    failure
                } else {
                    unknown
                }
            })
        }
        answer => answer,
    }
}

/// Older events are gone, which limits no coverage: the search shows their money.
///
/// The cursor is the query of PayPal's `next` link. Its host and path are not used.
async fn events(session: &ApiSession<'_>, asked: &ListQuery<'_>) -> Result<ListPage, Failure> {
    let since = asked.since.max(chrono::Utc::now() - EVENTS_KEPT);
    if since > asked.until {
        return Ok(ListPage::default());
    }
    let first = query([
        ("start_time", &rfc3339(since)),
        ("end_time", &rfc3339(asked.until)),
        ("page_size", &100),
    ]);
    let query = asked.after.map_or(first, |next| {
        url::form_urlencoded::parse(next.as_bytes())
            .into_owned()
            .collect()
    });
    let page = get(session, &["v1", "notifications", "webhooks-events"], query).await?;
    let page = Object::of(&page)?;
    let events: Vec<Vec<u8>> = page
        .get("events")
        .list()?
        .iter()
        .map(|event| event.get().into())
        .collect();
    let next = link(&page, "next")
        .filter(|_| !events.is_empty())
        .and_then(|next| next.query().map(str::to_owned));
    Ok(ListPage {
        events,
        next,
        ..ListPage::default()
    })
}

/// A token is used until PayPal refuses it.
pub async fn get(
    session: &ApiSession<'_>,
    path: &[&str],
    query: QueryParams,
) -> Result<RawJson, Failure> {
    let with = |token: &Secret| {
        session.json(Request::new(
            path,
            query.clone(),
            format!("Bearer {}", token.expose()),
        ))
    };
    let cached = session
        .token
        .lock()
        .expect("nothing panics under this lock")
        .clone();
    if let Some(token) = cached {
        match with(&token).await {
            Err(Failure::Permanent(Reason::Permission, _)) => {}
            answer => return answer,
        }
    }
    let login = Request::new(
        &["v1", "oauth2", "token"],
        QueryParams::new(),
        basic_auth_header(session.key.expose()),
    );
    let grant = session
        .json(Request {
            form: Some("grant_type=client_credentials"),
            ..login
        })
        .await?;
    let token = Secret::new(Object::of(&grant)?.get("access_token").text()?);
    *session
        .token
        .lock()
        .expect("nothing panics under this lock") = Some(token.clone());
    with(&token).await
}
