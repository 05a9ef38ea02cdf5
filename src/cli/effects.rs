//! What an action did, or would do, as text.

use super::output::{money, printable, sections, table};
use crate::services::correction::bank::BankChanges;
use crate::services::correction::{Correction, Verdict};
use crate::services::notice::{Notice, Offer};
use crate::views;

pub fn describe(correction: &Correction) -> String {
    let heading = match correction.verdict() {
        _ if correction.dry_run => "Dry run",
        Verdict::Done => "Done",
        Verdict::Pending => "Pending",
        Verdict::ProblemsLeft => "Needs attention",
    };
    let summary = printable(&correction.summary());
    let mut paragraphs = vec![format!("{heading}: {summary}.")];

    if let Some(findings) = &correction.found {
        paragraphs.push(sections(&views::findings::sections(findings)));
    }
    if let Some(bank) = &correction.bank {
        paragraphs.extend(describe_bank(bank));
    }
    if !correction.transfers.is_empty() {
        paragraphs.push(describe_transfers(correction));
    } else if correction.found.is_some() {
        paragraphs.push("No new money to book.".to_owned());
    }
    if !correction.accepted.is_empty() {
        paragraphs.push(table(&correction.accepted));
    }
    if !correction.messages.is_empty() {
        let rest = unlisted(&correction.messages, correction.message_count);
        paragraphs.push(table(&correction.messages) + &rest);
    }
    if correction.dry_run && correction.unannounced_sales > 0 {
        let hint = "With --announce-sales, your app hears of the old sales too, and may ship them.";
        paragraphs.push(hint.to_owned());
    }
    if correction.already_had.is_some_and(|count| count > 0) {
        let hint = "With --again or --new-ids, those that the destination has had are sent too.";
        paragraphs.push(hint.to_owned());
    }
    // A look-up's problems are among its notes.
    if !correction.problems.is_empty() && correction.found.is_none() {
        paragraphs.push(describe_problems(correction));
    }
    if let Some(erasure) = &correction.erasure {
        paragraphs.push(table(&erasure.stays));
    }
    paragraphs.extend(correction.notices.iter().map(describe_notice));
    paragraphs.join("\n\n")
}

fn describe_bank(changes: &BankChanges) -> Vec<String> {
    let mut paragraphs = Vec::new();
    if !changes.accounts.is_empty() {
        paragraphs.push(table(&changes.accounts));
    }
    paragraphs.extend(changes.warnings.iter().map(|warning| printable(warning)));
    if !changes.matches.is_empty() {
        paragraphs
            .push(table(&changes.matches) + &unlisted(&changes.matches, changes.match_count()));
    }
    paragraphs
}

fn describe_notice(notice: &Notice) -> String {
    let mut lines = vec![printable(&notice.text)];
    if !notice.events.is_empty() {
        lines.push(table(&notice.events) + &unlisted(&notice.events, notice.event_count));
    }
    lines.extend(notice.offer.as_ref().map(describe_offer));
    lines.join("\n")
}

fn describe_offer(offer: &Offer) -> String {
    match offer {
        Offer::DiscardEvents { events } => {
            let ids: Vec<String> = events.iter().map(ToString::to_string).collect();
            let ids = ids.join(" ");
            format!("To discard them too: hookledger events discard {ids}")
        }
        Offer::Resume { destination } => {
            let name = printable(destination);
            format!("To resume it: hookledger deliveries resume {name}")
        }
    }
}

fn describe_transfers(correction: &Correction) -> String {
    let mut totals = Vec::new();
    for (kind, sums) in &correction.totals {
        for (currency, sum) in sums {
            totals.push(format!("{kind} {}", money(*sum, Some(currency))));
        }
    }

    let listed = table(&correction.transfers);
    let rest = unlisted(&correction.transfers, correction.transfer_count);
    format!("{listed}{rest}\nIn all: {}", totals.join(", "))
}

fn describe_problems(correction: &Correction) -> String {
    let problems = &correction.problems;
    let lines: Vec<_> = problems.iter().map(|problem| printable(problem)).collect();
    lines.join("\n") + &unlisted(problems, correction.unmended)
}

/// A last line for a list that has only the first of `total` items.
fn unlisted<T>(listed: &[T], total: u64) -> String {
    match total - listed.len() as u64 {
        0 => String::new(),
        rest => format!("\n… and {rest} more"),
    }
}
