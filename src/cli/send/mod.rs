//! `hookledger send`: plays the provider against a test endpoint.

mod period;

use anyhow::Result;
use url::Url;

use super::CheckFailed;
use super::environment::{Environment, local_url};
use super::output::{money, or_empty, table, time};
use crate::config::{Config, ConfigError};
use crate::domain::account::Mode;
use crate::providers::endpoint::Endpoint;
use crate::providers::settings::Capture;
use crate::providers::verification::Credentials;
use crate::testkit::provider::{
    self, Dialect, LifeTruth, Plan, ReadApiAccess, SendError, SendReport, SentPayment, Signer,
    Target,
};
use crate::views::{Column, Row};

/// More payments or subscriptions than this are only counted.
const STORIES_LISTED: usize = 20;

/// Play the provider: post test payments or subscriptions to a test endpoint
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger send --story refunded --count 3\n\n\
                        To pay an order: hookledger send --reference order-1001 --amount 4000 \
                        --currency EUR\n\n\
                        To subscribe a user: hookledger send --story renewal --reference user-42\n\n\
                        To play a month, with its payouts: hookledger send --days 30 \
                        --write-statements bank")]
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
        let config = env.config()?;
        let endpoint = test_endpoint(&config, self.endpoint.as_deref())?;
        let mut target = target(&config, Some(&endpoint.name))?;
        if let Some(url) = self.url {
            target.url = url;
            // The configured read API belongs to the service on the configured port. Hints keep
            // it, since they book nothing that it does not know.
            if target.signer.is_some() {
                target.api = None;
            }
        }

        let report = match provider::send(target, self.plan).await {
            Ok(report) => report,
            Err(SendError::Unplayable(cause)) => {
                return Err(ConfigError::new(cause.to_string()).into());
            }
            Err(error) => return Err(error.into()),
        };
        env.out.show(&report, |report| describe(report, endpoint))?;
        if report.acknowledged != report.events {
            return Err(CheckFailed.into());
        }
        Ok(())
    }
}

/// How to reach the named test endpoint, or else the only one, and to sign for it.
pub fn target(config: &Config, endpoint_name: Option<&str>) -> Result<Target> {
    let endpoint = test_endpoint(config, endpoint_name)?;
    let name = &endpoint.name;
    let dialect = dialect_of(endpoint)?;

    let credentials = config.credentials(endpoint)?;
    let signer = signer_of(endpoint, &credentials)?;
    let basic_auth = credentials
        .basic_auth
        .map(|secret| secret.expose().to_owned());

    let api = read_api_of(config, endpoint, dialect)?;
    if signer.is_none() && api.is_none() {
        return Err(ConfigError::new(format!(
            "{name} has no secret, so it books only what its API shows, and {provider} knows \
             nothing of test payments. Set api.test_provider = true and \
             api.base_url = \"http://127.0.0.1:8082/{provider}\", and start `hookledger dev`",
            provider = dialect.name()
        ))
        .into());
    }

    let url = format!("{}/webhooks/{name}", local_url(config.server.listen)).parse()?;
    Ok(Target {
        url,
        dialect,
        signer,
        reference_from: endpoint.settings.reference_from.clone(),
        basic_auth,
        api,
    })
}

/// `None` for an endpoint without secrets, which is one that takes only hints.
fn signer_of(endpoint: &Endpoint, credentials: &Credentials) -> Result<Option<Signer>> {
    if credentials.keys.is_empty() {
        return Ok(None);
    }

    let now = chrono::Utc::now();
    let Some(key) = credentials.keys.iter().find(|key| key.is_valid_at(now)) else {
        let name = &endpoint.name;
        return Err(ConfigError::new(format!("{name} has no key that is valid now")).into());
    };
    Ok(Some(Signer {
        secret: key.secret.expose().to_owned(),
        public_url: endpoint.public_url.clone().unwrap_or_default(),
        webhook_id: endpoint.webhook_id.clone().unwrap_or_default(),
    }))
}

/// The named test endpoint, or else the only one.
pub fn test_endpoint<'c>(
    config: &'c Config,
    name: Option<&str>,
) -> Result<&'c Endpoint, ConfigError> {
    let Some(name) = name else {
        return only_test_endpoint(config);
    };
    let endpoint = config.endpoint(name)?;
    match endpoint.account.mode {
        Mode::Test => Ok(endpoint),
        Mode::Live => Err(ConfigError::new(format!(
            "{} is a live endpoint, and takes no test payments.",
            endpoint.name
        ))),
    }
}

fn only_test_endpoint(config: &Config) -> Result<&Endpoint, ConfigError> {
    let test_endpoints: Vec<_> = config
        .endpoints
        .values()
        .filter(|endpoint| endpoint.account.mode == Mode::Test)
        .collect();
    match test_endpoints[..] {
        [only] => Ok(only),
        [] => Err(ConfigError::new(
            "no endpoint has mode = \"test\". \
             Start `hookledger dev`, or pass a --config that has one.",
        )),
        _ => Err(ConfigError::new(
            "there are several test endpoints. Choose one with --endpoint.",
        )),
    }
}

fn dialect_of(endpoint: &Endpoint) -> Result<Dialect, ConfigError> {
    let Some(dialect) = Dialect::named(endpoint.provider.name()) else {
        return Err(ConfigError::new(format!(
            "{} is not the endpoint of a payment provider.",
            endpoint.name
        )));
    };
    let captures_automatically = endpoint.settings.capture == Some(Capture::Automatic);
    Ok(dialect.with_automatic_capture(captures_automatically))
}

/// `None` unless the endpoint's API is the test provider's.
fn read_api_of(
    config: &Config,
    endpoint: &Endpoint,
    dialect: Dialect,
) -> Result<Option<ReadApiAccess>> {
    let Some((url, key)) = config.test_provider_api(endpoint)? else {
        return Ok(None);
    };

    // Under another path, every look-up would fail long after `send` has reported success.
    let prefix = dialect.api_prefix().unwrap_or_default();
    if url.path().trim_end_matches('/') != prefix {
        return Err(ConfigError::new(format!(
            "the test provider has {}'s API at another path. \
             Set the api.base_url of {} to \"{}{prefix}\"",
            dialect.name(),
            endpoint.name,
            url.origin().ascii_serialization()
        ))
        .into());
    }
    Ok(Some(ReadApiAccess {
        url,
        key: key.expose().to_owned(),
    }))
}

impl Row for SentPayment {
    const IF_EMPTY: &str = "";

    fn columns(&self) -> Vec<Column> {
        let truth = &self.truth;
        let money = |amount| money(amount, Some(truth.currency));
        vec![
            Column::new("Payment", &self.payment_id),
            Column::new("Status", truth.status.as_str()),
            Column::new("Captured", money(truth.captured)).right(),
            Column::new("Refunded", money(truth.refunded)).right(),
            Column::new("Disputed", money(truth.disputed)).right(),
            Column::new("Reference", &self.reference),
        ]
    }
}

impl Row for LifeTruth {
    const IF_EMPTY: &str = "";

    fn columns(&self) -> Vec<Column> {
        let subscription = &self.subscription;
        let period_end = subscription.current_period_end.map(time);
        let sum = self.payments.iter().map(|payment| payment.captured).sum();
        let first_payment = self.payments.first();
        let captured = first_payment.map(|payment| money(sum, Some(payment.currency)));
        vec![
            Column::new("Subscription", &subscription.subscription_id),
            Column::new("Status", subscription.status.as_str()),
            Column::new("Period ends", or_empty(&period_end)),
            Column::new("Invoices", self.invoices.len().to_string()).right(),
            Column::new("Captured", or_empty(&captured)).right(),
            Column::new("Reference", or_empty(&subscription.reference)),
        ]
    }
}

fn describe(report: &SendReport, endpoint: &Endpoint) -> String {
    let summary = summary(report);
    if let Some(period) = &report.period {
        return format!("{summary}\n\n{}", period::describe(period, endpoint));
    }
    if report.payments.len() + report.subscriptions.len() > STORIES_LISTED {
        return summary;
    }

    let (truths, command) = if let Some(first) = report.payments.first() {
        let command = format!("payments show {}", first.payment_id);
        (table(&report.payments), command)
    } else if let Some(first) = report.subscriptions.first() {
        let command = format!("subscriptions show {}", first.subscription.subscription_id);
        (table(&report.subscriptions), command)
    } else {
        return summary;
    };
    format!(
        "{summary}\n\n\
         What happened at the provider:\n{truths}\n\n\
         Compare: hookledger {command}"
    )
}

fn summary(report: &SendReport) -> String {
    let answers: Vec<_> = report
        .answers
        .iter()
        .map(|(status, count)| format!("{count} × {status}"))
        .collect();
    let mut sent = format!(
        "Sent {} events in {:.2} s with seed {}.",
        report.events,
        report.elapsed.as_secs_f64(),
        report.seed,
    );
    if !answers.is_empty() {
        sent += &format!(" Answers: {}.", answers.join(", "));
    }
    match report.dropped {
        0 => sent,
        lost => format!("{sent} Lost on purpose: {lost}, for `hookledger reconcile` to find."),
    }
}
