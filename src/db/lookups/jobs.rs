//! Leasing a look-up job, and ending the lease.

use std::time::Duration;

use super::billing::ANSWER_DELAY;
use crate::db::columns::column;
use crate::db::rows::account_of;
use crate::db::{Result, Session, Tx};
use crate::domain::account::{Account, Mode};
use crate::domain::ledger::Movement;
use crate::domain::{InboxId, Timestamp};
use crate::providers::api::LookupTarget;
use crate::providers::settings::EventSettings;

/// A look-up that this worker has leased.
pub struct Job {
    pub account: Account,
    pub target: LookupTarget,
    /// The events that wait for the answer.
    pub waiting: Vec<InboxId>,
    /// The answer is booked in silence.
    pub quiet: bool,
    /// The attempts so far, this one included.
    pub attempts: i32,
    /// Some event still waits for it, or it was asked for about a mismatch or dead letter that is
    /// still open. A job about a subscription or invoice is always needed.
    pub needed: bool,
    /// An unsigned notice asked for it.
    pub hinted: bool,
    /// The endpoint that got the last such notice.
    pub hint_endpoint: Option<String>,
    /// The money that the notice claimed has moved.
    pub hinted_movement: Option<Movement>,
    pub claimed_at: Timestamp,
    /// The settings of the first event that waits for it.
    pub asked_under: Option<EventSettings>,
    /// How often it had been asked for when it was leased.
    requests: i64,
    lease: i64,
}

/// The accounts, each with its sub-accounts, whose jobs a worker takes.
#[derive(Default)]
pub struct Readable<'a> {
    pub payments_of: Vec<&'a Account>,
    pub billing_of: Vec<&'a Account>,
}

/// Leases the job that has been due longest among those.
pub async fn claim(
    conn: &mut Session,
    readable: &Readable<'_>,
    lease_time: Duration,
) -> Result<Option<Job>> {
    let lease: i64 = rand::random();
    let payments_of = column(&readable.payments_of, ToString::to_string);
    let billing_of = column(&readable.billing_of, ToString::to_string);
    let job = sqlx::query!(
        r#"UPDATE hookledger.lookups l
           SET lease = $1, due_at = now() + $2::interval, attempts = attempts + 1
           WHERE ctid = (
               SELECT ctid FROM hookledger.lookups
               WHERE due_at <= now()
                 AND concat_ws(':', provider, split_part(account, '/', 1), mode)
                     = ANY (CASE WHEN kind IN ('subscription', 'invoice') THEN $4::text[]
                                 ELSE $3::text[] END)
               ORDER BY due_at
               LIMIT 1
               FOR UPDATE SKIP LOCKED)
           RETURNING
               subject, provider, account, mode AS "mode: Mode", kind, quiet, hinted, hint_endpoint,
               hinted_movement AS "hinted_movement: Movement", inbox_ids, requests, attempts,
               now() AS "now!",
               (SELECT settings FROM hookledger.events WHERE id = l.inbox_ids[1])
                   AS "settings: EventSettings",
               coalesce(kind IN ('subscription', 'invoice'), false)
               OR EXISTS (SELECT FROM hookledger.outcomes
                          WHERE inbox_id = ANY (l.inbox_ids) AND status = 'waiting')
               OR signed AND EXISTS (SELECT FROM hookledger.mismatches
                                     WHERE resolved_at IS NULL
                                       AND (payment_id, provider, account, mode)
                                           = (l.subject, l.provider, l.account, l.mode))
               OR signed AND EXISTS (SELECT FROM hookledger.event_subjects s
                                     JOIN hookledger.outcomes o USING (inbox_id)
                                     WHERE s.subject = l.subject AND o.status = 'failed')
                   AS "needed!""#,
        lease,
        lease_time as _,
        &payments_of,
        &billing_of,
    )
    .map(|row| Job {
        account: account_of!(row),
        target: LookupTarget {
            id: row.subject,
            kind: row.kind,
        },
        waiting: row.inbox_ids,
        quiet: row.quiet,
        attempts: row.attempts,
        needed: row.needed,
        hinted: row.hinted,
        hint_endpoint: row.hint_endpoint,
        hinted_movement: row.hinted_movement,
        claimed_at: row.now,
        asked_under: row.settings,
        requests: row.requests,
        lease,
    })
    .fetch_optional(conn)
    .await?;
    Ok(job)
}

impl Job {
    /// How long the job waits after it is asked for.
    fn delay(&self) -> Duration {
        match self.target.billing_kind() {
            Some(_) => ANSWER_DELAY,
            None => Duration::ZERO,
        }
    }

    /// Ends the job, or makes it due again if it was asked for meanwhile. False if the lease was
    /// lost.
    pub async fn finish(&self, tx: &mut Tx) -> Result<bool> {
        let Some(requests) = self.make_due_again(tx).await? else {
            return Ok(false);
        };

        let was_asked_meanwhile = requests != self.requests;
        if !was_asked_meanwhile {
            self.delete(tx).await?;
        }
        Ok(true)
    }

    /// Leaves the job only with the events that have come since it was leased. Returns how often it
    /// has been asked for by now, or `None` if the lease was lost.
    async fn make_due_again(&self, tx: &mut Tx) -> Result<Option<i64>> {
        let requests = sqlx::query_scalar!(
            "UPDATE hookledger.lookups
             SET inbox_ids = inbox_ids[$6 + 1:],
                 -- Only a signed request sets the attempts of a running job to 0.
                 signed = (attempts = 0),
                 attempts = 0, last_error = NULL, due_at = now() + $7::interval, lease = NULL
             WHERE (subject, provider, account, mode, lease) = ($1, $2, $3, $4, $5)
             RETURNING requests",
            self.target.id,
            self.account.provider,
            self.account.name,
            self.account.mode.into_str(),
            self.lease,
            self.waiting.len() as i32,
            self.delay() as _,
        )
        .fetch_optional(&mut **tx)
        .await?;
        Ok(requests)
    }

    async fn delete(&self, tx: &mut Tx) -> Result<()> {
        sqlx::query!(
            "DELETE FROM hookledger.lookups
             WHERE (subject, provider, account, mode) = ($1, $2, $3, $4)",
            self.target.id,
            self.account.provider,
            self.account.name,
            self.account.mode.into_str(),
        )
        .execute(&mut **tx)
        .await?;
        Ok(())
    }

    /// Has the job tried again at `due_at`, or as a new one if a signed request has come meanwhile.
    pub async fn retry(&self, conn: &mut Session, due_at: Timestamp, error: &str) -> Result<()> {
        sqlx::query!(
            "UPDATE hookledger.lookups
             SET due_at = CASE WHEN attempts = 0 THEN now() + $8::interval ELSE $6 END,
                 last_error = $7,
                 lease = NULL
             WHERE (subject, provider, account, mode, lease) = ($1, $2, $3, $4, $5)",
            self.target.id,
            self.account.provider,
            self.account.name,
            self.account.mode.into_str(),
            self.lease,
            due_at,
            error,
            self.delay() as _,
        )
        .execute(conn)
        .await?;
        Ok(())
    }
}
