//! Hookledger alone, with too much load, much data or much time.

use std::time::{Duration, Instant};

use anyhow::Result;
use hookledger::testkit::sandbox::Postgres;

use crate::client;
use crate::figures::{Figures, Measured, percentile};
use crate::process::peak_rss_bytes;
use crate::scenarios::{self, keep_posting};
use crate::service::{Receiver, Service};
use crate::site::{Site, need_disk};
use crate::workload::USUAL;

const POLL: Duration = Duration::from_millis(25);
/// Just under `server.max_connections`.
const CROWD: usize = 2000;

fn peak_memory(service: &Service) -> Result<(String, f64)> {
    Ok((
        "Peak memory, MB".into(),
        peak_rss_bytes(service.pid())? as f64 / 1e6,
    ))
}

/// Requests go out on a schedule, whatever the answers.
pub async fn overload(postgres: &Postgres) -> Result<()> {
    need_disk(12)?;
    let (mut site, mut figures) = (
        Site::new(postgres, Receiver::Hookledger).await?,
        Figures::default(),
    );
    let sustainable = scenarios::sustained(&mut site, USUAL.laps_for(100_000), None).await?[0].1;
    let (service, mut spans) = (site.serve("all").await?, Vec::new());
    let offered = 2.0 * sustainable * USUAL.requests() as f64 / USUAL.events() as f64;
    for span in 1..=3 {
        let (numbers, before) = (
            site.next(USUAL.laps_for(20 * sustainable as usize)),
            site.booked().await?,
        );
        let (count, started) = (numbers.len(), Instant::now());
        let turn = async |n| {
            tokio::time::sleep_until((started + Duration::from_secs_f64(n as f64 / offered)).into())
                .await
        };
        let mut answers = client::post(service.address, &*USUAL, numbers, CROWD, turn).await?;
        let (seconds, booked) = (
            started.elapsed().as_secs_f64(),
            site.booked().await? - before,
        );
        let mut refusals: Vec<_> = answers.refused.iter().map(|(_, time)| *time).collect();
        let measured: Measured = vec![
            ("Sustainable a second".into(), sustainable),
            ("Offered a second".into(), count as f64 / seconds),
            (
                "Acknowledged a second".into(),
                answers.accepted.len() as f64 / seconds,
            ),
            ("Its p99, ms".into(), percentile(&mut answers.accepted, 99)),
            ("503 a second".into(), refusals.len() as f64 / seconds),
            ("Their median, ms".into(), percentile(&mut refusals, 50)),
            ("Their p99, ms".into(), percentile(&mut refusals, 99)),
            ("Booked a second".into(), booked as f64 / seconds),
            peak_memory(&service)?,
        ];
        figures.add(&format!("Span {span}"), measured);
        spans.push(answers);
    }
    for answers in &spans {
        client::resend(service.address, &*USUAL, answers).await?;
    }
    site.drain(POLL).await?;
    drop(service);
    figures.print();
    site.finish().await
}

pub async fn fill(site: &mut Site<'_>, service: &Service, events: usize) -> Result<()> {
    keep_posting(
        site,
        service,
        USUAL.laps_for(events).saturating_sub(site.laps),
    )
    .await?;
    site.drain(POLL).await
}

pub async fn growth(postgres: &Postgres) -> Result<()> {
    need_disk(16)?;
    let (mut site, mut figures) = (
        Site::new(postgres, Receiver::Hookledger).await?,
        Figures::default(),
    );
    let laps = USUAL.laps_for(40_000);
    for (name, stored) in [("From 200,000", 200_000), ("From 2,000,000", 2_000_000)] {
        let service = site.serve("all").await?;
        fill(&mut site, &service, stored).await?;
        drop(service);
        for _ in 0..3 {
            let (intake, backlog) = scenarios::intake_then_backlog(&mut site, laps).await?;
            figures.add(
                name,
                [
                    intake,
                    backlog,
                    scenarios::sustained(&mut site, laps, None).await?,
                ]
                .concat(),
            );
        }
    }
    figures.print();
    site.finish().await
}

pub async fn steady(postgres: &Postgres) -> Result<()> {
    need_disk(45)?;
    let (mut site, mut figures) = (
        Site::new(postgres, Receiver::Hookledger).await?,
        Figures::default(),
    );
    let service = site.serve("all").await?;
    for minute in 1..=10 {
        let (before, started) = (site.laps, Instant::now());
        while started.elapsed() < Duration::from_secs(60) {
            keep_posting(&mut site, &service, 5).await?;
        }
        let rate = ((site.laps - before) * USUAL.events()) as f64 / started.elapsed().as_secs_f64();
        figures.add(
            &format!("Minute {minute}"),
            vec![(scenarios::SUSTAINED.into(), rate), peak_memory(&service)?],
        );
    }
    site.drain(POLL).await?;
    drop(service);
    figures.print();
    site.finish().await
}
