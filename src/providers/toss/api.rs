//! The requests to Toss's read API.

use std::time::Duration;

use futures_util::FutureExt;

use super::{KOREA, Toss};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::providers::api::{
    Answering, Answers, Defaults, ListQuery, Listed, Query, Raw, ReadApi, Request, Session, Sighting,
    Subject, answers, basic, check_mode_prefix, continuing, query,
};
use crate::providers::json::Object;

pub const ORDER: &str = "order";
const PAGE: usize = 100;

impl ReadApi for Toss {
    fn defaults(&self, mode: Mode) -> Defaults {
        // A test shop gets 100 calls a minute, and the list of transactions can take one.
        let rate = if mode == Mode::Test { 1 } else { 10 };
        Defaults { base_url: "https://api.tosspayments.com", rate, timeout: Duration::from_secs(60) }
    }

    fn check_key(&self, key: &str, mode: Mode) -> Result<(), &'static str> {
        if key.contains("_ck_") || key.contains("_gck_") {
            return Err("is a client key. Use the secret key");
        }
        check_mode_prefix(key, ["live_", "test_"], mode)
    }

    fn error_code(&self, error: &Object) -> Result<String, Failure> {
        error.get("code").id()
    }

    fn look_up<'a>(&self, session: &'a Session, subject: &'a Subject) -> Answering<'a, Answers> {
        let route: &[&str] =
            if subject.kind.as_deref() == Some(ORDER) { &["payments", "orders"] } else { &["payments"] };
        async move {
            Ok(answers([(
                "payments",
                &[get(session, &[route, &[&subject.id]].concat(), Query::new()).await?],
            )]))
        }
        .boxed()
    }

    fn listings(&self) -> &'static [&'static str] {
        &["transactions"]
    }

    fn list<'a>(&self, session: &'a Session, asked: &'a ListQuery) -> Answering<'a, Listed> {
        list(session, asked).boxed()
    }
}

async fn list(session: &Session<'_>, asked: &ListQuery<'_>) -> Result<Listed, Failure> {
    let korean = |time: Timestamp| time.with_timezone(&KOREA).format("%FT%T");
    let span =
        query([("startDate", &korean(asked.since)), ("endDate", &korean(asked.until)), ("limit", &PAGE)]);
    let page =
        get(session, &["transactions"], [span, continuing("startingAfter", asked.after)].concat()).await?;
    let rows: Vec<Raw> =
        serde_json::from_str(page.get()).map_err(|_| Failure::format("the transactions are not a list"))?;
    let field = |row, name| Object::of(row)?.get(name).id();
    Ok(Listed {
        payments: rows
            .iter()
            .map(|row| field(row, "paymentKey").map(Sighting::named))
            .collect::<Result<_, _>>()?,
        next: rows
            .last()
            .filter(|_| rows.len() >= PAGE)
            .map(|row| field(row, "transactionKey"))
            .transpose()?,
        ..Listed::default()
    })
}

async fn get(session: &Session<'_>, path: &[&str], query: Query) -> Result<Raw, Failure> {
    let credentials = format!("{}:", session.key.expose().trim_end_matches(':'));
    session.json(Request::new(&[&["v1"], path].concat(), query, basic(&credentials))).await
}
