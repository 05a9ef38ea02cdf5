//! Benchmarks of a real service and Postgres. Linux only: they read /proc.
//!
//! `cargo bench --bench measure -- --help`

mod busy_payment;
mod client;
mod deliveries;
mod process;
mod reading;
mod service;
mod throughput;
mod workload;

use clap::Parser;
use hookledger::sandbox::Postgres;

#[derive(Parser)]
enum Benchmark {
    /// Events a second, from POST to ledger
    Throughput(throughput::Args),
    /// What one payment with very many events costs, and what it costs the others
    BusyPayment,
    /// Messages a second to a destination, with and without a dead one beside it
    Deliveries,
}

fn main() -> anyhow::Result<()> {
    // `cargo bench` passes this flag, and `cargo test --all-targets` does not.
    let (flag, args): (Vec<_>, Vec<_>) = std::env::args().partition(|arg| arg == "--bench");
    if flag.is_empty() {
        return Ok(());
    }
    let benchmark = Benchmark::parse_from(args);
    let postgres = Postgres::scratch()?;
    // One thread, since the load generator shares the machine with what it measures.
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        match benchmark {
            Benchmark::Throughput(args) => throughput::run(&args, &postgres).await,
            Benchmark::Deliveries => deliveries::run(&postgres).await,
            Benchmark::BusyPayment => busy_payment::run(&postgres).await,
        }
    })
}
