//! Money that failed, and was tried again under the same reference.
//!
//! A row does not say which attempt it is about. Only the rows before it do, and they may be in another day's
//! file. So a row that is newer than all else about its money, and yet does not stand, opens a mismatch.

use std::collections::{BTreeMap, HashMap};

use futures_util::TryStreamExt;
use serde_json::json;

use super::super::mend::{Before, Mender, Theirs, Verdict};
use crate::db::events::Selection;
use crate::db::mismatches::Mismatch;
use crate::db::{self, mismatches};
use crate::domain::Timestamp;
use crate::domain::outcome::{EventStatus, Source};
use crate::domain::payment::event_facts::{EventFacts, Fact};
use crate::domain::payment::item::Item;
use crate::providers::api::Answers;
use crate::providers::arrival::Arrival;
use crate::services::translation;

const INCOMPLETE_REPORT: &str = "incomplete_report";

/// What one row or webhook has said of a capture or refund.
#[derive(PartialEq)]
struct Mention {
    item: String,
    stage: i64,
    has_failed: bool,
    at: Timestamp,
    is_row: bool,
}

/// A payment of which some money has failed, by our books or by the report.
struct Troubled<'a> {
    payment: &'a str,
    answers: &'a Answers,
    rows: Vec<Mention>,
}

pub async fn check(mender: &Mender<'_>, before: &Before, verdicts: &[Verdict]) -> db::Result<()> {
    let troubled: Vec<_> = verdicts
        .iter()
        .filter_map(|verdict| troubled(mender, before, verdict))
        .collect();
    if troubled.is_empty() {
        return Ok(());
    }
    let mut stored = stored_mentions(mender, &troubled).await?;

    let mut arrivals = Vec::new();
    let mut incomplete = Vec::new();
    let mut complete = Vec::new();
    for Troubled {
        payment,
        answers,
        rows,
    } in troubled
    {
        let mut mentions = stored.remove(payment).unwrap_or_default();
        // Rows that change no amount today can still outrank a webhook that is late.
        if rows.iter().any(|row| !mentions.contains(row)) {
            arrivals.push(Arrival::lookup(
                mender.endpoint,
                mender.account,
                answers,
                before.began_at,
                0,
            ));
        }
        mentions.extend(rows);

        let key = mender.account.payment(payment);
        match overruled_row(&mentions) {
            Some(row) => {
                let theirs = json!({ "cause": cause(row) });
                incomplete.push(Mismatch {
                    payment: key,
                    kind: INCOMPLETE_REPORT,
                    ours: json!({}),
                    theirs,
                });
            }
            None => complete.push((key, INCOMPLETE_REPORT)),
        }
    }

    mender.store_and_book(arrivals).await?;
    let mut conn = mender.context.db.conn().await?;
    mismatches::open(&mut conn, &incomplete).await?;
    mismatches::close(&mut conn, &complete).await
}

fn troubled<'a>(mender: &Mender, before: &Before, verdict: &'a Verdict) -> Option<Troubled<'a>> {
    let Theirs::Known { answers, .. } = &verdict.theirs else {
        return None;
    };
    let answers = answers.first()?;
    let meaning =
        translation::of_answers(mender.endpoint, mender.account, answers, before.began_at).ok()?;
    let rows = mentions(meaning.event_facts()?, Source::Lookup);

    let ours = before.payment(&verdict.payment);
    let failed_here = ours.items.values().any(|item| item.void || item.stage > 0);
    let failed_there = rows.iter().any(|row| row.has_failed);
    (failed_here || failed_there).then_some(Troubled {
        payment: &verdict.payment,
        answers,
        rows,
    })
}

fn mentions(event_facts: &EventFacts, source: Source) -> Vec<Mention> {
    let mention = |fact: &Fact| {
        let Fact::Item {
            movement,
            id,
            at,
            item,
        } = fact
        else {
            return None;
        };
        let is_row = source == Source::Lookup;
        Some(Mention {
            item: Item::key(*movement, id),
            stage: item.stage,
            has_failed: item.void,
            at: *at,
            is_row,
        })
    };
    event_facts.facts.iter().filter_map(mention).collect()
}

/// By payment.
async fn stored_mentions(
    mender: &Mender<'_>,
    troubled: &[Troubled<'_>],
) -> db::Result<HashMap<String, Vec<Mention>>> {
    let ids: Vec<String> = troubled
        .iter()
        .map(|troubled| troubled.payment.to_owned())
        .collect();
    let mut conn = mender.context.db.conn().await?;
    let mut events = db::events::stream(&mut conn, Selection::OfPayments(&ids));

    let mut by_payment: HashMap<String, Vec<Mention>> = HashMap::new();
    while let Some(event) = events.try_next().await? {
        let counts =
            event.account == *mender.account && event.outcome.status != EventStatus::Discarded;
        if let Some(event_facts) = event.outcome.event_facts.filter(|_| counts) {
            by_payment
                .entry(event_facts.payment.clone())
                .or_default()
                .extend(mentions(&event_facts, event.source));
        }
    }
    Ok(by_payment)
}

/// Only a row can be overruled wrongly. A webhook may be dated by its arrival, which proves no order.
fn overruled_row(mentions: &[Mention]) -> Option<&Mention> {
    let mut by_item: BTreeMap<&str, Vec<&Mention>> = BTreeMap::new();
    for mention in mentions {
        by_item.entry(&mention.item).or_default().push(mention);
    }
    by_item.into_values().find_map(|of_item| {
        let standing = of_item
            .iter()
            .max_by_key(|mention| (mention.stage, mention.has_failed, mention.at))?;
        let agreeing = of_item
            .iter()
            .filter(|mention| mention.has_failed == standing.has_failed);
        let last_agreed_at = agreeing.map(|mention| mention.at).max()?;
        of_item
            .into_iter()
            .find(|mention| mention.is_row && mention.at > last_agreed_at)
    })
}

fn cause(row: &Mention) -> String {
    let happened = if row.has_failed {
        "failed again"
    } else {
        "was tried again"
    };
    format!(
        "a report says that {} {happened} on {}, which is not booked. Reconcile one file that has all its rows",
        row.item,
        row.at.date_naive()
    )
}
