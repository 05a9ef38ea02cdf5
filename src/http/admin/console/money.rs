//! The page for finance: what each account has taken, with live money apart from test money.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::cells::money;
use super::document::PageResult;
use super::frame::framed;
use super::request::LoggedIn;
use super::tables::table_of;
use crate::http::admin::rights::Browse;
use crate::services::browse::Scope;
use crate::views::ledger::AccountTotals;

pub const TITLE: &str = "Where is the money?";

pub async fn page(request: LoggedIn<Browse>) -> PageResult {
    let balances = request.admin.context.balances(&Scope::default()).await?;
    let (live, test): (Vec<_>, Vec<_>) = AccountTotals::group(&balances)
        .into_iter()
        .partition(AccountTotals::is_live);

    let content = html! {
        p .lead {
            @if live.is_empty() {
                "No real money is booked yet."
            } @else {
                "After refunds and disputes, customers have paid " (net_by_currency(&live)) "."
            }
        }
        p .hint {
            "These are totals since the first booking. Fees and payouts to your bank are not "
            "taken off, so a provider's own balance will differ. "
            a href="/transfers" { "See every transfer" } "."
        }
        @if !live.is_empty() {
            h2 { "Live money" }
            (table_of(&request, &live))
        }
        @if !test.is_empty() {
            h2 { "Test money" }
            p .hint { "None of this is real, and none of it counts above." }
            (table_of(&request, &test))
        }
    };
    Ok(framed(&request, TITLE, content))
}

/// Like `€40.00 and $12.50`. Currencies are never added to each other.
fn net_by_currency(accounts: &[AccountTotals]) -> Markup {
    let mut sums: BTreeMap<&str, i64> = BTreeMap::new();
    for account in accounts {
        let sum = sums.entry(account.currency()).or_default();
        *sum = sum.saturating_add(account.net());
    }

    html! {
        @for (index, (currency, sum)) in sums.iter().enumerate() {
            @if index > 0 {
                @if index + 1 == sums.len() { " and " } @else { ", " }
            }
            strong { (money(*sum, Some(currency))) }
        }
    }
}
