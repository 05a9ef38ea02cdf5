//! The kinds of run. Each is the same for every receiver.

use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::sync::watch;

use crate::client::{self, Answers, Connection, Requests};
use crate::figures::{Measured, percentile};
use crate::process::family_peak_rss_bytes;
use crate::service::{Receiver, Service};
use crate::site::Site;

pub const ACKNOWLEDGED: &str = "Acknowledged a second, 64 connections";
pub const BOOKED: &str = "Backlog booked a second";
pub const SUSTAINED: &str = "POST to ledger a second, sustained";
pub const DELAYED: &str = "The same with 2 ms of delay to Postgres";

pub const CONNECTIONS: usize = 64;
/// Sustained load pauses while more events than this are waiting.
const BACKLOG_LIMIT: i64 = 3000;
pub const POLL: Duration = Duration::from_millis(25);
const IDLE: Duration = Duration::from_secs(15);

/// The time and CPU of one run.
pub struct Watch(Instant, [f64; 3]);

impl Watch {
    pub async fn start(site: &mut Site<'_>, service: &Service) -> Result<Self> {
        site.rest().await?;
        let cpu = site.cpu_seconds(service)?;
        Ok(Self(Instant::now(), cpu))
    }

    pub fn stop(
        self,
        site: &Site,
        service: &Service,
        name: &str,
        count: usize,
    ) -> Result<Measured> {
        let (rate, cpu) = (
            count as f64 / self.0.elapsed().as_secs_f64(),
            site.cpu_seconds(service)?,
        );
        let phase = match name {
            ACKNOWLEDGED => "acknowledge",
            BOOKED => "book",
            SUSTAINED => "sustain",
            _ => "sustain with delay",
        };
        let parts = ["generator", "service", "Postgres"]
            .into_iter()
            .zip(cpu)
            .zip(self.1);
        let used = parts.map(|((part, after), before)| {
            (
                format!("– CPU µs to {phase}: {part}"),
                (after - before) * 1e6 / count as f64,
            )
        });
        Ok([(name.to_owned(), rate)].into_iter().chain(used).collect())
    }
}

async fn post(
    site: &mut Site<'_>,
    service: &Service,
    laps: usize,
    connections: usize,
) -> Result<Answers> {
    let answers = client::post(
        service.address,
        site.workload,
        site.next(laps),
        connections,
        async |_| (),
    )
    .await?;
    client::resend(service.address, site.workload, &answers).await?;
    Ok(answers)
}

/// Posts as fast as the ledger keeps up. Some of it may still be waiting afterwards.
pub async fn keep_posting(site: &mut Site<'_>, service: &Service, laps: usize) -> Result<()> {
    let (behind, numbers) = (watch::Sender::new(false), site.next(laps));
    let workload = site.workload;
    let turn = async |_| _ = behind.subscribe().wait_for(|behind| !behind).await;
    let watching = async {
        loop {
            behind.send_replace(site.backlog_exceeds(BACKLOG_LIMIT).await?);
            tokio::time::sleep(POLL).await;
        }
    };
    tokio::select! {
        answers = client::post(service.address, workload, numbers, CONNECTIONS, turn) => client::resend(service.address, workload, &answers?).await,
        failed = watching => failed,
    }
}

/// Opens the connections, and lets a JIT compile.
async fn warmed_up(site: &mut Site<'_>, service: Service) -> Result<Service> {
    post(site, &service, 1, CONNECTIONS).await?;
    site.drain(POLL).await?;
    Ok(service)
}

/// Intake with the workers off, as after their outage, and then the workers alone.
pub async fn intake_then_backlog(site: &mut Site<'_>, laps: usize) -> Result<(Measured, Measured)> {
    let service = site.serve("intake").await?;
    post(site, &service, 1, CONNECTIONS).await?;
    let watch = Watch::start(site, &service).await?;
    let mut answers = post(site, &service, laps, CONNECTIONS).await?;
    let mut measured = watch.stop(
        site,
        &service,
        ACKNOWLEDGED,
        laps * site.workload.requests(),
    )?;
    measured.insert(
        1,
        ("Its p99, ms".into(), percentile(&mut answers.accepted, 99)),
    );
    drop(service);
    if matches!(site.receiver, Receiver::SyncEngine(_)) {
        return Ok((measured, Vec::new()));
    }

    site.rest().await?;
    let service = site.serve("worker").await?;
    // The first lap warms up.
    let timed_events = laps * site.workload.events();
    while site.backlog_exceeds(timed_events as i64).await? {
        tokio::time::sleep(POLL).await;
    }
    let (watch, left) = (
        Watch(Instant::now(), site.cpu_seconds(&service)?),
        site.backlog().await?,
    );
    site.drain(POLL).await?;
    Ok((measured, watch.stop(site, &service, BOOKED, left)?))
}

/// From the first POST until the last event is booked.
pub async fn sustained(
    site: &mut Site<'_>,
    laps: usize,
    delayed_port: Option<u16>,
) -> Result<Measured> {
    let mut url: url::Url = site.url.parse()?;
    _ = url.set_port(delayed_port.or(url.port()));
    let service = warmed_up(
        site,
        Service::start(site.receiver, url.as_str(), "all", "").await?,
    )
    .await?;
    let (disk, events) = (site.disk_bytes().await?, laps * site.workload.events());
    let watch = Watch::start(site, &service).await?;
    keep_posting(site, &service, laps).await?;
    site.drain(POLL).await?;
    if delayed_port.is_some() {
        return watch.stop(site, &service, DELAYED, events);
    }
    let mut measured = watch.stop(site, &service, SUSTAINED, events)?;
    measured.push((
        "Peak memory, MB".into(),
        family_peak_rss_bytes(service.pid())? as f64 / 1e6,
    ));
    measured.push((
        "Disk an event, bytes".into(),
        (site.disk_bytes().await? - disk) as f64 / events as f64,
    ));
    Ok(measured)
}

/// One request at a time: back to back, then 50 a second, then none.
pub async fn light(site: &mut Site<'_>) -> Result<Measured> {
    let service = warmed_up(site, site.serve("all").await?).await?;
    site.rest().await?;
    let (mut numbers, mut booking) = (site.next(1), Vec::new());
    let mut answers = client::post(
        service.address,
        site.workload,
        numbers.by_ref().take(2000),
        1,
        async |_| (),
    )
    .await?;
    site.drain(POLL).await?;

    let (mut connection, mut pace) = (
        Connection::open(service.address).await?,
        tokio::time::interval(Duration::from_millis(20)),
    );
    for number in numbers.by_ref().take(300) {
        pace.tick().await;
        let started = Instant::now();
        anyhow::ensure!(
            connection.ask(&site.workload.request(number)).await? == 200,
            "a light load was refused"
        );
        site.drain(Duration::from_millis(1)).await?;
        booking.push(started.elapsed());
    }
    client::post(
        service.address,
        site.workload,
        numbers,
        CONNECTIONS,
        async |_| (),
    )
    .await?;
    site.drain(POLL).await?;

    let mut measured = vec![
        (
            "Median answer on one connection, ms".into(),
            percentile(&mut answers.accepted, 50),
        ),
        (
            "POST to ledger at light load, p99, ms".into(),
            percentile(&mut booking, 99),
        ),
    ];
    if site.receiver == Receiver::Hookledger {
        measured.extend(idle(site, &service).await?);
    }
    Ok(measured)
}

async fn idle(site: &mut Site<'_>, service: &Service) -> Result<Measured> {
    let count = "SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = current_database()";
    sqlx::raw_sql("VACUUM ANALYZE")
        .execute(&mut site.db)
        .await?;
    // Sessions report their statistics within ten seconds.
    tokio::time::sleep(Duration::from_secs(11)).await;
    let (cpu, before): (_, i64) = (
        site.cpu_seconds(service)?,
        sqlx::query_scalar(count).fetch_one(&mut site.db).await?,
    );
    tokio::time::sleep(IDLE).await;
    let (used, after): (_, i64) = (
        site.cpu_seconds(service)?,
        sqlx::query_scalar(count).fetch_one(&mut site.db).await?,
    );
    Ok(vec![
        (
            "Idle, % of a core with Postgres".into(),
            (used[1] + used[2] - cpu[1] - cpu[2]) * 100.0 / IDLE.as_secs_f64(),
        ),
        (
            "Idle, queries a second".into(),
            (after - before) as f64 / IDLE.as_secs_f64(),
        ),
    ])
}
