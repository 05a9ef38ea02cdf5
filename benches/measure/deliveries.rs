//! Messages a second to a loopback receiver, with and without a large backlog for a dead destination.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use axum::Router;
use axum::http::StatusCode;
use axum::routing::post;
use hookledger::testkit::sandbox::Postgres;
use sqlx::{Connection, PgConnection};
use tokio::net::TcpListener;

use crate::process::peak_rss_bytes;
use crate::service::{Receiver, Service};

const MESSAGES: i64 = 30_000;
const BACKLOG: i64 = 1_000_000;
const LIMIT: Duration = Duration::from_secs(600);

/// Writes messages as a worker does, two for each payment, so that only delivery is measured.
async fn write_messages(db: &mut PgConnection, kind: &str, count: i64) -> Result<()> {
    let write = sqlx::query(
        "WITH written AS (
             INSERT INTO hookledger.messages (inbox_id, happened_at, message_id, type, provider, account, mode, payment_id, data)
             SELECT 0, now(), gen_random_uuid(), $1, 'stripe', 'default', 'test', id, json_build_object(
                 'provider', 'stripe', 'account', 'default', 'mode', 'test', 'payment_id', id, 'reference', 'order-' || n,
                 'status', 'captured', 'currency', 'USD', 'amount', 1000, 'captured', 1000, 'refunded', 0, 'disputed', 0,
                 'revision', 1767225600000000 + n, 'cause', 'webhook')
             FROM generate_series(0, $2 - 1) n, concat('pi_', pg_current_xact_id(), '_', n / 2) id
             RETURNING id
         )
         INSERT INTO hookledger.unpublished SELECT min(id), array_agg(id ORDER BY id) FROM written GROUP BY id / 500",
    );
    write.bind(kind).bind(count).execute(db).await?;
    Ok(())
}

async fn count(db: &mut PgConnection, destination: &str, status: &str) -> Result<i64> {
    let count = sqlx::query_scalar(
        "SELECT count(*) FROM hookledger.deliveries WHERE destination = $1 AND status = $2",
    );
    Ok(count.bind(destination).bind(status).fetch_one(db).await?)
}

async fn until(mut done: impl AsyncFnMut() -> Result<bool>, poll: Duration) -> Result<()> {
    let started = Instant::now();
    while !done().await? {
        ensure!(started.elapsed() < LIMIT, "the deliveries are stuck");
        tokio::time::sleep(poll).await;
    }
    Ok(())
}

/// The rates of three rounds, from slowest to fastest.
async fn rates(db: &mut PgConnection, received: &AtomicI64) -> Result<Vec<i64>> {
    let mut rates = Vec::new();
    for _ in 0..3 {
        let before = received.load(Relaxed);
        write_messages(db, "payment.captured", MESSAGES).await?;
        until(
            async || Ok(received.load(Relaxed) > before),
            Duration::from_millis(1),
        )
        .await?;
        let started = Instant::now();
        until(
            async || Ok(received.load(Relaxed) >= before + MESSAGES),
            Duration::from_millis(10),
        )
        .await?;
        rates.push((MESSAGES as f64 / started.elapsed().as_secs_f64()) as i64);
        until(
            async || Ok(count(db, "live", "succeeded").await? == before + MESSAGES),
            Duration::from_millis(100),
        )
        .await?;
    }
    rates.sort();
    Ok(rates)
}

pub async fn run(postgres: &Postgres) -> Result<()> {
    let received = Arc::new(AtomicI64::new(0));
    let counter = received.clone();
    let receiver = Router::new()
        .route(
            "/live",
            post(async move |_: bytes::Bytes| _ = counter.fetch_add(1, Relaxed)),
        )
        .route("/dead", post(StatusCode::SERVICE_UNAVAILABLE));
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::spawn(axum::serve(listener, receiver).into_future());

    let destination = |name, kind| {
        format!(
            "[destinations.{name}]\nurl = 'http://{address}/{name}'\nevents = ['{kind}']\nsecrets = [{{ env = 'BENCH_WEBHOOK_SECRET' }}]\n"
        )
    };
    let url = postgres.url("postgres");
    let destinations =
        destination("live", "payment.captured") + &destination("dead", "payment.failed");
    let service = Service::start(Receiver::Hookledger, &url, "all", &destinations).await?;
    let db = &mut PgConnection::connect(&url).await?;
    let memory = || peak_rss_bytes(service.pid()).map(|bytes| bytes as f64 / 1e6);

    println!(
        "Alone             {:?} messages/s, peak RSS {:.1} MB",
        rates(db, &received).await?,
        memory()?
    );
    write_messages(db, "payment.failed", BACKLOG).await?;
    until(
        async || Ok(count(db, "dead", "pending").await? == BACKLOG),
        Duration::from_secs(2),
    )
    .await?;
    println!(
        "Beside a backlog  {:?} messages/s, peak RSS {:.1} MB",
        rates(db, &received).await?,
        memory()?
    );
    Ok(())
}
