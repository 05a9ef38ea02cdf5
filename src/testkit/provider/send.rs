//! Posts stories to an endpoint, and retries as a provider does.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use rand::RngExt;
use rand::seq::SliceRandom;
use reqwest::{Client, StatusCode};
use serde::Serialize;
use url::Url;

use super::api::{SERIES_PATH, Series};
use super::generate::{StoryName, dice, fresh_seed};
use super::story::{Story, Truth};
use super::stripe::ApiVersion;
use super::{Dialect, SignedRequest, Signer, Told, Webhook};

/// A run of more payments than this lists none, so that memory does not grow with the count.
const MOST_PAYMENTS_LISTED: u32 = 1000;
const RETRY_AFTER_MILLIS: [u64; 7] = [50, 200, 500, 1000, 2000, 4000, 8000];

pub struct Target {
    pub url: Url,
    pub dialect: Dialect,
    pub signer: Signer,
    /// As `user:password`.
    pub basic_auth: Option<String>,
    /// The test provider's read API and its key, if that should know of these payments too.
    pub api: Option<(Url, String)>,
}

#[derive(Clone, Debug, clap::Args)]
pub struct Plan {
    /// What happens to each payment
    #[arg(long, value_enum, default_value = "paid")]
    pub story: StoryName,
    /// How many payments to make; each sends several events
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    pub count: u32,
    /// The same seed sends the same events again [default: a new one each time]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// How many payments to send at a time
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub concurrency: u16,
    /// The Stripe API version that shapes the events
    #[arg(
        long = "api-version",
        value_name = "VERSION",
        value_enum,
        default_value_t
    )]
    pub version: ApiVersion,
    /// Lose this share of the webhooks, from 0 to 1; `reconcile` finds them again
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, value_parser = share)]
    pub drop: f64,
    /// Send each webhook this many times
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub repeat: u16,
    /// Send each payment's webhooks in a random order
    #[arg(long)]
    pub shuffle: bool,
    /// Wait this long between a payment's webhooks, such as 500ms
    #[arg(long, value_name = "SPAN", value_parser = humantime::parse_duration)]
    pub delay: Option<Duration>,
    /// Change one byte of each body after signing it, which must be refused
    #[arg(long)]
    pub alter_byte: bool,
    /// Date each signature this far back, such as 10m
    #[arg(long, value_name = "SPAN", value_parser = humantime::parse_duration)]
    pub age: Option<Duration>,
    /// Also write the provider's report of these payments, for `reconcile --file`
    #[arg(long, value_name = "FILE")]
    pub write_report: Option<std::path::PathBuf>,
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("give a number from 0 to 1, such as 0.1")
}

impl Plan {
    pub fn new(story: StoryName, count: u32) -> Self {
        Self {
            story,
            count,
            seed: None,
            concurrency: 16,
            version: ApiVersion::default(),
            drop: 0.0,
            repeat: 1,
            shuffle: false,
            delay: None,
            alter_byte: false,
            age: None,
            write_report: None,
        }
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub seed: u64,
    /// In the order of their stories. Empty for a run of more than 1,000.
    pub payments: Vec<SentPayment>,
    pub events: u64,
    /// Not counted in `events`.
    pub dropped: u64,
    /// The events that got a 2xx in the end.
    pub acknowledged: u64,
    /// How often each HTTP status came, retried attempts included.
    pub answers: BTreeMap<u16, u64>,
    #[serde(with = "humantime_serde")]
    pub elapsed: Duration,
}

#[derive(Debug, Serialize)]
pub struct SentPayment {
    pub payment_id: String,
    pub sub_account: Option<String>,
    pub reference: String,
    #[serde(flatten)]
    pub truth: Truth,
}

#[derive(Debug, thiserror::Error)]
pub enum SendError {
    #[error("that story cannot happen at {0}. Try --story mixed")]
    ImpossibleStory(&'static str),
    #[error("cannot sign, since the endpoint's secret {0}")]
    Secret(&'static str),
    #[error("{0} has a read API in place of a report. Leave out --write-report")]
    NoReport(&'static str),
    #[error("cannot write the report")]
    Report(#[source] std::io::Error),
    #[error("could not set up the HTTP client")]
    Client(#[source] reqwest::Error),
    #[error("the endpoint's api.base_url is not a running test provider. Start `hookledger dev`")]
    ReadApi(#[source] reqwest::Error),
    #[error("no answer from {0}. Start the service with `hookledger dev` or `hookledger serve`")]
    Unreachable(String, #[source] reqwest::Error),
    #[error(
        "{0} refused the signature (401). Check that it has the same secret, and that the clocks agree"
    )]
    SignatureRefused(String),
    #[error(
        "{0} is not an endpoint (404). Check its name, and that the service has the same configuration"
    )]
    NoSuchEndpoint(String),
    #[error("{0} answered 503 to every retry. Check that the service can reach its database")]
    Unavailable(String),
}

/// Sends each payment's events in order, and several payments at a time.
pub async fn send(target: Target, plan: Plan) -> Result<Report, SendError> {
    let started = Instant::now();
    let seed = plan.seed.unwrap_or_else(fresh_seed);
    let dialect = if let Dialect::Stripe(_) = target.dialect {
        Dialect::Stripe(plan.version)
    } else {
        target.dialect
    };
    let series = Series {
        story: plan.story,
        seed,
        count: plan.count,
        dialect,
    };
    series
        .stories()
        .next()
        .ok_or(SendError::ImpossibleStory(dialect.name()))?;
    if let Some(file) = &plan.write_report {
        let report = dialect
            .report(series.stories())
            .ok_or(SendError::NoReport(dialect.name()))?;
        tokio::fs::write(file, report)
            .await
            .map_err(SendError::Report)?;
    }
    let (sender, plan) = (&Sender::new(Target { dialect, ..target })?, &plan);
    sender.register(&series).await?;
    let mut plays = stream::iter(series.stories().enumerate())
        .map(|(index, story)| async move { (index, sender.play(story, plan).await) })
        .buffer_unordered(plan.concurrency.max(1).into());

    let mut report = Report {
        seed,
        ..Report::default()
    };
    let mut listed = BTreeMap::new();
    while let Some((index, played)) = plays.next().await {
        let Played {
            payment,
            events,
            dropped,
            answers,
        } = played?;
        report.dropped += dropped;
        report.events += events;
        for status in answers {
            report.acknowledged += u64::from(status.is_success());
            *report.answers.entry(status.as_u16()).or_default() += 1;
        }
        if plan.count <= MOST_PAYMENTS_LISTED {
            listed.insert(index, payment);
        }
    }
    Ok(Report {
        payments: listed.into_values().collect(),
        elapsed: started.elapsed(),
        ..report
    })
}

struct Played {
    payment: SentPayment,
    events: u64,
    dropped: u64,
    answers: Vec<StatusCode>,
}

struct Sender {
    client: Client,
    target: Target,
    /// Until the first answer, a refused connection means a wrong address and not an outage.
    has_answered: AtomicBool,
}

impl Sender {
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, which test events do not need"
    )]
    fn new(target: Target) -> Result<Self, SendError> {
        // Fails only if a provider is installed already.
        _ = rustls::crypto::ring::default_provider().install_default();
        let client = Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(5))
            .timeout(Duration::from_secs(20))
            .user_agent("hookledger-test-provider")
            .build()
            .map_err(SendError::Client)?;
        Ok(Self {
            client,
            target,
            has_answered: AtomicBool::new(false),
        })
    }

    async fn register(&self, series: &Series) -> Result<(), SendError> {
        let Some((url, key)) = &self.target.api else {
            return Ok(());
        };
        let url = url.join(SERIES_PATH).expect("an HTTP URL takes a path");
        let request = self
            .client
            .post(url)
            .bearer_auth(key)
            .json(series)
            .timeout(Duration::from_secs(600));
        request
            .send()
            .await
            .and_then(reqwest::Response::error_for_status)
            .map(drop)
            .map_err(SendError::ReadApi)
    }

    async fn play(&self, story: Story, plan: &Plan) -> Result<Played, SendError> {
        let Told {
            payment_id,
            sub_account,
            webhooks: mut events,
            ..
        } = self.target.dialect.tell(&story);
        if plan.story == StoryName::OldSaleRefunded {
            // Its own webhooks went to whatever served the account then.
            let sale = Story {
                steps: story.steps[..1].to_vec(),
                ..story.clone()
            };
            events.drain(..self.target.dialect.tell(&sale).webhooks.len());
        }
        let (rendered, mut dice) = (events.len(), dice(story.seed, !story.serial));
        events.retain(|_| !dice.random_bool(plan.drop) && plan.story != StoryName::LostWebhook);
        let dropped = (rendered - events.len()) as u64;
        let mut events: Vec<_> = events
            .into_iter()
            .flat_map(|event| std::iter::repeat_n(event, plan.repeat.into()))
            .collect();
        if plan.shuffle {
            events.shuffle(&mut dice);
        }
        let payment = SentPayment {
            payment_id,
            sub_account,
            truth: story.truth(),
            reference: story.reference,
        };
        let mut played = Played {
            payment,
            events: events.len() as u64,
            dropped,
            answers: Vec::new(),
        };
        for (number, event) in events.into_iter().enumerate() {
            if let Some(delay) = plan.delay.filter(|_| number > 0) {
                tokio::time::sleep(delay).await;
            }
            self.deliver(&event, plan, &mut played.answers).await?;
        }
        Ok(played)
    }

    async fn deliver(
        &self,
        webhook: &Webhook,
        plan: &Plan,
        answers: &mut Vec<StatusCode>,
    ) -> Result<(), SendError> {
        let mut pauses = RETRY_AFTER_MILLIS.into_iter();
        loop {
            let failure = match self.post(self.sign(webhook, plan)?).await {
                Ok(status) => {
                    self.has_answered.store(true, Ordering::Relaxed);
                    answers.push(status);
                    match status {
                        StatusCode::UNAUTHORIZED if plan.alter_byte || plan.age.is_some() => {
                            return Ok(());
                        }
                        StatusCode::UNAUTHORIZED => {
                            return Err(SendError::SignatureRefused(self.address()));
                        }
                        StatusCode::NOT_FOUND => {
                            return Err(SendError::NoSuchEndpoint(self.address()));
                        }
                        StatusCode::SERVICE_UNAVAILABLE => SendError::Unavailable(self.address()),
                        _ => return Ok(()),
                    }
                }
                Err(cause) => {
                    let wrong_address =
                        cause.is_connect() && !self.has_answered.load(Ordering::Relaxed);
                    let failure = SendError::Unreachable(self.address(), cause.without_url());
                    if wrong_address {
                        return Err(failure);
                    }
                    failure
                }
            };
            tokio::time::sleep(Duration::from_millis(pauses.next().ok_or(failure)?)).await;
        }
    }

    fn sign(&self, webhook: &Webhook, plan: &Plan) -> Result<SignedRequest, SendError> {
        let signed_at = chrono::Utc::now()
            .timestamp()
            .saturating_sub_unsigned(plan.age.unwrap_or_default().as_secs());
        let mut request = self
            .target
            .dialect
            .sign(&self.target.signer, signed_at, webhook)
            .map_err(SendError::Secret)?;
        if plan.alter_byte {
            let body = String::from_utf8_lossy(&request.body);
            // Where the whole body is signed, even a blank in place of a newline must be refused.
            let (old, new) = if request.headers.is_empty() {
                ("order-", "order+")
            } else {
                ("\n", " ")
            };
            request.body = body.replacen(old, new, 1).into();
        }
        Ok(request)
    }

    async fn post(
        &self,
        SignedRequest { headers, body }: SignedRequest,
    ) -> reqwest::Result<StatusCode> {
        let mut request = self
            .client
            .post(self.target.url.clone())
            .header("content-type", "application/json; charset=utf-8");
        if let Some((user, password)) = self
            .target
            .basic_auth
            .as_ref()
            .and_then(|both| both.split_once(':'))
        {
            request = request.basic_auth(user, Some(password));
        }
        let request = headers.into_iter().fold(request, |request, (name, value)| {
            request.header(name, value)
        });
        let mut response = request.body(body).send().await?;
        // Read to the end, so that the connection is used again.
        while response.chunk().await?.is_some() {}
        Ok(response.status())
    }

    /// The URL without credentials or query, for errors.
    fn address(&self) -> String {
        format!(
            "{}{}",
            self.target.url.origin().ascii_serialization(),
            self.target.url.path()
        )
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use tokio::net::{TcpListener, TcpSocket};

    use super::*;

    fn target(address: std::net::SocketAddr) -> Target {
        Target {
            url: format!("http://{address}/hook").parse().unwrap(),
            dialect: Dialect::ALL[0],
            signer: Signer::default(),
            basic_auth: None,
            api: None,
        }
    }

    /// Gives these answers first, and 200 from then on.
    async fn endpoint(first_answers: Vec<StatusCode>) -> Target {
        let answers = Arc::new(Mutex::new(first_answers.into_iter()));
        let answer = move |_: bytes::Bytes| async move {
            answers.lock().unwrap().next().unwrap_or(StatusCode::OK)
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let target = target(listener.local_addr().unwrap());
        let router = axum::Router::new().route("/hook", axum::routing::post(answer));
        tokio::spawn(axum::serve(listener, router).into_future());
        target
    }

    #[tokio::test]
    async fn a_503_is_retried_and_a_conflict_is_only_counted() {
        let target = endpoint(vec![StatusCode::SERVICE_UNAVAILABLE, StatusCode::CONFLICT]).await;
        let report = send(target, Plan::new(StoryName::Paid, 3)).await.unwrap();
        assert_eq!(
            (report.payments.len(), report.events, report.acknowledged),
            (3, 12, 11)
        );
        assert_eq!(
            report.answers,
            BTreeMap::from([(200, 11), (409, 1), (503, 1)])
        );
    }

    #[tokio::test]
    async fn a_refused_signature_ends_the_run() {
        let sent = send(
            endpoint(vec![StatusCode::UNAUTHORIZED]).await,
            Plan::new(StoryName::Paid, 1),
        )
        .await;
        assert!(
            matches!(sent, Err(SendError::SignatureRefused(_))),
            "{sent:?}"
        );
    }

    #[tokio::test]
    async fn a_port_where_nothing_listens_ends_the_run() {
        let reserved = TcpSocket::new_v4().unwrap();
        reserved.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let sent = send(
            target(reserved.local_addr().unwrap()),
            Plan::new(StoryName::Paid, 1),
        )
        .await;
        assert!(matches!(sent, Err(SendError::Unreachable(..))), "{sent:?}");
    }
}
