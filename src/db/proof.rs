//! Everything that is stored about some payments, for deriving them again.

use std::collections::HashMap;

use sqlx::Row;

use super::{BindKeys, Conn, Result, Tx, first_column, payment_key, word};
use crate::domain::account::{Account, PaymentKey};
use crate::domain::money::Currency;
use crate::domain::{InboxId, Timestamp};

/// The next payment IDs that any table knows, so that a row missing from one of them is noticed.
pub async fn payment_ids_after(conn: &mut Conn, after: &str, limit: i64) -> Result<Vec<String>> {
    let ids = sqlx::query(
        "(SELECT DISTINCT payment_id FROM hookledger.payment_records WHERE payment_id > $1 ORDER BY 1 LIMIT $2)
         UNION (SELECT DISTINCT payment_id FROM hookledger.outcomes WHERE payment_id > $1 ORDER BY 1 LIMIT $2)
         UNION (SELECT DISTINCT payment_id FROM hookledger.ledger_transfers WHERE payment_id > $1 ORDER BY 1 LIMIT $2)
         ORDER BY 1 LIMIT $2",
    );
    first_column(ids.bind(after).bind(limit).fetch_all(conn).await?)
}

/// The sum of a payment's transfers of one kind.
pub struct Booked {
    pub kind: String,
    pub debit_account: String,
    pub credit_account: String,
    /// `None` if it is not a currency.
    pub currency: Option<Currency>,
    pub amount: i64,
    /// Each leads back to an event in the inbox.
    pub has_evidence: bool,
    pub last_inbox_id: InboxId,
}

pub async fn booked(
    conn: &mut Conn,
    payment_ids: &[String],
) -> Result<HashMap<PaymentKey, Vec<Booked>>> {
    let rows = sqlx::query(
        "SELECT payment_id, provider, account, mode, kind, debit_account, credit_account, currency,
                least(sum(amount), 1e18)::bigint AS amount, max(inbox_id) AS last_inbox_id,
                bool_and(coalesce((SELECT (provider, mode) = (t.provider, t.mode)
                                          AND t.account IN (account, (SELECT booked_in FROM hookledger.outcomes WHERE inbox_id = id))
                                   FROM hookledger.events WHERE id = t.inbox_id), false)) AS has_evidence
         FROM hookledger.ledger_transfers t WHERE payment_id = ANY ($1) GROUP BY 1, 2, 3, 4, 5, 6, 7, 8",
    );
    let mut booked: HashMap<_, Vec<_>> = HashMap::new();
    for row in rows.bind(payment_ids).fetch_all(conn).await? {
        booked.entry(payment_key(&row)?).or_default().push(Booked {
            kind: row.try_get("kind")?,
            debit_account: row.try_get("debit_account")?,
            credit_account: row.try_get("credit_account")?,
            currency: word(&row, "currency").unwrap_or_default(),
            amount: row.try_get("amount")?,
            has_evidence: row.try_get("has_evidence")?,
            last_inbox_id: row.try_get("last_inbox_id")?,
        });
    }
    Ok(booked)
}

macro_rules! balance_errors {
    () => {
        "SELECT provider, account, mode, ledger_account, currency, 0 AS slot, sum(amount) AS shortfall FROM (
             SELECT t.provider, t.account, t.mode, side.ledger_account, t.currency, side.amount
             FROM hookledger.ledger_transfers t,
                  LATERAL (VALUES (t.debit_account, t.amount), (t.credit_account, -t.amount)) side (ledger_account, amount)
             UNION ALL
             SELECT provider, account, mode, ledger_account, currency, -balance FROM hookledger.balance_slots
         ) parts GROUP BY 1, 2, 3, 4, 5 HAVING sum(amount) <> 0 ORDER BY 1, 2, 3, 4, 5"
    };
}

/// Says of each balance that is not the sum of its transfers how far it is off.
pub async fn wrong_balances(tx: &mut Tx) -> Result<Vec<String>> {
    let wrong = sqlx::query(concat!(
        "SELECT format('the balance of %s in %s:%s:%s is off by %s minor units of %s',
                       ledger_account, provider, account, mode, -shortfall, currency) FROM (",
        balance_errors!(),
        ") wrong LIMIT 1000"
    ));
    first_column(wrong.fetch_all(&mut **tx).await?)
}

/// Adds what each balance lacks. An addition is right even while workers add to the same balances.
pub async fn mend_balances(tx: &mut Tx) -> Result<u64> {
    // One at a time, and each in a new statement, or two would both add what was lacking.
    let turn =
        "SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock(hashtext('hookledger'), 2);
                SET LOCAL lock_timeout = '1min'";
    sqlx::raw_sql(turn).execute(&mut **tx).await?;

    let mend = sqlx::query(concat!(
        "INSERT INTO hookledger.balance_slots AS s ",
        balance_errors!(),
        " ON CONFLICT ON CONSTRAINT balance_slots_pkey DO UPDATE SET balance = s.balance + excluded.balance"
    ));
    Ok(mend.execute(&mut **tx).await?.rows_affected())
}

/// The events that an endpoint received in a span, each with its payment's ID. Those without one come first.
pub async fn received_by(
    tx: &mut Tx,
    endpoint: &str,
    since: Timestamp,
    until: Option<Timestamp>,
) -> Result<Vec<(InboxId, Option<String>)>> {
    let events = sqlx::query_as(
        "SELECT id, payment_id FROM hookledger.inbox
         WHERE endpoint = $1 AND received_at >= $2 AND received_at < coalesce($3, 'infinity')
         ORDER BY payment_id NULLS FIRST, id",
    );
    Ok(events
        .bind(endpoint)
        .bind(since)
        .bind(until)
        .fetch_all(&mut **tx)
        .await?)
}

/// The events that a key verified since a time and that are not discarded, each with its payment's ID.
/// Those without a payment come first, since they may still be queued.
pub async fn verified_by(
    tx: &mut Tx,
    key_id: &str,
    since: Timestamp,
) -> Result<Vec<(InboxId, Option<String>)>> {
    let events = sqlx::query_as(
        "SELECT id, payment_id FROM hookledger.inbox WHERE key_id = $1 AND status <> 'discarded' AND (received_at >= $2
             OR id IN (SELECT inbox_id FROM hookledger.conflicts WHERE resolution = 'took_other' AND received_at >= $2))
         ORDER BY payment_id NULLS FIRST, id DESC",
    );
    Ok(events.bind(key_id).bind(since).fetch_all(&mut **tx).await?)
}

/// The same for an account and its sub-accounts, without the finished events that are about no payment.
pub async fn of_account(
    tx: &mut Tx,
    account: &Account,
    until: Option<Timestamp>,
) -> Result<Vec<(InboxId, Option<String>)>> {
    let events = sqlx::query(
        "SELECT id, payment_id FROM hookledger.inbox
         WHERE provider = $1 AND (account = $2 OR starts_with(account, $2 || '/')) AND mode = $3
           AND received_at < coalesce($4, 'infinity')
           AND status <> 'discarded' AND (payment_id IS NOT NULL OR status <> 'succeeded')
         ORDER BY payment_id NULLS FIRST, id DESC",
    );
    let events = events
        .bind_account(account)
        .bind(until)
        .try_map(|row| sqlx::FromRow::from_row(&row));
    Ok(events.fetch_all(&mut **tx).await?)
}
