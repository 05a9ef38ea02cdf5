//! One account's lines, indexed so that a page costs the same however many there are.

use std::collections::HashMap;
use std::sync::OnceLock;

use serde_json::{Value, json};

use crate::testkit::provider::settlement::{Books, Line};
use crate::testkit::provider::stand_ins::stripe::settlement::{
    Source, is_reconciled, line_id, type_and_category,
};
use crate::testkit::provider::stand_ins::stripe::version::ApiVersion;

/// The numbers of some lines, in order.
type Numbers = Vec<usize>;

pub struct Ledger {
    pub books: Books,
    version: ApiVersion,
    /// Those that the API lists.
    pub listed: Numbers,
    by_id: HashMap<String, usize>,
    /// The lines that each filter but `source` finds, such as `currency=usd`.
    by_filter: HashMap<String, Numbers>,
    /// It takes playing every story, so it waits for the first request that needs it.
    by_source: OnceLock<HashMap<String, Numbers>>,
    pub available: Vec<Value>,
    pub pending: Vec<Value>,
}

impl Ledger {
    pub fn of(books: &Books, version: ApiVersion) -> Self {
        let is_available = |line: &Line| line.available_at <= books.now();
        let mut ledger = Self {
            books: books.clone(),
            version,
            listed: Vec::new(),
            by_id: HashMap::new(),
            by_filter: HashMap::new(),
            by_source: OnceLock::new(),
            available: funds(books, is_available),
            pending: funds(books, |line| !is_available(line)),
        };
        for line in books.listed_lines() {
            ledger.listed.push(line.number);
            ledger.by_id.insert(line_id(books, line), line.number);
            for filter in filters_that_find(books, line) {
                ledger
                    .by_filter
                    .entry(filter)
                    .or_default()
                    .push(line.number);
            }
        }
        ledger
    }

    pub fn source(&self) -> Source<'_> {
        Source {
            books: &self.books,
            version: self.version,
        }
    }

    pub fn line(&self, id: &str) -> Option<&Line> {
        Some(self.books.line(*self.by_id.get(id)?))
    }

    pub fn found_by(&self, filter: &str) -> &[usize] {
        let found = match filter.strip_prefix("source=") {
            Some(id) => self.by_source.get_or_init(|| self.index_sources()).get(id),
            None => self.by_filter.get(filter),
        };
        found.map_or(&[], Vec::as_slice)
    }

    fn index_sources(&self) -> HashMap<String, Numbers> {
        let mut index: HashMap<String, Numbers> = HashMap::new();
        for line in self.books.listed_lines() {
            if let Some(id) = self.source().id(line) {
                index.entry(id).or_default().push(line.number);
            }
        }
        index
    }
}

fn filters_that_find(books: &Books, line: &Line) -> Vec<String> {
    let (line_type, _) = type_and_category(books, line);
    let mut filters = vec![
        format!("currency={}", line.currency.to_lowercase()),
        format!("type={line_type}"),
    ];

    // An automatic payout's list has its own line too.
    let payout = books
        .payout_holding(line)
        .or_else(|| books.payout_leaving_by(line));
    if let Some(payout) = payout
        && is_reconciled(payout, books.now())
    {
        filters.push(format!("payout={}", payout.id));
    }
    filters
}

/// The sum of some lines in each currency, as a Balance has it.
fn funds(books: &Books, counts: impl Fn(&Line) -> bool) -> Vec<Value> {
    let mut funds = Vec::new();
    for currency in books.currencies() {
        let lines = books
            .lines()
            .filter(|line| line.currency == currency && counts(line));
        let amount: i64 = lines.map(Line::net).sum();
        funds.push(json!({
            "amount": amount,
            "currency": currency.to_lowercase(),
            "source_types": { "card": amount },
        }));
    }
    funds
}
