//! Asks a provider's API: only at the configured host, in turn with all replicas, and within limits.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, StatusCode};
use tokio::sync::OnceCell;

use super::Context;
use crate::config::{Api, ConfigError};
use crate::db;
use crate::domain::account::Account;
use crate::domain::failure::{Failure, Reason};
use crate::domain::secret::Secret;
use crate::providers::api::{
    Answering, Answers, Fetch, ListQuery, Listed, LookupTarget, Request, Session,
};
use crate::providers::endpoint::Endpoint;
use crate::providers::json::Object;
use crate::sender;

/// For all the answers of one look-up, or of one page of a list, together. They are in memory at the same time.
const BYTE_BUDGET: usize = 8 << 20;
/// Longer than this, and a look-up would outlast its lease.
const LONGEST_HOLD: Duration = Duration::from_secs(30);
const TURN_DEADLINE: Duration = Duration::from_secs(10);

pub struct ApiClient<'a> {
    context: &'a Context,
    pub endpoint: &'a Endpoint,
    pub api: &'a Api,
    /// The endpoint's account, or a sub-account of it.
    pub account: Account,
    key: Secret,
    stores: OnceCell<Vec<String>>,
    /// The waits before one request is sent again.
    pub patience: Vec<Duration>,
}

impl<'a> ApiClient<'a> {
    pub fn new(
        context: &'a Context,
        endpoint: &'a Endpoint,
        account: Account,
    ) -> Result<Self, ConfigError> {
        let (api, key) = context.config.api(endpoint)?;
        Ok(Self {
            context,
            endpoint,
            api,
            account,
            key,
            stores: OnceCell::new(),
            patience: Vec::new(),
        })
    }

    pub async fn look_up(&self, subject: &LookupTarget) -> Result<Answers, Failure> {
        self.api
            .provider
            .look_up(&self.budget().session().await?, subject)
            .await
    }

    pub async fn look_up_unfinished(&self, subject: &LookupTarget) -> Result<Answers, Failure> {
        self.api
            .provider
            .look_up_unfinished(&self.budget().session().await?, subject)
            .await
    }

    pub async fn list(&self, query: &ListQuery<'_>) -> Result<Listed, Failure> {
        self.api
            .provider
            .list(&self.budget().session().await?, query)
            .await
    }

    pub async fn key_holder(&self) -> Result<Option<String>, Failure> {
        self.api
            .provider
            .key_holder(&self.budget().session().await?)
            .await
    }

    /// Those that the account's webhooks have named. They are read once.
    async fn stores(&self) -> Result<&[String], Failure> {
        if !self.api.provider.has_stores() {
            return Ok(&[]);
        }
        let read_stores = || {
            db::within(TURN_DEADLINE, async {
                db::stores::of_account(&mut *self.context.db.conn().await?, &self.account).await
            })
        };
        match self.stores.get_or_try_init(read_stores).await {
            Ok(stores) => Ok(stores),
            Err(error) => Err(Failure::Transient(error.to_string())),
        }
    }

    fn budget(&self) -> Budget<'_> {
        Budget {
            client: self,
            bytes_used: AtomicUsize::new(0),
        }
    }

    async fn call(&self, request: &Request) -> Result<Vec<u8>, Failure> {
        for wait in &self.patience {
            match self.call_once(request).await {
                Err(Failure::Transient(error)) => {
                    tracing::warn!(error, "the provider's API failed, and will be asked again")
                }
                settled => return settled,
            }
            tokio::time::sleep(*wait).await;
        }
        self.call_once(request).await
    }

    fn build(&self, request: &Request) -> Result<reqwest::RequestBuilder, Failure> {
        // A URL drops tabs and line ends, and then resolves the dots that are left.
        let leads_elsewhere = |segment: &String| {
            matches!(segment.as_str(), "." | "..") || segment.contains(['\t', '\n', '\r'])
        };
        if request.path.iter().any(leads_elsewhere) {
            return Err(Failure::format(
                "an ID of only dots, or with a tab or line end, cannot be looked up",
            ));
        }
        let mut url = self.api.base_url.clone();
        url.path_segments_mut()
            .expect("an HTTP URL has a path")
            .pop_if_empty()
            .extend(&request.path);
        let client = sender::client_through(self.api.proxy.as_ref()).map_err(Failure::Transient)?;
        let call = match request.form {
            Some(form) => client
                .post(url)
                .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
                .body(form),
            None => client.get(url),
        };
        let mut call = call.query(&request.query).timeout(self.api.timeout);
        for (name, value) in &request.headers {
            let mut value = HeaderValue::from_str(value.expose())
                .map_err(|_| Failure::format(format!("the {name} header would not be valid")))?;
            value.set_sensitive(true);
            call = call.header(*name, value);
        }
        Ok(call)
    }

    async fn call_once(&self, request: &Request) -> Result<Vec<u8>, Failure> {
        let (call, db, account) = (
            self.build(request)?,
            &self.context.db,
            &self.endpoint.account,
        );
        let spacing = Duration::from_micros(1_000_000 / u64::from(self.api.rate.get()));
        let turn = db::within(TURN_DEADLINE, async {
            db::lookups::take_turn(&mut *db.conn().await?, account, spacing).await
        });
        tokio::time::sleep(
            turn.await
                .map_err(|error| Failure::Transient(error.to_string()))?,
        )
        .await;

        let what = format!(
            "{} /{}",
            if request.form.is_some() {
                "POST"
            } else {
                "GET"
            },
            request.path.join("/")
        );
        let answer = sender::send(call, BYTE_BUDGET)
            .await
            .map_err(|cause| Failure::Transient(format!("{what}: {cause}")))?;
        if answer.status.is_success() {
            return answer
                .complete
                .map(|()| answer.body)
                .map_err(|cause| Failure::Transient(format!("{what}: {cause}")));
        }
        if let Some(pause) = answer.retry_after {
            let hold = async {
                db::lookups::hold_off(&mut *db.conn().await?, account, pause.min(LONGEST_HOLD))
                    .await
            };
            _ = db::within(TURN_DEADLINE, hold).await;
        }
        let code = Object::parse(&answer.body)
            .and_then(|error| self.api.provider.error_code(&error))
            .ok();
        let cause = match &code {
            Some(code) => format!("{what} was answered {} ({code})", answer.status),
            None => format!("{what} was answered {}", answer.status),
        };
        if code.is_some_and(|code| self.api.provider.asks_to_try_again(&code)) {
            return Err(Failure::Transient(cause));
        }
        Err(match answer.status {
            StatusCode::UNAUTHORIZED => Failure::Permanent(
                Reason::Permission,
                cause + ": the API key is wrong or revoked",
            ),
            StatusCode::FORBIDDEN => Failure::Permanent(
                Reason::Permission,
                cause + ": the API key may not read this",
            ),
            StatusCode::NOT_FOUND => Failure::Permanent(
                Reason::NotFound,
                cause + ": it does not exist, or the key is another account's",
            ),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT => {
                Failure::Transient(cause)
            }
            status if status.is_server_error() => Failure::Transient(cause),
            _ => Failure::Permanent(Reason::Rejected, cause),
        })
    }
}

/// The requests of one look-up, or of one page of a list.
struct Budget<'a> {
    client: &'a ApiClient<'a>,
    bytes_used: AtomicUsize,
}

impl Budget<'_> {
    async fn session(&self) -> Result<Session<'_>, Failure> {
        let ApiClient {
            key, api, account, ..
        } = self.client;
        Ok(Session {
            fetch: self,
            key,
            token: &api.token,
            sub_account: account.sub_account(),
            mode: account.mode,
            stores: self.client.stores().await?,
        })
    }
}

impl Fetch for Budget<'_> {
    fn fetch(&self, request: Request) -> Answering<'_, Vec<u8>> {
        async move {
            let body = self.client.call(&request).await?;
            let used_before = self.bytes_used.fetch_add(body.len(), Ordering::Relaxed);
            if used_before + body.len() > BYTE_BUDGET {
                return Err(Failure::format(format!(
                    "the API's answers are over {BYTE_BUDGET} bytes in all"
                )));
            }
            Ok(body)
        }
        .boxed()
    }
}
