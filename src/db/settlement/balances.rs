//! What a provider said that it held, and the sums that this is compared with.

use crate::db::columns::json_text;
use crate::db::{Result, Session, Tx};
use crate::domain::account::Account;
use crate::domain::money::Currency;
use crate::domain::settlement::facts::{Amounts, ObservedBalance};
use crate::domain::time_span::TimeSpan;
use crate::domain::{InboxId, Timestamp};

/// Replaces what an event has said of the balance. With `None` it has said nothing.
pub async fn replace(
    tx: &mut Tx,
    account: &Account,
    inbox_id: InboxId,
    balance: Option<&ObservedBalance>,
) -> Result<()> {
    sqlx::query!(
        "DELETE FROM hookledger.observed_balances WHERE inbox_id = $1",
        inbox_id
    )
    .execute(&mut **tx)
    .await?;

    let Some(balance) = balance else {
        return Ok(());
    };
    sqlx::query!(
        "INSERT INTO hookledger.observed_balances
             (provider, account, mode, inbox_id, observed_at, amounts)
         VALUES ($1, $2, $3, $4, $5, $6::text::jsonb)",
        account.provider,
        account.name,
        account.mode.into_str(),
        inbox_id,
        balance.at,
        json_text(&balance.amounts),
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// What this event has said of the balance.
pub async fn of_event(conn: &mut Session, inbox_id: InboxId) -> Result<Option<ObservedBalance>> {
    let balance = sqlx::query_as!(
        ObservedBalance,
        r#"SELECT observed_at AS at, amounts AS "amounts: Amounts"
           FROM hookledger.observed_balances WHERE inbox_id = $1"#,
        inbox_id,
    )
    .fetch_optional(conn)
    .await?;
    Ok(balance)
}

/// The events with the first and the last balance that was observed in the span, ends included.
pub async fn first_and_last(
    conn: &mut Session,
    account: &Account,
    span: TimeSpan,
) -> Result<Option<(InboxId, InboxId)>> {
    let row = sqlx::query!(
        "WITH in_span AS NOT MATERIALIZED (
             SELECT inbox_id, observed_at FROM hookledger.observed_balances
             WHERE (provider, account, mode) = ($1, $2, $3) AND observed_at BETWEEN $4 AND $5
         )
         SELECT (SELECT inbox_id FROM in_span ORDER BY observed_at, inbox_id LIMIT 1) AS first,
                (SELECT inbox_id FROM in_span ORDER BY observed_at DESC, inbox_id DESC LIMIT 1) AS last",
        account.provider,
        account.name,
        account.mode.into_str(),
        span.from,
        span.until,
    )
    .fetch_one(conn)
    .await?;
    Ok(row.first.zip(row.last))
}

/// The net of the lines from `since` on, and before `until` if that is given.
pub async fn net_of_lines(
    conn: &mut Session,
    account: &Account,
    since: Timestamp,
    until: Option<Timestamp>,
) -> Result<Amounts> {
    let sums = sqlx::query!(
        r#"SELECT currency AS "currency: Currency", sum(net)::bigint AS "net!"
           FROM hookledger.line_records
           WHERE (provider, account, mode) = ($1, $2, $3)
             AND effective_at >= $4 AND effective_at < coalesce($5::timestamptz, 'infinity')
           GROUP BY currency"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        since,
        until,
    )
    .map(|row| (row.currency, row.net))
    .fetch_all(conn)
    .await?;
    Ok(Amounts::from_iter(sums))
}

/// The journal's `provider_funds`.
pub async fn funds(conn: &mut Session, account: &Account) -> Result<Amounts> {
    let balances = sqlx::query!(
        r#"SELECT currency AS "currency: Currency", balance::bigint AS "balance!"
           FROM hookledger.settlement_balances
           WHERE (provider, account, mode, ledger_account) = ($1, $2, $3, 'provider_funds')"#,
        account.provider,
        account.name,
        account.mode.into_str(),
    )
    .map(|row| (row.currency, row.balance))
    .fetch_all(conn)
    .await?;
    Ok(Amounts::from_iter(balances))
}
