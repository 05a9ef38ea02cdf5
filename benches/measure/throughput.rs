//! The whole path, from a signed POST to the ledger.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use hookledger::sandbox::Postgres;
use sqlx::{Connection, PgConnection};

use crate::service::Service;
use crate::workload::{Balances, Workload};
use crate::{client, process};

/// How long the queue may stay the same length before the run counts as stuck.
const STALL_LIMIT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// Distinct events to post. All are held in memory, at about 3.5 KB each
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..))]
    events: u32,
    /// Keep-alive connections, each with one request at a time
    #[arg(long, default_value_t = 64, value_parser = clap::value_parser!(u16).range(1..))]
    connections: u16,
    /// Then time `hookledger audit` on what was stored
    #[arg(long)]
    audit: bool,
    /// Then time the admin API's lists and searches, and a scrape of the metrics
    #[arg(long)]
    reading: bool,
}

pub async fn run(args: &Args, postgres: &Postgres) -> Result<()> {
    let url = postgres.url("postgres");
    let service = Service::start(&url, "", &[]).await?;
    let db = &mut PgConnection::connect(&url).await?;
    let postmaster = postgres.pid().context("Postgres is not running")?;
    let cpu_seconds = || -> Result<[f64; 3]> {
        let generator = process::cpu_seconds(std::process::id())?;
        Ok([generator, process::cpu_seconds(service.pid())?, process::family_cpu_seconds(postmaster)?])
    };

    let started = Instant::now();
    let workload = Arc::new(Workload::render(args.events as usize));
    let rendering = started.elapsed();
    let (disk_before, cpu_before) = (disk_bytes(db).await?, cpu_seconds()?);

    let started = Instant::now();
    let answers = client::post_all(service.address, &workload, args.connections).await?;
    let acknowledging = started.elapsed();
    wait_for_empty_queue(db).await?;
    let booking = started.elapsed();
    let cpu_after = cpu_seconds()?;

    check_ledger(db, &workload).await?;
    let (events, requests) = (workload.events as f64, workload.requests.len());
    let percentile = |percent: usize| answers.times[(requests - 1) * percent / 100];
    let [generator, server, database] = [0, 1, 2].map(|i| cpu_after[i] - cpu_before[i]);
    let disk = (disk_bytes(db).await? - disk_before) as f64;
    println!("Events              {events} of {} payments, in {requests} requests", workload.payments);
    println!("Connections         {}", args.connections);
    println!("Mean body           {:.0} bytes", workload.body_bytes as f64 / events);
    println!("Rendered and signed {:.0} events/s, before the run", events / rendering.as_secs_f64());
    println!("Acknowledged        {:.0} requests/s", requests as f64 / acknowledging.as_secs_f64());
    println!("Answer time         p50 {:.1?}, p99 {:.1?}", percentile(50), percentile(99));
    println!("Retried after 503   {}", answers.retries);
    println!("POST to ledger      {:.0} events/s", events / booking.as_secs_f64());
    println!("Service peak RSS    {:.1} MB", process::peak_rss_bytes(service.pid())? as f64 / 1e6);
    println!("Disk                {:.0} bytes an event, without WAL", disk / events);
    println!("CPU seconds         generator {generator:.1}, service {server:.1}, Postgres {database:.1}");
    println!("Ledger              equals the provider's truth");
    drop(workload);
    if args.audit {
        audit(&service).await?;
    }
    if args.reading { crate::reading::run(&service, db).await } else { Ok(()) }
}

async fn audit(service: &Service) -> Result<()> {
    let (started, mut peak) = (Instant::now(), 0);
    let mut audit = service.command("audit").spawn()?;
    let status = loop {
        peak = process::peak_rss_bytes(audit.id()).unwrap_or(peak);
        match audit.try_wait()? {
            Some(status) => break status,
            None => tokio::time::sleep(Duration::from_millis(20)).await,
        }
    };
    ensure!(status.success(), "the audit failed");
    println!("Audit               {:.1?}, peak RSS {:.1} MB", started.elapsed(), peak as f64 / 1e6);
    Ok(())
}

async fn disk_bytes(db: &mut PgConnection) -> Result<i64> {
    Ok(sqlx::query_scalar("SELECT pg_database_size(current_database())").fetch_one(db).await?)
}

pub async fn wait_for_empty_queue(db: &mut PgConnection) -> Result<()> {
    let (mut shortest, mut shrank_at) = (i64::MAX, Instant::now());
    loop {
        let left: i64 =
            sqlx::query_scalar("SELECT count(*) FROM hookledger.queue").fetch_one(&mut *db).await?;
        if left == 0 {
            return Ok(());
        }
        if left < shortest {
            (shortest, shrank_at) = (left, Instant::now());
        }
        ensure!(shrank_at.elapsed() < STALL_LIMIT, "the queue is stuck at {left} events");
        // Counting takes CPU from the workers, so count seldom while the end is far.
        tokio::time::sleep(Duration::from_millis((left.unsigned_abs() / 100).clamp(10, 1000))).await;
    }
}

async fn check_ledger(db: &mut PgConnection, workload: &Workload) -> Result<()> {
    let rows: Vec<(String, String, i64)> = sqlx::query_as(
        "SELECT currency::text, ledger_account::text, sum(balance)::bigint FROM hookledger.ledger_balances
         GROUP BY 1, 2 HAVING sum(balance) <> 0",
    )
    .fetch_all(&mut *db)
    .await?;
    let booked: Balances =
        BTreeMap::from_iter(rows.into_iter().map(|(currency, account, sum)| ((currency, account), sum)));
    let truth = &workload.balances;
    ensure!(booked == *truth, "the ledger is wrong\n booked: {booked:?}\n  truth: {truth:?}");

    let stored: i64 = sqlx::query_scalar("SELECT count(*) FROM hookledger.inbox").fetch_one(db).await?;
    ensure!(stored == workload.events as i64, "the inbox has {stored} of {} events", workload.events);
    Ok(())
}
