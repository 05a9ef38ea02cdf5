//! `settlement import` on large Adyen reports: its time and memory, how quickly a large payout then
//! opens, and what it costs intake meanwhile.
//!
//! None of the reports' payments is known, so each line also opens a mismatch. That is the most
//! work that a line can make.

use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use hookledger::testkit::provider::LargeAdyenReport;
use hookledger::testkit::sandbox::Postgres;
use tempfile::TempDir;

use crate::client::{self, Connection};
use crate::process::{self, Usage};
use crate::scenarios::CONNECTIONS;
use crate::service::{Receiver, SECRET, Service};
use crate::site::{Site, need_disk};

const MEGABYTE: u64 = 1_000_000;
const MOST_MEMORY: u64 = 100 * MEGABYTE;
const CLOSED_AT: i64 = 1_773_144_000;
const EVENTS_FOR_INTAKE: usize = 100_000;

#[derive(clap::Args)]
pub struct Args {
    /// The lines of the large report. The small one has a tenth of them
    #[arg(long, default_value_t = 1_000_000)]
    lines: u32,
}

pub async fn run(args: &Args, postgres: &Postgres) -> Result<()> {
    need_disk(2 + u64::from(args.lines) / 200_000)?;

    let mut small = Shop::open(postgres, args.lines / 10).await?;
    small.import_alone().await?;
    small.open_the_payout().await?;
    drop(small);

    let mut large = Shop::open(postgres, args.lines).await?;
    let import_cores = large.import_alone().await?;
    large.open_the_payout().await?;
    let audit = process::run_measured(large.service.command("audit")).await?;
    ensure!(audit.status.success(), "the audit failed");
    println!(
        "  audit in {:.0?}, with {} MB",
        audit.time,
        audit.peak_bytes / MEGABYTE
    );
    drop(large);

    let mut busy = Shop::open(postgres, args.lines).await?;
    busy.take_webhooks_beside_an_import(import_cores).await
}

/// A database of its own with a service that only takes webhooks, and a report of one payout.
struct Shop<'p> {
    site: Site<'p>,
    service: Service,
    lines: u32,
    paid_out: i64,
    report: PathBuf,
    _folder: TempDir,
}

impl<'p> Shop<'p> {
    async fn open(postgres: &'p Postgres, lines: u32) -> Result<Self> {
        let folder = TempDir::new()?;
        let report = folder.path().join("report.csv");
        let batch = LargeAdyenReport {
            batch_number: 1,
            closed_at: CLOSED_AT,
            captures: lines,
        };
        let paid_out = batch.write_to(BufWriter::new(File::create(&report)?))?;

        let key = folder.path().join("adyen.key");
        std::fs::write(&key, "c0ffee00")?;
        let endpoint = format!(
            "[endpoints.adyen]\nprovider = 'adyen'\nmode = 'test'\ncapture = 'manual'\n\
             secrets = [{{ file = '{}' }}]",
            key.display()
        );
        let site = Site::new(postgres, Receiver::Hookledger).await?;
        let service = Service::start(Receiver::Hookledger, &site.url, "intake", &endpoint).await?;

        Ok(Self {
            site,
            service,
            lines,
            paid_out,
            report,
            _folder: folder,
        })
    }

    fn import_command(&self) -> Command {
        let mut command = self.service.command("settlement");
        command.args(["import", "--endpoint", "adyen", "--file"]);
        command
            .arg(&self.report)
            .stderr(std::process::Stdio::null());
        command
    }

    /// Returns how many cores it has kept busy, with its share of Postgres.
    async fn import_alone(&mut self) -> Result<f64> {
        self.site.rest().await?;
        let [_, _, postgres_before] = self.site.cpu_seconds(&self.service)?;
        let usage = process::run_measured(self.import_command()).await?;
        let [_, _, postgres_after] = self.site.cpu_seconds(&self.service)?;
        let Usage {
            time,
            cpu_seconds,
            peak_bytes,
            ..
        } = usage;

        let select = "SELECT line_count, lines_net FROM hookledger.payouts";
        let booked: (i64, i64) = sqlx::query_as(select).fetch_one(&mut self.site.db).await?;
        let expected = (i64::from(self.lines), self.paid_out);
        ensure!(
            booked == expected,
            "the payout has {booked:?}, and should have {expected:?}"
        );

        let cores = (cpu_seconds + postgres_after - postgres_before) / time.as_secs_f64();
        println!(
            "{} lines in {time:.1?}, with {} MB of memory, {cores:.2} cores and {} MB of disk",
            self.lines,
            peak_bytes / MEGABYTE,
            self.site.disk_bytes().await? as u64 / MEGABYTE,
        );
        ensure!(
            peak_bytes < MOST_MEMORY,
            "that is not under {} MB",
            MOST_MEMORY / MEGABYTE
        );
        Ok(cores)
    }

    /// Prints the slowest of three answers. The tables have not been analysed or vacuumed by hand.
    async fn open_the_payout(&mut self) -> Result<()> {
        let select = "SELECT payout_id FROM hookledger.payouts";
        let id: String = sqlx::query_scalar(select)
            .fetch_one(&mut self.site.db)
            .await?;
        let paths = [
            format!("/api/v1/payouts/{id}"),
            format!("/api/v1/settlement-lines?payout={id}"),
            "/api/v1/status".to_owned(),
        ];

        let mut connection = Connection::open(self.service.admin).await?;
        for path in paths {
            let request = format!(
                "GET {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {SECRET}\r\n\r\n"
            );
            let mut slowest = Duration::ZERO;
            for _ in 0..3 {
                let started = Instant::now();
                ensure!(
                    connection.ask(request.as_bytes()).await? == 200,
                    "{path} failed"
                );
                slowest = slowest.max(started.elapsed());
            }
            println!("  {path} in {} ms", slowest.as_millis());
        }
        Ok(())
    }

    async fn take_webhooks_beside_an_import(&mut self, import_cores: f64) -> Result<()> {
        let before = self.acknowledged_a_second().await?;

        let mut import = self.import_command().spawn()?;
        let has_begun = "SELECT EXISTS (SELECT FROM hookledger.settlement_lines)";
        while !sqlx::query_scalar::<_, bool>(has_begun)
            .fetch_one(&mut self.site.db)
            .await?
        {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        let beside = self.acknowledged_a_second().await;
        let was_running = import.try_wait()?.is_none();
        import.kill()?;
        import.wait()?;
        let beside = beside?;
        ensure!(was_running, "the import ended first. Give it more --lines");

        let after = self.acknowledged_a_second().await?;
        let alone = f64::midpoint(before, after);
        let cores = std::thread::available_parallelism().context("no count of cores")?;
        println!(
            "Intake: {before:.0} a second before, {beside:.0} beside an import and {after:.0} after. \
             That is {:.0}% slower, and an import alone takes {:.0}% of the CPU",
            100.0 * (1.0 - beside / alone),
            100.0 * import_cores / cores.get() as f64,
        );
        Ok(())
    }

    async fn acknowledged_a_second(&mut self) -> Result<f64> {
        let workload = self.site.workload;
        let numbers = self.site.next(workload.laps_for(EVENTS_FOR_INTAKE));

        let started = Instant::now();
        let answers = client::post(
            self.service.address,
            workload,
            numbers,
            CONNECTIONS,
            async |_| (),
        )
        .await?;
        Ok(answers.accepted.len() as f64 / started.elapsed().as_secs_f64())
    }
}
