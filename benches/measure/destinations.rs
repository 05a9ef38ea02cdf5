//! What a message costs with one destination, and with fifty of which it matches one.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hookledger::testkit::sandbox::Postgres;

use crate::client::{Connection, Requests};
use crate::events;
use crate::figures::{Figures, Measured};
use crate::messages::{self, App, MESSAGES};
use crate::service::{Receiver, Service, THIS_BUILD};
use crate::site::Site;
use crate::workload::Workload;

const MANY: i64 = 50;
/// So many webhooks are sent one at a time, each when the last one's message has arrived.
const SINGLE_WEBHOOKS: usize = 300;

#[derive(clap::Args)]
pub struct Args {
    /// How often each case runs. The cases take turns
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Another build's program, to run with one destination too
    #[arg(long)]
    beside: Option<PathBuf>,
}

struct Case<'a> {
    name: &'static str,
    program: &'a Path,
    destinations: i64,
    /// How many of the destinations get messages.
    in_use: i64,
}

pub async fn run(args: &Args, postgres: &Postgres) -> Result<()> {
    let case = |name, destinations, in_use| Case {
        name,
        program: Path::new(THIS_BUILD),
        destinations,
        in_use,
    };
    let mut cases = vec![
        case("One destination", 1, 1),
        case("50, one in use", MANY, 1),
        case("50, all in use", MANY, MANY),
    ];
    if let Some(program) = &args.beside {
        cases.push(Case {
            program,
            ..case("One, other build", 1, 1)
        });
    }

    let app = App::start().await?;
    let mut figures = Figures::default();
    for _ in 0..args.rounds {
        for case in &cases {
            figures.add(case.name, measure(case, &app, postgres).await?);
        }
    }
    figures.print();
    Ok(())
}

fn configuration(case: &Case, app: &App) -> String {
    if case.destinations == 1 {
        return app.destination("d0", "/live", "");
    }

    let mut sections = String::new();
    for number in 0..case.destinations {
        // All but the last condition hold for every message, so none is turned away early.
        let filter = format!(
            "providers = ['stripe']
             accounts = ['default']
             where = {{ 'data.currency' = 'USD', 'data.customer_id' = 'cus_{number}' }}"
        );
        sections += &app.destination(&format!("d{number}"), "/live", &filter);
    }
    sections
}

async fn measure(case: &Case<'_>, app: &App, postgres: &Postgres) -> Result<Measured> {
    let mut site = Site::new(postgres, Receiver::Hookledger).await?;
    let settings = configuration(case, app);
    let service = Service::start_program(case.program, &site.url, &settings).await?;
    site.rest().await?;

    let cpu_before = cpu_seconds(&site, &service)?;
    let rate = app.take_round(&mut site.db, case.in_use).await?;
    let cpu_in_bulk = cpu_seconds(&site, &service)? - cpu_before;

    let cpu_before = cpu_seconds(&site, &service)?;
    let time_singly = send_singly(case, app, &service).await?;
    let cpu_singly = cpu_seconds(&site, &service)? - cpu_before;

    drop(service);
    site.delete().await?;
    let webhooks = SINGLE_WEBHOOKS as f64;
    Ok(vec![
        ("Messages a second".into(), rate),
        (
            "CPU for each, µs".into(),
            cpu_in_bulk * 1e6 / MESSAGES as f64,
        ),
        (
            "A single webhook to the app, ms".into(),
            time_singly.as_secs_f64() * 1e3 / webhooks,
        ),
        ("CPU for that, ms".into(), cpu_singly * 1e3 / webhooks),
    ])
}

/// Returns the time for all of them.
async fn send_singly(case: &Case<'_>, app: &App, service: &Service) -> Result<Duration> {
    let webhooks = Workload::of((0..SINGLE_WEBHOOKS).map(|number| {
        let customer = format!("cus_{}", number as i64 % case.in_use);
        events::capture_by(&format!("pi_{number}"), Some(&customer))
    }));
    let mut connection = Connection::open(service.address).await?;
    let before = app.received();

    let started = Instant::now();
    let mut expected = before;
    for number in 0..webhooks.requests() {
        let status = connection.ask(&webhooks.request(number)).await?;
        ensure!(status == 200, "a webhook got {status}");
        if !webhooks.is_repeat(number) {
            expected += 1;
        }
        let has_arrived = async || Ok(app.received() >= expected);
        messages::until(has_arrived, Duration::from_millis(1)).await?;
    }
    Ok(started.elapsed())
}

/// Of the service and Postgres together.
fn cpu_seconds(site: &Site, service: &Service) -> Result<f64> {
    let [_generator, service, postgres] = site.cpu_seconds(service)?;
    Ok(service + postgres)
}
