//! What billing costs: a day on which many subscriptions renew, against as many events of plain
//! payments.

use anyhow::{Result, ensure};
use hookledger::testkit::sandbox::Postgres;

use crate::client;
use crate::figures::Figures;
use crate::scenarios::{self, CONNECTIONS, POLL};
use crate::service::Receiver;
use crate::site::{Site, need_disk};
use crate::workload::{RENEWALS, SUBSCRIPTIONS, USUAL};

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// Subscriptions that renew in each run
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..))]
    subscriptions: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Day {
    Plain,
    Renewals,
}

pub async fn run(args: &Args, postgres: &Postgres) -> Result<()> {
    need_disk(4 + u64::from(args.subscriptions) / 20_000)?;
    let renewal_laps = (args.subscriptions as usize).div_ceil(RENEWALS.payments);
    let plain_laps = USUAL.laps_for(renewal_laps * RENEWALS.events());
    let days = [
        ("Plain payments", Day::Plain, plain_laps),
        ("Renewal day", Day::Renewals, renewal_laps),
    ];

    let mut figures = Figures::default();
    for _ in 0..args.rounds {
        for (column, day, laps) in days {
            let mut site = site_for(postgres, day, laps).await?;
            let (intake, backlog) = scenarios::intake_then_backlog(&mut site, laps).await?;
            finish(site, day).await?;
            figures.add(column, intake);
            figures.add(column, backlog);
        }
        for (column, day, laps) in days {
            let mut site = site_for(postgres, day, laps).await?;
            figures.add(column, scenarios::sustained(&mut site, laps, None).await?);
            finish(site, day).await?;
        }
    }

    println!(
        "A renewal has {:.1} events of {:.0} bytes, and a plain payment {:.1} of {:.0}.",
        RENEWALS.events() as f64 / RENEWALS.payments as f64,
        RENEWALS.mean_body(),
        USUAL.events() as f64 / USUAL.payments as f64,
        USUAL.mean_body(),
    );
    figures.print();
    Ok(())
}

/// A database for a run of this many laps, after one that warms up.
async fn site_for(postgres: &Postgres, day: Day, laps: usize) -> Result<Site<'_>> {
    let mut site = Site::new(postgres, Receiver::Hookledger).await?;
    if day == Day::Plain {
        return Ok(site);
    }

    let service = site.serve("all").await?;
    let numbers = 0..(laps + 1) * SUBSCRIPTIONS.requests();
    let no_pause = async |_| ();
    let answers = client::post(
        service.address,
        &*SUBSCRIPTIONS,
        numbers,
        CONNECTIONS,
        no_pause,
    )
    .await?;
    client::resend(service.address, &*SUBSCRIPTIONS, &answers).await?;
    site.drain(POLL).await?;

    site.workload = &RENEWALS;
    site.earlier_events = (laps + 1) * SUBSCRIPTIONS.events();
    Ok(site)
}

/// Fails unless each subscription has renewed, and has its paid invoice and its payment.
async fn finish(mut site: Site<'_>, day: Day) -> Result<()> {
    if day == Day::Renewals {
        let (linked, renewed): (i64, i64) = sqlx::query_as(
            "SELECT (SELECT count(*)
                     FROM hookledger.payments p
                     JOIN hookledger.invoices i USING (invoice_id, subscription_id)
                     JOIN hookledger.subscriptions s USING (subscription_id, reference)
                     WHERE i.status = 'paid' AND s.status = 'active'),
                    (SELECT count(*) FROM hookledger.messages WHERE type = 'subscription.renewed')",
        )
        .fetch_one(&mut site.db)
        .await?;
        let expected = (site.laps * RENEWALS.payments) as i64;
        ensure!(
            (linked, renewed) == (expected, expected),
            "of {expected} renewals, {linked} are linked and {renewed} announced"
        );
    }
    site.finish().await
}
