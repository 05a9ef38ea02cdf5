//! The look-up jobs, and the rate at which all replicas together may ask.

pub mod notices;

use std::collections::BTreeMap;
use std::time::Duration;

use sqlx::Row;

use super::{BindKeys, Conn, Result, Tx, account, column, from_json, word};
use crate::domain::account::Account;
use crate::domain::failure::Reason;
use crate::domain::ledger::Movement;
use crate::domain::{InboxId, Timestamp};
use crate::providers::Hint;
use crate::providers::api::LookupTarget;
use crate::providers::endpoint::Endpoint;
use crate::providers::settings::EventSettings;

/// By account and subject. Sorted, so that two workers cannot deadlock.
pub type Requests = BTreeMap<(Account, String), Request>;

pub struct Request {
    pub kind: Option<String>,
    /// The events that wait for the answer.
    pub waiting: Vec<InboxId>,
    /// Only events that are booked in silence have asked, so the answer is too.
    pub quiet: bool,
}

pub struct Job {
    pub account: Account,
    pub subject: LookupTarget,
    pub waiting: Vec<InboxId>,
    pub quiet: bool,
    /// With this one.
    pub attempts: i32,
    /// Some event still waits for it, or it was asked for about a mismatch or dead letter that is still open.
    pub needed: bool,
    pub hinted: bool,
    pub hint_endpoint: Option<String>,
    pub hinted_movement: Option<Movement>,
    pub claimed_at: Timestamp,
    /// Those of the first event that waits for it.
    pub asked_under: Option<EventSettings>,
    requests: i64,
    lease: i64,
}

/// A job that is backing off starts its retries anew, since the provider has just shown that it has news.
pub async fn request(tx: &mut Tx, requests: &Requests) -> Result<()> {
    if requests.is_empty() {
        return Ok(());
    }
    let rows: Vec<_> = requests.iter().collect();
    sqlx::query(
        "INSERT INTO hookledger.lookups AS l (provider, account, mode, subject, kind, inbox_ids, quiet, signed)
         SELECT provider, account, mode, subject, kind, translate(ids, '[]', '{}')::bigint[], quiet, true
         FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::bool[])
              AS r (provider, account, mode, subject, kind, ids, quiet)
         ON CONFLICT (subject, provider, account, mode)
         DO UPDATE SET inbox_ids = l.inbox_ids || excluded.inbox_ids, requests = l.requests + 1,
                       kind = CASE WHEN l.signed THEN l.kind ELSE excluded.kind END, quiet = l.quiet AND excluded.quiet,
                       signed = true, attempts = 0, due_at = CASE WHEN l.lease IS NULL THEN least(l.due_at, now()) ELSE l.due_at END",
    )
    .bind_accounts(&rows, |((account, _), _)| account)
    .bind(column(&rows, |((_, subject), _)| subject.as_str()))
    .bind(column(&rows, |(_, request)| request.kind.as_deref()))
    .bind(column(&rows, |(_, request)| super::json(&request.waiting)))
    .bind(column(&rows, |(_, request)| request.quiet))
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Asks for a look-up on a stranger's word, which hurries no retry. False if `most` such jobs are waiting already.
pub async fn hint(conn: &mut Conn, endpoint: &Endpoint, hint: &Hint, most: i64) -> Result<bool> {
    let request = sqlx::query(
        "INSERT INTO hookledger.lookups AS l
             (provider, account, mode, subject, kind, inbox_ids, quiet, hinted, hint_endpoint, hinted_movement)
         SELECT $1, $2, $3, $4, $5, '{}', false, true, $6, $7 WHERE (SELECT count(*) FROM hookledger.lookups WHERE hinted) < $8
         ON CONFLICT (subject, provider, account, mode)
         DO UPDATE SET requests = l.requests + 1, hinted = true, hint_endpoint = $6, hinted_movement = $7",
    );
    let request = request
        .bind_account(&endpoint.account)
        .bind(&hint.subject.id)
        .bind(&hint.subject.kind);
    let movement = hint.movement.map(<&str>::from);
    let taken = request
        .bind(&endpoint.name)
        .bind(movement)
        .bind(most)
        .execute(conn)
        .await?;
    Ok(taken.rows_affected() > 0)
}

/// The payment of which this is another name.
pub async fn payment_with_alias(
    conn: &mut Conn,
    account: &Account,
    alias: &str,
) -> Result<Option<String>> {
    let payment = sqlx::query(
        "SELECT (SELECT alias_of FROM hookledger.payment_records
                 WHERE (provider, account, mode, payment_id) = ($1, $2, $3, $4))",
    );
    Ok(payment
        .bind_account(account)
        .bind(alias)
        .fetch_one(conn)
        .await?
        .try_get(0)?)
}

/// The jobs that are due, by the account whose API key they need.
pub async fn due_by_account(conn: &mut Conn) -> Result<Vec<Due>> {
    let rows = sqlx::query(
        "SELECT provider, split_part(account, '/', 1) AS account, mode, count(*), now() - min(due_at) > interval '1 hour' AS is_old
         FROM hookledger.lookups WHERE due_at <= now() GROUP BY 1, 2, 3 ORDER BY 1, 2, 3",
    );
    let due = |row| {
        Ok(Due {
            account: account(row)?,
            jobs: Row::try_get(row, "count")?,
            is_old: Row::try_get(row, "is_old")?,
        })
    };
    rows.fetch_all(conn).await?.iter().map(due).collect()
}

pub struct Due {
    pub account: Account,
    pub jobs: i64,
    /// Nobody has taken the first of them for an hour.
    pub is_old: bool,
}

/// Leases the job that has been due longest, of those of these accounts and their sub-accounts.
pub async fn claim(
    conn: &mut Conn,
    accounts: &[&Account],
    lease_time: Duration,
) -> Result<Option<Job>> {
    let lease = rand::random();
    let row = sqlx::query(
        "UPDATE hookledger.lookups l SET lease = $1, due_at = now() + $2, attempts = attempts + 1
         WHERE ctid = (SELECT ctid FROM hookledger.lookups
                       WHERE due_at <= now() AND concat_ws(':', provider, split_part(account, '/', 1), mode) = ANY ($3)
                       ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
         RETURNING subject, provider, account, mode, kind, quiet, hinted, hint_endpoint, hinted_movement, inbox_ids, requests, attempts, now(),
             (SELECT settings FROM hookledger.events WHERE id = l.inbox_ids[1]),
             EXISTS (SELECT FROM hookledger.outcomes WHERE inbox_id = ANY (l.inbox_ids) AND status = 'waiting')
             OR signed AND EXISTS (SELECT FROM hookledger.mismatches WHERE resolved_at IS NULL
                                   AND (payment_id, provider, account, mode) = (l.subject, l.provider, l.account, l.mode))
             OR signed AND EXISTS (SELECT FROM hookledger.event_subjects s JOIN hookledger.outcomes o USING (inbox_id)
                                   WHERE s.subject = l.subject AND o.status = 'failed') AS needed",
    );
    let row = row
        .bind(lease)
        .bind(lease_time)
        .bind(column(accounts, ToString::to_string));
    let Some(row) = row.fetch_optional(conn).await? else {
        return Ok(None);
    };
    Ok(Some(Job {
        account: account(&row)?,
        subject: LookupTarget {
            id: row.try_get("subject")?,
            kind: row.try_get("kind")?,
        },
        waiting: row.try_get("inbox_ids")?,
        quiet: row.try_get("quiet")?,
        attempts: row.try_get("attempts")?,
        needed: row.try_get("needed")?,
        hinted: row.try_get("hinted")?,
        hint_endpoint: row.try_get("hint_endpoint")?,
        hinted_movement: word(&row, "hinted_movement")?,
        claimed_at: row.try_get("now")?,
        asked_under: from_json(&row, "settings")?,
        requests: row.try_get("requests")?,
        lease,
    }))
}

impl Job {
    /// Binds the subject, the account and the lease as $1 to $5.
    fn bind<'q>(&self, query: super::Query<'q>) -> super::Query<'q> {
        query
            .bind(&self.subject.id)
            .bind_account(&self.account)
            .bind(self.lease)
    }

    /// Ends the job, or makes it due again if it was asked for meanwhile. False if the lease was lost.
    pub async fn finish(&self, tx: &mut Tx) -> Result<bool> {
        // Only a signed request has set the attempts of a running job to 0.
        let again = self.bind(sqlx::query(
            "UPDATE hookledger.lookups
             SET inbox_ids = inbox_ids[$6 + 1:], signed = (attempts = 0), attempts = 0, last_error = NULL, due_at = now(), lease = NULL
             WHERE (subject, provider, account, mode, lease) = ($1, $2, $3, $4, $5) RETURNING requests",
        ));
        let Some(row) = again
            .bind(self.waiting.len() as i32)
            .fetch_optional(&mut **tx)
            .await?
        else {
            return Ok(false);
        };
        if row.try_get::<i64, _>("requests")? == self.requests {
            let done = sqlx::query(
                "DELETE FROM hookledger.lookups WHERE (subject, provider, account, mode) = ($1, $2, $3, $4)",
            );
            done.bind(&self.subject.id)
                .bind_account(&self.account)
                .execute(&mut **tx)
                .await?;
        }
        Ok(true)
    }

    /// At `due_at`, or at once if a signed request has come meanwhile.
    pub async fn retry(&self, conn: &mut Conn, due_at: Timestamp, error: &str) -> Result<()> {
        let retry = self.bind(sqlx::query(
            "UPDATE hookledger.lookups SET due_at = CASE WHEN attempts = 0 THEN now() ELSE $6 END, last_error = $7, lease = NULL
             WHERE (subject, provider, account, mode, lease) = ($1, $2, $3, $4, $5)",
        ));
        retry.bind(due_at).bind(error).execute(conn).await?;
        Ok(())
    }

    /// Makes the waiting events due as soon as the queue has passed the answer, which `tx` has stored.
    pub async fn wake_waiting(&self, tx: &mut Tx, payment_id: Option<&str>) -> Result<()> {
        let wake = sqlx::query(
            "UPDATE hookledger.outcomes
             SET outcome = 'looked_up', due_at = clock_timestamp(), payment_id = coalesce(payment_id, $2)
             WHERE inbox_id = ANY ($1) AND status = 'waiting'",
        );
        wake.bind(&self.waiting)
            .bind(payment_id)
            .execute(&mut **tx)
            .await?;
        Ok(())
    }

    /// Does the same for the dead letters that an earlier look-up of this subject has left.
    pub async fn wake_dead_letters(&self, tx: &mut Tx, payment_id: Option<&str>) -> Result<()> {
        let wake = sqlx::query(
            "UPDATE hookledger.outcomes o
             SET status = 'waiting', outcome = 'looked_up', reason = NULL, last_error = NULL, due_at = clock_timestamp(),
                 payment_id = coalesce(payment_id, $5)
             WHERE inbox_id = ANY (ARRAY(SELECT inbox_id FROM hookledger.event_subjects WHERE subject = $4))
               AND status = 'failed'
               AND ($1, $2, $3) = (SELECT provider, coalesce(o.booked_in, account), mode FROM hookledger.events WHERE id = o.inbox_id)",
        );
        wake.bind_account(&self.account)
            .bind(&self.subject.id)
            .bind(payment_id)
            .execute(&mut **tx)
            .await?;
        Ok(())
    }

    /// Files the waiting events under what they name, so that a search finds them though no answer came.
    pub async fn file_waiting(&self, tx: &mut Tx, payment_id: Option<&str>) -> Result<()> {
        let file = sqlx::query(
            "WITH filed AS (
                 UPDATE hookledger.outcomes SET payment_id = coalesce(payment_id, $3)
                 WHERE inbox_id = ANY ($1) AND status = 'waiting' RETURNING inbox_id
             )
             INSERT INTO hookledger.event_subjects SELECT inbox_id, $2 FROM filed
             ON CONFLICT (inbox_id) DO UPDATE SET subject = excluded.subject",
        );
        file.bind(&self.waiting)
            .bind(&self.subject.id)
            .bind(payment_id)
            .execute(&mut **tx)
            .await?;
        Ok(())
    }

    /// Ends the wait of events that have turned out to be tests on a live endpoint.
    pub async fn dismiss_waiting(&self, tx: &mut Tx, ids: &[InboxId]) -> Result<()> {
        let dismiss = sqlx::query(
            "UPDATE hookledger.outcomes SET status = 'succeeded', outcome = 'wrong_mode', due_at = NULL, processed_at = now()
             WHERE inbox_id = ANY ($1) AND status = 'waiting'",
        );
        dismiss.bind(ids).execute(&mut **tx).await?;
        Ok(())
    }

    /// Makes dead letters of those of these events that still wait.
    pub async fn fail_waiting(
        &self,
        tx: &mut Tx,
        ids: &[InboxId],
        reason: Reason,
        error: &str,
    ) -> Result<()> {
        let fail = sqlx::query(
            "UPDATE hookledger.outcomes
             SET status = 'failed', outcome = NULL, reason = $2, last_error = $3, attempts = greatest(attempts, $4),
                 due_at = NULL, processed_at = now()
             WHERE inbox_id = ANY ($1) AND status = 'waiting'",
        );
        fail.bind(ids)
            .bind(reason.into_str())
            .bind(error)
            .bind(self.attempts)
            .execute(&mut **tx)
            .await?;
        Ok(())
    }
}

/// Counts one read, and returns how long to wait for its turn. The next turn comes `spacing` later.
pub async fn take_turn(conn: &mut Conn, account: &Account, spacing: Duration) -> Result<Duration> {
    let turn = sqlx::query(
        "INSERT INTO hookledger.api_reads AS r VALUES ($1, $2, $3, (now() AT TIME ZONE 'UTC')::date, 1, now() + $4)
         ON CONFLICT (provider, account, mode, day) DO UPDATE SET reads = r.reads + 1, next_at = greatest(r.next_at, now()) + $4
         RETURNING extract(epoch FROM next_at - $4 - clock_timestamp())::float8",
    );
    let seconds: f64 = turn
        .bind_account(account)
        .bind(spacing)
        .fetch_one(conn)
        .await?
        .try_get(0)?;
    Ok(Duration::from_secs_f64(seconds.max(0.0)))
}

/// Gives no turn for this long.
pub async fn hold_off(conn: &mut Conn, account: &Account, pause: Duration) -> Result<()> {
    let hold = sqlx::query(
        "UPDATE hookledger.api_reads SET next_at = greatest(next_at, now() + $4)
         WHERE (provider, account, mode, day) = ($1, $2, $3, (now() AT TIME ZONE 'UTC')::date)",
    );
    hold.bind_account(account).bind(pause).execute(conn).await?;
    Ok(())
}

pub async fn reads_in_30_days(conn: &mut Conn, account: &Account) -> Result<i64> {
    let reads = sqlx::query(
        "SELECT coalesce(sum(reads), 0)::bigint FROM hookledger.api_reads
         WHERE (provider, account, mode) = ($1, $2, $3) AND day > current_date - 30",
    );
    Ok(reads
        .bind_account(account)
        .fetch_one(conn)
        .await?
        .try_get(0)?)
}

/// With those of sub-accounts, and counted only as far as it can matter.
pub async fn captures_in_30_days(conn: &mut Conn, account: &Account) -> Result<i64> {
    let captures = sqlx::query(
        "SELECT count(*) FROM (
             SELECT FROM hookledger.ledger_transfers
             WHERE (provider, split_part(account, '/', 1), mode) = ($1, $2, $3) AND kind = 'capture'
               AND effective_at > now() - interval '30 days' LIMIT 100000) recent",
    );
    Ok(captures
        .bind_account(account)
        .fetch_one(conn)
        .await?
        .try_get(0)?)
}
