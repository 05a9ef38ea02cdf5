//! The first page: what needs attention, and how traffic and money stand.

use maud::{Markup, html};

use super::parts::table;
use super::visit::{Shown, Visit};
use crate::services::browse::Scope;
use crate::services::browse::operations::Traffic;
use crate::services::status;

/// Each span's name and query, and the minutes in each of its 60 bars.
const SPANS: [(&str, &str, i32); 3] = [("Hour", "", 1), ("Day", "day", 24), ("Week", "week", 168)];

pub async fn page(visit: Visit) -> Shown {
    let context = &visit.admin.context;
    let (_, chosen, minutes) = SPANS
        .into_iter()
        .find(|(_, query, _)| Some(*query) == visit.uri.query())
        .unwrap_or(SPANS[0]);
    let status = status::status(context, &visit.admin.keys).await?;
    let (traffic, balances) = (
        context.traffic(minutes).await?,
        context.balances(&Scope::default()).await?,
    );
    let balances: Vec<_> = balances
        .chunk_by(|a, b| {
            (&a.provider, &a.account, &a.mode, &a.currency)
                == (&b.provider, &b.account, &b.mode, &b.currency)
        })
        .collect();
    let total = |value: fn(&Traffic) -> i64| traffic.iter().map(value).sum::<i64>().to_string();
    let longest = traffic
        .iter()
        .map(|step| step.longest_ms)
        .max()
        .unwrap_or(0);

    let content = html! {
        @if status.attention.is_empty() { p .notice.good { "Nothing needs attention." } }
        div .attention { @for item in &status.attention { a .notice.bad href=(item.page) { (item.problem) "\u{a0}→" } } }
        div .heading {
            h2 { "Traffic" }
            nav .spans aria-label="Time span" {
                @for (name, query, _) in SPANS { a href={ "/?" (query) } aria-current=[(query == chosen).then_some("true")] { (name) } }
            }
        }
        div .charts {
            (chart("Accepted requests", total(|step| step.accepted), "calm", &traffic, |step| step.accepted))
            (chart("Longest wait for a worker", format!("{longest} ms"), "wary", &traffic, |step| step.longest_ms))
            (chart("Failed attempts", total(|step| step.failed), "bad", &traffic, |step| step.failed))
            (chart("Refused requests", total(|step| step.refused), "bad", &traffic, |step| step.refused))
        }
        p .hint { "Now: " (status.counts.queued) " queued, " (status.counts.retrying) " retrying, " (status.counts.waiting) " waiting for a capture or a look-up." }
        h2 { "Balances" }
        (table(&visit, &balances))
        h2 { "Destinations" }
        (table(&visit, &status.destinations))
        h2 { "Replicas" }
        (table(&visit, &status.replicas))
        h2 { "Signing keys" }
        (table(&visit, &status.keys))
        h2 { "Reconciliation" }
        (table(&visit, &status.coverage))
    };
    visit.show("Overview", content)
}

fn chart(
    title: &str,
    headline: String,
    tone: &str,
    steps: &[Traffic],
    value: fn(&Traffic) -> i64,
) -> Markup {
    let highest = steps.iter().map(value).max().unwrap_or(0);
    html! {
        figure .chart.(tone) {
            figcaption { span .hint { (title) } strong { (headline) } }
            svg viewBox="0 0 240 64" preserveAspectRatio="none" role="img" aria-label={ (title) " over time, at most " (highest) " in one bar" } {
                @for (n, step) in steps.iter().enumerate() {
                    @let height = if value(step) == 0 { 1 } else { 2 + 62 * value(step) / highest };
                    rect .none[value(step) == 0] x=(n * 4) y=(64 - height) width="3" height=(height) {
                        title { (step.from.format("%a %H:%M")) " UTC: " (value(step)) }
                    }
                }
            }
            div .axis.hint { @if let Some(first) = steps.first() { span { (first.from.format("%a %H:%M")) } } span { "peak " (highest) } span { "now" } }
        }
    }
}
