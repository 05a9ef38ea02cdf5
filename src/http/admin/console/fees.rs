//! The page of fees by month: a chart and a table for each currency.

use chrono::{Months, NaiveDate};
use maud::{Markup, html};

use super::cells::money;
use super::document::PageResult;
use super::filters::filters;
use super::frame::framed;
use super::request::{LoggedIn, PageRequest};
use super::tables::table_of;
use crate::http::admin::error::ApiError;
use crate::http::admin::query::Query;
use crate::http::admin::rights::Browse;
use crate::services::browse::Scope;
use crate::services::browse::journal_sums::MonthlyFees;
use crate::views::FilterField;
use crate::views::finance::journal::effective_rate;

pub const TITLE: &str = "Fees";

const MONTHS_IN_A_CHART: u32 = 12;
/// In the units of a bar's `viewBox`.
const FULL_HEIGHT: i128 = 100;

pub async fn page(request: LoggedIn<Browse>, query: Result<Query<Scope>, ApiError>) -> PageResult {
    let Query(scope) = query?;
    let context = &request.admin.context;
    let fees = context.fees_by_month(&scope).await?;
    let same_money = |one: &MonthlyFees, other: &MonthlyFees| {
        one.mode == other.mode && one.currency == other.currency
    };

    let content = html! {
        p .hint {
            "All that the providers have charged, with the tax on it, in the month in which it was "
            "charged. The effective rate is that, as a share of the month's settled payments."
        }
        (filters(&request, &FilterField::for_scope(&context.config)))
        @if fees.is_empty() {
            p .empty { "No fees are known. They come with the providers' settlement lines." }
        }
        @for months in fees.chunk_by(same_money) {
            (of_currency(&request, months))
        }
    };
    Ok(framed(&request, TITLE, content))
}

/// `months` is never empty, and begins with the oldest.
fn of_currency(request: &PageRequest, months: &[MonthlyFees]) -> Markup {
    let first = &months[0];
    let bars = latest_bars(months);
    let fees: i64 = bars.iter().map(|bar| bar.fees).sum();
    let captured: i64 = bars.iter().map(|bar| bar.captured).sum();
    let peak = bars.iter().map(|bar| bar.fees).max().unwrap_or(0);

    html! {
        h2 {
            (first.currency)
            @if first.mode != "live" { ", test money" }
        }
        div .side-by-side {
            figure .chart {
                figcaption {
                    @if let Some(oldest) = bars.first() {
                        span .hint { "Fees since " (oldest.month.format("%B %Y")) }
                    }
                    strong { (money(fees, Some(&first.currency))) }
                    @if let Some(rate) = effective_rate(fees, captured) {
                        (rate) " of " (money(captured, Some(&first.currency))) " in payments"
                    }
                }
                ol .months {
                    @for bar in &bars {
                        (draw_bar(bar, peak, &first.currency))
                    }
                }
            }
            (table_of(request, months))
        }
    }
}

struct Bar {
    /// Its first day.
    month: NaiveDate,
    fees: i64,
    captured: i64,
}

/// The last months that have figures, oldest first. A month between them that has none is kept,
/// so that the bars are evenly spaced in time.
fn latest_bars(months: &[MonthlyFees]) -> Vec<Bar> {
    let first_day = |of: &MonthlyFees| format!("{}-01", of.month).parse::<NaiveDate>().ok();
    let oldest = months.first().and_then(first_day);
    let Some(latest) = months.last().and_then(first_day) else {
        return Vec::new();
    };

    let mut bars = Vec::new();
    for months_back in (0..MONTHS_IN_A_CHART).rev() {
        let month = latest - Months::new(months_back);
        if Some(month) < oldest {
            continue;
        }
        let figures = months.iter().find(|of| first_day(of) == Some(month));
        bars.push(Bar {
            month,
            fees: figures.map_or(0, |of| of.fees),
            captured: figures.map_or(0, |of| of.captured),
        });
    }
    bars
}

/// Its labels are HTML, so that they keep their size on a phone.
fn draw_bar(bar: &Bar, peak: i64, currency: &str) -> Markup {
    let has_fees = bar.fees > 0;
    let share_of_peak = FULL_HEIGHT * i128::from(bar.fees) / i128::from(peak.max(1));
    // Zero is a thin line, so that the time axis stays visible.
    let height = share_of_peak.max(1);
    let view_box = format!("0 0 1 {FULL_HEIGHT}");

    html! {
        li {
            svg viewBox=(view_box) preserveAspectRatio="none" aria-hidden="true" {
                rect .none[!has_fees] y=(FULL_HEIGHT - height) width="1" height=(height) {}
            }
            span .hint { (bar.month.format("%b")) }
            (money(bar.fees, Some(currency)))
            span .rate { (effective_rate(bar.fees, bar.captured).unwrap_or_default()) }
        }
    }
}
