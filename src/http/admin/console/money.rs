//! The page for finance: where the money is, and what customers have paid. Live money is kept apart
//! from test money.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::cells::money;
use super::document::PageResult;
use super::frame::framed;
use super::positions::{checks, invitation, positions, statements};
use super::request::{LoggedIn, PageRequest};
use super::tables::table_of;
use crate::http::admin::error::ApiError;
use crate::http::admin::rights::Browse;
use crate::services::browse::payouts::Payout;
use crate::services::browse::settlement_status::SettlementCoverage;
use crate::services::browse::{Page, Scope};
use crate::views::PageOfRows;
use crate::views::finance::positions::{Positions, Stages};
use crate::views::ledger::AccountTotals;

pub const TITLE: &str = "Where is the money?";

const LATEST_PAYOUTS: Page = Page::first(5);

pub async fn page(request: LoggedIn<Browse>) -> PageResult {
    let context = &request.admin.context;
    let followed = context.settlement_coverage().await?;
    let balances = context.balances(&Scope::default()).await?;
    let (live, test): (Vec<_>, Vec<_>) = AccountTotals::group(&balances)
        .into_iter()
        .partition(AccountTotals::is_live);

    let content = html! {
        @if followed.is_empty() {
            p .lead { (sales_in_words(&live)) }
        } @else {
            (way_to_the_bank(&request, &followed).await?)
        }
        (sales(&request, &live, &test))
        @if followed.is_empty() {
            (invitation())
        }
    };
    Ok(framed(&request, TITLE, content))
}

async fn way_to_the_bank(
    request: &PageRequest,
    followed: &[SettlementCoverage],
) -> Result<Markup, ApiError> {
    let context = &request.admin.context;
    let balances = context.journal_balances(&Scope::default()).await?;
    let open_gaps = context.open_gaps().await?;
    let statement_ends = context.statement_ends().await?;
    let payouts = PageOfRows::<Payout>::read(context, &Default::default(), LATEST_PAYOUTS).await?;
    let live = Positions::of_mode("live", followed, &balances);
    let test = Positions::of_mode("test", followed, &balances);

    Ok(html! {
        p .lead {
            @if !live.by_currency.is_empty() {
                (positions_in_words(&live))
            } @else if !test.by_currency.is_empty() {
                "Test mode: " (positions_in_words(&test))
            } @else {
                "No money has settled yet."
            }
        }
        (checks(&open_gaps))
        @for (mode, heading, of_mode) in [("live", "Live money now", &live), ("test", "Test money now", &test)] {
            @if !of_mode.by_account.is_empty() {
                h2 { (heading) }
                (positions(request, of_mode))
                (statements(mode, &statement_ends))
            }
        }
        div .heading {
            h2 { "Latest payouts" }
            a href="/payouts" { "All payouts →" }
        }
        form .filters.ask action="/payouts" {
            label {
                "To explain a deposit, type its amount as the statement has it"
                input name="amount" inputmode="decimal" required;
            }
            button .primary { "Find its payout" }
        }
        (table_of(request, &payouts.rows))
        p {
            a href="/fees" { "See the fees by month" } ", or "
            a href="/months" { "close and export a month" } "."
        }
    })
}

fn positions_in_words(positions: &Positions) -> Markup {
    let in_each_currency = |figure: fn(Stages) -> i64| {
        let by_currency = positions.by_currency.iter();
        let mut amounts: BTreeMap<&str, i64> = by_currency
            .map(|(currency, stages)| (*currency, figure(*stages)))
            .collect();
        amounts.retain(|_, amount| *amount != 0);
        amounts
    };
    let on_its_way = in_each_currency(Stages::on_its_way);
    let deposited = in_each_currency(|stages| stages.in_bank);

    html! {
        @if on_its_way.is_empty() {
            "Nothing is on its way to the bank."
        } @else {
            "You have " (amounts(&on_its_way)) " on the way to the bank."
        }
        @if deposited.is_empty() {
            " No deposit is known yet."
        } @else {
            " The bank has received " (amounts(&deposited)) "."
        }
    }
}

fn sales_in_words(live: &[AccountTotals]) -> Markup {
    let mut sums: BTreeMap<&str, i64> = BTreeMap::new();
    for account in live {
        let sum = sums.entry(account.currency()).or_default();
        *sum = sum.saturating_add(account.net());
    }

    html! {
        @if live.is_empty() {
            "No real money is booked yet."
        } @else {
            "After refunds and disputes, customers have paid " (amounts(&sums)) "."
        }
    }
}

fn sales(request: &PageRequest, live: &[AccountTotals], test: &[AccountTotals]) -> Markup {
    html! {
        h2 { "What customers have paid" }
        p .hint {
            "These are totals since the first booking, before fees and payouts. They also count "
            "the accounts whose settlement is not read. "
            a href="/transfers" { "See every transfer" } "."
        }
        @if !live.is_empty() {
            h3 { "Live money" }
            (table_of(request, live))
        }
        @if !test.is_empty() {
            h3 { "Test money" }
            p .hint { "None of this is real, and none of it counts as live money." }
            (table_of(request, test))
        }
    }
}

/// Like `€40.00 and $12.50`. Currencies are never added to each other.
fn amounts(by_currency: &BTreeMap<&str, i64>) -> Markup {
    html! {
        @for (index, (currency, amount)) in by_currency.iter().enumerate() {
            @if index > 0 {
                @if index + 1 == by_currency.len() { " and " } @else { ", " }
            }
            strong { (money(*amount, Some(currency))) }
        }
    }
}
