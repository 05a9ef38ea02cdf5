//! Reading and saving lines and payouts. A record's fields are its columns, so it travels as JSON.

use crate::db::columns::{column, json_text};
use crate::db::{Result, Session, Tx};
use crate::domain::account::Account;
use crate::domain::facts::Facts;
use crate::domain::settlement::facts::SettlementFacts;
use crate::domain::settlement::line::LineRecord;
use crate::domain::settlement::payout::PayoutRecord;
use crate::domain::settlement::records::{RecordIds, Records};
use crate::domain::{InboxId, Timestamp};

/// Those of these lines and payouts that are stored.
pub async fn read(conn: &mut Session, account: &Account, ids: &RecordIds) -> Result<Records> {
    let mut records = Records::default();
    for record in read_lines(conn, account, &column(&ids.lines, String::as_str)).await? {
        records.lines.insert(record.line.line_id.clone(), record);
    }
    for record in read_payouts(conn, account, &column(&ids.payouts, String::as_str)).await? {
        let id = record.payout.payout_id.clone();
        records.payouts.insert(id, record);
    }
    Ok(records)
}

async fn read_lines(
    conn: &mut Session,
    account: &Account,
    ids: &[&str],
) -> Result<Vec<LineRecord>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let lines = sqlx::query_scalar!(
        r#"SELECT to_json(l) AS "record!: LineRecord"
           FROM unnest($4::text[]) AS wanted (id),
                LATERAL (SELECT * FROM hookledger.line_records
                         WHERE (line_id, provider, account, mode) = (wanted.id, $1, $2, $3)
                         OFFSET 0) l"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        ids as _,
    )
    .fetch_all(conn)
    .await?;
    Ok(lines)
}

pub async fn read_payouts(
    conn: &mut Session,
    account: &Account,
    ids: &[&str],
) -> Result<Vec<PayoutRecord>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let payouts = sqlx::query_scalar!(
        r#"SELECT to_json(p) AS "record!: PayoutRecord"
           FROM unnest($4::text[]) AS wanted (id),
                LATERAL (SELECT * FROM hookledger.payout_records
                         WHERE (payout_id, provider, account, mode) = (wanted.id, $1, $2, $3)
                         OFFSET 0) p"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        ids as _,
    )
    .fetch_all(conn)
    .await?;
    Ok(payouts)
}

pub async fn save_lines(tx: &mut Tx, account: &Account, lines: &[&LineRecord]) -> Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "INSERT INTO hookledger.line_records
             (provider, account, mode, line_id, kind, provider_type, effective_at, currency,
              gross, fee, fee_tax, tax_withheld, net,
              original_amount, original_currency, payment_id, payout_id, about_payout,
              is_provisional, told_at, payout_told_at, inbox_ids)
         SELECT $1, $2, $3, line_id, kind, provider_type, effective_at, currency,
                gross, fee, coalesce(fee_tax, 0), coalesce(tax_withheld, 0), net,
                original_amount, original_currency, payment_id, payout_id, about_payout,
                coalesce(is_provisional, false), told_at, payout_told_at, inbox_ids
         FROM json_populate_recordset(NULL::hookledger.line_records, $4::text::json)
         ON CONFLICT (line_id, provider, account, mode) DO UPDATE
         SET kind = excluded.kind, provider_type = excluded.provider_type,
             effective_at = excluded.effective_at, currency = excluded.currency,
             gross = excluded.gross, fee = excluded.fee, fee_tax = excluded.fee_tax,
             tax_withheld = excluded.tax_withheld, net = excluded.net,
             original_amount = excluded.original_amount,
             original_currency = excluded.original_currency, payment_id = excluded.payment_id,
             payout_id = excluded.payout_id, about_payout = excluded.about_payout,
             is_provisional = excluded.is_provisional, told_at = excluded.told_at,
             payout_told_at = excluded.payout_told_at, inbox_ids = excluded.inbox_ids",
        account.provider,
        account.name,
        account.mode.into_str(),
        json_text(&lines),
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

pub async fn save_payouts(tx: &mut Tx, account: &Account, payouts: &[&PayoutRecord]) -> Result<()> {
    if payouts.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "INSERT INTO hookledger.payout_records
             (provider, account, mode, payout_id, status, currency, amount, created_at,
              arrival_date, bank_references, members, goes_to_bank, told_at, inbox_ids)
         SELECT $1, $2, $3, payout_id, status, currency, amount, created_at,
                arrival_date, bank_references, members, goes_to_bank, told_at, inbox_ids
         FROM json_populate_recordset(NULL::hookledger.payout_records, $4::text::json)
         ON CONFLICT (payout_id, provider, account, mode) DO UPDATE
         SET status = excluded.status, currency = excluded.currency, amount = excluded.amount,
             created_at = excluded.created_at, arrival_date = excluded.arrival_date,
             bank_references = excluded.bank_references, members = excluded.members,
             goes_to_bank = excluded.goes_to_bank, told_at = excluded.told_at,
             inbox_ids = excluded.inbox_ids",
        account.provider,
        account.name,
        account.mode.into_str(),
        json_text(&payouts),
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Deletes the lines and payouts of which no event tells any more.
pub async fn delete(tx: &mut Tx, account: &Account, gone: &RecordIds) -> Result<()> {
    if gone.lines.is_empty() && gone.payouts.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "WITH lines AS (
             DELETE FROM hookledger.line_records
             WHERE line_id = ANY ($4) AND (provider, account, mode) = ($1, $2, $3)
         )
         DELETE FROM hookledger.payout_records
         WHERE payout_id = ANY ($5) AND (provider, account, mode) = ($1, $2, $3)",
        account.provider,
        account.name,
        account.mode.into_str(),
        column(&gone.lines, String::as_str) as _,
        column(&gone.payouts, String::as_str) as _,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// The settlement facts that these events have given, and that still count.
pub async fn facts_of(
    conn: &mut Session,
    inbox_ids: &[InboxId],
) -> Result<Vec<(InboxId, SettlementFacts)>> {
    let rows = sqlx::query!(
        r#"SELECT inbox_id, evidence AS "facts!: Facts"
           FROM hookledger.outcomes
           WHERE inbox_id = ANY ($1) AND evidence IS NOT NULL AND status <> 'discarded'"#,
        inbox_ids,
    )
    .fetch_all(conn)
    .await?;

    let mut found = Vec::new();
    for row in rows {
        if let Facts::Settlement { settlement } = row.facts {
            found.push((row.inbox_id, settlement));
        }
    }
    Ok(found)
}

/// The time of the first provisional line from `since` on.
pub async fn first_provisional(
    conn: &mut Session,
    account: &Account,
    since: Timestamp,
) -> Result<Option<Timestamp>> {
    let first = sqlx::query_scalar!(
        "SELECT min(effective_at) FROM hookledger.line_records
         WHERE (provider, account, mode) = ($1, $2, $3) AND effective_at >= $4
           AND is_provisional AND kind <> 'payout'",
        account.provider,
        account.name,
        account.mode.into_str(),
        since,
    )
    .fetch_one(conn)
    .await?;
    Ok(first)
}
