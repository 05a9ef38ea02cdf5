//! `reconcile --file` on a large Adyen report, of which no payment is known yet.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use hookledger::testkit::sandbox::Postgres;
use tempfile::TempDir;

use crate::process;
use crate::service::Receiver;
use crate::site::{Site, need_disk};

const MEGABYTE: u64 = 1_000_000;
const MOST_MEMORY: u64 = 100 * MEGABYTE;
const CENTS: i64 = 2550;

const CONFIG: &str = r#"
    [endpoints.adyen]
    provider = "adyen"
    mode = "test"
    capture = "manual"
    secrets = [{ env = "BENCH_HMAC_KEY" }]
"#;

const HEADER: &str = "Company Account,Merchant Account,Psp Reference,Merchant Reference,Payment Method,\
    Booking Date,TimeZone,Main Currency,Main Amount,Record Type,Payment Currency,Received (PC),Authorised (PC),\
    Captured (PC),Settlement Currency,Payable (SC),Commission (SC),Markup (SC),Scheme Fees (SC),Interchange (SC),\
    Processing Fee Currency,Processing Fee (FC),User Name,Payment Method Variant,Modification Merchant Reference,\
    Modification Psp Reference,Creation Date,Issuer Country,Shopper Country,Shopper Reference,Acquirer,ARN,\
    Reserved3,Reserved4,Reserved5,Reserved6,Reserved7,Reserved8,Reserved9,Reserved10";

/// Each record type of an ordinary sale, with its received, authorised and captured amounts.
const STEPS: [(&str, &str); 4] = [
    ("Received", "25.50,,"),
    ("Authorised", "-25.50,25.50,"),
    ("SentForSettle", ",-25.50,25.50"),
    ("Settled", ",,-25.50"),
];

#[derive(clap::Args)]
pub struct Args {
    /// The size of the report
    #[arg(long, default_value_t = 200)]
    megabytes: u64,
}

pub async fn run(args: &Args, postgres: &Postgres) -> Result<()> {
    need_disk(1 + args.megabytes / 100)?;
    let mut site = Site::new(postgres, Receiver::Hookledger).await?;
    let folder = TempDir::new()?;
    std::fs::write(folder.path().join("hookledger.toml"), CONFIG)?;
    let payments = write_report(&folder.path().join("report.csv"), args.megabytes * MEGABYTE)?;
    ensure!(
        hookledger(&folder, &site)
            .arg("migrate")
            .status()?
            .success(),
        "migrate failed"
    );

    let mut reconcile = hookledger(&folder, &site);
    reconcile.args(["reconcile", "--endpoint", "adyen", "--file", "report.csv"]);
    let usage = process::run_measured(reconcile).await?;
    ensure!(usage.status.success(), "reconcile failed");
    let peak = usage.peak_bytes;
    println!(
        "{} MB, {} rows, {payments} payments booked in {:.0?}, with {} MB of memory at the peak",
        args.megabytes,
        payments * STEPS.len() as u64,
        usage.time,
        peak / MEGABYTE
    );

    let captured = "SELECT coalesce(sum(captured), 0)::bigint FROM hookledger.payments";
    let captured: i64 = sqlx::query_scalar(captured).fetch_one(&mut site.db).await?;
    ensure!(
        captured == payments as i64 * CENTS,
        "{captured} cents are booked for {payments} payments"
    );
    ensure!(
        peak < MOST_MEMORY,
        "that is not under {} MB",
        MOST_MEMORY / MEGABYTE
    );
    Ok(())
}

fn hookledger(folder: &TempDir, site: &Site) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hookledger"));
    command.current_dir(folder).stdout(std::io::stderr());
    command
        .env("HOOKLEDGER_CONFIG", "hookledger.toml")
        .env("HOOKLEDGER_LOG", "error");
    command
        .env("DATABASE_URL", &site.url)
        .env("BENCH_HMAC_KEY", "c0ffee00");
    command
}

/// Writes one step of all payments before the next, so that a payment's rows lie as far apart as they can.
/// Returns the number of payments.
fn write_report(path: &Path, bytes: u64) -> Result<u64> {
    let bytes_a_payment: usize = (0..STEPS.len()).map(|step| row(0, step).len()).sum();
    let payments = bytes.div_ceil(bytes_a_payment as u64);

    let mut file = BufWriter::new(File::create(path)?);
    writeln!(file, "{HEADER}")?;
    for step in 0..STEPS.len() {
        for payment in 0..payments {
            file.write_all(row(payment, step).as_bytes())?;
        }
    }
    file.flush()?;
    Ok(payments)
}

fn row(payment: u64, step: usize) -> String {
    let (record_type, amounts) = STEPS[step];
    // An odd factor scatters the references, and gives none twice.
    let scattered = payment.wrapping_mul(0x9e37_79b9_7f4a_7c15) & ((1 << 60) - 1);
    let reference = format!("{scattered:015X}");
    let capture = if step < 2 {
        String::new()
    } else {
        format!("C{reference}")
    };
    format!(
        "BenchCompany,BenchShopECOM,P{reference},order-{payment:010},visa,2026-03-1{step} 13:30:00,CET,EUR,25.50,\
         {record_type},EUR,{amounts},EUR,25.21,,0.15,0.06,0.08,EUR,0.11,ws@Company.BenchCompany,visastandardcredit,,\
         {capture},2026-03-10 13:29:58,NL,NL,shopper-{payment:010},AdyenVisa,{payment:023},,,,,,,,\n"
    )
}
