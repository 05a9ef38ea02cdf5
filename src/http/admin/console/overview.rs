//! The page for whoever is on call: what needs attention, and below it how the service runs.

use maud::{Markup, html};

use super::advice::{next_step, with_code};
use super::charts::{charts, chosen_span, span_links};
use super::document::PageResult;
use super::frame::framed;
use super::request::LoggedIn;
use super::tables::table_of;
use crate::domain::words;
use crate::http::admin::rights::Browse;
use crate::services::status::{self, Attention, Urgency};

pub const TITLE: &str = "What needs me now?";

pub async fn page(request: LoggedIn<Browse>) -> PageResult {
    let context = &request.admin.context;
    let span = chosen_span(request.uri.query());
    let status = status::status(context, &request.admin.keys).await?;
    let traffic = context.traffic(span.minutes_a_bar).await?;

    let content = html! {
        (attention(&status.attention))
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
        h2 { "Destinations" }
        (table_of(&request, &status.destinations))
        h2 { "Replicas" }
        (table_of(&request, &status.replicas))
        h2 { "Signing keys" }
        (table_of(&request, &status.keys))
        h2 { "Reconciliation" }
        (table_of(&request, &status.coverage))
        @if !status.settlement.coverage.is_empty() {
            h2 { "Settlement" }
            (table_of(&request, &status.settlement.coverage))
        }
    };
    Ok(framed(&request, TITLE, content))
}

fn attention(items: &[Attention]) -> Markup {
    if items.is_empty() {
        return html! {
            p .notice.good { "Nothing needs attention." }
        };
    }

    let problems = words::count(items.len() as u64, "problem");
    html! {
        p .lead { (problems) " to look at, the worst first." }
        ol .attention {
            @for item in items {
                (problem(item))
            }
        }
    }
}

fn problem(item: &Attention) -> Markup {
    let (when, tone) = match item.urgency {
        Urgency::Now => ("Now", "bad"),
        Urgency::Today => ("Today", "wary"),
        Urgency::Soon => ("Soon", "plain"),
    };
    let has_own_page = item.page != "/";
    html! {
        li .advice.(tone) {
            p {
                span .badge.(tone) { (when) } " "
                strong {
                    @if has_own_page {
                        a href=(item.page) { (with_code(&item.problem)) }
                    } @else {
                        (with_code(&item.problem))
                    }
                }
            }
            @if let Some(circumstances) = item.circumstances() {
                p { (circumstances) }
            }
            (next_step(item.advice))
        }
    }
}
