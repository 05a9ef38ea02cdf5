//! How quickly `audit` runs and the admin port answers once much is stored.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hookledger::testkit::sandbox::Postgres;
use sqlx::{Executor, PgConnection};

use crate::client::Connection;
use crate::endurance::fill;
use crate::process;
use crate::service::{Receiver, SECRET, Service};
use crate::site::{Site, need_disk};

/// Gives the other lists something to hold: a delivery of each payment message, and rare bad events.
const FILL: &str = "
    INSERT INTO hookledger.deliveries (outbox_id, destination, status, attempts)
    SELECT id, 'app', CASE WHEN id % 5000 = 0 THEN 'failed' ELSE 'succeeded' END, 1 FROM hookledger.messages WHERE data IS NOT NULL;
    UPDATE hookledger.outcomes SET status = 'failed', reason = 'format' WHERE inbox_id % 1000 = 0;
    INSERT INTO hookledger.conflicts (inbox_id, content_hash, endpoint) SELECT id, '', endpoint FROM hookledger.events WHERE id % 1000 = 0;
    INSERT INTO hookledger.mismatches (provider, account, mode, payment_id, kind)
    SELECT provider, account, mode, payment_id, 'wrong_amount' FROM hookledger.payments WHERE id % 500 = 0";

pub async fn run(postgres: &Postgres) -> Result<()> {
    need_disk(10)?;
    let mut site = Site::new(postgres, Receiver::Hookledger).await?;
    let service = site.serve("all").await?;
    fill(&mut site, &service, 1_000_000).await?;
    site.check().await?;
    audit(&service).await?;
    browse(&service, &mut site.db).await
}

async fn audit(service: &Service) -> Result<()> {
    let usage = process::run_measured(service.command("audit")).await?;
    ensure!(usage.status.success(), "the audit failed");
    println!(
        "Audit               {:.1?}, peak RSS {:.1} MB",
        usage.time,
        usage.peak_bytes as f64 / 1e6
    );
    Ok(())
}

async fn browse(service: &Service, db: &mut PgConnection) -> Result<()> {
    db.execute(FILL).await?;
    db.execute("ANALYZE").await?;
    let (id, payment, order, event): (i64, String, String, String) = sqlx::query_as(
        "SELECT id, payment_id, reference, (SELECT min(event_id) FROM hookledger.inbox WHERE payment_id = p.payment_id)
         FROM hookledger.payments p ORDER BY id OFFSET 100 LIMIT 1",
    )
    .fetch_one(&mut *db)
    .await?;
    let paths = format!(
        "events events?cursor=5000 events?status=failed events?status=succeeded events?status=processing events?search={event}
         events?search={payment} events?search={order} events?search=unknown events?payment={payment} events/5000
         payments payments?status=refunded payments?reference={order} payments/{id} transfers transfers?payment={payment} balances
         dead-letters dead-letters/causes conflicts mismatches deliveries deliveries?failed=true deliveries?payment={payment}
         refusals actions status messages events?event_type=unknown events?text=unknown-text"
    );
    let mut connection = Connection::open(service.admin).await?;
    for path in paths
        .split_whitespace()
        .map(|path| format!("/api/v1/{path}"))
        .chain(["/metrics".to_owned()])
    {
        let request = format!(
            "GET {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {SECRET}\r\n\r\n"
        );
        let mut slowest = Duration::ZERO;
        for _ in 0..3 {
            let started = Instant::now();
            ensure!(
                connection.ask(request.as_bytes()).await? == 200,
                "{path} failed"
            );
            slowest = slowest.max(started.elapsed());
        }
        println!("{:>8.1} ms  {path}", slowest.as_secs_f64() * 1000.0);
    }

    let plan =
        "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'events'";
    let mut rows_read = Vec::new();
    for _ in 0..2 {
        connection
            .ask(b"GET /metrics HTTP/1.1\r\nhost: localhost\r\n\r\n")
            .await?;
        // Idle sessions report their statistics within ten seconds.
        tokio::time::sleep(Duration::from_secs(11)).await;
        rows_read.push(
            sqlx::query_scalar::<_, i64>(plan)
                .fetch_one(&mut *db)
                .await?,
        );
    }
    println!(
        "A scrape read {} rows of the inbox",
        rows_read[1] - rows_read[0]
    );
    Ok(())
}
