//! Stripe's read API, over the test provider's own truth. It pages, and fails when told to.

mod books;
mod routes;

use std::collections::VecDeque;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::{Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use http::{HeaderMap, StatusCode, Uri, header};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::ApiVersion;
use crate::test_provider::{Story, StoryName};
use books::Books;
pub use routes::Call;
use routes::refusal;

/// Where `send`, from another process, says what it is about to play.
pub const SERIES_PATH: &str = "/test-provider/series";
const CALLS_KEPT: usize = 10_000;

/// The first `count` stories of a name and seed.
#[derive(Serialize, Deserialize)]
pub struct Series {
    pub story: StoryName,
    pub seed: u64,
    pub count: u32,
    pub version: ApiVersion,
}

/// What happens to one request in place of its answer.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    None,
    Status(u16),
    Stall,
    NotJson,
}

#[derive(Clone)]
pub struct ReadApi(Arc<Mutex<Inner>>);

struct Inner {
    key: String,
    books: Books,
    page_limit: usize,
    script: VecDeque<Fault>,
    after_script: Fault,
    calls: VecDeque<Call>,
    journal: Option<PathBuf>,
}

impl ReadApi {
    pub fn new(key: &str) -> Self {
        let (books, script, calls) = Default::default();
        let key = format!("Bearer {key}");
        Self(Arc::new(Mutex::new(Inner {
            key,
            books,
            page_limit: 100,
            script,
            after_script: Fault::None,
            calls,
            journal: None,
        })))
    }

    /// Keeps the series that `send` registers in a file, and takes up those that are in it.
    pub fn keep_in(&self, journal: PathBuf) -> std::io::Result<()> {
        if journal.exists() {
            for line in std::fs::read_to_string(&journal)?.lines() {
                self.record_series(&serde_json::from_str(line)?);
            }
        }
        self.inner().journal = Some(journal);
        Ok(())
    }

    /// Serves until the handle is dropped.
    pub fn serve(&self, listener: TcpListener) -> AbortOnDropHandle<std::io::Result<()>> {
        let router = Router::new().route(SERIES_PATH, post(register)).fallback(read).with_state(self.clone());
        AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, router).into_future()))
    }

    /// `version` is the merchant's, which shapes the events and decides whether a release makes a refund.
    pub fn record(&self, story: &Story, version: ApiVersion) {
        self.inner().books.record(story, version);
    }

    fn record_series(&self, series: &Series) {
        (0..series.count)
            .for_each(|index| self.record(&series.story.story(series.seed, index), series.version));
    }

    /// For an event that belongs to no story.
    pub fn record_event(&self, event: Value) {
        self.inner().books.record_event(event);
    }

    pub fn limit_pages(&self, objects: usize) {
        self.inner().page_limit = objects;
    }

    /// The next requests meet `script`, one fault each, and all later ones meet `then`.
    pub fn fail(&self, script: impl IntoIterator<Item = Fault>, then: Fault) {
        let mut inner = self.inner();
        (inner.script, inner.after_script) = (script.into_iter().collect(), then);
    }

    /// The latest requests, which are then forgotten.
    pub fn take_calls(&self) -> Vec<Call> {
        self.inner().calls.drain(..).collect()
    }

    /// The answer to a call, without a socket, a key or a fault.
    pub fn answer(&self, call: &Call) -> (StatusCode, Value) {
        let inner = self.inner();
        routes::answer(&inner.books, call, inner.page_limit)
            .map_or_else(|refusal| refusal, |body| (StatusCode::OK, body))
    }

    fn inner(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().expect("no request has panicked")
    }

    fn admits(&self, headers: &HeaderMap) -> bool {
        headers.get(header::AUTHORIZATION).is_some_and(|given| *given == self.inner().key)
    }
}

async fn read(
    State(api): State<ReadApi>,
    uri: Uri,
    headers: HeaderMap,
    Query(query): Query<Vec<(String, String)>>,
) -> Response {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.to_owned());
    let call = Call {
        path: uri.path().to_owned(),
        query,
        account: header("stripe-account"),
        version: header("stripe-version"),
    };
    let fault = {
        let mut inner = api.inner();
        if inner.calls.len() == CALLS_KEPT {
            inner.calls.pop_front();
        }
        inner.calls.push_back(call.clone());
        inner.script.pop_front().unwrap_or(inner.after_script)
    };
    let (status, body) = match fault {
        // Like Stripe's, this message quotes the key.
        _ if !api.admits(&headers) => refusal(
            StatusCode::UNAUTHORIZED,
            "api_key_invalid",
            &format!("Invalid API Key: {:?}", header("authorization")),
        ),
        Fault::None => api.answer(&call),
        Fault::Status(code) => {
            refusal(StatusCode::from_u16(code).expect("a status"), "scripted_fault", "As the test asked.")
        }
        Fault::Stall => std::future::pending().await,
        Fault::NotJson => return "<html>Back soon</html>".into_response(),
    };
    let retry_after = (status == StatusCode::TOO_MANY_REQUESTS).then_some([(header::RETRY_AFTER, "1")]);
    (status, retry_after, Json(body)).into_response()
}

async fn register(State(api): State<ReadApi>, headers: HeaderMap, Json(series): Json<Series>) -> StatusCode {
    if !api.admits(&headers) {
        return StatusCode::UNAUTHORIZED;
    }
    let record = move || -> std::io::Result<()> {
        api.record_series(&series);
        let Some(journal) = &api.inner().journal else { return Ok(()) };
        let line = serde_json::to_string(&series)? + "\n";
        std::fs::File::options().create(true).append(true).open(journal)?.write_all(line.as_bytes())
    };
    match tokio::task::spawn_blocking(record).await {
        Ok(Ok(())) => StatusCode::NO_CONTENT,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}
