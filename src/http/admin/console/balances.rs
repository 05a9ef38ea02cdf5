//! The page of the journal's balances: a table for each account and currency.

use maud::{Markup, html};

use super::cells::cell;
use super::document::PageResult;
use super::filters::filters;
use super::frame::framed;
use super::request::{LoggedIn, PageRequest};
use super::tables::table;
use crate::http::admin::error::ApiError;
use crate::http::admin::query::Query;
use crate::http::admin::rights::Browse;
use crate::services::browse::Scope;
use crate::services::browse::journal_sums::JournalBalance;
use crate::views::{Cell, FilterField, Table};

pub const TITLE: &str = "Balances";

/// A platform can have thousands of accounts.
const MOST_TABLES: usize = 50;

pub async fn page(request: LoggedIn<Browse>, query: Result<Query<Scope>, ApiError>) -> PageResult {
    let Query(scope) = query?;
    let context = &request.admin.context;
    let balances = context.journal_balances(&scope).await?;
    let groups: Vec<_> = balances.chunk_by(same_account_and_currency).collect();

    let content = html! {
        p .hint {
            "Each account of the journal, as debits less credits. Sales are credits, and so are "
            "negative. Each table adds up to zero."
        }
        (filters(&request, &FilterField::for_scope(&context.config)))
        @if groups.is_empty() {
            p .empty { "Nothing is booked." }
        }
        @for group in groups.iter().take(MOST_TABLES) {
            (of_account_and_currency(&request, group))
        }
        @if groups.len() > MOST_TABLES {
            p { "There are " (groups.len() - MOST_TABLES) " more. Filter by account to see one." }
        }
    };
    Ok(framed(&request, TITLE, content))
}

fn same_account_and_currency(one: &JournalBalance, other: &JournalBalance) -> bool {
    one.provider == other.provider
        && one.account == other.account
        && one.mode == other.mode
        && one.currency == other.currency
}

/// `balances` is never empty.
fn of_account_and_currency(request: &PageRequest, balances: &[JournalBalance]) -> Markup {
    let first = &balances[0];
    let account = Cell::account(&first.provider, &first.account, &first.mode);
    html! {
        h2 { (first.currency) " at " (cell(request, &account)) }
        (table(request, &Table::of(balances).without(&["Account"])))
    }
}
