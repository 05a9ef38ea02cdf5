//! Thousands of events that are held behind one dead letter of their payment.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hookledger::testkit::sandbox::Postgres;

use crate::client;
use crate::events::{capture, refund};
use crate::figures::{Figures, Measured};
use crate::service::{Receiver, Service};
use crate::site::Site;
use crate::workload::Workload;

const PAYMENT: &str = "pi_held";
const ROUNDS: usize = 3;
const POLL: Duration = Duration::from_millis(5);
/// Several turns of the chore that looks at held events.
const WAITING: Duration = Duration::from_secs(20);

pub async fn run(postgres: &Postgres) -> Result<()> {
    let mut figures = Figures::default();
    for _ in 0..ROUNDS {
        for events in [1000, 10_000] {
            figures.add(
                &format!("{events} held"),
                hold_and_free(postgres, events).await?,
            );
        }
    }
    figures.print();
    Ok(())
}

async fn hold_and_free(postgres: &Postgres, events: usize) -> Result<Measured> {
    let mut site = Site::new(postgres, Receiver::Hookledger).await?;
    let service = Service::start(site.receiver, &site.url, "all", "on_failure = 'hold'").await?;
    let dead_letter = refund(PAYMENT, 1, "eur");
    for body in [capture(PAYMENT), dead_letter] {
        post(&mut site, &service, [body]).await?;
    }

    let started = Instant::now();
    post(
        &mut site,
        &service,
        (0..events).map(|number| refund(PAYMENT, number + 2, "usd")),
    )
    .await?;
    let holding = started.elapsed();
    let held = count(
        &mut site,
        "SELECT count(*) FROM hookledger.inbox WHERE status = 'held'",
    )
    .await?;
    ensure!(held == events, "{held} of {events} are held");

    let [.., postgres_before] = site.cpu_seconds(&service)?;
    tokio::time::sleep(WAITING).await;
    let [.., postgres_after] = site.cpu_seconds(&service)?;

    let started = Instant::now();
    let discard = service
        .command("dead-letters")
        .args(["discard", &format!("evt_{PAYMENT}_1")])
        .output()?;
    ensure!(
        discard.status.success(),
        "{}",
        String::from_utf8_lossy(&discard.stderr)
    );
    site.drain(POLL).await?;
    let freeing = started.elapsed();
    let refunded = count(&mut site, "SELECT refunded FROM hookledger.payments").await?;
    ensure!(refunded == events, "{refunded} of {events} were refunded");

    let milliseconds = |time: Duration| time.as_secs_f64() * 1000.0;
    Ok(vec![
        ("Post and hold them, ms".into(), milliseconds(holding)),
        (
            "Postgres' CPU while they wait 20 s, ms".into(),
            (postgres_after - postgres_before) * 1000.0,
        ),
        (
            "Discard the dead letter and book them, ms".into(),
            milliseconds(freeing),
        ),
    ])
}

async fn post(
    site: &mut Site<'_>,
    service: &Service,
    bodies: impl IntoIterator<Item = String>,
) -> Result<()> {
    let workload = Workload::of(bodies);
    let answers = client::post(
        service.address,
        &workload,
        0..workload.requests(),
        16,
        async |_| (),
    )
    .await?;
    client::resend(service.address, &workload, &answers).await?;
    site.drain(POLL).await
}

async fn count(site: &mut Site<'_>, select: &'static str) -> Result<usize> {
    Ok(sqlx::query_scalar::<_, i64>(select)
        .fetch_one(&mut site.db)
        .await?
        .try_into()?)
}
