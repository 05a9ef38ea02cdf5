//! A simulated period as the tests of a stand-in read it: only through what the provider offers.

use std::collections::HashMap;

use http::StatusCode;
use serde_json::Value;

use super::request::Call;
use crate::testkit::provider::Dialect;
use crate::testkit::provider::api::ReadApi;
use crate::testkit::provider::settlement::{Books, Period};
use crate::testkit::provider::story::DAY_SECONDS;

/// 2026-03-01. Summer time begins four weeks later.
pub const START: i64 = 1_772_323_200;

pub type CsvRow = HashMap<String, String>;

/// Ten weeks, so that monthly payouts happen too.
pub fn period() -> Period {
    Period::new(7, START, START + 70 * DAY_SECONDS, 300)
}

pub struct Account {
    pub dialect: Dialect,
    pub books: Books,
    pub api: ReadApi,
}

impl Account {
    pub fn of(dialect: Dialect, period: &Period) -> Self {
        Self::with_books(dialect, dialect.settle(period).unwrap())
    }

    pub fn with_books(dialect: Dialect, books: Books) -> Self {
        let api = ReadApi::new(&[]);
        api.record_books(&books, dialect);
        Self {
            dialect,
            books,
            api,
        }
    }

    /// The target is a path under the provider's name, with its query.
    pub fn ask(&self, target: &str) -> (StatusCode, Value) {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        self.api.answer(&Call {
            path: format!("/{}{path}", self.dialect.name()),
            query: serde_urlencoded::from_str(query).unwrap(),
            body: Value::Null,
            account: None,
            version: None,
        })
    }

    pub fn get(&self, target: &str) -> Value {
        let (status, body) = self.ask(target);
        assert_eq!(status, StatusCode::OK, "{target}: {body}");
        body
    }

    pub fn refuses(&self, target: &str) -> bool {
        self.ask(target).0.is_client_error()
    }

    pub fn webhooks(&self) -> Vec<Value> {
        let webhooks = self.dialect.webhooks_of(&self.books);
        let parsed = webhooks.iter().map(|one| serde_json::from_slice(&one.body));
        parsed.map(Result::unwrap).collect()
    }
}

/// Empty if the list is left out.
pub fn items(list: &Value) -> Vec<Value> {
    list.as_array().cloned().unwrap_or_default()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

pub fn number(value: &Value) -> i64 {
    value.as_i64().unwrap()
}

/// Reads major units of a currency with two decimals, or of JPY. An empty cell is 0.
pub fn minor_units(amount: &str, currency: &str) -> i64 {
    if amount.is_empty() {
        return 0;
    }
    let per_major_unit = if currency == "JPY" { 1.0 } else { 100.0 };
    (amount.parse::<f64>().unwrap() * per_major_unit).round() as i64
}

pub fn csv_rows(text: &str) -> Vec<CsvRow> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}
