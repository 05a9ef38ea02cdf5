//! The sums of each payout's lines, and which payouts a sync has to ask about.

use std::collections::HashMap;

use crate::db::{Result, Session, Tx};
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::settlement::checks::PayoutLines;

/// The sums of the lines of each of these payouts that is stored.
pub async fn sum_lines(
    conn: &mut Session,
    account: &Account,
    ids: &[String],
    start_at: Timestamp,
) -> Result<HashMap<String, PayoutLines>> {
    let sums = sqlx::query!(
        r#"SELECT p.payout_id AS "payout_id!", p.were_listed AS "were_listed!", members.net,
                  members.count AS "count!", own.gross AS "own_gross!", own.fee AS "own_fee!",
                  (p.lines_net, p.line_count) IS NOT DISTINCT FROM (members.net, members.count) AS "are_stored!"
           FROM unnest($4::text[]) AS wanted (name),
                LATERAL (SELECT * FROM hookledger.payout_records
                         WHERE (payout_id, provider, account, mode) = (wanted.name, $1, $2, $3)
                         OFFSET 0) p,
                LATERAL (SELECT sum(net)::bigint AS net, count(*) AS count
                         FROM hookledger.line_records
                         WHERE payout_id = p.payout_id AND currency = p.currency
                           AND (provider, account, mode) = ($1, $2, $3)) members,
                LATERAL (SELECT coalesce(sum(gross) FILTER (WHERE effective_at >= $5), 0)::bigint AS gross,
                                coalesce(sum(fee + fee_tax) FILTER (WHERE gross = -p.amount), 0)::bigint AS fee
                         FROM hookledger.line_records
                         WHERE about_payout = p.payout_id AND currency = p.currency AND kind = 'payout'
                           AND (provider, account, mode) = ($1, $2, $3)) own"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        ids,
        start_at,
    )
    .map(|row| {
        let lines = PayoutLines {
            members_net: row.net,
            member_count: row.count,
            are_stored: row.are_stored,
            were_listed: row.were_listed,
            own_gross: row.own_gross,
            own_fee: row.own_fee,
        };
        (row.payout_id, lines)
    })
    .fetch_all(conn)
    .await?;
    Ok(HashMap::from_iter(sums))
}

/// Stores the sums that the view `payouts` shows.
pub async fn save_sums(tx: &mut Tx, account: &Account, id: &str, lines: PayoutLines) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.payout_records SET lines_net = $5, line_count = $6
         WHERE (payout_id, provider, account, mode) = ($4, $1, $2, $3)",
        account.provider,
        account.name,
        account.mode.into_str(),
        id,
        lines.members_net,
        lines.member_count,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// The next payout after this ID that may have changed since we last heard of it: a recent one that
/// is unfinished or has no reference yet, one that has come back, or one that only its line names.
pub async fn next_to_refresh(
    conn: &mut Session,
    account: &Account,
    after: &str,
) -> Result<Option<String>> {
    let id = sqlx::query_scalar!(
        "(SELECT payout_id FROM hookledger.payout_records
          WHERE (provider, account, mode) = ($1, $2, $3) AND payout_id > $4
            AND created_at > now() - interval '45 days'
            AND (status = 'pending'
                 OR status = 'paid' AND members = 'not_yet'
                 OR status = 'paid' AND bank_references = '{}' AND bank_entry_id IS NULL
                    AND arrival_date >= current_date - 10))
         UNION
         (SELECT about_payout FROM hookledger.line_records l
          WHERE (provider, account, mode) = ($1, $2, $3) AND about_payout > $4
            AND coalesce((SELECT status IN ('pending', 'paid') AND l.gross = amount
                          FROM hookledger.payout_records
                          WHERE (payout_id, provider, account, mode) = (l.about_payout, $1, $2, $3)),
                         true)
          ORDER BY about_payout
          LIMIT 1)
         ORDER BY 1
         LIMIT 1",
        account.provider,
        account.name,
        account.mode.into_str(),
        after,
    )
    .fetch_optional(conn)
    .await?;
    Ok(id.flatten())
}

/// The next payout after this ID whose lines the API has to list: one that has left since the
/// start and was never asked about, or one since `since` whose lines do not add up.
pub async fn next_to_list(
    conn: &mut Session,
    account: &Account,
    after: &str,
    since: Timestamp,
) -> Result<Option<String>> {
    let id = sqlx::query_scalar!(
        "SELECT payout_id
         FROM hookledger.payout_records JOIN hookledger.settlement_accounts USING (provider, account, mode)
         WHERE (provider, account, mode) = ($1, $2, $3) AND payout_id > $4
           AND members = 'listed' AND created_at >= start_at
           AND (NOT were_listed OR created_at >= $5 AND lines_net IS DISTINCT FROM amount)
         ORDER BY payout_id
         LIMIT 1",
        account.provider,
        account.name,
        account.mode.into_str(),
        after,
        since,
    )
    .fetch_optional(conn)
    .await?;
    Ok(id)
}

/// Notes that the API has listed all of a payout's lines, and has the two compared.
pub async fn note_listed(conn: &mut Session, account: &Account, id: &str) -> Result<()> {
    sqlx::query!(
        "WITH noted AS (
             UPDATE hookledger.payout_records SET were_listed = true
             WHERE (payout_id, provider, account, mode) = ($4, $1, $2, $3)
             RETURNING provider, account, mode, payout_id
         )
         INSERT INTO hookledger.settlement_work (provider, account, mode, kind, entity_id)
         SELECT provider, account, mode, 'payout', payout_id FROM noted",
        account.provider,
        account.name,
        account.mode.into_str(),
        id,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Each payout that the account's lines name, with the time of the last of those.
pub async fn last_lines(conn: &mut Session, account: &Account) -> Result<Vec<(String, Timestamp)>> {
    let payouts = sqlx::query!(
        r#"SELECT coalesce(payout_id, about_payout) AS "payout_id!", max(effective_at) AS "at!"
           FROM hookledger.line_records
           WHERE (provider, account, mode) = ($1, $2, $3) AND effective_at > '-infinity'
             AND coalesce(payout_id, about_payout) IS NOT NULL
           GROUP BY 1"#,
        account.provider,
        account.name,
        account.mode.into_str(),
    )
    .map(|row| (row.payout_id, row.at))
    .fetch_all(conn)
    .await?;
    Ok(payouts)
}
