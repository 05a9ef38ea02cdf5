//! Postgres alone, writing the rows of a Hookledger run again into the same tables: from two sessions, 400
//! events a transaction, with nothing sent over a socket and nothing read or decided.

use std::time::Instant;

use anyhow::Result;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::figures::Measured;
use crate::scenarios::{ACKNOWLEDGED, BOOKED, SUSTAINED};
use crate::site::Site;

const BATCH: i64 = 400;

/// Each table, and what puts one of its rows into a batch. `+ 0` keeps the planner off the primary key.
const STORED: [(&str, &str); 2] = [
    ("events", "t.id"),
    (
        "bodies",
        "(SELECT id FROM hookledger.events WHERE body_id = t.id)",
    ),
];
const BOOKS: [(&str, &str); 4] = [
    ("outcomes", "t.inbox_id"),
    (
        "payment_records",
        "(SELECT min(inbox_id + 0) FROM hookledger.outcomes WHERE payment_id = t.payment_id)",
    ),
    ("messages", "t.inbox_id"),
    ("ledger_transfers", "t.inbox_id"),
];

async fn execute(db: &mut PgConnection, sql: String) -> Result<()> {
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(db).await?;
    Ok(())
}

/// The site's service has stopped.
pub async fn measure(site: &mut Site<'_>) -> Result<Measured> {
    let (last, events): (i64, i64) =
        sqlx::query_as("SELECT max(id), count(*) FROM hookledger.events")
            .fetch_one(&mut site.db)
            .await?;
    execute(
        &mut site.db,
        "CREATE INDEX floor_bodies ON hookledger.events (body_id)".into(),
    )
    .await?;
    for (table, place) in STORED.iter().chain(&BOOKS) {
        // The copy is not compressed, so that compressing it is part of the work.
        let plain = if *table == "bodies" {
            "t.body := t.body || ''::bytea;"
        } else {
            ""
        };
        let copy = format!(
            "CREATE UNLOGGED TABLE {table} (batch bigint, LIKE hookledger.{table}) WITH (toast_tuple_target = 8160);
             DO $$ DECLARE t hookledger.{table}; BEGIN FOR t IN SELECT * FROM hookledger.{table} ORDER BY 1 LOOP
                 {plain} INSERT INTO {table} SELECT {place} / {BATCH}, t.*;
             END LOOP; END $$;
             CREATE INDEX ON {table} (batch); ANALYZE {table}"
        );
        execute(&mut site.db, copy).await?;
    }
    let tables = STORED
        .iter()
        .chain(&BOOKS)
        .map(|(table, _)| format!("hookledger.{table}"))
        .collect::<Vec<_>>()
        .join(", ");
    let empty = format!(
        "DROP INDEX hookledger.floor_bodies; SET session_replication_role = replica;
         TRUNCATE {tables}, hookledger.balance_slots, hookledger.queue; RESET session_replication_role"
    );
    execute(&mut site.db, empty).await?;

    let queue = "INSERT INTO hookledger.queue SELECT id, 0 FROM events WHERE batch = $1";
    let stored = events as f64 / write(site, &STORED, queue, last).await?;
    let dequeue = format!(
        "DELETE FROM hookledger.queue WHERE inbox_id >= $1 * {BATCH} AND inbox_id < ($1 + 1) * {BATCH}"
    );
    let booked = events as f64 / write(site, &BOOKS, &dequeue, last).await?;
    Ok(vec![
        (ACKNOWLEDGED.into(), stored),
        (BOOKED.into(), booked),
        (SUSTAINED.into(), 1.0 / (1.0 / stored + 1.0 / booked)),
    ])
}

/// Returns the seconds that it took.
async fn write(
    site: &mut Site<'_>,
    tables: &[(&str, &str)],
    queueing: &str,
    last: i64,
) -> Result<f64> {
    let mut inserts = Vec::new();
    for (table, _) in tables {
        let columns = "SELECT string_agg(attname, ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 1";
        let columns: String = sqlx::query_scalar(columns)
            .bind(table)
            .fetch_one(&mut site.db)
            .await?;
        inserts.push(format!(
            "new_{table} AS (INSERT INTO hookledger.{table} OVERRIDING SYSTEM VALUE SELECT {columns} FROM public.{table} WHERE batch = $1)"
        ));
    }
    let statement = &format!("WITH {} {queueing}", inserts.join(", "));
    site.rest().await?;
    let session = async |first: i64| {
        let mut db = PgConnection::connect(&site.url).await?;
        execute(&mut db, "SET enable_seqscan = off; SET jit = off".into()).await?;
        for batch in (first..=last / BATCH).step_by(2) {
            sqlx::query(AssertSqlSafe(statement.as_str()))
                .bind(batch)
                .execute(&mut db)
                .await?;
        }
        anyhow::Ok(())
    };
    let started = Instant::now();
    tokio::try_join!(session(0), session(1))?;
    Ok(started.elapsed().as_secs_f64())
}
