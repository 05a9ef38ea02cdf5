//! For tests that write a provider's bodies and answers by hand.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use axum::extract::{Query, State};
use axum::{Json, Router};
use http::{StatusCode, Uri};
use itertools::Itertools;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::App;

/// Every order of `count` events, as their positions.
pub fn orders_of(count: usize) -> Vec<Vec<usize>> {
    (0..count).permutations(count).collect()
}

pub type Parameters = HashMap<String, String>;
type Route = Box<dyn FnMut(&Parameters) -> (u16, Value) + Send>;

#[derive(Default)]
struct Script {
    routes: HashMap<String, Route>,
    calls: Vec<(String, Parameters)>,
}

/// A read API that answers what a test has set for each path, and 404 otherwise. It takes any key.
pub struct Scripted {
    url: String,
    script: Arc<Mutex<Script>>,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

impl Scripted {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let script = Arc::new(Mutex::new(Script::default()));
        let router = Router::new().fallback(answer).with_state(script.clone());
        let server = tokio::spawn(axum::serve(listener, router).into_future());
        Self {
            url,
            script,
            _server: AbortOnDropHandle::new(server),
        }
    }

    /// The endpoint's `api`, as a line for [`App::of`]. `reconcile_every` is a span, or `off`.
    pub fn api(&self, reconcile_every: &str) -> String {
        let url = &self.url;
        format!(
            "api = {{ key.file = 'api.key', base_url = '{url}', rate = 100000, reconcile_every = '{reconcile_every}' }}\n"
        )
    }

    pub fn answer(&self, path: &str, body: Value) {
        self.answer_in_turn(path, [(200, body)]);
    }

    /// Each status and body once, and the last one from then on.
    pub fn answer_in_turn(&self, path: &str, answers: impl IntoIterator<Item = (u16, Value)>) {
        let mut answers = VecDeque::from_iter(answers);
        self.answer_with(path, move |_| match answers.len() {
            1 => answers[0].clone(),
            _ => answers.pop_front().unwrap(),
        });
    }

    pub fn answer_with(
        &self,
        path: &str,
        route: impl FnMut(&Parameters) -> (u16, Value) + Send + 'static,
    ) {
        self.script
            .lock()
            .unwrap()
            .routes
            .insert(path.to_owned(), Box::new(route));
    }

    /// The query of each request to this path.
    pub fn calls_to(&self, path: &str) -> Vec<Parameters> {
        let script = self.script.lock().unwrap();
        script
            .calls
            .iter()
            .filter(|(called, _)| called == path)
            .map(|(_, query)| query.clone())
            .collect()
    }
}

async fn answer(
    State(script): State<Arc<Mutex<Script>>>,
    uri: Uri,
    Query(parameters): Query<Parameters>,
) -> (StatusCode, Json<Value>) {
    let mut script = script.lock().unwrap();
    script
        .calls
        .push((uri.path().to_owned(), parameters.clone()));
    let (status, body) = match script.routes.get_mut(uri.path()) {
        Some(route) => route(&parameters),
        None => (404, json!({})),
    };
    (StatusCode::from_u16(status).unwrap(), Json(body))
}

impl App {
    /// The kinds of a payment's open mismatches.
    pub async fn open_mismatches(&self, payment: &str) -> Value {
        let select = "SELECT kind FROM hookledger.mismatches WHERE resolved_at IS NULL";
        self.db
            .rows(&format!(
                "{select} AND payment_id = '{payment}' ORDER BY kind"
            ))
            .await
    }

    /// The provider's side of a payment's one open `unbooked_money`.
    pub async fn unbooked(&self, payment: &str) -> Value {
        let open = "SELECT theirs FROM hookledger.mismatches WHERE resolved_at IS NULL AND kind = 'unbooked_money'";
        self.db
            .rows(&format!("{open} AND payment_id = '{payment}'"))
            .await[0]
            .clone()
    }

    pub async fn unfinished_events(&self) -> Value {
        let select = "SELECT event_type, status, last_error FROM hookledger.inbox WHERE status <> 'succeeded'";
        self.db.rows(select).await
    }

    /// The types of one payment's messages, in order.
    pub async fn messages_of(&self, payment: &str) -> Value {
        let select = "SELECT type FROM hookledger.outbox WHERE type LIKE 'payment.%'";
        self.db
            .rows(&format!(
                "{select} AND payment_id = '{payment}' ORDER BY id"
            ))
            .await
    }

    /// `[kind, amount, day in UTC]` of one payment's transfers, in the order booked.
    pub async fn dated_transfers(&self, payment: &str) -> Value {
        let select = "SELECT kind, amount, (effective_at AT TIME ZONE 'UTC')::date FROM hookledger.ledger_transfers";
        self.db
            .rows(&format!(
                "{select} WHERE payment_id = '{payment}' ORDER BY id"
            ))
            .await
    }
}
