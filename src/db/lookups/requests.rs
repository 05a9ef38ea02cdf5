//! Asking for a look-up.

use std::collections::BTreeMap;

use super::billing::ANSWER_DELAY;
use crate::db::columns::{AccountColumns, column, json_text};
use crate::db::{Result, Session, Tx};
use crate::domain::InboxId;
use crate::domain::account::Account;
use crate::providers::Hint;
use crate::providers::endpoint::Endpoint;

/// This many requests each put a subscription's or invoice's job off, so that its answer outranks
/// them all. Further ones do not, or a stream of events would starve it.
const MOST_POSTPONEMENTS: i64 = 5;

/// By account and target ID. They are sorted, so that two workers cannot deadlock.
pub type RequestsByTarget = BTreeMap<(Account, String), LookupRequest>;

/// What verified events ask of one look-up.
pub struct LookupRequest {
    /// The kind of its target, if that is not a payment.
    pub kind: Option<String>,
    /// The events that wait for the answer.
    pub waiting: Vec<InboxId>,
    /// Only events that are booked in silence have asked, so the answer is too.
    pub quiet: bool,
}

struct RequestColumns<'a> {
    key: AccountColumns<'a>,
    target_id: Vec<&'a str>,
    kind: Vec<Option<&'a str>>,
    /// As JSON, since an array of arrays cannot have rows of different lengths.
    waiting: Vec<String>,
    quiet: Vec<bool>,
}

impl<'a> RequestColumns<'a> {
    fn of(requests: &'a RequestsByTarget) -> Self {
        Self {
            key: AccountColumns::of(requests.keys().map(|(account, _)| account)),
            target_id: column(requests.keys(), |(_, target_id)| target_id.as_str()),
            kind: column(requests.values(), |request| request.kind.as_deref()),
            waiting: column(requests.values(), |request| json_text(&request.waiting)),
            quiet: column(requests.values(), |request| request.quiet),
        }
    }
}

/// Adds each request to its target's job, or begins one. A job that is backing off starts its
/// retries anew, since the provider has just shown that it has news.
pub async fn request(tx: &mut Tx, requests: &RequestsByTarget) -> Result<()> {
    if requests.is_empty() {
        return Ok(());
    }

    let columns = RequestColumns::of(requests);
    sqlx::query!(
        "INSERT INTO hookledger.lookups AS l
             (provider, account, mode, subject, kind, inbox_ids, quiet, signed, due_at)
         SELECT provider, account, mode, subject, kind,
                translate(ids, '[]', '{}')::bigint[], quiet, true,
                CASE WHEN kind IN ('subscription', 'invoice') THEN now() + $8::interval
                     ELSE now() END
         FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[],
                     $7::bool[])
             AS r (provider, account, mode, subject, kind, ids, quiet)
         ON CONFLICT (subject, provider, account, mode) DO UPDATE
         SET inbox_ids = l.inbox_ids || excluded.inbox_ids,
             requests = l.requests + 1,
             kind = CASE WHEN l.signed THEN l.kind ELSE excluded.kind END,
             quiet = l.quiet AND excluded.quiet,
             signed = true,
             attempts = 0,
             due_at = CASE WHEN l.lease IS NOT NULL THEN l.due_at
                           WHEN l.kind IN ('subscription', 'invoice') AND l.requests <= $9
                               THEN excluded.due_at
                           ELSE least(l.due_at, excluded.due_at) END",
        columns.key.provider as _,
        columns.key.account as _,
        columns.key.mode as _,
        columns.target_id as _,
        columns.kind as _,
        &columns.waiting,
        &columns.quiet,
        ANSWER_DELAY as _,
        MOST_POSTPONEMENTS,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Asks for a look-up on the word of an unsigned notice, which hurries no retry. False if `most`
/// such jobs are waiting already.
pub async fn hint(conn: &mut Session, endpoint: &Endpoint, hint: &Hint, most: i64) -> Result<bool> {
    let written = sqlx::query!(
        "INSERT INTO hookledger.lookups AS l
             (provider, account, mode, subject, kind,
              inbox_ids, quiet, hinted, hint_endpoint, hinted_movement)
         SELECT $1, $2, $3, $4, $5, '{}', false, true, $6, $7
         WHERE (SELECT count(*) FROM hookledger.lookups WHERE hinted) < $8
         ON CONFLICT (subject, provider, account, mode) DO UPDATE
         SET requests = l.requests + 1, hinted = true, hint_endpoint = $6, hinted_movement = $7",
        endpoint.account.provider,
        endpoint.account.name,
        endpoint.account.mode.into_str(),
        hint.target.id,
        hint.target.kind,
        endpoint.name,
        hint.movement.map(<&str>::from),
        most,
    )
    .execute(conn)
    .await?;
    Ok(written.rows_affected() > 0)
}

/// The ID of the payment of which `alias` is another name.
pub async fn payment_with_alias(
    conn: &mut Session,
    account: &Account,
    alias: &str,
) -> Result<Option<String>> {
    let payment_id = sqlx::query_scalar!(
        "SELECT (SELECT alias_of FROM hookledger.payment_records
                 WHERE (provider, account, mode, payment_id) = ($1, $2, $3, $4))",
        account.provider,
        account.name,
        account.mode.into_str(),
        alias,
    )
    .fetch_one(conn)
    .await?;
    Ok(payment_id)
}
