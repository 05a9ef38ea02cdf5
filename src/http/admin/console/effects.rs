//! What an action did, or would do, in HTML.

use maud::{Markup, html};

use super::cells::{money, term};
use super::details::section;
use super::request::PageRequest;
use super::tables::table_of;
use crate::services::correction::Correction;
use crate::views;

pub fn effects(request: &PageRequest, correction: &Correction) -> Markup {
    html! {
        @for problem in &correction.problems {
            p .notice.bad.sentence { (problem) }
        }
        @if let Some(findings) = &correction.found {
            @for part in &views::findings::sections(findings) {
                (section(request, part))
            }
        }
        @if !correction.transfers.is_empty() {
            h2 { "Money" }
            (table_of(request, &correction.transfers))
            p {
                "In all:"
                @for (kind, sums) in &correction.totals {
                    @for (currency, sum) in sums {
                        " " (term(kind)) " " (money(*sum, Some(currency))) "."
                    }
                }
            }
        }
        @if !correction.messages.is_empty() {
            h2 { "Messages to your app" }
            (table_of(request, &correction.messages))
        }
    }
}
