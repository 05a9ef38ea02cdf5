//! Mends what an audit finds. A dry run does the same work, and rolls it back.

use std::collections::BTreeSet;

use super::audit::{Audit, Finding};
use super::correction::Correction;
use super::rederive::Family;
use super::repair::{PAYMENTS_AT_ONCE, release_held_with, require_endpoints};
use crate::db;
use crate::domain::InboxId;
use crate::domain::account::PaymentKey;
use crate::domain::announce::Cause;
use crate::domain::outcome::EventStatus;
use crate::services::booking::{TranslatedEvent, apply_now};
use crate::services::{Context, Error};

/// Of the payments with one ID, or of all. Where events mean something else than they did, the app hears of
/// the sales that follow only with `announce_sales`.
pub async fn rebuild(
    context: &Context,
    only: Option<String>,
    announce_sales: bool,
    dry_run: bool,
) -> db::Result<Correction> {
    let mut correction = Correction::new(dry_run);
    let is_complete = only.is_none() && !dry_run;
    let members = db::member_accounts::awaiting_rebuild(&mut *context.db.conn().await?).await?;
    let mut audit = Audit::new(context, only);
    while let Some(findings) = audit.next_page().await? {
        let (mendable, rest): (Vec<_>, Vec<_>) =
            findings.into_iter().partition(|finding| finding.mendable);
        for finding in rest {
            correction.add_problem(format!(
                "{}: {}",
                finding.payment_id.unwrap_or_default(),
                finding.problem
            ));
        }

        let (mut of_accounts, of_balances): (Vec<_>, Vec<_>) = mendable
            .into_iter()
            .partition(|finding| finding.account.is_some());
        // A payment's findings go into one transaction, so that a dry run sees them together.
        of_accounts.sort_by(|a, b| a.payment_id.cmp(&b.payment_id));
        let by_payment =
            of_accounts.chunk_by(|a, b| a.payment_id.is_some() && a.payment_id == b.payment_id);
        for payments in Vec::from_iter(by_payment).chunks(PAYMENTS_AT_ONCE) {
            mend_what_may_be(context, payments, announce_sales, &mut correction).await?;
        }

        if !of_balances.is_empty() {
            let mut tx = context.db.begin_long().await?;
            correction.balances_mended += db::proof::mend_balances(&mut tx).await?;
            tx.finish(dry_run).await?;
        }
    }
    if is_complete {
        db::member_accounts::note_rebuilt(&mut *context.db.conn().await?, &members).await?;
    }
    Ok(correction)
}

/// A payment that is refused is reported, and holds up no other. Each of `payments` is one's findings.
async fn mend_what_may_be(
    context: &Context,
    payments: &[&[Finding]],
    announce_sales: bool,
    correction: &mut Correction,
) -> db::Result<()> {
    let mut groups = vec![payments];
    while let Some(group) = groups.pop() {
        match Box::pin(mend(context, &group.concat(), announce_sales, correction)).await {
            Ok(()) => {}
            Err(Error::Database(error)) => return Err(error),
            Err(_) if group.len() > 1 => groups.extend(group.chunks(1).rev()),
            Err(refusal) => {
                let payment = group[0][0].payment_id.as_deref().unwrap_or("an event");
                correction.add_problem(format!("{payment}: {refusal}"));
            }
        }
    }
    Ok(())
}

/// Derives the findings' payments again, and then applies the events that have had no effect.
async fn mend(
    context: &Context,
    findings: &[Finding],
    announce_sales: bool,
    correction: &mut Correction,
) -> Result<(), Error> {
    let config = &context.config;
    let payments: BTreeSet<PaymentKey> = findings
        .iter()
        .filter_map(|finding| finding.payment.clone())
        .collect();
    let unapplied = findings.iter().filter(|finding| finding.needs_applying);
    let unapplied: Vec<InboxId> = unapplied.filter_map(|finding| finding.inbox_id).collect();

    let mut tx = context.db.begin().await?;
    // They cannot be left to the workers, which would announce their sales.
    require_endpoints(&mut tx, config, &unapplied).await?;
    db::queue::seize(&mut tx, &unapplied).await?;
    if !payments.is_empty() {
        let mut family = Family::lock(&mut tx, config, payments).await?;
        family.keeps_old_sales_back = !announce_sales;
        family.rederive(&mut tx, config, &[], correction).await?;
    }
    if !unapplied.is_empty() {
        let reopen = |TranslatedEvent {
                          event, announce, ..
                      }: &mut TranslatedEvent| {
            announce.cause = Cause::Rebuild;
            let had_ended = matches!(
                event.outcome.status,
                EventStatus::Succeeded | EventStatus::Failed
            );
            if had_ended && event.outcome.event_facts.is_none() {
                event.outcome.reopen();
                announce.keeps_sales_back = !announce_sales;
            }
        };
        let applied = apply_now(&mut tx, config, &unapplied, reopen).await?;
        correction.add_applied(&applied);
        release_held_with(
            &mut tx,
            config,
            &applied.outcomes,
            !announce_sales,
            correction,
        )
        .await?;
    }
    Ok(tx.finish(correction.dry_run).await?)
}
