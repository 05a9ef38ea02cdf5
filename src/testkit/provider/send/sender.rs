//! Signs and posts one webhook at a time, and retries as a provider does.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use reqwest::{Client, StatusCode};
use url::Url;

use super::error::{SendError, Unplayable};
use super::plan::Plan;
use crate::testkit::provider::batch::{Batch, REGISTER_PATH};
use crate::testkit::provider::stand_ins::Dialect;
use crate::testkit::provider::stand_ins::common::{SignedRequest, Signer, Webhook};

const RETRY_AFTER_MILLIS: [u64; 7] = [50, 200, 500, 1000, 2000, 4000, 8000];
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const WEBHOOK_TIMEOUT: Duration = Duration::from_secs(20);
/// The read API makes every story of a batch before it answers.
const REGISTER_TIMEOUT: Duration = Duration::from_secs(600);

/// The endpoint to post to.
pub struct Target {
    pub url: Url,
    pub dialect: Dialect,
    /// `None` for an endpoint that has no secret, and takes each webhook as a hint.
    pub signer: Option<Signer>,
    pub reference_from: Option<String>,
    /// As `user:password`.
    pub basic_auth: Option<String>,
    /// The test provider's read API, if that should know of these payments too.
    pub api: Option<ReadApiAccess>,
}

/// Where the test provider's read API runs, and a key to it.
pub struct ReadApiAccess {
    pub url: Url,
    pub key: String,
}

/// What follows from one attempt to deliver a webhook.
enum Attempt {
    /// The endpoint's answer stands, whether or not it is a success.
    Answered,
    /// Try again, and end the run with this error once the retries are used up.
    Retry(SendError),
    EndRun(SendError),
}

pub struct Sender {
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
    pub fn new(target: Target) -> Result<Self, SendError> {
        // Fails only if a provider is installed already.
        _ = rustls::crypto::ring::default_provider().install_default();
        let client = Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(WEBHOOK_TIMEOUT)
            .user_agent("hookledger-test-provider")
            .build()
            .map_err(SendError::Client)?;
        Ok(Self {
            client,
            target,
            has_answered: AtomicBool::new(false),
        })
    }

    /// Tells the target's read API, if it has one, of the stories that are about to be sent.
    pub async fn register(&self, batch: &Batch) -> Result<(), SendError> {
        let Some(api) = &self.target.api else {
            return Ok(());
        };
        let url = api
            .url
            .join(REGISTER_PATH)
            .expect("an HTTP URL takes a path");
        let request = self
            .client
            .post(url)
            .bearer_auth(&api.key)
            .json(batch)
            .timeout(REGISTER_TIMEOUT);
        let response = request.send().await.map_err(SendError::ReadApi)?;
        if response.status() == StatusCode::CONFLICT {
            let dialect = self.target.dialect;
            let cause = match batch {
                Batch::Period(_) => Unplayable::PeriodTaken(dialect.name()),
                Batch::Payments(_) | Batch::Subscriptions(_) => Unplayable::id_taken(dialect),
            };
            return Err(cause.into());
        }
        response.error_for_status().map_err(SendError::ReadApi)?;
        Ok(())
    }

    /// Adds the status of each attempt that is answered to `answers`.
    pub async fn deliver(
        &self,
        webhook: &Webhook,
        plan: &Plan,
        answers: &mut Vec<StatusCode>,
    ) -> Result<(), SendError> {
        let mut pauses = RETRY_AFTER_MILLIS.into_iter();
        loop {
            let request = self.sign(webhook, plan)?;
            let attempt = match self.post(request).await {
                Ok(status) => {
                    self.has_answered.store(true, Ordering::Relaxed);
                    answers.push(status);
                    self.judge_answer(status, plan)
                }
                Err(cause) => self.judge_failure(cause),
            };

            match attempt {
                Attempt::Answered => return Ok(()),
                Attempt::EndRun(error) => return Err(error),
                Attempt::Retry(error) => {
                    let pause = pauses.next().ok_or(error)?;
                    tokio::time::sleep(Duration::from_millis(pause)).await;
                }
            }
        }
    }

    fn judge_answer(&self, status: StatusCode, plan: &Plan) -> Attempt {
        match status {
            StatusCode::UNAUTHORIZED if !plan.expects_refusal() => {
                Attempt::EndRun(SendError::SignatureRefused(self.address()))
            }
            StatusCode::NOT_FOUND => Attempt::EndRun(SendError::NoSuchEndpoint(self.address())),
            StatusCode::SERVICE_UNAVAILABLE if self.target.signer.is_none() => {
                Attempt::Retry(SendError::TooManyHints(self.address()))
            }
            StatusCode::SERVICE_UNAVAILABLE => {
                Attempt::Retry(SendError::Unavailable(self.address()))
            }
            _ => Attempt::Answered,
        }
    }

    fn judge_failure(&self, cause: reqwest::Error) -> Attempt {
        let is_wrong_address = cause.is_connect() && !self.has_answered.load(Ordering::Relaxed);
        let error = SendError::Unreachable(self.address(), cause.without_url());
        if is_wrong_address {
            Attempt::EndRun(error)
        } else {
            Attempt::Retry(error)
        }
    }

    fn sign(&self, webhook: &Webhook, plan: &Plan) -> Result<SignedRequest, SendError> {
        let Some(signer) = &self.target.signer else {
            return Ok(webhook.with_headers([]));
        };

        let age = plan.age.unwrap_or_default();
        let now = chrono::Utc::now().timestamp();
        let signed_at = now.saturating_sub_unsigned(age.as_secs());

        let signed = self.target.dialect.sign(signer, signed_at, webhook);
        let mut request = signed.map_err(SendError::Secret)?;
        if plan.alter_byte {
            alter_one_byte(&mut request);
        }
        Ok(request)
    }

    async fn post(&self, signed: SignedRequest) -> reqwest::Result<StatusCode> {
        let mut request = self
            .client
            .post(self.target.url.clone())
            .header("content-type", "application/json; charset=utf-8");
        if let Some(credentials) = &self.target.basic_auth
            && let Some((user, password)) = credentials.split_once(':')
        {
            request = request.basic_auth(user, Some(password));
        }
        for (name, value) in signed.headers {
            request = request.header(name, value);
        }

        let mut response = request.body(signed.body).send().await?;
        // Read to the end, so that the connection is used again.
        while response.chunk().await?.is_some() {}
        Ok(response.status())
    }

    /// The URL without credentials or query, for errors.
    fn address(&self) -> String {
        let url = &self.target.url;
        format!("{}{}", url.origin().ascii_serialization(), url.path())
    }
}

fn alter_one_byte(request: &mut SignedRequest) {
    let body = String::from_utf8_lossy(&request.body);
    let altered = if request.headers.is_empty() {
        // A signature inside the body covers only some fields, and the account is one of them.
        body.replacen("TestShop", "BestShop", 1)
    } else {
        // Where the whole body is signed, even a blank in place of a newline must be refused.
        body.replacen('\n', " ", 1)
    };
    request.body = altered.into();
}
