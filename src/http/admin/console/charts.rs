//! The charts of the traffic.

use maud::{Markup, html};

use crate::services::browse::operations::Traffic;

/// A length of time that the charts can show, always as 60 bars.
#[derive(PartialEq)]
pub struct ChartRange {
    name: &'static str,
    /// The page's whole query.
    query: &'static str,
    pub minutes_a_bar: i32,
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

/// The range that a page's query asks for.
pub fn chosen_span(query: Option<&str>) -> &'static ChartRange {
    let asked = SPANS.iter().find(|span| query == Some(span.query));
    asked.unwrap_or(&SPANS[0])
}

pub fn span_links(chosen: &ChartRange) -> Markup {
    html! {
        nav .spans aria-label="Time span" {
            @for span in &SPANS {
                @let current = (span == chosen).then_some("true");
                a href={ "/?" (span.query) } aria-current=[current] { (span.name) }
            }
        }
    }
}

pub fn charts(steps: &[Traffic]) -> Markup {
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
                    span { (first.begins) " UTC" }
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
