//! What the service lends a provider so that it can ask its API about one account.

use std::sync::Mutex;

use chrono::Utc;
use futures_util::future::BoxFuture;

use super::answers::RawJson;
use super::request::Request;
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::domain::secret::Secret;

/// The result of one or more calls to an API. It is boxed so that traits can be `dyn`.
pub type ApiFuture<'a, T> = BoxFuture<'a, Result<T, Failure>>;

/// An access token that the key was exchanged for, kept between sessions.
pub type TokenCache = Mutex<Option<Secret>>;

/// Does the I/O that providers do not.
pub trait Fetch: Sync {
    /// Sends a request to the configured host, and gives the body of a 2xx answer.
    fn fetch(&self, request: Request) -> ApiFuture<'_, Vec<u8>>;

    /// The `Date` of the latest answer. Where it has none, our own clock stands in.
    fn answered_at(&self) -> Timestamp {
        Utc::now()
    }
}

/// The connection, credentials and account with which an API is asked.
pub struct ApiSession<'a> {
    pub fetch: &'a dyn Fetch,
    pub key: &'a Secret,
    pub token: &'a TokenCache,
    pub sub_account: Option<&'a str>,
    pub mode: Mode,
    /// The stores that the account's own webhooks have named, in order.
    pub stores: &'a [String],
    /// The key may read subscriptions and invoices, so a payment's answer can tell of those too.
    pub reads_billing: bool,
}

impl ApiSession<'_> {
    /// Sends a request whose answer must be JSON.
    pub(in crate::providers) async fn json(&self, request: Request) -> Result<RawJson, Failure> {
        let body = self.fetch.fetch(request).await?;
        // Anything else is most likely a proxy's error page, and so worth another try.
        serde_json::from_slice(&body)
            .map_err(|_| Failure::Transient("the API's answer is not JSON".into()))
    }
}
