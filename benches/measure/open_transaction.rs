//! What an event costs while someone else's transaction keeps Postgres from clearing dead rows away.

use std::time::{Duration, Instant};

use anyhow::Result;
use hookledger::testkit::sandbox::Postgres;
use sqlx::{Connection, Executor, PgConnection};

use crate::client;
use crate::figures::{Figures, Measured};
use crate::scenarios::keep_posting;
use crate::service::{Receiver, Service};
use crate::site::Site;
use crate::workload::USUAL;

const EVENTS: usize = 100_000;
const ROUNDS: usize = 3;
const PROBES: usize = 1000;
const POLL: Duration = Duration::from_millis(25);

pub async fn run(postgres: &Postgres) -> Result<()> {
    let mut figures = Figures::default();
    for _ in 0..ROUNDS {
        let mut site = Site::new(postgres, Receiver::Hookledger).await?;
        let service = site.serve("all").await?;
        let mut left_open = PgConnection::connect(&site.url).await?;
        left_open
            .execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            .await?;

        figures.add("First events", one_at_a_time(&mut site, &service).await?);
        keep_posting(&mut site, &service, USUAL.laps_for(EVENTS)).await?;
        site.drain(POLL).await?;
        figures.add("After 100,000", one_at_a_time(&mut site, &service).await?);

        drop((service, left_open));
        site.finish().await?;
    }
    figures.print();
    Ok(())
}

/// Each event is booked before the next is sent, so it pays for a whole search for work.
async fn one_at_a_time(site: &mut Site<'_>, service: &Service) -> Result<Measured> {
    site.rest().await?;
    let mut numbers = site.next(1);
    let [.., postgres_before] = site.cpu_seconds(service)?;
    let started = Instant::now();
    for number in numbers.by_ref().take(PROBES) {
        client::post(
            service.address,
            &*USUAL,
            [number].into_iter(),
            1,
            async |_| (),
        )
        .await?;
        wait_until_newest_is_booked(site).await?;
    }
    let elapsed = started.elapsed();
    let [.., postgres_after] = site.cpu_seconds(service)?;

    let rest = client::post(service.address, &*USUAL, numbers, 16, async |_| ()).await?;
    client::resend(service.address, &*USUAL, &rest).await?;
    site.drain(POLL).await?;
    Ok(vec![
        (
            "POST to ledger, ms".into(),
            elapsed.as_secs_f64() * 1000.0 / PROBES as f64,
        ),
        (
            "Postgres' CPU an event, ms".into(),
            (postgres_after - postgres_before) * 1000.0 / PROBES as f64,
        ),
    ])
}

/// By its key, since a look at the whole queue would read the dead rows itself.
async fn wait_until_newest_is_booked(site: &mut Site<'_>) -> Result<()> {
    let queued =
        "SELECT FROM hookledger.queue WHERE inbox_id = (SELECT max(id) FROM hookledger.events)";
    while sqlx::query(queued)
        .fetch_optional(&mut site.db)
        .await?
        .is_some()
    {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    Ok(())
}
