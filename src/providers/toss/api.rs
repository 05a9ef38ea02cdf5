//! The requests to Toss's read API.

use std::time::Duration;

use chrono::{TimeDelta, Utc};
use futures_util::FutureExt;

use super::lag;
use super::notice::Notice;
use super::{KOREA, Toss};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::{
    Answers, ApiDefaults, ApiFuture, ApiSession, KeyPrefixes, ListPage, ListQuery, ListedPayment,
    LookupTarget, QueryParams, RawJson, ReadApi, Request, answers, basic_auth_header, cursor_param,
    query,
};
use crate::providers::json::Object;

pub const ORDER: &str = "order";
pub const CANCEL: &str = "cancel";
const PAGE: usize = 100;
const LARGEST_PAGE: usize = 5000;
/// How far back each search for a cancel looks. The first is short, so that a busy shop's newest rows fit one page.
const SEARCH_SPANS: [TimeDelta; 2] = [TimeDelta::hours(1), TimeDelta::days(7)];

impl ReadApi for Toss {
    fn defaults(&self, mode: Mode) -> ApiDefaults {
        // A test shop gets 100 calls a minute, and the list of transactions can take one.
        let rate = if mode == Mode::Test { 1 } else { 10 };
        ApiDefaults {
            base_url: "https://api.tosspayments.com",
            rate,
            timeout: Duration::from_secs(60),
        }
    }

    fn check_key(&self, key: &str, mode: Mode) -> Result<(), &'static str> {
        if key.contains("_ck_") || key.contains("_gck_") {
            return Err("is a client key. Use the secret key");
        }
        let prefixes = KeyPrefixes {
            live: "live_",
            test: "test_",
        };
        prefixes.check(key, mode)
    }

    fn error_code(&self, error: &Object) -> Result<String, Failure> {
        error.get("code").id()
    }

    fn asks_to_try_again(&self, error_code: &str) -> bool {
        error_code == "FORBIDDEN_CONSECUTIVE_REQUEST"
    }

    fn alias_kind(&self) -> Option<&'static str> {
        Some(CANCEL)
    }

    fn look_up<'a>(
        &self,
        session: &'a ApiSession,
        subject: &'a LookupTarget,
    ) -> ApiFuture<'a, Answers> {
        look_up(session, subject).boxed()
    }

    fn revisit_for(&self) -> TimeDelta {
        // A virtual account is open for a week by default, and no notice or transaction tells that it has expired.
        TimeDelta::days(8)
    }

    fn listings(&self) -> &'static [&'static str] {
        &["transactions"]
    }

    fn list<'a>(&self, session: &'a ApiSession, asked: &'a ListQuery) -> ApiFuture<'a, ListPage> {
        list(session, asked).boxed()
    }

    fn is_behind(&self, notice: &[u8], answers: &Answers) -> Option<bool> {
        let notice = Notice::parse(notice).ok()?;
        let payment = Object::of(answers)
            .ok()?
            .get("payments")
            .only_object()
            .ok()?;
        lag::is_behind(&notice, &payment)
    }
}

async fn look_up(session: &ApiSession<'_>, subject: &LookupTarget) -> Result<Answers, Failure> {
    let payment = match subject.kind.as_deref() {
        Some(ORDER) => {
            get(
                session,
                &["payments", "orders", &subject.id],
                QueryParams::new(),
            )
            .await?
        }
        Some(CANCEL) => {
            let key = payment_of_cancel(session, &subject.id).await?;
            get(session, &["payments", &key], QueryParams::new()).await?
        }
        _ => get(session, &["payments", &subject.id], QueryParams::new()).await?,
    };
    Ok(answers([("payments", &[payment])]))
}

/// Only the list of transactions tells whose a cancel is.
async fn payment_of_cancel(session: &ApiSession<'_>, cancel_key: &str) -> Result<String, Failure> {
    let now = Utc::now();
    for span in SEARCH_SPANS {
        let rows = match transactions(session, (now - span, now), LARGEST_PAGE, None).await {
            Err(Failure::Permanent(Reason::NotFound, _)) => Vec::new(),
            rows => rows?,
        };
        for row in &rows {
            let row = Object::of(row)?;
            if row.get("transactionKey").is(cancel_key) {
                return row.get("paymentKey").id();
            }
        }
    }
    Err(Failure::Transient(format!(
        "no payment is known to have the cancel {cancel_key}"
    )))
}

async fn list(session: &ApiSession<'_>, asked: &ListQuery<'_>) -> Result<ListPage, Failure> {
    let rows = transactions(session, (asked.since, asked.until), PAGE, asked.after).await?;
    let mut listed = ListPage::default();
    for row in &rows {
        listed.payments.push(ListedPayment::named(
            Object::of(row)?.get("paymentKey").id()?,
        ));
    }
    if let Some(last) = rows.last().filter(|_| rows.len() >= PAGE) {
        listed.next = Some(Object::of(last)?.get("transactionKey").id()?);
    }
    Ok(listed)
}

async fn transactions(
    session: &ApiSession<'_>,
    (since, until): (Timestamp, Timestamp),
    limit: usize,
    after: Option<&str>,
) -> Result<Vec<RawJson>, Failure> {
    let korean = |time: Timestamp| time.with_timezone(&KOREA).format("%FT%T");
    let span = query([
        ("startDate", &korean(since)),
        ("endDate", &korean(until)),
        ("limit", &limit),
    ]);
    let page = get(
        session,
        &["transactions"],
        [span, cursor_param("startingAfter", after)].concat(),
    )
    .await?;
    serde_json::from_str(page.get()).map_err(|_| Failure::format("the transactions are not a list"))
}

async fn get(
    session: &ApiSession<'_>,
    path: &[&str],
    query: QueryParams,
) -> Result<RawJson, Failure> {
    let credentials = format!("{}:", session.key.expose().trim_end_matches(':'));
    session
        .json(Request::new(
            &[&["v1"], path].concat(),
            query,
            basic_auth_header(&credentials),
        ))
        .await
}
