//! All receivers in interleaved runs, on one Postgres.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use hookledger::testkit::sandbox::Postgres;

use crate::figures::{Figures, Measured};
use crate::scenarios::{self, ACKNOWLEDGED, BOOKED, DELAYED, SUSTAINED};
use crate::service::{Receiver, Tuning, build_peers};
use crate::site::{Site, need_disk};
use crate::workload::USUAL;
use crate::{chart, delay, floor};

/// Processes, and the pool of each.
const TUNINGS: [(usize, usize); 6] = [(1, 4), (1, 8), (1, 16), (1, 32), (1, 64), (2, 16)];

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// Events in each of Hookledger's runs. A peer gets fewer, so that its runs take about as long
    #[arg(long, default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(1..))]
    events: u32,
    /// Only these kinds of run
    #[arg(
        long,
        value_enum,
        value_delimiter = ',',
        default_value = "intake,backlog,sustained,delayed,light"
    )]
    runs: Vec<Run>,
    /// Leave out the peers and the floor
    #[arg(long)]
    alone: bool,
    /// Also draw the rates into this SVG file
    #[arg(long)]
    chart: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
enum Run {
    Intake,
    Backlog,
    Sustained,
    Delayed,
    Light,
}

struct Bench<'p> {
    postgres: &'p Postgres,
    delayed_port: u16,
}

impl Bench<'_> {
    async fn run(&self, run: Run, receiver: Receiver, laps: usize) -> Result<(Measured, Site<'_>)> {
        let mut site = Site::new(self.postgres, receiver).await?;
        let measured = match run {
            Run::Intake => scenarios::intake_then_backlog(&mut site, laps).await?.0,
            Run::Backlog => scenarios::intake_then_backlog(&mut site, laps).await?.1,
            Run::Sustained => scenarios::sustained(&mut site, laps, None).await?,
            Run::Delayed => scenarios::sustained(&mut site, laps, Some(self.delayed_port)).await?,
            Run::Light => scenarios::light(&mut site).await?,
        };
        site.check().await?;
        Ok((measured, site))
    }

    /// The peer with the setting under which it is fastest in this kind of run.
    async fn best(&self, run: Run, peer: fn(Tuning) -> Receiver) -> Result<Receiver> {
        let mut tried = Vec::new();
        for receiver in TUNINGS.map(|(processes, pool)| peer(Tuning { processes, pool })) {
            let (measured, site) = self.run(run, receiver, 1).await?;
            site.finish().await?;
            eprintln!(
                "Tuning {run:?}: {receiver:?} does {:.0} a second",
                measured[0].1
            );
            tried.push((receiver, measured[0].1));
        }
        Ok(tried
            .into_iter()
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .expect("there are tunings")
            .0)
    }
}

pub async fn run(args: &Args, postgres: &Postgres) -> Result<()> {
    need_disk(6 + u64::from(args.events) / 100_000)?;
    let bench = Bench {
        postgres,
        delayed_port: delay::start(postgres.port())?,
    };
    let laps = USUAL.laps_for(args.events as usize);
    let mut peers: HashMap<Run, Vec<(&str, Receiver, usize)>> = HashMap::new();
    if !args.alone {
        build_peers()?;
        for &run in &args.runs {
            let usual = match run {
                Run::Light => Receiver::Usual(Tuning {
                    processes: 1,
                    pool: 2,
                }),
                _ => bench.best(run, Receiver::Usual).await?,
            };
            let peers = peers
                .entry(run)
                .insert_entry(vec![("Usual receiver", usual, laps.div_ceil(5))])
                .into_mut();
            if run == Run::Intake {
                peers.push((
                    "stripe-sync-engine",
                    bench.best(run, Receiver::SyncEngine).await?,
                    laps.div_ceil(20),
                ));
            }
            peers
                .iter()
                .for_each(|(_, receiver, _)| println!("{run:?}: {receiver:?}"));
        }
    }

    let mut figures = Figures::default();
    for _ in 0..args.rounds {
        for &run in &args.runs {
            for &(name, receiver, laps) in [("Hookledger", Receiver::Hookledger, laps)]
                .iter()
                .chain(peers.get(&run).into_iter().flatten())
            {
                let (measured, mut site) = bench.run(run, receiver, laps).await?;
                figures.add(name, measured);
                if (run, receiver, args.alone) == (Run::Sustained, Receiver::Hookledger, false) {
                    figures.add("Postgres alone", floor::measure(&mut site).await?);
                }
                site.finish().await?;
            }
        }
    }
    println!(
        "The mean body has {:.0} bytes, and a payment {:.1} events.",
        USUAL.mean_body(),
        USUAL.events() as f64 / USUAL.payments as f64
    );
    figures.print();
    if let Some(file) = &args.chart {
        std::fs::write(
            file,
            chart::draw(&figures, &[ACKNOWLEDGED, BOOKED, SUSTAINED, DELAYED]),
        )?;
    }
    Ok(())
}
