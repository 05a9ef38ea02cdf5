//! PayPal's balances, as of a time.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::testkit::provider::settlement::{Books, LineKind};
use crate::testkit::provider::stand_ins::common::{Answer, ApiRequest, utc};
use crate::testkit::provider::stand_ins::paypal::resources::money_in;
use crate::testkit::provider::stand_ins::paypal::search::{ACCOUNT_NUMBER, refreshed_at};

/// The rows of the search add up to what is available. A hold moves money from there to what is
/// withheld, and leaves the total alone.
#[derive(Default)]
struct Balance {
    available: i64,
    withheld: i64,
}

/// A time after the last refresh gets the balances of that refresh.
pub fn list_balances(request: &ApiRequest) -> Answer {
    let query = request.query;
    query.allow_only(&["as_of_time", "currency_code"])?;
    let refreshed_at = refreshed_at(request);
    let as_of = query.time_or("as_of_time", refreshed_at)?.min(refreshed_at);

    let of_period = request.books.map(|books| balances_at(books, as_of));
    let mut balances = of_period.unwrap_or_default();
    balances.retain(|balance| query.admits("currency_code", &balance["currency"]));
    Ok(json!({
        "balances": balances,
        "account_id": ACCOUNT_NUMBER,
        "as_of_time": utc(as_of),
        "last_refresh_time": utc(refreshed_at),
    }))
}

fn balances_at(books: &Books, as_of: i64) -> Vec<Value> {
    let own_currencies = books.currencies();
    let mut by_currency = BTreeMap::<&str, Balance>::new();
    for currency in &own_currencies {
        by_currency.insert(currency, Balance::default());
    }
    for line in books.lines().filter(|line| line.at <= as_of) {
        let balance = by_currency.entry(line.currency).or_default();
        balance.available += line.net();
        if matches!(line.kind, LineKind::ReserveHold | LineKind::ReserveRelease) {
            balance.withheld -= line.net();
        }
    }

    let written = by_currency.into_iter().map(|(currency, balance)| {
        json!({
            "currency": currency,
            "primary": currency == own_currencies[0],
            "total_balance": money_in(currency, balance.available + balance.withheld),
            "available_balance": money_in(currency, balance.available),
            "withheld_balance": money_in(currency, balance.withheld),
        })
    });
    written.collect()
}
