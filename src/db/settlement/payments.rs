//! What the ledger and the lines say of some payments.

use std::collections::HashMap;

use crate::db::{Result, Session};
use crate::domain::account::Account;
use crate::domain::ledger::Movement;
use crate::domain::money::Currency;
use crate::domain::settlement::line::LineKind;
use crate::domain::settlement::settled::{Moved, PaymentSettlement};
use crate::domain::settlement::start::Start;

/// Each of these payments that has a transfer or a line.
pub async fn read(
    conn: &mut Session,
    account: &Account,
    ids: &[String],
    start: Start,
) -> Result<HashMap<String, PaymentSettlement>> {
    let mut payments = HashMap::<String, PaymentSettlement>::new();

    let transfers = sqlx::query!(
        r#"SELECT payment_id AS "payment_id!", split_part(kind, '_', 1) AS "movement!: Movement",
                  CASE WHEN debit_account = 'provider_balance' THEN amount ELSE -amount END AS "amount!",
                  currency AS "currency!: Currency", effective_at AS "effective_at!", inbox_id AS "inbox_id!"
           FROM unnest($4::text[]) AS wanted (name),
                LATERAL (SELECT * FROM hookledger.ledger_transfers WHERE payment_id = wanted.name OFFSET 0) t
           WHERE (provider, account, mode) = ($1, $2, $3)"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        ids,
    )
    .fetch_all(&mut *conn)
    .await?;
    for row in transfers {
        let moved = Moved {
            movement: row.movement,
            currency: row.currency,
            amount: row.amount,
            at: row.effective_at,
        };
        let payment = payments.entry(row.payment_id).or_default();
        payment.add_transfer(moved, start);
        payment.last_inbox_id = payment.last_inbox_id.max(Some(row.inbox_id));
    }

    let lines = sqlx::query!(
        r#"SELECT payment_id AS "payment_id!", kind AS "kind!: LineKind",
                  coalesce(original_amount, gross) AS "amount!",
                  coalesce(original_currency, currency) AS "currency!: Currency",
                  effective_at AS "effective_at!",
                  coalesce((SELECT status = 'pending' FROM hookledger.payment_records p
                            WHERE (p.payment_id, p.provider, p.account, p.mode) = (l.payment_id, $1, $2, $3)),
                           false) AS "is_pending!"
           FROM unnest($4::text[]) AS wanted (name),
                LATERAL (SELECT * FROM hookledger.line_records WHERE payment_id = wanted.name OFFSET 0) l
           WHERE (provider, account, mode) = ($1, $2, $3)"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        ids,
    )
    .fetch_all(conn)
    .await?;
    for row in lines {
        let Some(movement) = row.kind.movement() else {
            continue;
        };
        let moved = Moved {
            movement,
            currency: row.currency,
            amount: row.amount,
            at: row.effective_at,
        };
        let payment = payments.entry(row.payment_id).or_default();
        payment.add_line(moved, start.covers_movement(row.effective_at));
        payment.is_pending = row.is_pending;
    }
    Ok(payments)
}
