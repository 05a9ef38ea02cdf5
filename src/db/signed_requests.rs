//! The event ID under which each request first came, where a request's ID is not signed.

use std::collections::{BTreeMap, HashMap};

use sqlx::Row;

use super::{BindKeys, Conn, Result, account, column};
use crate::domain::account::Account;

/// A request's fingerprint, and the account that it was sent to.
pub type RequestKey = (String, Account);

/// Notes each request under the ID given for it, unless it has one. Returns the ID that each has. They are
/// sorted, so that two groups never wait on each other.
pub async fn first_ids(
    conn: &mut Conn,
    requests: &BTreeMap<RequestKey, &str>,
) -> Result<HashMap<RequestKey, String>> {
    if requests.is_empty() {
        return Ok(HashMap::new());
    }
    let requests: Vec<_> = requests.iter().collect();
    let rows = sqlx::query(
        "INSERT INTO hookledger.signed_requests AS known (provider, account, mode, fingerprint, event_id)
         SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[])
         ON CONFLICT (fingerprint, provider, account, mode) DO UPDATE SET event_id = known.event_id
         RETURNING provider, account, mode, fingerprint, event_id",
    )
    .bind_accounts(&requests, |((_, account), _)| account)
    .bind(column(&requests, |((fingerprint, _), _)| fingerprint.as_str()))
    .bind(column(&requests, |(_, event_id)| **event_id))
    .fetch_all(conn)
    .await?;
    rows.iter()
        .map(|row| {
            Ok((
                (row.try_get("fingerprint")?, account(row)?),
                row.try_get("event_id")?,
            ))
        })
        .collect()
}
