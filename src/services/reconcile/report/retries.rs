//! Money that failed, and was tried again under the same reference.
//!
//! A row does not say which attempt it is about. Only the rows before it do, and they may be in
//! another day's file. So if a row is newer than all else about its money, and yet the merge
//! overrules it, that opens a mismatch.

use std::collections::{BTreeMap, HashMap};

use futures_util::TryStreamExt;
use serde_json::json;

use crate::db::events::Selection;
use crate::db::mismatches::Mismatch;
use crate::db::{self, mismatches};
use crate::domain::Timestamp;
use crate::domain::account::PaymentKey;
use crate::domain::outcome::{EventStatus, Source};
use crate::domain::payment::event_facts::{EventFacts, Fact};
use crate::domain::payment::item::Item;
use crate::providers::api::Answers;
use crate::services::reconcile::importer::Importer;
use crate::services::reconcile::payments::comparison::{Comparison, PaymentFinding};
use crate::services::reconcile::payments::provider_view::ProviderView;
use crate::services::reconcile::payments::snapshot::Snapshot;
use crate::services::translation;

const INCOMPLETE_REPORT: &str = "incomplete_report";
/// The rows are stored under one fixed occasion, so that the same rows again are a duplicate.
const OCCASION: i64 = 0;

/// What one row or webhook has said of a capture or refund.
#[derive(PartialEq)]
struct Mention {
    /// The key of the capture or refund.
    item: String,
    /// Grows with each new attempt.
    stage: i64,
    has_failed: bool,
    at: Timestamp,
    is_row: bool,
}

/// A payment of which some money has failed, by our books or by the report.
struct PaymentWithFailure<'a> {
    id: &'a str,
    /// Its rows, as they are stored.
    answers: &'a Answers,
    /// What those rows say.
    rows: Vec<Mention>,
}

/// Opens or closes `incomplete_report` for each compared payment of which some money has failed.
pub async fn check(importer: Importer<'_>, comparison: &Comparison) -> db::Result<()> {
    let before = &comparison.before;
    let payments: Vec<PaymentWithFailure> = comparison
        .findings
        .iter()
        .filter_map(|finding| with_failure(importer, before, finding))
        .collect();
    if payments.is_empty() {
        return Ok(());
    }
    let mut stored = stored_mentions(importer, &payments).await?;

    let mut to_book = Vec::new();
    let mut to_open = Vec::new();
    let mut to_close = Vec::new();
    for payment in payments {
        let mut mentions = stored.remove(payment.id).unwrap_or_default();
        // Rows that change no amount today can still outrank a webhook that is late.
        if payment.rows.iter().any(|row| !mentions.contains(row)) {
            to_book.push(importer.arrival_of(payment.answers, before.taken_at, OCCASION));
        }
        mentions.extend(payment.rows);

        let key = importer.account.payment(payment.id);
        match overruled_row(&mentions) {
            Some(row) => to_open.push(incomplete_report(key, row)),
            None => to_close.push((key, INCOMPLETE_REPORT)),
        }
    }

    importer.store_and_book(to_book).await?;
    let mut conn = importer.context.db.conn().await?;
    mismatches::open(&mut conn, &to_open).await?;
    mismatches::close(&mut conn, &to_close).await
}

/// `None` if nothing of the payment has ever failed.
fn with_failure<'f>(
    importer: Importer<'_>,
    before: &Snapshot,
    finding: &'f PaymentFinding,
) -> Option<PaymentWithFailure<'f>> {
    let ProviderView::Known(known) = &finding.theirs else {
        return None;
    };
    let answers = known.answers.first()?;
    let meaning = translation::of_answers(
        importer.endpoint,
        importer.account,
        answers,
        before.taken_at,
    )
    .ok()?;
    let rows = mentions_in(meaning.event_facts()?, Source::Lookup);

    let failed_in_our_books = before
        .payment(&finding.payment)
        .is_some_and(|ours| ours.items.values().any(|item| item.void || item.stage > 0));
    let failed_in_report = rows.iter().any(|row| row.has_failed);
    if !failed_in_our_books && !failed_in_report {
        return None;
    }
    Some(PaymentWithFailure {
        id: &finding.payment,
        answers,
        rows,
    })
}

fn mentions_in(event_facts: &EventFacts, source: Source) -> Vec<Mention> {
    let mut mentions = Vec::new();
    for fact in &event_facts.facts {
        if let Fact::Item {
            movement,
            id,
            at,
            item,
        } = fact
        {
            mentions.push(Mention {
                item: Item::key(*movement, id),
                stage: item.stage,
                has_failed: item.void,
                at: *at,
                is_row: source == Source::Lookup,
            });
        }
    }
    mentions
}

/// What the events in the inbox say of these payments, by payment ID.
async fn stored_mentions(
    importer: Importer<'_>,
    payments: &[PaymentWithFailure<'_>],
) -> db::Result<HashMap<String, Vec<Mention>>> {
    let ids: Vec<String> = payments
        .iter()
        .map(|payment| payment.id.to_owned())
        .collect();
    let mut conn = importer.context.db.conn().await?;
    let mut events = db::events::stream(&mut conn, Selection::OfEntities(&ids));

    let mut by_payment: HashMap<String, Vec<Mention>> = HashMap::new();
    while let Some(event) = events.try_next().await? {
        if event.account != *importer.account || event.outcome.status == EventStatus::Discarded {
            continue;
        }
        let Some(event_facts) = event.outcome.payment_facts() else {
            continue;
        };
        let mentions = mentions_in(event_facts, event.source);
        let of_payment = by_payment.entry(event_facts.payment.clone()).or_default();
        of_payment.extend(mentions);
    }
    Ok(by_payment)
}

/// The first row of a payment that the merge overrules, although it is the newest word.
fn overruled_row(mentions: &[Mention]) -> Option<&Mention> {
    let mut by_item: BTreeMap<&str, Vec<&Mention>> = BTreeMap::new();
    for mention in mentions {
        by_item.entry(&mention.item).or_default().push(mention);
    }
    by_item
        .values()
        .find_map(|of_item| overruled_row_of_item(of_item))
}

/// A row that contradicts the winner of the merge, and is newer than all that agrees with it.
///
/// Say that a refund fails on Monday and is tried again on Tuesday. In Tuesday's file alone, the
/// retry looks like the first attempt, so Monday's failure wins, and Tuesday's row is overruled.
fn overruled_row_of_item<'m>(mentions: &[&'m Mention]) -> Option<&'m Mention> {
    let winner = mentions
        .iter()
        .max_by_key(|mention| (mention.stage, mention.has_failed, mention.at))?;
    let last_agreed_at = mentions
        .iter()
        .filter(|mention| mention.has_failed == winner.has_failed)
        .map(|mention| mention.at)
        .max()?;

    // Only a row counts. A webhook may be dated by its arrival, which proves no order.
    mentions
        .iter()
        .copied()
        .find(|mention| mention.is_row && mention.at > last_agreed_at)
}

fn incomplete_report(payment: PaymentKey, row: &Mention) -> Mismatch {
    let item = &row.item;
    let date = row.at.date_naive();
    let happened = if row.has_failed {
        "failed again"
    } else {
        "was tried again"
    };
    let cause = format!(
        "a report says that {item} {happened} on {date}, which is not booked. Reconcile one file \
         that has all its rows"
    );

    Mismatch {
        entity: payment,
        kind: INCOMPLETE_REPORT,
        ours: json!({}),
        theirs: json!({ "cause": cause }),
    }
}
