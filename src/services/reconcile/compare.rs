//! Gets the provider's word on one page of payments.

use std::collections::HashSet;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::Error;
use super::mend::{Before, Theirs, Verdict, difference, has_open_doubt, is_in_doubt};
use super::pass::Pass;
use crate::db::reconciliations::Ours;
use crate::domain::failure::{Failure, Reason};
use crate::domain::ledger::Movement;
use crate::domain::payment::Payment;
use crate::domain::payment::state::Status;
use crate::providers::api::{Answers, LookupTarget, Part, Sighting};
use crate::services::lookups;

const LOOKUPS_AT_ONCE: usize = 4;
/// A payment that still moves after this many comparisons keeps its mismatch until the next run.
const MOST_TIMES_MOVED: u32 = 3;

/// Whether a payment that this run has done already is compared once more.
#[derive(Clone, Copy)]
pub(super) enum Again {
    Never,
    IfInDoubt,
    Always,
}

impl Pass<'_> {
    /// Returns the payments that it compared.
    pub(super) async fn compare(
        &mut self,
        mut sightings: Vec<Sighting>,
        again: Again,
    ) -> Result<Vec<String>, Error> {
        sightings.sort_by(|a, b| a.payment.cmp(&b.payment));
        sightings.dedup_by(|a, b| a.payment == b.payment);
        let ids: Vec<String> = sightings
            .iter()
            .map(|sighting| sighting.payment.clone())
            .collect();
        let done = self.done_among(&ids).await?;
        let before = self
            .mender
            .before(&ids, !self.client.api.provider.unlisted().is_empty())
            .await?;
        sightings.retain(|Sighting { payment, .. }| match again {
            Again::Always => true,
            Again::IfInDoubt if is_in_doubt(before.ours.get(payment)) => true,
            _ => !done.contains(payment),
        });

        let asking: Vec<_> = sightings
            .into_iter()
            .map(|s| self.ask(&before, done.contains(&s.payment), s))
            .collect();
        let verdicts: Vec<Verdict> = stream::iter(asking)
            .buffered(LOOKUPS_AT_ONCE)
            .try_collect()
            .await?;
        let compared = verdicts
            .iter()
            .map(|verdict| verdict.payment.clone())
            .collect();
        let verdicts = self.without_stale(&before, verdicts).await?;
        let moved = self
            .mender
            .settle(&before, &verdicts, &mut self.progress.counts)
            .await?;
        self.ask_again_later(moved).await?;
        Ok(compared)
    }

    /// For payments that still differ, from an answer that may be older than they are.
    async fn ask_again_later(&mut self, mut moved: Vec<String>) -> Result<(), Error> {
        moved.retain(|payment| {
            let times = self.times_moved.entry(payment.clone()).or_default();
            *times += 1;
            *times <= MOST_TIMES_MOVED
        });
        if !moved.is_empty() {
            self.run
                .note_changed(&mut *self.context.db.conn().await?, &moved)
                .await?;
        }
        Ok(())
    }

    /// Leaves out the answers that are behind a signed notice. One that agrees with a healthy payment changes
    /// nothing, and needs no check.
    async fn without_stale(
        &self,
        before: &Before,
        verdicts: Vec<Verdict>,
    ) -> Result<Vec<Verdict>, Error> {
        let (endpoint, account) = (self.mender.endpoint, self.mender.account);
        let mut conn = self.context.db.conn().await?;
        let mut current = Vec::new();
        for verdict in verdicts {
            let ours = before.ours.get(&verdict.payment);
            let is_healthy = ours.is_some_and(|ours| ours.open.is_empty());
            let changes_nothing = is_healthy && difference(ours, &verdict.theirs).is_none();
            if !changes_nothing
                && let Theirs::Known { answers, .. } = &verdict.theirs
                && lookups::hold_back(&mut conn, endpoint, account, &answers[0], before.began_at)
                    .await?
            {
                continue;
            }
            current.push(verdict);
        }
        Ok(current)
    }

    pub(super) async fn compare_parts(
        &mut self,
        parts: Vec<Part>,
        just_compared: &[String],
    ) -> Result<(), Error> {
        if parts.is_empty() {
            return Ok(());
        }
        let done = self
            .done_among(
                &parts
                    .iter()
                    .map(|part| part.payment.clone())
                    .collect::<Vec<_>>(),
            )
            .await?;
        let (before, mut verdicts) = self.mender.weigh(parts).await?;
        // A list without a time filter also shows the disputes of payments from before ours began.
        let is_orphan = |verdict: &Verdict| matches!(&verdict.theirs, Theirs::Known { state, .. } if state.amounts.captured == 0);
        verdicts
            .retain(|verdict| before.ours.contains_key(&verdict.payment) || !is_orphan(verdict));
        verdicts.iter_mut().for_each(|v| {
            v.again = done.contains(&v.payment) || just_compared.contains(&v.payment)
        });
        self.mender
            .settle(&before, &verdicts, &mut self.progress.counts)
            .await?;
        Ok(())
    }

    async fn done_among(&self, ids: &[String]) -> Result<HashSet<String>, Error> {
        Ok(self
            .run
            .compared_among(&mut *self.context.db.conn().await?, ids)
            .await?)
    }

    /// Takes the list's word where it agrees with ours, or we have nothing. Otherwise asks in full.
    async fn ask(
        &self,
        before: &Before,
        again: bool,
        sighting: Sighting,
    ) -> Result<Verdict, Failure> {
        let Sighting {
            payment,
            answers,
            has_reference,
        } = sighting;
        let ours = before.ours.get(&payment);
        let suffices = |theirs: &Theirs| match ours {
            None => has_reference,
            Some(_) => difference(ours, theirs).is_none() && !has_open_doubt(ours),
        };
        let theirs = match answers
            .map(|answers| self.read(before, &payment, answers))
            .filter(suffices)
        {
            Some(theirs) => theirs,
            None => match self.look_up(&payment, ours).await {
                Ok(answers) => self.read(before, &payment, answers),
                Err(Failure::Permanent(Reason::NotFound, _)) => Theirs::Unknown,
                Err(Failure::Permanent(
                    Reason::Format | Reason::Unreadable | Reason::Rejected,
                    cause,
                )) => Theirs::Unreadable(cause),
                Err(failure) => return Err(failure),
            },
        };
        Ok(Verdict {
            payment,
            theirs,
            whole: true,
            again,
        })
    }

    async fn look_up(&self, payment: &str, ours: Option<&Ours>) -> Result<Answers, Failure> {
        let subject = LookupTarget::payment(payment);
        match ours.map(|ours| ours.state.status) {
            Some(Status::Pending | Status::Authorized | Status::Failed) => {
                self.client.look_up_unfinished(&subject).await
            }
            _ => self.client.look_up(&subject).await,
        }
    }

    /// Of the movements that the API cannot list by payment, ours stand.
    fn read(&self, before: &Before, payment: &str, answers: Answers) -> Theirs {
        let read = |onto, answers| self.mender.read(onto, vec![answers], before.began_at);
        let unlisted = self.client.api.provider.unlisted();
        let with_ours =
            (!unlisted.is_empty()).then(|| read(before.payment(payment), answers.clone()));
        let mut theirs = read(Payment::default(), answers);
        if let (Theirs::Known { state, .. }, Some(Theirs::Known { state: merged, .. })) =
            (&mut theirs, with_ours)
        {
            unlisted
                .iter()
                .for_each(|&movement| state.amounts[movement] = merged.amounts[movement]);
            if unlisted.contains(&Movement::Refund) {
                state.status = merged.status;
            }
        }
        theirs
    }
}
