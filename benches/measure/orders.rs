//! What orders cost: registering one against taking a webhook, and booking payments with an order
//! each against booking the same payments with none.

use std::ops::Range;

use anyhow::{Result, ensure};
use hookledger::testkit::sandbox::Postgres;

use crate::client::{self, Requests};
use crate::figures::{Figures, Measured, percentile};
use crate::process::family_peak_rss_bytes;
use crate::scenarios::{self, ACKNOWLEDGED, CONNECTIONS, Watch};
use crate::service::{Receiver, SECRET, Service};
use crate::site::Site;
use crate::workload::{USUAL, reference_in_lap};

const ONE_CONNECTION: &str = "Median answer on one connection, ms";
const REQUESTS_ON_ONE_CONNECTION: usize = 2000;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// Events in each run
    #[arg(long, default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(1..))]
    events: u32,
}

/// One request for each payment of the usual workload, which asks for that payment's price.
struct Registrations;

impl Registrations {
    /// The numbers of the requests for these laps' payments.
    fn of_laps(laps: Range<usize>) -> Range<usize> {
        laps.start * USUAL.payments..laps.end * USUAL.payments
    }
}

impl Requests for Registrations {
    fn request(&self, number: usize) -> Vec<u8> {
        let order = &USUAL.orders[number % USUAL.payments];
        let reference = reference_in_lap(&order.reference, number / USUAL.payments);
        let body = format!(
            r#"{{"currency":"{}","amount":{}}}"#,
            order.currency, order.amount
        );
        let request = format!(
            "PUT /api/v1/orders/{reference} HTTP/1.1\r\nhost: localhost\r\n\
             authorization: Bearer {SECRET}\r\ncontent-type: application/json\r\n\
             content-length: {}\r\n\r\n{body}",
            body.len()
        );
        request.into_bytes()
    }
}

pub async fn run(args: &Args, postgres: &Postgres) -> Result<()> {
    let laps = USUAL.laps_for(args.events as usize);
    let mut figures = Figures::default();
    for _ in 0..args.rounds {
        for (column, has_orders) in [("Plain payments", false), ("With orders", true)] {
            let mut site = site_for(postgres, laps, has_orders).await?;
            let (intake, backlog) = scenarios::intake_then_backlog(&mut site, laps).await?;
            finish(site, has_orders).await?;
            if !has_orders {
                figures.add(column, intake);
            }
            figures.add(column, backlog);

            let mut site = site_for(postgres, laps, has_orders).await?;
            figures.add(column, scenarios::sustained(&mut site, laps, None).await?);
            finish(site, has_orders).await?;
        }

        figures.add("Registrations", registering(postgres, laps).await?);
        figures.add("Plain payments", webhooks_one_by_one(postgres).await?);
    }
    figures.print();
    Ok(())
}

/// A database for a run of this many laps, after one that warms up.
async fn site_for(postgres: &Postgres, laps: usize, has_orders: bool) -> Result<Site<'_>> {
    let site = Site::new(postgres, Receiver::Hookledger).await?;
    if has_orders {
        let service = site.serve("intake").await?;
        register(&service, Registrations::of_laps(0..laps + 1)).await?;
    }
    Ok(site)
}

/// Fails unless the orders have all the money of the payments.
async fn finish(mut site: Site<'_>, has_orders: bool) -> Result<()> {
    if has_orders {
        let is_all_matched: bool = sqlx::query_scalar(
            "SELECT (SELECT (count(*), sum(captured), sum(refunded), sum(disputed))
                     FROM hookledger.orders)
                  = (SELECT (count(*), sum(captured), sum(refunded), sum(disputed))
                     FROM hookledger.payments)",
        )
        .fetch_one(&mut site.db)
        .await?;
        ensure!(is_all_matched, "the orders differ from their payments");
    }
    site.finish().await
}

async fn register(service: &Service, numbers: Range<usize>) -> Result<client::Answers> {
    let no_pause = async |_| ();
    let answers = client::post(
        service.admin,
        &Registrations,
        numbers,
        CONNECTIONS,
        no_pause,
    )
    .await?;
    client::resend(service.admin, &Registrations, &answers).await?;
    Ok(answers)
}

/// As many registrations as an intake run has webhooks, and then some on one connection.
async fn registering(postgres: &Postgres, laps: usize) -> Result<Measured> {
    let mut site = Site::new(postgres, Receiver::Hookledger).await?;
    let service = site.serve("intake").await?;
    let warm_up = 0..USUAL.requests();
    let timed = warm_up.end..(laps + 1) * USUAL.requests();
    let one_by_one = timed.end..timed.end + REQUESTS_ON_ONE_CONNECTION;

    register(&service, warm_up).await?;
    let watch = Watch::start(&mut site, &service).await?;
    let mut answers = register(&service, timed.clone()).await?;
    let mut measured = watch.stop(&site, &service, ACKNOWLEDGED, timed.len())?;
    measured.push(("Its p99, ms".into(), percentile(&mut answers.accepted, 99)));
    let peak_bytes = family_peak_rss_bytes(service.pid())?;
    measured.push(("Peak memory, MB".into(), peak_bytes as f64 / 1e6));

    let total = one_by_one.end as i64;
    let mut answers =
        client::post(service.admin, &Registrations, one_by_one, 1, async |_| ()).await?;
    measured.push((ONE_CONNECTION.into(), percentile(&mut answers.accepted, 50)));

    let stored: i64 = sqlx::query_scalar("SELECT count(*) FROM hookledger.orders")
        .fetch_one(&mut site.db)
        .await?;
    ensure!(stored == total, "{stored} of {total} orders are stored");
    site.finish().await?;
    Ok(measured)
}

async fn webhooks_one_by_one(postgres: &Postgres) -> Result<Measured> {
    let mut site = Site::new(postgres, Receiver::Hookledger).await?;
    let service = site.serve("intake").await?;
    let mut numbers = site.next(1);

    let one_by_one = numbers.by_ref().take(REQUESTS_ON_ONE_CONNECTION);
    let mut answers = client::post(service.address, &*USUAL, one_by_one, 1, async |_| ()).await?;
    let median = percentile(&mut answers.accepted, 50);

    // The site checks its ledger against whole laps.
    client::post(service.address, &*USUAL, numbers, CONNECTIONS, async |_| ()).await?;
    let _worker = site.serve("worker").await?;
    site.drain(scenarios::POLL).await?;
    site.finish().await?;
    Ok(vec![(ONE_CONNECTION.into(), median)])
}
