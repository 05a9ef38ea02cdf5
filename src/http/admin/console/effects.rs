//! What an action did, or would do, in HTML.

use maud::{Markup, html};

use super::buttons::buttons;
use super::cells::{money, term};
use super::details::sections;
use super::request::PageRequest;
use super::tables::table_of;
use crate::services::correction::Correction;
use crate::services::correction::bank::BankChanges;
use crate::services::notice::Notice;
use crate::views;
use crate::views::corrections::offer_button;

/// What goes wrong, or stays open.
pub fn warnings(request: &PageRequest, correction: &Correction) -> Markup {
    html! {
        @for problem in &correction.problems {
            p .notice.bad.sentence { (problem) }
        }
        (unlisted(&correction.problems, correction.unmended))
        @for warning in correction.bank.iter().flat_map(|bank| &bank.warnings) {
            p .notice.wary { (warning) }
        }
        @if !correction.accepted.is_empty() {
            (table_of(request, &correction.accepted))
        }
        @for each in &correction.notices {
            (notice(request, each))
        }
    }
}

/// What is found, booked and sent.
pub fn effects(request: &PageRequest, correction: &Correction) -> Markup {
    html! {
        @if let Some(findings) = &correction.found {
            (sections(request, &views::findings::sections(findings)))
        }
        @if let Some(bank) = &correction.bank {
            (bank_changes(request, bank))
        }
        @if let Some(erasure) = &correction.erasure {
            (table_of(request, &erasure.stays))
        }
        @if !correction.transfers.is_empty() {
            h2 { "Money" }
            (table_of(request, &correction.transfers))
            (unlisted(&correction.transfers, correction.transfer_count))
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
            h2 { "Messages" }
            (table_of(request, &correction.messages))
            (unlisted(&correction.messages, correction.message_count))
        }
    }
}

fn bank_changes(request: &PageRequest, changes: &BankChanges) -> Markup {
    html! {
        @if !changes.accounts.is_empty() {
            h2 { "Statements" }
            (table_of(request, &changes.accounts))
        }
        @if !changes.matches.is_empty() {
            h2 { "Matches" }
            (table_of(request, &changes.matches))
            (unlisted(&changes.matches, changes.match_count()))
        }
    }
}

/// A last line for a list that has only the first of `total` items.
fn unlisted<T>(listed: &[T], total: u64) -> Markup {
    let rest = total - listed.len() as u64;
    html! {
        @if rest > 0 {
            p { "… and " (rest) " more" }
        }
    }
}

fn notice(request: &PageRequest, notice: &Notice) -> Markup {
    html! {
        p .notice .bad[notice.kind.is_problem()] { (notice.text) }
        @if !notice.events.is_empty() {
            (table_of(request, &notice.events))
        }
        (unlisted(&notice.events, notice.event_count))
        @if let Some(offer) = &notice.offer {
            div .actions { (buttons(request, &[offer_button(offer)])) }
        }
    }
}
