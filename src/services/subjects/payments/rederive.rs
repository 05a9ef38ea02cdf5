//! Replaces payments by what their events give now, and books the difference as new transfers.

use std::collections::{BTreeSet, HashMap};

use super::ledger::{self, MoneyChange};
use super::references::possible_orders;
use super::replay::replay;
use super::save::save;
use super::withdrawal::Discredited;
use crate::config::Config;
use crate::db::audit::TransferTotal;
use crate::db::payments::{PaymentLocks, Payments};
use crate::db::{self, Tx};
use crate::domain::account::PaymentKey;
use crate::domain::billing::batch::BillingBatch;
use crate::domain::ledger::Posting;
use crate::domain::order::OrderKey;
use crate::domain::payment::Payment;
use crate::domain::payment::batch::PaymentBatch;
use crate::domain::payment::state::PaymentState;
use crate::domain::{InboxId, Timestamp};
use crate::services::correction::Correction;
use crate::services::subjects::Rederivation;
use crate::services::subjects::corrections::{Citation, CorrectionRules};
use crate::services::subjects::outcomes::changed_outcomes;
use crate::services::translation::RereadEvent;
use crate::services::unfinished;

#[derive(Default)]
pub struct StoredPayments {
    /// All that were asked for, with or without a row.
    names: BTreeSet<PaymentKey>,
    rows: Payments,
    totals: HashMap<PaymentKey, Vec<TransferTotal>>,
}

impl StoredPayments {
    pub async fn read(
        &mut self,
        tx: &mut Tx,
        keys: &BTreeSet<PaymentKey>,
    ) -> db::Result<Vec<PaymentKey>> {
        // A worker that changes only their links holds their rows, and not their names.
        db::payments::wait_for_rows(tx, &Vec::from_iter(keys.iter().cloned())).await?;

        // These read by ID, in all accounts.
        let ids: Vec<String> = keys.iter().map(|key| key.id.clone()).collect();
        let mut rows = db::payments::read_with_all_items(tx, &ids).await?;
        let mut totals = db::audit::transfer_totals(tx, &ids).await?;
        rows.retain(|key, _| keys.contains(key));
        totals.retain(|key, _| keys.contains(key));

        let mut alias_targets = Vec::new();
        for (key, payment) in &rows {
            if let Some(target) = &payment.alias_of {
                alias_targets.push(key.account.payment(target));
            }
        }

        self.names.extend(keys.iter().cloned());
        self.rows.extend(rows);
        self.totals.extend(totals);
        Ok(alias_targets)
    }

    pub fn payments(&self) -> &Payments {
        &self.rows
    }

    /// The orders that the payments have, or can have once they are derived from these events.
    pub fn possible_orders(&self, events: &[RereadEvent]) -> BTreeSet<OrderKey> {
        let facts = events
            .iter()
            .filter_map(|event| Some((event.account.mode, event.payment_facts()?)));
        possible_orders(&self.rows, facts)
    }

    /// Returns the batch that has made the corrections. Its payments are saved.
    pub async fn rederive(
        self,
        tx: &mut Tx,
        config: &Config,
        mut events: Vec<RereadEvent>,
        request: &Rederivation<'_>,
        billing: &BillingBatch,
        correction: &mut Correction,
    ) -> db::Result<PaymentBatch> {
        let now = db::now(tx).await?;

        // What the corrections say depends on the discarded events too. What they book does not.
        let discredited = Discredited::new(&events, request);
        let rules = CorrectionRules::new(config, &events, request, now);
        events.retain(|event| !request.discarded.contains(&event.id()));
        let derived = replay(&events, now);

        // Take back what the app should never have been told.
        correction.deliveries_canceled += discredited
            .take_back_messages(tx, config, &events, now)
            .await?;
        db::reconciliations::note_retracted(tx, &discredited.payments()).await?;

        // Put each derived payment in the place of the stored one.
        let locks = PaymentLocks::held(self.rows.keys());
        let mut batch = PaymentBatch::new(self.rows, now);
        batch.retracted = db::payments::retracted(tx, &self.names, &batch.payments).await?;
        let corrector = Corrector {
            derived: &derived.batch,
            billing,
            totals: &self.totals,
            rules: &rules,
            new_answers: request.new_answers,
            now,
        };
        let corrected = corrector.correct_all(&mut batch, &self.names);
        correction.payments += corrected.visible_changes;

        // Write the events' markers, and then the payments.
        let wait_until = now + config.worker.wait_for_payment;
        let outcomes = changed_outcomes(&events, &derived.placements(&events), wait_until);
        db::outcomes::mark(tx, &outcomes, &[]).await?;
        unfinished::report_stranded(tx, &outcomes, correction).await?;
        db::payments::delete_items(tx, &Vec::from_iter(self.names)).await?;
        save(tx, &locks, &mut batch).await?;

        // Remove what no event stands for any more.
        db::payments::retract(tx, &corrected.vanished).await?;
        db::mismatches::close_all(tx, &corrected.vanished).await?;
        for sub_account in rules.sub_accounts_left() {
            db::reconciliations::forget_account(tx, sub_account).await?;
        }
        Ok(batch)
    }
}

/// Works out the postings that take each stored payment to its derived one.
struct Corrector<'a> {
    derived: &'a PaymentBatch,
    billing: &'a BillingBatch,
    /// What the ledger holds for each payment.
    totals: &'a HashMap<PaymentKey, Vec<TransferTotal>>,
    rules: &'a CorrectionRules,
    new_answers: &'a [InboxId],
    now: Timestamp,
}

#[derive(Default)]
struct CorrectedPayments {
    /// How many of them look different to their readers.
    visible_changes: u64,
    /// The ones that were stored or booked, and that no event gives any more.
    vanished: Vec<PaymentKey>,
}

impl Corrector<'_> {
    fn correct_all(
        &self,
        batch: &mut PaymentBatch,
        names: &BTreeSet<PaymentKey>,
    ) -> CorrectedPayments {
        let mut corrected = CorrectedPayments::default();
        for key in names {
            let has_existed = batch.payments.contains_key(key) || !self.totals_of(key).is_empty();
            let payment = match self.derived.payments.get(key) {
                Some(derived) => Payment {
                    links: derived.links_in(key, self.billing),
                    ..derived.clone()
                },
                None if has_existed => {
                    corrected.vanished.push(key.clone());
                    Payment::default()
                }
                None => continue,
            };

            let citation = self.citation(key);
            let postings = self.postings(key, &payment.state, citation);
            let policy = self.rules.policy(key, citation);
            if batch.correct(key, payment, postings, citation.inbox_id, policy) {
                corrected.visible_changes += 1;
            }
        }
        corrected
    }

    fn totals_of(&self, key: &PaymentKey) -> &[TransferTotal] {
        self.totals.get(key).map(Vec::as_slice).unwrap_or_default()
    }

    fn citation(&self, key: &PaymentKey) -> Citation {
        if let Some(own) = self.rules.citation(key) {
            return own;
        }
        if let Some(of_target) = self.rules.citation(&self.derived.resolve(key.clone())) {
            return of_target;
        }

        // No event is left at all, so the reversal cites what the last transfer cited.
        let totals = self.totals_of(key);
        let last_cited = totals.iter().map(|total| total.last_inbox_id).max();
        Citation {
            inbox_id: last_cited.unwrap_or(0),
            is_announced: true,
        }
    }

    fn postings(&self, key: &PaymentKey, state: &PaymentState, citation: Citation) -> Vec<Posting> {
        let mut postings = Vec::new();
        for shortfall in ledger::shortfalls(self.totals_of(key), state) {
            let found_date = self.date_of_found_money(key, &shortfall);
            postings.push(Posting {
                movement: shortfall.movement,
                change: shortfall.change,
                currency: shortfall.currency,
                effective_at: found_date.unwrap_or(self.now),
                inbox_id: citation.inbox_id,
            });
        }
        postings
    }

    /// Money that was never booked, or that a new answer tells of, is dated when it moved. Any
    /// other correction is dated now.
    fn date_of_found_money(&self, key: &PaymentKey, shortfall: &MoneyChange) -> Option<Timestamp> {
        if shortfall.change < 0 {
            return None;
        }
        let movement = shortfall.movement;
        let was_never_booked =
            self.rules.has_new_meaning(key) && !ledger::has_any(self.totals_of(key), movement);
        let is_found =
            |posting: &Posting| was_never_booked || self.new_answers.contains(&posting.inbox_id);

        let transfers = self.derived.entries.transfers.iter();
        transfers
            .filter(|transfer| transfer.payment == *key && transfer.posting.movement == movement)
            .filter(|transfer| is_found(&transfer.posting))
            .map(|transfer| transfer.posting.effective_at)
            .max()
    }
}
