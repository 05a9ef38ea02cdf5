//! The list of months, and the page on which one is closed and downloaded.

use std::collections::BTreeSet;

use axum::extract::Path;
use maud::{Markup, html};

use super::details::sections;
use super::document::PageResult;
use super::frame::framed;
use super::request::LoggedIn;
use super::tables::table_of;
use crate::domain::access::Right;
use crate::http::admin::download::download;
use crate::http::admin::error::ApiError;
use crate::http::admin::query::Query;
use crate::http::admin::rights::Browse;
use crate::services::browse::Scope;
use crate::services::months::reading::{self, MonthReport};
use crate::views::exports::{self, DaysOptions, ExportOptions};
use crate::views::{self, links};

pub const TITLE: &str = "Months";

pub async fn list(request: LoggedIn<Browse>) -> PageResult {
    let months = reading::list(&request.admin.context).await?;
    let content = html! {
        p .hint {
            "Open a month to close it, or to download it for your books. Money that we learn of "
            "after its month was closed is posted to the first open one."
        }
        (table_of(&request, &months))
    };
    Ok(framed(&request, TITLE, content))
}

pub async fn page(
    request: LoggedIn<Browse>,
    Path(month): Path<String>,
    query: Result<Query<Scope>, ApiError>,
) -> PageResult {
    let Query(scope) = query?;
    let context = &request.admin.context;
    let month = month.parse()?;

    let report = reading::report(context, month, &scope).await?;
    let period = reading::period(context, month).await?;
    let days = reading::days(context, &period, &scope).await?;

    let scope_keys: Vec<_> = links::keys_of(&scope).collect();
    let days_file = links::url(&format!("/months/{month}/days/export"), &scope_keys);
    let can_be_closed = report.has_ended && report.closed_at.is_none();

    let content = html! {
        (sections(&request, &views::months::standing(&report)))
        @if can_be_closed && !request.may(Right::CloseMonths) {
            p .hint { "Only an admin can close a month, since that cannot be undone." }
        }
        h2 { "Download" }
        (download_form(&report, &scope))
        (sections(&request, &views::months::sums(&report)))
        h2 { "By day, in " (report.time_zone) }
        p { a href=(days_file) { "Download the days as CSV" } }
        (table_of(&request, &days))
    };
    Ok(framed(&request, &format!("Month {month}"), content))
}

fn download_form(report: &MonthReport, scope: &Scope) -> Markup {
    let mut currencies: BTreeSet<_> = report.sums.iter().map(|sum| &*sum.currency).collect();
    currencies.extend(report.currency);

    html! {
        form .filters action={ "/months/" (report.month) "/export" } {
            label {
                "Format"
                select name="format" {
                    option value="csv" { "CSV" }
                    option value="xero" { "Xero" }
                    option value="quickbooks" { "QuickBooks" }
                    option value="beancount" { "beancount" }
                }
            }
            label {
                "An entry for each"
                select name="by" {
                    option value="day" { "day" }
                    option value="payout" { "payout" }
                    option value="transfer" { "transfer" }
                }
            }
            label {
                "Currency"
                select name="currency" {
                    option value="" { "all" }
                    @for currency in currencies {
                        option { (currency) }
                    }
                }
            }
            label {
                "Amounts in CSV"
                select name="decimal_comma" {
                    option value="" { "12.50" }
                    option value="true" { "12,50" }
                }
            }
            @for (key, value) in links::keys_of(scope) {
                input type="hidden" name=(key) value=(value);
            }
            button { "Download" }
        }
        p .hint {
            @if report.closed_at.is_none() { "The month is open, so its export can still change. " }
            "Xero and QuickBooks take one currency at a time. If the rows are too many for one "
            "import, you get a ZIP of several files."
        }
    }
}

pub async fn export_journal(
    request: LoggedIn<Browse>,
    Path(month): Path<String>,
    query: Result<Query<ExportOptions>, ApiError>,
) -> PageResult {
    let Query(options) = query?;
    let (context, operator) = (&request.admin.context, request.operator());
    let export = exports::export_journal(context, &operator, month.parse()?, &options);
    download(export).await
}

pub async fn export_days(
    request: LoggedIn<Browse>,
    Path(month): Path<String>,
    query: Result<Query<DaysOptions>, ApiError>,
) -> PageResult {
    let Query(options) = query?;
    let context = &request.admin.context;
    download(exports::export_days(context, month.parse()?, &options)).await
}
