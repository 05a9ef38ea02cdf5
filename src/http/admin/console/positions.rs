//! The part of the page for finance that follows the money from the customer to the bank.

use maud::{Markup, html};
use strum::VariantArray;

use super::cells::money;
use super::request::PageRequest;
use super::tables::table_of;
use crate::domain::five_checks::Check;
use crate::services::browse::mismatches::Mismatch;
use crate::services::browse::settlement_status::{OpenGaps, StatementsEnd};
use crate::services::status::failures_in_words;
use crate::views::finance::positions::{Positions, Stages};
use crate::views::links;

/// A platform can have thousands of accounts. The totals count them all.
const MOST_ROWS: usize = 100;

/// The five stages for each currency, and below them each account's part.
pub fn positions(request: &PageRequest, positions: &Positions) -> Markup {
    let rows = &positions.by_account;
    let shown = &rows[..rows.len().min(MOST_ROWS)];
    html! {
        @for (currency, of_currency) in &positions.by_currency {
            (stages(currency, *of_currency))
        }
        (table_of(request, shown))
        @if shown.len() < rows.len() {
            p { a href="/balances" { (rows.len() - shown.len()) " more, among the balances →" } }
        }
    }
}

fn stages(currency: &str, stages: Stages) -> Markup {
    let tiles = [
        (
            "Not settled",
            stages.not_settled,
            "Paid by customers, before fees",
        ),
        ("At the provider", stages.at_provider, "Settled, after fees"),
        ("In reserve", stages.reserve, "Held back by the provider"),
        (
            "In transit",
            stages.in_transit,
            "Paid out, on no statement yet",
        ),
        (
            "In the bank",
            stages.in_bank,
            "All deposits since the start",
        ),
    ];
    html! {
        ol .stages aria-label=(currency) {
            @for (name, amount, meaning) in tiles {
                li .zero[amount == 0] {
                    span { (name) }
                    strong { (money(amount, Some(currency))) }
                    span .hint { (meaning) }
                }
            }
        }
    }
}

/// How far the bank's side is known. A payout that has arrived since still counts as in transit.
pub fn statements(mode: &str, ends: &[StatementsEnd]) -> Markup {
    let ends: Vec<_> = ends.iter().filter(|end| end.mode == mode).collect();
    html! {
        p .hint {
            @if ends.is_empty() {
                "No bank statement is imported, so all payouts count as in transit. "
            }
            @for end in ends {
                "The bank statements in " (end.currency) " end on " (end.last_day.to_string()) ". "
            }
            a href="/bank/imports" { "Bank statements →" }
        }
    }
}

/// What does not add up, each check with a link to its mismatches.
pub fn checks(open: &[OpenGaps]) -> Markup {
    html! {
        @if open.is_empty() {
            p .notice.good { "No line, payout, balance or deposit has an open mismatch." }
        }
        @for &check in Check::VARIANTS {
            @if let Some(failures) = failures_in_words(check, open) {
                @let list = links::filtered::<Mismatch>(&[("check", check.into_str())]);
                p .advice.bad { a href=(list) { (failures) } }
            }
        }
    }
}

/// For a user whose fees and payouts are not read.
pub fn invitation() -> Markup {
    html! {
        h2 { "Follow it to the bank" }
        div .advice.plain {
            p {
                "Once Hookledger reads a provider's settlement, this page shows how much is not "
                "settled, at the provider, in transit and in the bank. Each deposit can then be "
                "opened down to its payments and fees."
            }
            p {
                strong { "What to do: " }
                "Have an engineer set " code { "settlement = true" } " in the endpoint's "
                code { "api" } " section, and run "
                code { "hookledger settlement sync --endpoint NAME --since 30d" } ". For Adyen, "
                code { "hookledger settlement import" } " reads its report."
            }
        }
    }
}
