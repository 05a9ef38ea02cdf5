//! `rebuild`: mends what an audit finds. A dry run does the same work, and rolls it back.

use std::collections::BTreeSet;

use super::audit::{Audit, AuditFinding};
use super::held::release_held_announcing;
use super::rederive::{self, Announcing, ENTITIES_AT_ONCE, Rederivation, require_endpoints};
use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::account::{EntityKey, Subject};
use crate::domain::announce::Cause;
use crate::domain::outcome::EventStatus;
use crate::services::booking::{apply_now, billing_upgrade};
use crate::services::correction::Correction;
use crate::services::run::Run;
use crate::services::translation::TranslatedEvent;
use crate::services::{Context, Error, bank, settlement, unfinished};

/// Rebuilds everything, or only one subject's entities with one ID. Where events mean something
/// else than they did, the app hears of the sales that follow only with `announce_sales`.
pub async fn rebuild(
    context: &Context,
    only: Option<(Subject, String)>,
    announce_sales: bool,
    run: &Run,
) -> Result<Correction, Error> {
    // Or it would take the links and subscriptions of old events for corrections.
    if !run.is_dry() {
        billing_upgrade::finish(context).await?;
    }

    let is_complete = only.is_none() && !run.is_dry();
    // Read first, since one that turns up during the rebuild needs another.
    let member_accounts =
        db::member_accounts::awaiting_rebuild(&mut *context.db.conn().await?).await?;

    let mut rebuild = Rebuild {
        context,
        run,
        announcing: if announce_sales {
            Announcing::All
        } else {
            Announcing::AllButOldSales
        },
        correction: Correction::new(run.is_dry()),
    };
    let mut audit = Audit::new(context, only);
    while let Some(findings) = audit.next_page().await? {
        rebuild.mend_page(findings).await?;
    }

    // Corrected lines are checked now, since no worker may be running.
    if !run.is_dry() {
        settlement::settle(context, || {}).await?;
    }

    if is_complete {
        let mut conn = context.db.conn().await?;
        db::member_accounts::note_rebuilt(&mut conn, &member_accounts).await?;
    }
    Ok(rebuild.correction)
}

struct Rebuild<'a> {
    context: &'a Context,
    run: &'a Run,
    announcing: Announcing,
    correction: Correction,
}

impl Rebuild<'_> {
    async fn mend_page(&mut self, findings: Vec<AuditFinding>) -> Result<(), Error> {
        let mut mendable = Vec::new();
        let mut to_match = Vec::new();
        let mut has_wrong_balance = false;
        for finding in findings {
            if !finding.mendable {
                let id = finding.payment_id.unwrap_or_default();
                let problem = format!("{id}: {}", finding.problem);
                self.correction.add_problem(problem);
            } else if finding.needs_matching {
                to_match.extend(finding.entity);
            } else if finding.is_about_a_balance() {
                has_wrong_balance = true;
            } else {
                mendable.push(finding);
            }
        }

        // An entity's findings go into one transaction, so that a dry run sees them together.
        mendable.sort_by(|one, other| one.payment_id.cmp(&other.payment_id));
        let by_entity: Vec<&[AuditFinding]> = mendable
            .chunk_by(|one, next| one.payment_id.is_some() && one.payment_id == next.payment_id)
            .collect();
        for entities in by_entity.chunks(ENTITIES_AT_ONCE) {
            self.mend_together_or_each_alone(entities).await?;
        }

        bank::audit::mend(self.context, to_match, self.run, &mut self.correction).await?;
        if has_wrong_balance {
            let mut tx = self.context.db.begin_long().await?;
            self.correction.balances_mended += db::audit::mend_balances(&mut tx).await?;
            let config = &self.context.config;
            settlement::audit::mend_journal(&mut tx, config, &mut self.correction).await?;
            self.run.commit(tx, &mut self.correction).await?;
        }
        Ok(())
    }

    /// Each of `entities` is the findings of one. If one is refused, it is reported, and holds up
    /// no other.
    async fn mend_together_or_each_alone(
        &mut self,
        entities: &[&[AuditFinding]],
    ) -> Result<(), Error> {
        if entities.len() > 1 {
            match Box::pin(self.mend(&entities.concat())).await {
                Ok(()) => return Ok(()),
                Err(error @ (Error::Database(_) | Error::Outdated)) => return Err(error),
                Err(_refusal) => {}
            }
        }

        for findings in entities {
            match Box::pin(self.mend(findings)).await {
                Ok(()) => {}
                Err(error @ (Error::Database(_) | Error::Outdated)) => return Err(error),
                Err(refusal) => {
                    let id = findings[0].payment_id.as_deref().unwrap_or("an event");
                    self.correction.add_problem(format!("{id}: {refusal}"));
                }
            }
        }
        Ok(())
    }

    /// In one transaction, derives the findings' entities again, and then applies the events that
    /// have had no effect.
    async fn mend(&mut self, findings: &[AuditFinding]) -> Result<(), Error> {
        let config = &self.context.config;
        let keys: BTreeSet<EntityKey> = findings
            .iter()
            .filter_map(|finding| finding.entity.clone())
            .collect();
        let unapplied: Vec<InboxId> = findings
            .iter()
            .filter(|finding| finding.needs_applying)
            .filter_map(|finding| finding.inbox_id)
            .collect();

        let mut tx = self.context.db.begin().await?;
        // These events cannot be left to the workers, which would announce their sales.
        require_endpoints(&mut tx, config, &unapplied).await?;
        db::queue::enqueue_and_lock(&mut tx, &unapplied).await?;

        if !keys.is_empty() {
            let request = Rederivation {
                announcing: self.announcing,
                ..Rederivation::default()
            };
            rederive::entities(&mut tx, config, keys, &request, &mut self.correction).await?;
        }
        if !unapplied.is_empty() {
            self.apply_anew(&mut tx, &unapplied).await?;
        }
        self.run.commit(tx, &mut self.correction).await?;
        Ok(())
    }

    async fn apply_anew(&mut self, tx: &mut Tx, ids: &[InboxId]) -> db::Result<()> {
        let config = &self.context.config;
        let announcing = self.announcing;
        let reopen = |event: &mut TranslatedEvent| {
            event.announce.cause = Cause::Rebuild;

            // An event that was lost before it ended is news, like any other late event.
            let outcome = &mut event.stored.outcome;
            let had_ended = matches!(outcome.status, EventStatus::Succeeded | EventStatus::Failed);
            if had_ended && outcome.event_facts.is_none() {
                outcome.reopen();
                event.announce.keeps_sales_back = announcing != Announcing::All;
            }
        };

        let correction = &mut self.correction;
        let outcomes = apply_now(tx, config, ids, reopen, correction).await?;
        let held = release_held_announcing(tx, config, &outcomes, announcing, correction).await?;
        unfinished::report(tx, &[ids, &held].concat(), correction).await
    }
}
