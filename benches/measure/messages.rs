//! Messages for the benchmarks of delivery, and an app on loopback that counts them.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use axum::Router;
use axum::http::StatusCode;
use axum::routing::post;
use sqlx::PgConnection;
use tokio::net::TcpListener;

pub const MESSAGES: i64 = 30_000;
const LIMIT: Duration = Duration::from_secs(600);

/// Answers 200 at `/live`, and 503 at `/dead`.
pub struct App {
    address: SocketAddr,
    received: Arc<AtomicI64>,
}

impl App {
    pub async fn start() -> Result<Self> {
        let received = Arc::new(AtomicI64::new(0));
        let counter = received.clone();
        let routes = Router::new()
            .route(
                "/live",
                post(async move |_: bytes::Bytes| _ = counter.fetch_add(1, Relaxed)),
            )
            .route("/dead", post(StatusCode::SERVICE_UNAVAILABLE));
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let address = listener.local_addr()?;
        tokio::spawn(axum::serve(listener, routes).into_future());
        Ok(Self { address, received })
    }

    /// The configuration of a destination that posts to `/live` or `/dead`.
    pub fn destination(&self, name: &str, path: &str, filter: &str) -> String {
        format!(
            "[destinations.{name}]
             url = 'http://{}{path}'
             secrets = [{{ env = 'BENCH_WEBHOOK_SECRET' }}]
             {filter}\n",
            self.address
        )
    }

    pub fn received(&self) -> i64 {
        self.received.load(Relaxed)
    }

    /// Writes [`MESSAGES`] captures, and waits until each is delivered once. Returns how many
    /// arrived each second.
    pub async fn take_round(&self, db: &mut PgConnection, customers: i64) -> Result<f64> {
        let before = self.received();
        write(db, "payment.captured", MESSAGES, customers).await?;
        let has_begun = async || Ok(self.received() > before);
        until(has_begun, Duration::from_millis(1)).await?;

        let started = Instant::now();
        let has_all = async || Ok(self.received() >= before + MESSAGES);
        until(has_all, Duration::from_millis(10)).await?;
        let rate = MESSAGES as f64 / started.elapsed().as_secs_f64();

        let is_recorded = async || Ok(pending(db, "d%").await? == 0);
        until(is_recorded, Duration::from_millis(50)).await?;
        let arrived = self.received() - before;
        ensure!(arrived == MESSAGES, "{arrived} of {MESSAGES} arrived");
        Ok(rate)
    }
}

/// Writes messages as a worker does, two for each payment, so that only delivery is measured. The
/// payments belong to the customers `cus_0`, `cus_1` and so on, in turn.
pub async fn write(db: &mut PgConnection, kind: &str, count: i64, customers: i64) -> Result<()> {
    let write = sqlx::query(
        "WITH written AS (
             INSERT INTO hookledger.messages (inbox_id, happened_at, message_id, type, provider, account, mode, payment_id, data)
             SELECT 0, now(), gen_random_uuid(), $1, 'stripe', 'default', 'test', id, json_build_object(
                 'provider', 'stripe', 'account', 'default', 'mode', 'test', 'payment_id', id, 'reference', 'order-' || n,
                 'status', 'captured', 'currency', 'USD', 'amount', 1000, 'captured', 1000, 'refunded', 0, 'disputed', 0,
                 'customer_id', 'cus_' || n / 2 % $3, 'revision', 1767225600000000 + n, 'cause', 'webhook')
             FROM generate_series(0, $2 - 1) n, concat('pi_', pg_current_xact_id(), '_', n / 2) id
             RETURNING id
         )
         INSERT INTO hookledger.unpublished SELECT min(id), array_agg(id ORDER BY id) FROM written GROUP BY id / 240",
    );
    let write = write.bind(kind).bind(count).bind(customers);
    write.execute(db).await?;
    Ok(())
}

/// The pending deliveries of the destinations whose names are `LIKE` this.
pub async fn pending(db: &mut PgConnection, destinations: &str) -> Result<i64> {
    let count = sqlx::query_scalar(
        "SELECT count(*) FROM hookledger.deliveries WHERE destination LIKE $1 AND status = 'pending'",
    );
    Ok(count.bind(destinations).fetch_one(db).await?)
}

pub async fn until(mut done: impl AsyncFnMut() -> Result<bool>, poll: Duration) -> Result<()> {
    let started = Instant::now();
    while !done().await? {
        ensure!(started.elapsed() < LIMIT, "the deliveries are stuck");
        tokio::time::sleep(poll).await;
    }
    Ok(())
}
