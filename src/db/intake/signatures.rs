//! Signatures that would also fit a forged body, and so are good for one body only.

use std::collections::HashSet;

use sha2::{Digest, Sha256};

use crate::db::{Result, Session};
use crate::domain::Timestamp;
use crate::providers::arrival::Arrival;

#[derive(Default)]
struct SignatureColumns<'a> {
    /// The arrival's index in its group.
    arrival_index: Vec<i32>,
    id: Vec<&'a str>,
    provider: Vec<&'a str>,
    body_sha256: Vec<[u8; 32]>,
    expires_at: Vec<Timestamp>,
}

impl<'a> SignatureColumns<'a> {
    /// Leaves out the arrivals that have no such signature.
    fn of(arrivals: &[&'a Arrival]) -> Self {
        let mut columns = Self::default();
        for (arrival_index, arrival) in arrivals.iter().enumerate() {
            let Some(signature) = &arrival.single_use else {
                continue;
            };
            let Some(event) = arrival.events().first() else {
                continue;
            };
            columns.arrival_index.push(arrival_index as i32);
            columns.id.push(&signature.id);
            columns.provider.push(&event.account.provider);
            columns
                .body_sha256
                .push(Sha256::digest(arrival.body()).into());
            columns.expires_at.push(signature.expires_at);
        }
        columns
    }
}

/// Notes the body that each such signature came with. Returns the indexes of the arrivals whose
/// signatures have come with another body before.
pub async fn reused_signatures(
    conn: &mut Session,
    arrivals: &[&Arrival],
) -> Result<HashSet<usize>> {
    let columns = SignatureColumns::of(arrivals);
    if columns.id.is_empty() {
        return Ok(HashSet::new());
    }

    let arrival_indexes = sqlx::query_scalar!(
        r#"WITH used AS (
               SELECT *
               FROM unnest($1::int[], $2::text[], $3::text[], $4::bytea[], $5::timestamptz[])
                   AS u (place, id, provider, sha256, expires_at)
           ), standing AS (
               -- Sorted, so that two groups never wait on each other. Within a group, too, the
               -- first body stands.
               INSERT INTO hookledger.used_signatures AS known
               SELECT DISTINCT ON (id, provider) id, provider, sha256, expires_at
               FROM used
               ORDER BY id, provider, place
               ON CONFLICT (id, provider) DO UPDATE
               SET expires_at = greatest(known.expires_at, excluded.expires_at)
               RETURNING id, provider, sha256
           )
           SELECT place AS "place!"
           FROM used
           JOIN standing USING (id, provider)
           WHERE used.sha256 <> standing.sha256"#,
        &columns.arrival_index,
        columns.id as _,
        columns.provider as _,
        columns.body_sha256 as _,
        &columns.expires_at,
    )
    .fetch_all(conn)
    .await?;
    Ok(arrival_indexes
        .into_iter()
        .map(|arrival_index| arrival_index as usize)
        .collect())
}
