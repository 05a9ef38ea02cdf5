//! What a provider can do whose money is followed to the bank: tell its lines, payouts and balance.

use std::io::{self, Read};

use chrono::TimeDelta;
use futures_util::FutureExt;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};

use super::api::{Answers, ApiFuture, ApiSession, ListQuery, RawJson};
use super::csv_file::{self, ReadOptions};
use super::json::Object;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::settlement::facts::SettlementFacts;

/// The key under which a page of settlement stands in the answers of a look-up.
pub const ANSWERS_KEY: &str = "settlement";
/// The most lines that a page, or a part of a report, should hold. Each becomes one event.
pub const MOST_LINES_A_PAGE: usize = 500;

/// Reads a provider's settlement.
pub trait Settlement: Sync {
    /// Adds to `facts` what a page of the API, or a part of a report, says. It sees only what is
    /// stored, so that an audit can read the same bytes again. One line or payout that cannot be
    /// read is added as such. An error is for a page that cannot be read at all.
    fn translate(&self, page: &Object, facts: &mut SettlementFacts) -> Result<(), Failure>;

    /// The longest that it takes until a capture, refund or dispute has a line that we can read.
    fn settles_within(&self) -> TimeDelta;

    /// Whether the API tells the balance. What the provider held at the start then follows from it.
    fn tells_balance(&self) -> bool {
        false
    }

    /// Where each report is one of a numbered series: the number of the one with this payout.
    fn batch_number(&self, _payout_id: &str) -> Option<i64> {
        None
    }

    fn api(&self) -> Option<&'static dyn SettlementApi> {
        None
    }

    fn report_reader(&self) -> Option<SettlementReportReader> {
        None
    }
}

/// The routes that are read only with `settlement = true`.
pub trait SettlementApi: Sync {
    /// What the key needs for them, in the provider's words.
    fn permissions(&self) -> &'static str;

    /// The earliest time from which the lists can be read, if they do not reach back for ever.
    fn oldest_kept(&self) -> Option<Timestamp> {
        None
    }

    /// For how long a provisional line can still change, at a provider that keeps listing it under
    /// its old date. A sync would then never see the change, so it goes back to the oldest such line.
    fn longest_provisional(&self) -> Option<TimeDelta> {
        None
    }

    /// The lists that a sync reads, in order.
    fn listings(&self) -> &'static [&'static str];

    /// One page of one of the [`Self::listings`].
    fn list<'a>(
        &self,
        session: &'a ApiSession,
        query: &'a ListQuery,
    ) -> ApiFuture<'a, SettlementPage>;

    /// One payout as it stands, where it can have changed since it was listed. A provider with no
    /// such route gives an empty page.
    fn payout<'a>(&self, _session: &'a ApiSession, _id: &'a str) -> ApiFuture<'a, SettlementPage> {
        std::future::ready(Ok(SettlementPage::default())).boxed()
    }

    /// One page of the lines of a payout whose members are `Listed`. `after` is the `next` of the
    /// page before.
    fn members<'a>(
        &self,
        _session: &'a ApiSession,
        _payout_id: &'a str,
        _after: Option<&'a str>,
    ) -> ApiFuture<'a, SettlementPage> {
        std::future::ready(Ok(SettlementPage::default())).boxed()
    }
}

/// One page of a list.
#[derive(Default)]
pub struct SettlementPage {
    /// The JSON object that [`Settlement::translate`] will get. It stays in the inbox, where no
    /// erasure of a payment finds it, so it must hold nothing about a customer: see [`only_fields`].
    pub answers: Option<Answers>,
    /// The cursor of the next page, if there is one.
    pub next: Option<String>,
    /// Where the list's data ends, if that is earlier than was asked for.
    pub complete_until: Option<Timestamp>,
}

/// Reads a whole report as a stream, and hands it on in parts. It is run twice: first only to check
/// the file, so that nothing is stored of one that is refused.
pub type SettlementReportReader =
    fn(&mut dyn Read, &ReadOptions, KeepPart) -> Result<(), csv_file::Error>;

/// Takes a part of a report.
pub type KeepPart<'a> = &'a mut dyn FnMut(ReportPart) -> io::Result<()>;

/// Up to [`MOST_LINES_A_PAGE`] rows of a report.
pub struct ReportPart {
    /// The sub-account that all of them belong to, at a provider that has those.
    pub sub_account: Option<String>,
    /// As in [`SettlementPage::answers`].
    pub answers: Answers,
}

/// A page as the answers of a look-up.
pub fn as_lookup_answers(page: &Answers) -> Answers {
    let json = format!(r#"{{"{ANSWERS_KEY}":{}}}"#, page.get());
    RawValue::from_string(json).expect("JSON under a key is JSON")
}

/// A copy of a JSON object with only these fields. `source.id` keeps the `id` of the object under
/// `source`, or of each object if that is a list. If it is neither, it is kept as it is.
pub fn only_fields(object: &RawValue, paths: &[&str]) -> Result<RawJson, Failure> {
    let Ok(whole) = serde_json::from_str(object.get()) else {
        return Err(Failure::format(
            "an object in the API's answer cannot be read",
        ));
    };
    Ok(to_raw_value(&pruned(whole, paths)).expect("JSON serialises"))
}

fn pruned(value: Value, paths: &[&str]) -> Value {
    let fields = match value {
        Value::Object(fields) => fields,
        Value::Array(items) => return items.into_iter().map(|item| pruned(item, paths)).collect(),
        plain => return plain,
    };

    let mut kept = Map::new();
    for (name, value) in fields {
        if paths.contains(&name.as_str()) {
            kept.insert(name, value);
            continue;
        }
        let inner_paths: Vec<&str> = paths
            .iter()
            .filter_map(|path| path.strip_prefix(name.as_str())?.strip_prefix('.'))
            .collect();
        if !inner_paths.is_empty() {
            kept.insert(name, pruned(value, &inner_paths));
        }
    }
    Value::Object(kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_fields_are_kept() {
        let json = r#"{"id":"txn_1","email":"a@example.com","link":"ch_1",
            "source":{"id":"ch_1","name":"A"},"fees":[{"amount":1,"note":"x"}]}"#;
        let object = RawValue::from_string(json.to_owned()).unwrap();

        let kept = only_fields(&object, &["id", "link.id", "source.id", "fees.amount"]).unwrap();

        let expected =
            r#"{"id":"txn_1","link":"ch_1","source":{"id":"ch_1"},"fees":[{"amount":1}]}"#;
        assert_eq!(kept.get(), expected);
    }
}
