//! Messages a second to a loopback receiver, with and without a large backlog for a dead destination.

use std::time::Duration;

use anyhow::Result;
use hookledger::testkit::sandbox::Postgres;
use sqlx::{Connection, PgConnection};

use crate::messages::{self, App};
use crate::process::peak_rss_bytes;
use crate::service::{Receiver, Service};

const BACKLOG: i64 = 1_000_000;

/// The rates of three rounds, from slowest to fastest.
async fn rates(db: &mut PgConnection, app: &App) -> Result<Vec<i64>> {
    let mut rates = Vec::new();
    for _ in 0..3 {
        rates.push(app.take_round(db, 1).await? as i64);
    }
    rates.sort();
    Ok(rates)
}

pub async fn run(postgres: &Postgres) -> Result<()> {
    let app = App::start().await?;
    let destinations = app.destination("d0", "/live", "events = ['payment.captured']")
        + &app.destination("broken", "/dead", "events = ['payment.failed']");
    let url = postgres.url("postgres");
    let service = Service::start(Receiver::Hookledger, &url, "all", &destinations).await?;
    let db = &mut PgConnection::connect(&url).await?;
    let memory = || peak_rss_bytes(service.pid()).map(|bytes| bytes as f64 / 1e6);

    println!(
        "Alone             {:?} messages/s, peak RSS {:.1} MB",
        rates(db, &app).await?,
        memory()?
    );
    messages::write(db, "payment.failed", BACKLOG, 1).await?;
    let has_backlog = async || Ok(messages::pending(db, "broken").await? == BACKLOG);
    messages::until(has_backlog, Duration::from_secs(2)).await?;
    println!(
        "Beside a backlog  {:?} messages/s, peak RSS {:.1} MB",
        rates(db, &app).await?,
        memory()?
    );
    Ok(())
}
