//! The first page: what needs attention, and how traffic and money stand.

use maud::{Markup, html};

use super::document::PageResult;
use super::frame::framed;
use super::request::Visit;
use super::tables::table_of;
use crate::http::admin::rights::Browse;
use crate::services::browse::Scope;
use crate::services::browse::operations::Traffic;
use crate::services::status::{self, ServiceStatus};
use crate::views::ledger::AccountTotals;

/// A length of time that the charts can show, always as 60 bars.
#[derive(PartialEq)]
struct ChartRange {
    name: &'static str,
    /// The page's whole query.
    query: &'static str,
    minutes_a_bar: i32,
}

/// The first is the default.
static SPANS: [ChartRange; 3] = [
    ChartRange {
        name: "Hour",
        query: "",
        minutes_a_bar: 1,
    },
    ChartRange {
        name: "Day",
        query: "day",
        minutes_a_bar: 24,
    },
    ChartRange {
        name: "Week",
        query: "week",
        minutes_a_bar: 168,
    },
];

// In the units of a chart's `viewBox`.
const CHART_WIDTH: usize = 240;
const CHART_HEIGHT: i64 = 64;
const BAR_WIDTH: usize = 3;
const BAR_SPACING: usize = 4;
/// The least height of a bar that is not zero.
const LOWEST_BAR: i64 = 2;

pub async fn page(request: Visit<Browse>) -> PageResult {
    let context = &request.admin.context;
    let query = request.uri.query();
    let asked_span = SPANS.iter().find(|span| query == Some(span.query));
    let span = asked_span.unwrap_or(&SPANS[0]);

    let status = status::status(context, &request.admin.keys).await?;
    let traffic = context.traffic(span.minutes_a_bar).await?;
    let balances = context.balances(&Scope::default()).await?;

    let content = html! {
        (attention(&status))
        @if let Some(progress) = status.upgrade_in_words() {
            p .notice { (progress) }
        }
        div .heading {
            h2 { "Traffic" }
            (span_links(span))
        }
        (charts(&traffic))
        p .hint {
            "Now: "
            (status.counts.queued) " queued, "
            (status.counts.retrying) " retrying, "
            (status.counts.waiting) " waiting for a capture or a look-up."
        }
        h2 { "Balances" }
        (table_of(&request, &AccountTotals::group(&balances)))
        h2 { "Destinations" }
        (table_of(&request, &status.destinations))
        h2 { "Replicas" }
        (table_of(&request, &status.replicas))
        h2 { "Signing keys" }
        (table_of(&request, &status.keys))
        h2 { "Reconciliation" }
        (table_of(&request, &status.coverage))
    };
    Ok(framed(&request, "Overview", content))
}

fn attention(status: &ServiceStatus) -> Markup {
    html! {
        @if status.attention.is_empty() {
            p .notice.good { "Nothing needs attention." }
        }
        div .attention {
            @for item in &status.attention {
                a .notice.bad href=(item.page) { (item.problem) "\u{a0}→" }
            }
        }
    }
}

fn span_links(chosen: &ChartRange) -> Markup {
    html! {
        nav .spans aria-label="Time span" {
            @for span in &SPANS {
                @let current = (span == chosen).then_some("true");
                a href={ "/?" (span.query) } aria-current=[current] { (span.name) }
            }
        }
    }
}

fn charts(steps: &[Traffic]) -> Markup {
    let accepted = Series::of(steps, |step| step.accepted);
    let waits = Series::of(steps, |step| step.longest_ms);
    let failed = Series::of(steps, |step| step.failed);
    let refused = Series::of(steps, |step| step.refused);

    let longest_wait = format!("{} ms", waits.peak());
    html! {
        div .charts {
            (chart("Accepted requests", &accepted.total(), "calm", &accepted))
            (chart("Longest wait for a worker", &longest_wait, "wary", &waits))
            (chart("Failed attempts", &failed.total(), "bad", &failed))
            (chart("Refused requests", &refused.total(), "bad", &refused))
        }
    }
}

/// One figure of the traffic, over time.
struct Series {
    bars: Vec<Bar>,
}

struct Bar {
    /// When its step begins, like `Mon 09:30`.
    begins: String,
    value: i64,
}

impl Series {
    fn of(steps: &[Traffic], figure: fn(&Traffic) -> i64) -> Self {
        let bars = steps.iter().map(|step| Bar {
            begins: step.from.format("%a %H:%M").to_string(),
            value: figure(step),
        });
        Self {
            bars: bars.collect(),
        }
    }

    fn total(&self) -> String {
        let total: i64 = self.bars.iter().map(|bar| bar.value).sum();
        total.to_string()
    }

    fn peak(&self) -> i64 {
        self.bars.iter().map(|bar| bar.value).max().unwrap_or(0)
    }
}

/// `tone` is the CSS class that gives the bars their color.
fn chart(title: &str, headline: &str, tone: &str, series: &Series) -> Markup {
    let peak = series.peak();
    let view_box = format!("0 0 {CHART_WIDTH} {CHART_HEIGHT}");
    let description = format!("{title} over time, at most {peak} in one bar");
    html! {
        figure .chart.(tone) {
            figcaption {
                span .hint { (title) }
                strong { (headline) }
            }
            svg viewBox=(view_box) preserveAspectRatio="none" role="img" aria-label=(description) {
                @for (index, bar) in series.bars.iter().enumerate() {
                    (draw_bar(bar, index, peak))
                }
            }
            div .axis.hint {
                @if let Some(first) = series.bars.first() {
                    span { (first.begins) }
                }
                span { "peak " (peak) }
                span { "now" }
            }
        }
    }
}

fn draw_bar(bar: &Bar, index: usize, peak: i64) -> Markup {
    // Zero is a thin line, so that the time axis stays visible.
    let height = match bar.value {
        0 => 1,
        value => LOWEST_BAR + (CHART_HEIGHT - LOWEST_BAR) * value / peak,
    };
    let left = index * BAR_SPACING;
    let top = CHART_HEIGHT - height;
    html! {
        rect .none[bar.value == 0] x=(left) y=(top) width=(BAR_WIDTH) height=(height) {
            title { (bar.begins) " UTC: " (bar.value) }
        }
    }
}
