//! What is stored here, to be compared with what the provider says.

use std::collections::{HashMap, HashSet};

use crate::db::{Result, Session, events};
use crate::domain::InboxId;
use crate::domain::account::Account;
use crate::domain::billing::links::OwnLinks;
use crate::domain::five_checks::Check;
use crate::domain::money::Currency;
use crate::domain::payment::state::{Amounts, PaymentState, PaymentStatus};

/// How many of the newest events show which types an account receives.
const EVENTS_SEARCHED_FOR_TYPES: i64 = 1_000_000;

/// Our side of one payment.
pub struct PaymentSummary {
    /// Only its status, currency and amounts are read.
    pub state: PaymentState,
    pub revision: i64,
    /// What its own events have named. `None` if that cannot be read.
    pub links: Option<OwnLinks>,
    /// The kinds of its open mismatches.
    pub open_mismatches: Vec<String>,
}

/// The payments with these IDs or aliases, by the name that was asked for.
pub async fn payment_summaries(
    conn: &mut Session,
    account: &Account,
    names: &[&str],
) -> Result<HashMap<String, PaymentSummary>> {
    let rows = sqlx::query!(
        r#"SELECT n.payment_id AS name,
                  p.status AS "status!: PaymentStatus",
                  p.currency AS "currency: Currency",
                  p.captured AS "captured!", p.refunded AS "refunded!", p.disputed AS "disputed!",
                  p.revision AS "revision!",
                  coalesce(p.memory #>> '{facts,links}', '{}') AS "links!",
                  ARRAY(SELECT kind FROM hookledger.mismatches
                        WHERE resolved_at IS NULL
                          AND (payment_id, provider, account, mode) = (p.payment_id, $1, $2, $3))
                      AS "open_mismatches!"
           FROM hookledger.payment_records n,
           LATERAL (SELECT * FROM hookledger.payment_records
                    WHERE (payment_id, provider, account, mode)
                        = (coalesce(n.alias_of, n.payment_id), $1, $2, $3)
                      AND alias_of IS NULL
                    OFFSET 0) p
           WHERE (n.provider, n.account, n.mode) = ($1, $2, $3) AND n.payment_id = ANY ($4)"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        names as _,
    )
    .fetch_all(conn)
    .await?;

    let mut by_name = HashMap::new();
    for row in rows {
        let state = PaymentState {
            status: row.status,
            currency: row.currency,
            amounts: Amounts {
                captured: row.captured,
                refunded: row.refunded,
                disputed: row.disputed,
            },
            ..PaymentState::default()
        };
        by_name.insert(
            row.name,
            PaymentSummary {
                state,
                revision: row.revision,
                links: serde_json::from_str(&row.links).ok(),
                open_mismatches: row.open_mismatches,
            },
        );
    }
    Ok(by_name)
}

/// How many of the account's mismatches are open. Those of settlement are left out, since no
/// comparison of payments can close them.
pub async fn open_mismatches(conn: &mut Session, account: &Account) -> Result<i64> {
    let count = sqlx::query_scalar!(
        r#"SELECT count(*) AS "count!"
           FROM hookledger.mismatches
           WHERE (provider, account, mode) = ($1, $2, $3) AND resolved_at IS NULL
             AND kind <> ALL ($4)"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        Check::all_kinds() as _,
    )
    .fetch_one(conn)
    .await?;
    Ok(count)
}

/// Which of these events the account has. An event also counts if it came under a sub-account's
/// key, as an organisation's events do.
pub async fn known_events(
    conn: &mut Session,
    account: &Account,
    event_ids: &[String],
) -> Result<HashSet<String>> {
    let known = sqlx::query_scalar!(
        "SELECT event_id
         FROM hookledger.events
         WHERE (provider, mode) = ($1, $3)
           AND $2 IN (account, split_part(account, '/', 1))
           AND event_id = ANY ($4)",
        account.provider,
        account.name,
        account.mode.into_str(),
        event_ids,
    )
    .fetch_all(conn)
    .await?;
    Ok(HashSet::from_iter(known))
}

/// The types of the account's recent webhooks. Sub-accounts share a subscription, so they count
/// together.
pub async fn received_types(conn: &mut Session, account: &Account) -> Result<HashSet<String>> {
    let after = events::nth_before(conn, InboxId::MAX, EVENTS_SEARCHED_FOR_TYPES).await?;
    let types = sqlx::query_scalar!(
        r#"SELECT DISTINCT event_type AS "event_type!"
           FROM hookledger.events
           WHERE id > $4
             AND source = 'webhook'
             AND event_type IS NOT NULL
             AND (provider, split_part(account, '/', 1), mode) = ($1, split_part($2, '/', 1), $3)"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        after,
    )
    .fetch_all(conn)
    .await?;
    Ok(HashSet::from_iter(types))
}
