//! What keeps Postgres from clearing the queue's finished rows.

use super::{Result, Session};
use crate::domain::Timestamp;

pub struct OldTransaction {
    pub since: Timestamp,
    /// Like `the transaction of process 4711 in the database shop`.
    pub holder: String,
}

/// The oldest thing that holds finished rows back.
///
/// Any transaction in this database counts, and in another database any that has written. So do
/// prepared transactions, and standbys and slots that hold rows back.
///
/// Postgres gives no time for some of those, nor for another role's session. Such a holder is at
/// least as old as the first minute of our traffic that was written after it began.
pub async fn oldest(conn: &mut Session) -> Result<Option<OldTransaction>> {
    let oldest = sqlx::query_as!(
        OldTransaction,
        r#"WITH holders AS (
               SELECT xact_start AS since,
                      greatest(age(backend_xid), age(backend_xmin)) AS age,
                      format('the transaction of process %s', pid)
                          || coalesce(' in the database ' || datname, ' for a standby') AS holder
               FROM pg_stat_activity
               WHERE (datname = current_database() OR datname IS NULL OR backend_xid IS NOT NULL)
                 AND coalesce(backend_type IN ('client backend', 'walsender'), usename IS NOT NULL)
                 AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
               UNION ALL
               SELECT prepared, NULL, format('the prepared transaction %s', gid)
               FROM pg_prepared_xacts
               UNION ALL
               SELECT NULL, age(xmin), format('the replication slot %s', slot_name)
               FROM pg_replication_slots
           )
           SELECT holder AS "holder!", since AS "since!"
           FROM (
               SELECT holder,
                      coalesce(since, (SELECT least(min(minute) + interval '1 minute', now())
                                       FROM hookledger.traffic
                                       WHERE holders.age IS NOT NULL
                                         AND minute > now() - interval '1 day'
                                         AND age(xmin) <= holders.age
                                       HAVING count(*) > 0)) AS since
               FROM holders
           ) dated
           WHERE since IS NOT NULL
           ORDER BY since
           LIMIT 1"#
    )
    .fetch_optional(conn)
    .await?;
    Ok(oldest)
}
