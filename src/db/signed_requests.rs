//! The event ID under which each request first came, where a request's ID is not signed.

use std::collections::{BTreeMap, HashMap};

use super::columns::{AccountColumns, column};
use super::rows::account_of;
use super::{Result, Session};
use crate::domain::account::{Account, Mode};

/// A request's fingerprint, and the account that it was sent to.
pub type RequestKey = (String, Account);

/// Notes each request under the event ID given for it, unless it has one. Returns the ID that each
/// has. The requests are sorted, so that two groups never wait on each other.
pub async fn first_ids(
    conn: &mut Session,
    requests: &BTreeMap<RequestKey, &str>,
) -> Result<HashMap<RequestKey, String>> {
    if requests.is_empty() {
        return Ok(HashMap::new());
    }

    let accounts = AccountColumns::of(requests.keys().map(|(_, account)| account));
    let fingerprints = column(requests.keys(), |(fingerprint, _)| fingerprint.as_str());
    let event_ids = column(requests.values(), |event_id| *event_id);
    let rows = sqlx::query!(
        r#"INSERT INTO hookledger.signed_requests AS known
               (provider, account, mode, fingerprint, event_id)
           SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[])
           -- This changes nothing, but has a known request returned too.
           ON CONFLICT (fingerprint, provider, account, mode) DO UPDATE
           SET event_id = known.event_id
           RETURNING provider, account, mode AS "mode: Mode", fingerprint, event_id"#,
        accounts.provider as _,
        accounts.account as _,
        accounts.mode as _,
        fingerprints as _,
        event_ids as _,
    )
    .fetch_all(conn)
    .await?;

    let mut first_ids = HashMap::with_capacity(rows.len());
    for row in rows {
        let request = (row.fingerprint, account_of!(row));
        first_ids.insert(request, row.event_id);
    }
    Ok(first_ids)
}
