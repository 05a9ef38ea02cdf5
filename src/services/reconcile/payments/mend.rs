//! Records where payments differ from the provider's, and mends them through the inbox.
//!
//! Nothing here writes a payment. The provider's answers are booked as events, and merge with what
//! we know. So they add what we lack, and a difference that they cannot mend stays open.

use strum::VariantArray;

use super::comparison::{Comparison, Extent, PaymentFinding};
use super::difference::DifferenceKind;
use super::provider_view::ProviderView;
use super::snapshot::{Snapshot, SnapshotDepth};
use crate::db::{self, mismatches, reconciliations};
use crate::providers::api::Answers;
use crate::services::lookups::LOOKUP_FAILED;
use crate::services::reconcile::importer::Importer;
use crate::services::reconcile::progress::RunCounts;

/// Opens a mismatch for each difference, books the answers, and closes the mismatches of the
/// payments that then agree.
///
/// Returns the payments that are worth another question: those that have changed since the
/// snapshot, and still differ from the provider's whole answer.
pub async fn mend(
    importer: Importer<'_>,
    comparison: &Comparison,
    counts: &mut RunCounts,
) -> db::Result<Vec<String>> {
    let before = &comparison.before;
    let mut to_open = Vec::new();
    let mut to_book = Vec::new();
    for finding in &comparison.findings {
        let ours = before.ours(&finding.payment);
        let difference = DifferenceKind::between(ours, &finding.theirs);
        count(finding, difference, counts);

        if let Some(difference) = difference {
            let payment = importer.account.payment(&finding.payment);
            to_open.push(difference.to_mismatch(payment, ours, &finding.theirs));
        }
        for answers in answers_to_book(before, finding, difference) {
            to_book.push(importer.arrival_of(answers, before.taken_at, occasion(before, finding)));
        }
    }

    mismatches::open(&mut *importer.context.db.conn().await?, &to_open).await?;
    importer.store_and_book(to_book).await?;
    close_what_agrees(importer, comparison, counts).await
}

fn count(finding: &PaymentFinding, difference: Option<DifferenceKind>, counts: &mut RunCounts) {
    if !finding.is_repeat {
        counts.compared += 1;
    }

    // A whole answer's difference is counted the first time only. Each part can show a new one.
    if finding.is_repeat && finding.extent == Extent::Whole {
        return;
    }
    match difference {
        None => {}
        Some(DifferenceKind::MissingPayment) => counts.missing += 1,
        Some(DifferenceKind::UnknownToProvider) => counts.unknown_to_provider += 1,
        Some(
            DifferenceKind::WrongAmount
            | DifferenceKind::WrongStatus
            | DifferenceKind::UnreadableAtProvider,
        ) => counts.wrong += 1,
    }
}

/// The finding's answers, unless they would tell us nothing.
fn answers_to_book<'f>(
    before: &Snapshot,
    finding: &'f PaymentFinding,
    difference: Option<DifferenceKind>,
) -> &'f [Answers] {
    let known = match &finding.theirs {
        ProviderView::Known(known) => known,
        ProviderView::Unbooked(answers) => return answers,
        ProviderView::Unknown | ProviderView::Unreadable(_) => return &[],
    };
    let our_links = before
        .ours(&finding.payment)
        .and_then(|ours| ours.links.as_ref());
    let adds_a_link = our_links.is_some_and(|ours| known.has_more_links_than(ours));
    if difference.is_some() || adds_a_link {
        return &known.answers;
    }

    // The states agree, but the answers can still raise a doubt or end one.
    let adds_something = match finding.extent {
        Extent::Whole => !known.doubts.is_empty() || before.has_doubt(&finding.payment),
        Extent::Part => before
            .payment(&finding.payment)
            .is_some_and(|ours| known.has_other_facts_than(ours)),
    };
    if adds_something { &known.answers } else { &[] }
}

/// The number that, with their content, makes the event ID of a finding's answers.
///
/// As a rule it is the payment's revision. The same answer about the same revision is then a
/// duplicate, so what cannot be mended is stored once. An answer that settles a doubt must be
/// booked even if it came before, so it goes by its time.
fn occasion(before: &Snapshot, finding: &PaymentFinding) -> i64 {
    if finding.extent == Extent::Whole && before.has_doubt_for_lookup(&finding.payment) {
        return before.taken_at.timestamp_micros();
    }
    match before.ours(&finding.payment) {
        Some(ours) => ours.revision,
        None => 0,
    }
}

/// Compares once more, now that the answers are booked. A payment that now differs in another way
/// keeps its mismatch under the first kind. Returns what [`mend`] returns.
async fn close_what_agrees(
    importer: Importer<'_>,
    comparison: &Comparison,
    counts: &mut RunCounts,
) -> db::Result<Vec<String>> {
    let db = &importer.context.db;
    let Comparison { before, findings } = comparison;
    let ids: Vec<&str> = findings.iter().map(|found| &*found.payment).collect();
    let after =
        reconciliations::payment_summaries(&mut *db.conn().await?, importer.account, &ids).await?;

    let mut to_close = Vec::new();
    let mut changed_meanwhile = Vec::new();
    for finding in findings {
        let ours_before = before.ours(&finding.payment);
        let ours_now = after.get(&finding.payment);
        let has_changed =
            ours_before.map(|ours| ours.revision) != ours_now.map(|ours| ours.revision);

        let mut agrees = DifferenceKind::between(ours_now, &finding.theirs).is_none();
        // A webhook may have taken the payment further than the provider's answer.
        if !agrees && has_changed {
            match finding.extent {
                Extent::Whole => changed_meanwhile.push(finding.payment.clone()),
                Extent::Part => agrees = part_adds_nothing_now(importer, finding).await?,
            }
        }
        if !agrees {
            continue;
        }

        let mended = DifferenceKind::between(ours_before, &finding.theirs);
        if mended.is_some() {
            counts.mended += 1;
        }
        for kind in kinds_to_close(finding.extent, mended) {
            to_close.push((importer.account.payment(&finding.payment), kind));
        }
    }

    mismatches::close(&mut *db.conn().await?, &to_close).await?;
    Ok(changed_meanwhile)
}

/// The kinds of mismatch that are over once a payment agrees with a finding.
fn kinds_to_close(extent: Extent, mended: Option<DifferenceKind>) -> Vec<&'static str> {
    match (extent, mended) {
        (Extent::Whole, _) => {
            let mut kinds: Vec<&str> = DifferenceKind::VARIANTS.iter().map(Into::into).collect();
            kinds.push(LOOKUP_FAILED);
            kinds
        }
        // A part cannot show that the rest is right.
        (Extent::Part, Some(mended)) => vec![mended.into_str()],
        (Extent::Part, None) => Vec::new(),
    }
}

/// Merges a part into the payment as it stands now, and says whether that makes no difference.
async fn part_adds_nothing_now(
    importer: Importer<'_>,
    finding: &PaymentFinding,
) -> db::Result<bool> {
    let ProviderView::Known(known) = &finding.theirs else {
        return Ok(false);
    };

    let id = &finding.payment;
    let now = Snapshot::take(importer, std::slice::from_ref(id), SnapshotDepth::WithFacts).await?;
    let with_part = ProviderView::merged_into(
        now.copy_of_payment(id),
        known.answers.clone(),
        importer.account,
        now.taken_at,
    );
    Ok(DifferenceKind::between(now.ours(id), &with_part).is_none())
}
