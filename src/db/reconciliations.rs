//! How far each reconciliation got, and our side of its comparison.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use chrono::TimeDelta;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::Row;

use super::{BindKeys, Conn, Result, column, from_json, json, word};
use crate::domain::account::{Account, PaymentKey};
use crate::domain::payment::state::{Amounts, State};
use crate::domain::{InboxId, Timestamp};

/// Whether an event's key has the account `$2`, or a [member's name](super::member_accounts) for it.
macro_rules! is_the_account_or_a_member {
    () => {
        "account = ANY ($2 || ARRAY(SELECT account FROM hookledger.member_accounts WHERE split_part(account, '/', 1) = $2))"
    };
}

#[derive(Clone, Copy)]
pub struct Run {
    id: i64,
    lease: i64,
    pub since: Timestamp,
    pub until: Timestamp,
}

/// Begins a run, or takes up the unfinished one with the same `request`, with the progress that it saved.
/// One that is still leased is taken only with `take_over`; its holder stops at its next checkpoint.
pub async fn begin<P: DeserializeOwned>(
    conn: &mut Conn,
    account: &Account,
    request: &str,
    (since, until): (Timestamp, Timestamp),
    lease_time: Duration,
    take_over: bool,
) -> Result<Option<(Run, Option<P>)>> {
    let lease = rand::random();
    let begin = sqlx::query(
        "INSERT INTO hookledger.reconciliations AS r (provider, account, mode, request, since, until, lease, due_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, now() + $8)
         ON CONFLICT (provider, account, mode, request) DO UPDATE SET lease = $7, due_at = now() + $8,
             since = CASE WHEN r.progress IS NULL THEN $5 ELSE r.since END,
             until = CASE WHEN r.progress->>'stage' <> '' THEN r.until ELSE $6 END
         WHERE $9 OR r.due_at <= now()
         RETURNING id, since, until, progress",
    );
    let begin = begin
        .bind_account(account)
        .bind(request)
        .bind(since)
        .bind(until)
        .bind(lease)
        .bind(lease_time);
    let Some(row) = begin.bind(take_over).fetch_optional(conn).await? else {
        return Ok(None);
    };
    let run = Run {
        id: row.try_get("id")?,
        lease,
        since: row.try_get("since")?,
        until: row.try_get("until")?,
    };
    Ok(Some((run, from_json(&row, "progress")?)))
}

impl Run {
    /// Saves the progress with the payments that it covers, and renews the lease. False if that was lost.
    pub async fn checkpoint(
        &self,
        conn: &mut Conn,
        progress: &impl Serialize,
        compared: &[String],
        lease_time: Duration,
    ) -> Result<bool> {
        let save = sqlx::query_scalar(
            "WITH run AS (
                 UPDATE hookledger.reconciliations SET progress = $3::jsonb, last_error = NULL, due_at = now() + $5
                 WHERE id = $1 AND lease = $2 RETURNING id
             ), compared AS (
                 INSERT INTO hookledger.reconciled_payments SELECT id, unnest($4::text[]) FROM run ON CONFLICT DO NOTHING
             )
             SELECT EXISTS (TABLE run)",
        );
        let save = save
            .bind(self.id)
            .bind(self.lease)
            .bind(json(progress))
            .bind(compared)
            .bind(lease_time);
        Ok(save.fetch_one(conn).await?)
    }

    pub async fn renew(&self, conn: &mut Conn, lease_time: Duration) -> Result<()> {
        let renew = sqlx::query(
            "UPDATE hookledger.reconciliations SET due_at = now() + $3 WHERE id = $1 AND lease = $2",
        );
        renew
            .bind(self.id)
            .bind(self.lease)
            .bind(lease_time)
            .execute(conn)
            .await?;
        Ok(())
    }

    /// Keeps the progress, and says why it stopped. The schedule leaves it alone for `pause`.
    pub async fn suspend(&self, conn: &mut Conn, error: &str, pause: Duration) -> Result<()> {
        let suspend = sqlx::query(
            "UPDATE hookledger.reconciliations SET last_error = $3, due_at = now() + $4 WHERE id = $1 AND lease = $2",
        );
        suspend
            .bind(self.id)
            .bind(self.lease)
            .bind(error)
            .bind(pause)
            .execute(conn)
            .await?;
        Ok(())
    }

    /// Ends the run, and keeps the next one with its request from beginning for `pause`.
    pub async fn rest(&self, conn: &mut Conn, pause: Duration) -> Result<()> {
        let rest = sqlx::query(
            "WITH run AS (
                 UPDATE hookledger.reconciliations SET progress = NULL, due_at = now() + $3
                 WHERE id = $1 AND lease = $2 RETURNING id
             )
             DELETE FROM hookledger.reconciled_payments WHERE run_id = (TABLE run)",
        );
        rest.bind(self.id)
            .bind(self.lease)
            .bind(pause)
            .execute(conn)
            .await?;
        Ok(())
    }

    pub async fn forget(&self, conn: &mut Conn) -> Result<()> {
        let forget = sqlx::query(
            "WITH run AS (DELETE FROM hookledger.reconciliations WHERE id = $1 AND lease = $2 RETURNING id)
             DELETE FROM hookledger.reconciled_payments WHERE run_id = (TABLE run)",
        );
        forget.bind(self.id).bind(self.lease).execute(conn).await?;
        Ok(())
    }

    pub async fn compared_among(&self, conn: &mut Conn, ids: &[String]) -> Result<HashSet<String>> {
        let compared = sqlx::query_scalar(
            "SELECT payment_id FROM hookledger.reconciled_payments WHERE run_id = $1 AND payment_id = ANY ($2)",
        );
        Ok(compared
            .bind(self.id)
            .bind(ids)
            .fetch_all(conn)
            .await?
            .into_iter()
            .collect())
    }

    /// Has the run compare these payments again before it ends.
    pub async fn note_changed(&self, conn: &mut Conn, ids: &[String]) -> Result<()> {
        let note = sqlx::query(
            "INSERT INTO hookledger.reconciled_payments AS p SELECT $1, unnest($2::text[]), 1 ORDER BY 2
             ON CONFLICT (run_id, payment_id) DO UPDATE SET changes = p.changes + 1",
        );
        note.bind(self.id).bind(ids).execute(conn).await?;
        Ok(())
    }

    /// Some of the payments that are to be compared again, each with the number of its changes.
    pub async fn changed(&self, conn: &mut Conn) -> Result<Vec<(String, i32)>> {
        let changed = sqlx::query_as(
            "SELECT payment_id, changes FROM hookledger.reconciled_payments WHERE run_id = $1 AND changes > 0 LIMIT 100",
        );
        Ok(changed.bind(self.id).fetch_all(conn).await?)
    }

    /// For what [`Self::changed`] gave. A change that has come since stays.
    pub async fn note_compared_again(
        &self,
        conn: &mut Conn,
        changed: &[(String, i32)],
    ) -> Result<()> {
        let note = sqlx::query(
            "UPDATE hookledger.reconciled_payments SET changes = changes - ($3::int[])[array_position($2::text[], payment_id)]
             WHERE run_id = $1 AND payment_id = ANY ($2)",
        );
        let note = note
            .bind(self.id)
            .bind(column(changed, |(id, _)| id.as_str()));
        note.bind(column(changed, |(_, changes)| *changes))
            .execute(conn)
            .await?;
        Ok(())
    }

    /// A page of the payments that webhooks told of in the run's span, and the last event on it. Discarded
    /// events count, since some of what a leaked key signed was honest.
    pub async fn heard_of(
        &self,
        conn: &mut Conn,
        account: &Account,
        after: InboxId,
    ) -> Result<(Vec<String>, Option<InboxId>)> {
        let page = sqlx::query(concat!(
            "SELECT coalesce(array_agg(DISTINCT payment_id) FILTER (WHERE payment_id IS NOT NULL), '{}'), max(id) FROM (
                 SELECT id, (SELECT payment_id FROM hookledger.outcomes
                             WHERE inbox_id = id AND (evidence IS NOT NULL OR status = 'discarded')
                               AND coalesce(booked_in, account) = $2)
                 FROM hookledger.events
                 WHERE (provider, mode) = ($1, $3) AND ",
            is_the_account_or_a_member!(),
            " AND source = 'webhook' AND received_at BETWEEN $4 AND $5 AND id > $6
                 ORDER BY id LIMIT 500) page",
        ));
        let row = page
            .bind_account(account)
            .bind(self.since)
            .bind(self.until)
            .bind(after)
            .fetch_one(conn)
            .await?;
        Ok((row.try_get(0)?, row.try_get(1)?))
    }

    /// Of the 2,000 payments that were stored before the row `before`, the account's unfinished ones that
    /// changed within `longest`. Those older than three days are given once a day, since most stay as they
    /// are. Also returns the last row, unless all on the page are too old.
    ///
    /// With `leaves_none_out` it gives each of them now, and also every payment that is authorised.
    pub async fn unfinished(
        &self,
        conn: &mut Conn,
        account: &Account,
        longest: TimeDelta,
        leaves_none_out: bool,
        before: i64,
    ) -> Result<(Vec<String>, Option<i64>)> {
        let page = sqlx::query(
            "SELECT coalesce(array_agg(payment_id) FILTER (
                        WHERE (provider, account, mode) = ($1, $2, $3) AND status IN ('pending', 'authorized', 'failed')
                          AND ((updated_at BETWEEN $4 - $6 AND $5 AND $6 > interval '0') OR ($8 AND status = 'authorized'))
                            AND ($8 OR updated_at > $5 - interval '3 days'
                                 OR extract(day FROM $5 - updated_at) <> extract(day FROM $4 - updated_at))), '{}'),
                    CASE WHEN $8 OR max(updated_at) >= $4 - $6 THEN min(id) END
             FROM (SELECT * FROM hookledger.payments WHERE id < $7 ORDER BY id DESC LIMIT 2000) page",
        );
        let page = page
            .bind_account(account)
            .bind(self.since)
            .bind(self.until)
            .bind(longest)
            .bind(before);
        let row = page.bind(leaves_none_out).fetch_one(conn).await?;
        Ok((row.try_get(0)?, row.try_get(1)?))
    }
}

/// Has each unfinished run of these payments' accounts compare them again, since some of their evidence is gone.
pub async fn note_retracted(conn: &mut Conn, payments: &[&PaymentKey]) -> Result<()> {
    let note = sqlx::query(
        "INSERT INTO hookledger.reconciled_payments AS p
         SELECT r.id, k.payment_id, 1
         FROM unnest($1::text[], $2::text[], $3::text[], $4::text[]) AS k (payment_id, provider, account, mode)
         JOIN hookledger.reconciliations r USING (provider, account, mode)
         WHERE r.progress IS NOT NULL OR r.request <> 'schedule' ORDER BY 1, 2
         ON CONFLICT (run_id, payment_id) DO UPDATE SET changes = p.changes + 1",
    );
    note.bind_payments(payments, |key| key)
        .execute(conn)
        .await?;
    Ok(())
}

/// Our side of one payment.
pub struct Ours {
    pub state: State,
    pub revision: i64,
    /// The kinds of its open mismatches.
    pub open: Vec<String>,
}

/// The payments with these IDs or aliases, by the name that was asked for.
pub async fn ours(
    conn: &mut Conn,
    account: &Account,
    names: &[&str],
) -> Result<HashMap<String, Ours>> {
    let rows = sqlx::query(
        "SELECT n.payment_id AS name, p.status, p.currency, p.captured, p.refunded, p.disputed, p.revision, ARRAY(
             SELECT kind FROM hookledger.mismatches WHERE resolved_at IS NULL
               AND (payment_id, provider, account, mode) = (p.payment_id, $1, $2, $3)) AS open
         FROM hookledger.payment_records n, LATERAL (
             SELECT * FROM hookledger.payments
             WHERE (payment_id, provider, account, mode) = (coalesce(n.alias_of, n.payment_id), $1, $2, $3) OFFSET 0) p
         WHERE (n.provider, n.account, n.mode) = ($1, $2, $3) AND n.payment_id = ANY ($4)",
    );
    let rows = rows
        .bind_account(account)
        .bind(names)
        .fetch_all(conn)
        .await?;
    let ours = |row: &sqlx::postgres::PgRow| {
        let amounts = Amounts {
            captured: row.try_get("captured")?,
            refunded: row.try_get("refunded")?,
            disputed: row.try_get("disputed")?,
        };
        let state = State {
            status: word(row, "status")?.unwrap_or_default(),
            currency: word(row, "currency")?,
            amounts,
            ..State::default()
        };
        Ok((
            row.try_get("name")?,
            Ours {
                state,
                revision: row.try_get("revision")?,
                open: row.try_get("open")?,
            },
        ))
    };
    rows.iter().map(ours).collect()
}

/// The account's newest and oldest payments, by which to tell whether a key belongs to it.
pub async fn samples(conn: &mut Conn, account: &Account) -> Result<Vec<String>> {
    let samples = sqlx::query(
        "(SELECT payment_id FROM hookledger.payments WHERE (provider, account, mode) = ($1, $2, $3) ORDER BY id DESC LIMIT 3)
         UNION
         (SELECT payment_id FROM hookledger.payments WHERE (provider, account, mode) = ($1, $2, $3) ORDER BY id LIMIT 3)",
    );
    super::first_column(samples.bind_account(account).fetch_all(conn).await?)
}

/// A page of the payments that have open mismatches.
pub async fn mismatched(conn: &mut Conn, account: &Account, after: &str) -> Result<Vec<String>> {
    let page = sqlx::query(
        "SELECT DISTINCT payment_id FROM hookledger.mismatches
         WHERE (provider, account, mode) = ($1, $2, $3) AND resolved_at IS NULL AND payment_id > $4 ORDER BY 1 LIMIT 100",
    );
    super::first_column(
        page.bind_account(account)
            .bind(after)
            .fetch_all(conn)
            .await?,
    )
}

pub async fn open_mismatches(conn: &mut Conn, account: &Account) -> Result<i64> {
    let open = sqlx::query(
        "SELECT count(*) FROM hookledger.mismatches WHERE (provider, account, mode) = ($1, $2, $3) AND resolved_at IS NULL",
    );
    Ok(open
        .bind_account(account)
        .fetch_one(conn)
        .await?
        .try_get(0)?)
}

/// Also those that came under a sub-account's key, as an organisation's events do.
pub async fn known_events(
    conn: &mut Conn,
    account: &Account,
    event_ids: &[String],
) -> Result<HashSet<String>> {
    let known = sqlx::query(
        "SELECT event_id FROM hookledger.events
         WHERE (provider, mode) = ($1, $3) AND $2 IN (account, split_part(account, '/', 1)) AND event_id = ANY ($4)",
    );
    super::first_column(
        known
            .bind_account(account)
            .bind(event_ids)
            .fetch_all(conn)
            .await?,
    )
}

/// The types of the account's webhooks among the newest million events. Sub-accounts share a subscription.
pub async fn received_types(conn: &mut Conn, account: &Account) -> Result<HashSet<String>> {
    let after = super::events::counting_back(conn, InboxId::MAX, 1_000_000).await?;
    let types = sqlx::query(
        "SELECT DISTINCT event_type FROM hookledger.events
         WHERE id > $4 AND source = 'webhook' AND event_type IS NOT NULL
           AND (provider, split_part(account, '/', 1), mode) = ($1, split_part($2, '/', 1), $3)",
    );
    super::first_column(
        types
            .bind_account(account)
            .bind(after)
            .fetch_all(conn)
            .await?,
    )
}

/// The sub-accounts that have money in the ledger, or that were reconciled before.
pub async fn sub_accounts(conn: &mut Conn, account: &Account) -> Result<Vec<String>> {
    let subs = sqlx::query(
        "SELECT substr(account, length($2) + 2) FROM (
             SELECT provider, account, mode FROM hookledger.ledger_balances WHERE balance <> 0
             UNION SELECT provider, account, mode FROM hookledger.coverage) known
         WHERE provider = $1 AND starts_with(account, $2 || '/') AND mode = $3 ORDER BY 1",
    );
    super::first_column(subs.bind_account(account).fetch_all(conn).await?)
}

/// For a sub-account that has turned out to be none, so that the schedule does not fill it again.
pub async fn forget_account(conn: &mut Conn, account: &Account) -> Result<()> {
    let forget = sqlx::query(
        "WITH runs AS (
             DELETE FROM hookledger.reconciliations WHERE (provider, account, mode) = ($1, $2, $3) RETURNING id
         ), compared AS (
             DELETE FROM hookledger.reconciled_payments WHERE run_id IN (TABLE runs)
         )
         DELETE FROM hookledger.coverage WHERE (provider, account, mode) = ($1, $2, $3)",
    );
    forget.bind_account(account).execute(conn).await?;
    Ok(())
}

/// The span in which the account is known to be complete.
pub async fn coverage(
    conn: &mut Conn,
    account: &Account,
) -> Result<Option<(Timestamp, Timestamp)>> {
    let span = sqlx::query(
        "SELECT complete_from, complete_until FROM hookledger.coverage WHERE (provider, account, mode) = ($1, $2, $3)",
    );
    let Some(row) = span.bind_account(account).fetch_optional(conn).await? else {
        return Ok(None);
    };
    Ok(Some((row.try_get(0)?, row.try_get(1)?)))
}

/// Adds a span, unless that would leave a gap.
pub async fn extend_coverage(
    conn: &mut Conn,
    account: &Account,
    (from, until): (Timestamp, Timestamp),
) -> Result<()> {
    let extend = sqlx::query(
        "INSERT INTO hookledger.coverage AS c VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (provider, account, mode) DO UPDATE
         SET complete_from = least(c.complete_from, $4), complete_until = greatest(c.complete_until, $5)
         WHERE $4 <= c.complete_until AND $5 >= c.complete_from",
    );
    extend
        .bind_account(account)
        .bind(from)
        .bind(until)
        .execute(conn)
        .await?;
    Ok(())
}

/// Look-ups count, since an endpoint that gets only hints stores nothing else.
pub async fn first_event_at(conn: &mut Conn, account: &Account) -> Result<Option<Timestamp>> {
    let first = sqlx::query(concat!(
        "SELECT (SELECT received_at FROM hookledger.events
                 WHERE (provider, mode) = ($1, $3) AND source <> 'recovered' AND ",
        is_the_account_or_a_member!(),
        " ORDER BY id LIMIT 1)",
    ));
    Ok(first
        .bind_account(account)
        .fetch_one(conn)
        .await?
        .try_get(0)?)
}
