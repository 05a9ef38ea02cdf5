//! The providers' read APIs, over the test provider's own truth. They page, and fail when told to.
//! Stripe's is at the root, and each other one under its provider's name.

use std::collections::{HashMap, VecDeque};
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

use super::dialects::shelf::Shelf;
use super::stripe::books::Books;
use super::stripe::routes::{self, refusal};
use super::{Dialect, Story, StoryName};

/// Where `send`, from another process, says what it is about to play.
pub(crate) const SERIES_PATH: &str = "/test-provider/series";
const CALLS_KEPT: usize = 10_000;

/// The first `count` stories of a name and seed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Series {
    pub(crate) story: StoryName,
    pub(crate) seed: u64,
    pub(crate) count: u32,
    pub(crate) dialect: Dialect,
}

impl Series {
    pub(crate) fn stories(&self) -> impl Iterator<Item = Story> {
        (0..self.count).filter_map(|index| self.dialect.story(self.story, self.seed, index))
    }
}

#[derive(Clone, Debug)]
pub struct Call {
    pub path: String,
    pub query: Vec<(String, String)>,
    /// The `Stripe-Account` and `Stripe-Version` headers.
    pub account: Option<String>,
    pub(crate) version: Option<String>,
}

impl Call {
    /// The provider that is asked, unless it is Stripe.
    fn dialect(&self) -> Option<Dialect> {
        Dialect::named(self.path.split('/').nth(1)?)
    }
}

pub(super) type Refusal = (StatusCode, Value);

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
    keys: Vec<String>,
    books: Books,
    shelves: HashMap<&'static str, Shelf>,
    page_limit: usize,
    script: VecDeque<Fault>,
    after_script: Fault,
    calls: VecDeque<Call>,
    journal: Option<PathBuf>,
}

impl ReadApi {
    pub fn new(keys: &[&str]) -> Self {
        let (books, shelves, script, calls) = Default::default();
        Self(Arc::new(Mutex::new(Inner {
            keys: keys.iter().map(|key| (*key).to_owned()).collect(),
            books,
            shelves,
            page_limit: 100,
            script,
            after_script: Fault::None,
            calls,
            journal: None,
        })))
    }

    /// Keeps the series that `send` registers in a file, and takes up those that are in it.
    pub(crate) fn keep_in(&self, journal: PathBuf) -> std::io::Result<()> {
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
        let router = Router::new()
            .route(SERIES_PATH, post(register))
            .fallback(read)
            .with_state(self.clone());
        AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, router).into_future()))
    }

    /// A story that is recorded again with more steps is the same payment, later.
    pub fn record(&self, story: &Story, dialect: Dialect) {
        let inner = &mut *self.inner();
        match dialect {
            Dialect::Stripe(version) => inner.books.record(story, version),
            _ => {
                let shelf = inner
                    .shelves
                    .entry(dialect.name())
                    .or_insert_with(|| Shelf::new(inner.page_limit));
                shelf.add(dialect.tell(story).records);
            }
        }
    }

    fn record_series(&self, series: &Series) {
        series
            .stories()
            .for_each(|story| self.record(&story, series.dialect));
    }

    /// For an event that belongs to no story.
    pub fn record_event(&self, event: Value) {
        self.inner().books.record_event(event);
    }

    /// Where the provider's answers say whether more follow.
    pub fn limit_pages(&self, objects: usize) {
        let mut inner = self.inner();
        inner.page_limit = objects;
        inner
            .shelves
            .values_mut()
            .for_each(|shelf| shelf.page_limit = objects);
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
    pub(crate) fn answer(&self, call: &Call) -> (StatusCode, Value) {
        let inner = self.inner();
        let answer = match call.dialect() {
            Some(dialect) => {
                let route: Vec<&str> = call.path.split('/').skip(2).collect();
                dialect.answer(
                    inner.shelves.get(dialect.name()).unwrap_or(&Shelf::new(1)),
                    &route,
                    call,
                )
            }
            None => routes::answer(&inner.books, call, inner.page_limit),
        };
        answer.map_or_else(|refusal| refusal, |body| (StatusCode::OK, body))
    }

    fn inner(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().expect("no request has panicked")
    }

    fn admits(&self, headers: &HeaderMap, call: Option<&Call>) -> bool {
        let wanted = |key: &String| match call.and_then(Call::dialect).zip(call) {
            Some((dialect, call)) => dialect.authorization(key, &call.path),
            None => format!("Bearer {key}"),
        };
        headers
            .get(header::AUTHORIZATION)
            .is_some_and(|given| self.inner().keys.iter().any(|key| *given == wanted(key)))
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
        _ if !api.admits(&headers, Some(&call)) => refusal(
            StatusCode::UNAUTHORIZED,
            "api_key_invalid",
            &format!("Invalid API Key: {:?}", header("authorization")),
        ),
        Fault::None => api.answer(&call),
        Fault::Status(code) => refusal(
            StatusCode::from_u16(code).expect("a status"),
            "scripted_fault",
            "As the test asked.",
        ),
        Fault::Stall => std::future::pending().await,
        Fault::NotJson => return "<html>Back soon</html>".into_response(),
    };
    let retry_after =
        (status == StatusCode::TOO_MANY_REQUESTS).then_some([(header::RETRY_AFTER, "1")]);
    (status, retry_after, Json(body)).into_response()
}

async fn register(
    State(api): State<ReadApi>,
    headers: HeaderMap,
    Json(series): Json<Series>,
) -> StatusCode {
    if !api.admits(&headers, None) {
        return StatusCode::UNAUTHORIZED;
    }
    let record = move || -> std::io::Result<()> {
        api.record_series(&series);
        let Some(journal) = &api.inner().journal else {
            return Ok(());
        };
        let line = serde_json::to_string(&series)? + "\n";
        std::fs::File::options()
            .create(true)
            .append(true)
            .open(journal)?
            .write_all(line.as_bytes())
    };
    match tokio::task::spawn_blocking(record).await {
        Ok(Ok(())) => StatusCode::NO_CONTENT,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}
