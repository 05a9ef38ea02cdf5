//! Benchmarks of a real service and Postgres. Linux only: they read /proc.
//!
//! `cargo bench --bench measure -- --help`

mod busy_payment;
mod chart;
mod client;
mod compare;
mod delay;
mod deliveries;
mod destinations;
mod endurance;
mod events;
mod figures;
mod floor;
mod held;
mod messages;
mod open_transaction;
mod orders;
mod process;
mod reading;
mod renewals;
mod report;
mod scenarios;
mod service;
mod settlement;
mod site;
mod workload;

use clap::Parser;
use hookledger::testkit::sandbox::Postgres;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

#[derive(Parser)]
enum Benchmark {
    /// Hookledger beside the usual receiver, stripe-sync-engine and Postgres alone. Needs Node
    Compare(compare::Args),
    /// Registering orders, and booking payments with and without them
    Orders(orders::Args),
    /// A day on which many subscriptions renew, beside as many events of plain payments
    Renewals(renewals::Args),
    /// Twice the sustainable rate
    Overload,
    /// The rates with 200,000 and with 2,000,000 events stored
    Growth,
    /// Ten minutes of steady load
    Steady,
    /// The admin API and `audit`, with 1,000,000 events stored
    Reading,
    /// What one payment with very many events costs, and what it costs the others
    BusyPayment,
    /// What 1,000 and 10,000 events cost that are held behind a dead letter
    Held,
    /// What an event costs beside a transaction that stays open
    OpenTransaction,
    /// Messages a second to a destination, with and without a dead one beside it
    Deliveries,
    /// What a message costs with one destination, and with 50 that have filters
    Destinations(destinations::Args),
    /// The time and memory of `reconcile --file` on a report of 200 MB
    Report(report::Args),
    /// The time and memory of `settlement import` on 1,000,000 lines, and what it costs intake
    Settlement(settlement::Args),
}

fn main() -> anyhow::Result<()> {
    // `cargo bench` passes this flag, and `cargo test --all-targets` does not.
    let (flag, args): (Vec<_>, Vec<_>) = std::env::args().partition(|arg| arg == "--bench");
    if flag.is_empty() {
        return Ok(());
    }
    let benchmark = Benchmark::parse_from(args);
    getrlimit(Resource::RLIMIT_NOFILE)
        .and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most))?;
    let postgres = &Postgres::scratch()?;
    // One thread, since the load generator shares the machine with what it measures.
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(async {
            match benchmark {
                Benchmark::Compare(args) => compare::run(&args, postgres).await,
                Benchmark::Orders(args) => orders::run(&args, postgres).await,
                Benchmark::Renewals(args) => renewals::run(&args, postgres).await,
                Benchmark::Overload => endurance::overload(postgres).await,
                Benchmark::Growth => endurance::growth(postgres).await,
                Benchmark::Steady => endurance::steady(postgres).await,
                Benchmark::Reading => reading::run(postgres).await,
                Benchmark::BusyPayment => busy_payment::run(postgres).await,
                Benchmark::Held => held::run(postgres).await,
                Benchmark::OpenTransaction => open_transaction::run(postgres).await,
                Benchmark::Deliveries => deliveries::run(postgres).await,
                Benchmark::Destinations(args) => destinations::run(&args, postgres).await,
                Benchmark::Report(args) => report::run(&args, postgres).await,
                Benchmark::Settlement(args) => settlement::run(&args, postgres).await,
            }
        })
}
