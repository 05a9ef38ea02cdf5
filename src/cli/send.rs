use anyhow::Result;
use url::Url;

use super::CheckFailed;
use super::environment::{Environment, local_url};
use super::output::{Tabular, money, table};
use crate::config::{Config, ConfigError};
use crate::domain::account::Mode;
use crate::providers::endpoint::Endpoint;
use crate::providers::settings::Capture;
use crate::testkit::provider::{self, Dialect, Plan, Report, SentPayment, Signer, Target};

/// More payments than this are only counted.
const PAYMENTS_LISTED: usize = 20;

/// Play the provider: post signed test payments to a test endpoint
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger send --story refunded --count 3")]
pub struct Send {
    /// The endpoint, if there are several test endpoints
    #[arg(long)]
    endpoint: Option<String>,
    /// Post to this URL, not to the configured port on this machine
    #[arg(long)]
    url: Option<Url>,
    #[command(flatten)]
    plan: Plan,
}

impl Send {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let mut target = target(&env.config()?, self.endpoint.as_deref())?;
        if let Some(url) = self.url {
            target = Target {
                url,
                api: None,
                ..target
            };
        }
        let report = provider::send(target, self.plan).await?;
        env.out.show(&report, describe)?;
        if report.acknowledged == report.events {
            Ok(())
        } else {
            Err(CheckFailed.into())
        }
    }
}

pub fn target(config: &Config, endpoint: Option<&str>) -> Result<Target> {
    let endpoint = test_endpoint(config, endpoint)?;
    let dialect = match Dialect::named(endpoint.provider.name()) {
        Some(Dialect::Adyen { .. }) => Dialect::Adyen {
            automatic_capture: endpoint.settings.capture == Some(Capture::Automatic),
        },
        dialect => dialect.ok_or_else(|| {
            ConfigError::new(format!(
                "{} is not the endpoint of a payment provider.",
                endpoint.name
            ))
        })?,
    };
    let credentials = config.credentials(endpoint)?;
    let key = credentials
        .keys
        .into_iter()
        .find(|key| key.is_valid_at(chrono::Utc::now()));
    let key = key.ok_or_else(|| {
        ConfigError::new(format!("{} has no key that is valid now", endpoint.name))
    })?;
    let url = format!(
        "{}/webhooks/{}",
        local_url(config.server.listen),
        endpoint.name
    )
    .parse()?;
    let api = config
        .test_provider_api(endpoint)?
        .map(|(url, key)| (url, key.expose().to_owned()));
    let signer = Signer {
        secret: key.secret.expose().to_owned(),
        public_url: endpoint.public_url.clone().unwrap_or_default(),
        webhook_id: endpoint.webhook_id.clone().unwrap_or_default(),
    };
    let basic_auth = credentials.basic_auth.map(|both| both.expose().to_owned());
    Ok(Target {
        url,
        dialect,
        signer,
        basic_auth,
        api,
    })
}

fn test_endpoint<'c>(config: &'c Config, name: Option<&str>) -> Result<&'c Endpoint, ConfigError> {
    let tests: Vec<_> = config
        .endpoints
        .values()
        .filter(|endpoint| endpoint.account.mode == Mode::Test)
        .collect();
    let endpoint = match (name, tests.as_slice()) {
        (Some(name), _) => config.endpoint(name)?,
        (None, [only]) => only,
        (None, []) => {
            let remedy = "Start `hookledger dev`, or pass a --config that has one";
            return Err(ConfigError::new(format!(
                "no endpoint has mode = \"test\". {remedy}."
            )));
        }
        (None, _) => {
            return Err(ConfigError::new(
                "there are several test endpoints. Choose one with --endpoint.",
            ));
        }
    };
    match endpoint.account.mode {
        Mode::Test => Ok(endpoint),
        Mode::Live => Err(ConfigError::new(format!(
            "{} is a live endpoint, and takes no test payments.",
            endpoint.name
        ))),
    }
}

impl Tabular for SentPayment {
    const HEADINGS: &[&str] = &[
        "PAYMENT",
        "STATUS",
        ">CAPTURED",
        ">REFUNDED",
        ">DISPUTED",
        "REFERENCE",
    ];
    const NONE: &str = "";

    fn cells(&self) -> Vec<String> {
        let truth = &self.truth;
        let money = |amount| money(amount, Some(truth.currency));
        vec![
            self.payment_id.clone(),
            truth.status.as_str().to_owned(),
            money(truth.captured),
            money(truth.refunded),
            money(truth.disputed),
            self.reference.clone(),
        ]
    }
}

fn describe(report: &Report) -> String {
    let answers: Vec<_> = report
        .answers
        .iter()
        .map(|(status, count)| format!("{count} × {status}"))
        .collect();
    let summary = format!(
        "Sent {} events in {:.2} s with seed {}. Answers: {}.",
        report.events,
        report.elapsed.as_secs_f64(),
        report.seed,
        answers.join(", ")
    );
    let summary = match report.dropped {
        0 => summary,
        lost => format!("{summary} Lost on purpose: {lost}, for `hookledger reconcile` to find."),
    };
    match report.payments.as_slice() {
        [] => summary,
        payments if payments.len() > PAYMENTS_LISTED => summary,
        payments @ [first, ..] => format!(
            "{summary}\n\nWhat happened at the provider:\n{}\n\nCompare: hookledger payments show {}",
            table(payments),
            first.payment_id
        ),
    }
}
