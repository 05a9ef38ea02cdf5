//! One run over one span of time: the provider's lists, then our own payments that those did not show.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::compare::Again;
use super::mend::Mender;
use super::{Counts, Error, LEASE, Progress, Request};
use crate::db::reconciliations::{self, Run};
use crate::db::{self};
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::{Cursors, ListQuery, LookupTarget, Sighting};
use crate::services::provider_api::ApiClient;
use crate::services::{Context, lookups};

const HEARD_OF: &str = "payments that only we know";
const UNFINISHED: &str = "unfinished payments";
const MISMATCHED: &str = "open mismatches";
const CHANGED: &str = "payments that changed meanwhile";

/// After an error of the database, which is soon over, the schedule waits no longer than this.
const PAUSE_AFTER_OUTAGE: Duration = Duration::from_secs(30);

pub struct Pass<'a> {
    pub(super) context: &'a Context,
    pub(super) client: &'a ApiClient<'a>,
    pub(super) run: Run,
    pub(super) progress: Progress,
    pub(super) mender: Mender<'a>,
    request: &'a Request<'a>,
    allowance: i64,
    /// The event types that the account's webhooks have had, once those were needed.
    pub(super) received_types: Option<HashSet<String>>,
    /// How often each payment was asked about again, since it moved while it was being compared.
    pub(super) times_moved: HashMap<String, u32>,
}

impl<'a> Pass<'a> {
    pub fn new(
        context: &'a Context,
        client: &'a ApiClient,
        run: Run,
        progress: Progress,
        request: &'a Request,
    ) -> Self {
        let mender = Mender {
            context,
            endpoint: client.endpoint,
            account: &client.account,
            quiet: request.quiet,
        };
        Self {
            context,
            client,
            mender,
            run,
            progress,
            request,
            allowance: 0,
            received_types: None,
            times_moved: HashMap::new(),
        }
    }

    /// After a failure the progress is kept, and the schedule waits for `pause` before it resumes.
    pub async fn run(mut self, pause: Duration) -> Result<Counts, Error> {
        let (run, db) = (self.run, &self.context.db);
        // One page can take longer than the lease.
        let keep_lease = async {
            loop {
                tokio::time::sleep(LEASE / 3).await;
                _ = db::within(LEASE / 3, async {
                    run.renew(&mut *db.conn().await?, LEASE).await
                })
                .await;
            }
        };
        let result = tokio::select! {
            result = Box::pin(self.read_all()) => result,
            never = keep_lease => never,
        };
        let mut conn = self.context.db.conn().await?;
        match &result {
            Ok(()) => self.conclude(&mut conn, pause).await?,
            Err(error) => {
                let is_outage = matches!(error, Error::Database(_));
                let pause = if is_outage {
                    pause.min(PAUSE_AFTER_OUTAGE)
                } else {
                    pause
                };
                self.run
                    .suspend(&mut conn, &error.to_string(), pause)
                    .await?;
            }
        }
        result.map(|()| self.progress.counts)
    }

    /// Records what a whole run has covered, and ends it.
    async fn conclude(&self, conn: &mut db::Session, pause: Duration) -> db::Result<()> {
        let account = &self.client.account;
        if let Some(span) = self.complete_span() {
            reconciliations::extend_coverage(conn, account, span).await?;
            db::mismatches::close_if_found_in(conn, &lookups::lost_hints(account), span).await?;
        }

        // Coverage that lags would have the schedule begin again at once.
        let covered = reconciliations::coverage(conn, account).await?;
        let lags = covered.is_none_or(|(_, until)| until < self.run.until);
        if lags && !pause.is_zero() {
            return self.run.rest(conn, pause).await;
        }
        self.run.forget(conn).await
    }

    /// The part of the run's span that every list has shown.
    fn complete_span(&self) -> Option<(Timestamp, Timestamp)> {
        let from = self
            .progress
            .complete_from
            .map_or(self.run.since, |from| from.max(self.run.since));
        let until = self
            .progress
            .complete_until
            .map_or(self.run.until, |until| until.min(self.run.until));
        (from <= until).then_some((from, until))
    }

    async fn read_all(&mut self) -> Result<(), Error> {
        self.check_allowance().await?;
        self.mender.let_queue_pass().await?;
        self.check_members().await?;
        self.check_key().await?;
        self.progress.key_works |= self.request.trust_key;
        let listings = self.client.api.provider.listings();
        let stages: Vec<&str> = listings
            .iter()
            .copied()
            .chain([HEARD_OF, UNFINISHED, MISMATCHED, CHANGED])
            .collect();
        let first = stages
            .iter()
            .position(|stage| *stage == self.progress.stage)
            .unwrap_or(0);
        for (index, &stage) in stages.iter().enumerate().skip(first) {
            if stage == HEARD_OF && !self.progress.key_works {
                // So that the next try reads the lists again, perhaps with another key.
                self.progress = Progress::default();
                return self.checkpoint(&[]).await.and(Err(Error::NothingSeen));
            }
            stage.clone_into(&mut self.progress.stage);
            let mut cursors = Cursors::default();
            loop {
                let (compared, next) = Box::pin(self.read_page(stage)).await?;
                if let Some(next) = next.as_ref().filter(|_| index < listings.len()) {
                    cursors.follow(&format!("the list of {stage}"), next)?;
                }
                let is_last = next.is_none();
                self.progress.cursor = next;
                if let Some(following) = stages.get(index + 1).filter(|_| is_last) {
                    (*following).clone_into(&mut self.progress.stage);
                }
                self.checkpoint(&compared).await?;
                if is_last {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Returns the payments that it compared, and the cursor of the next page.
    async fn read_page(&mut self, stage: &str) -> Result<(Vec<String>, Option<String>), Error> {
        let (account, cursor) = (&self.client.account, self.progress.cursor.clone());
        let ours = |ids: Vec<String>| ids.into_iter().map(Sighting::named).collect();
        let (sightings, next): (Vec<Sighting>, _) = match stage {
            HEARD_OF => {
                let after = cursor.and_then(|cursor| cursor.parse().ok()).unwrap_or(0);
                let (ids, last) = self
                    .run
                    .heard_of(&mut *self.context.db.conn().await?, account, after)
                    .await?;
                (ours(ids), last.map(|last| last.to_string()))
            }
            UNFINISHED => {
                let (ids, next) = self.unfinished(cursor).await?;
                (ours(ids), next)
            }
            MISMATCHED => {
                let mut conn = self.context.db.conn().await?;
                let mut ids =
                    reconciliations::mismatched(&mut conn, account, &cursor.unwrap_or_default())
                        .await?;
                let last = ids.last().cloned();
                // That name is no payment, so there is nothing to ask about.
                let lost_hints = lookups::lost_hints(account);
                ids.retain(|id| *id != lost_hints.id);
                (ours(ids), last)
            }
            CHANGED => return self.compare_changed().await,
            listing => {
                let query = ListQuery {
                    listing,
                    since: self.run.since,
                    until: self.run.until,
                    after: cursor.as_deref(),
                };
                let listed = self.client.list(&query).await?;

                self.progress.key_works |= !(listed.payments.is_empty()
                    && listed.parts.is_empty()
                    && listed.events.is_empty());
                self.progress.complete_from = self.progress.complete_from.max(listed.complete_from);
                self.progress.complete_until = self
                    .progress
                    .complete_until
                    .into_iter()
                    .chain(listed.complete_until)
                    .min();
                self.progress.counts.events_recovered += self.recover(listed.events).await?;
                let compared = self.compare(listed.payments, Again::Never).await?;
                self.compare_parts(listed.parts, &compared).await?;
                return Ok((compared, listed.next));
            }
        };
        // A recovered event can raise a doubt about a payment that was compared before it came.
        let again = if stage == MISMATCHED {
            Again::IfInDoubt
        } else {
            Again::Never
        };
        Ok((self.compare(sightings, again).await?, next))
    }

    /// A page of the payments that webhooks or a discard have changed since this run compared them. It needs no
    /// cursor, so any will do for "more".
    async fn compare_changed(&mut self) -> Result<(Vec<String>, Option<String>), Error> {
        let changed = self
            .run
            .changed(&mut *self.context.db.conn().await?)
            .await?;
        if changed.is_empty() {
            return Ok((Vec::new(), None));
        }

        let sightings = changed
            .iter()
            .map(|(id, _)| Sighting::named(id.clone()))
            .collect();
        let compared = self.compare(sightings, Again::Always).await?;
        self.run
            .note_compared_again(&mut *self.context.db.conn().await?, &changed)
            .await?;
        Ok((compared, Some(String::new())))
    }

    /// A page of the payments that may have finished without a webhook, and the cursor of the next.
    async fn unfinished(
        &self,
        cursor: Option<String>,
    ) -> Result<(Vec<String>, Option<String>), Error> {
        let revisit_for = self.client.api.provider.revisit_for();
        let all_open = self.request.asks_about_all_open;
        if revisit_for.is_zero() && !all_open {
            return Ok((Vec::new(), None));
        }
        let before = cursor
            .and_then(|cursor| cursor.parse().ok())
            .unwrap_or(i64::MAX);
        let mut conn = self.context.db.conn().await?;
        let (ids, last) = self
            .run
            .unfinished(
                &mut conn,
                &self.client.account,
                revisit_for,
                all_open,
                before,
            )
            .await?;
        Ok((ids, last.map(|last| last.to_string())))
    }

    /// Until a `rebuild` has joined a member's two names, each would import the other's payments.
    async fn check_members(&self) -> Result<(), Error> {
        let account = &self.client.account;
        let members =
            db::member_accounts::awaiting_rebuild(&mut *self.context.db.conn().await?).await?;
        let is_this_account =
            |member: &Account| member == account || member.without_sub_account() == *account;
        match members.into_iter().find(is_this_account) {
            Some(member) => Err(Error::AwaitsRebuild(member)),
            None => Ok(()),
        }
    }

    /// A key of another account would bring that account's payments into our ledger.
    async fn check_key(&mut self) -> Result<(), Error> {
        let samples =
            reconciliations::samples(&mut *self.context.db.conn().await?, &self.client.account)
                .await?;
        for payment in &samples {
            match self.client.look_up(&LookupTarget::payment(payment)).await {
                Err(Failure::Permanent(
                    Reason::NotFound | Reason::Format | Reason::Rejected,
                    _,
                )) => {}
                Err(failure) => return Err(failure.into()),
                Ok(_) => {
                    self.progress.key_works = true;
                    return Ok(());
                }
            }
        }
        if samples.is_empty() || self.request.trust_key {
            Ok(())
        } else {
            Err(Error::ForeignKey(samples.len()))
        }
    }

    async fn checkpoint(&mut self, compared: &[String]) -> Result<(), Error> {
        let mut conn = self.context.db.conn().await?;
        db::schema::require_own(&mut conn).await?;
        if !self
            .run
            .checkpoint(&mut conn, &self.progress, compared, LEASE)
            .await?
        {
            return Err(Error::TakenOver);
        }
        drop(conn);
        (self.request.on_progress)(&self.client.account, &self.progress);
        self.check_allowance().await
    }

    /// Unless told otherwise, half of the provider's allowance is left to the merchant's own reads.
    async fn check_allowance(&mut self) -> Result<(), Error> {
        let (api, account) = (self.client.api, &self.client.endpoint.account);
        let mut conn = self.context.db.conn().await?;
        let used = db::lookups::reads_in_30_days(&mut conn, account).await?;
        let share = |payments| {
            api.monthly_reads
                .map_or(api.provider.monthly_reads(payments) / 2, |reads| {
                    reads.get().into()
                })
        };
        if used >= self.allowance.max(share(0)) {
            self.allowance = share(db::lookups::captures_in_30_days(&mut conn, account).await?);
            if used >= self.allowance {
                return Err(Error::AllowanceUsed(self.allowance));
            }
        }
        Ok(())
    }
}
