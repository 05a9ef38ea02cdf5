//! What the tests of look-ups and reconciliation share: an endpoint that may read billing, the test
//! provider's subscriptions, and an API that answers as a test wants.

use std::sync::{Arc, Mutex};

use axum::Json;
use axum::http::{StatusCode, Uri, header};
use chrono::DateTime;
use hookledger::testkit::provider::{Dialect, Life, LifeName, LifeTruth, Webhook};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use crate::support::dialects::signed;
use crate::support::provider::{API_KEY, Provider};
use crate::support::{App, Database, eventually, now};

pub const STRIPE: Dialect = Dialect::ALL[0];
pub const DAY: i64 = 86_400;
/// Makes news of the lives, which began before any test's installation.
pub const SERVED_FOR_YEARS: &str = "announce_from = 2020-01-01T00:00:00Z";
const SEED: u64 = 1700;

/// The stand-ins that have subscriptions.
pub fn billing_dialects() -> impl Iterator<Item = Dialect> {
    let has_lives = |dialect: &Dialect| dialect.life(LifeName::Renewal, SEED, 0).is_some();
    Dialect::ALL.into_iter().filter(has_lives)
}

/// A life whose last change was this many seconds ago.
pub fn life(dialect: Dialect, name: LifeName, index: u32, ago: i64) -> Life {
    let life = dialect.life(name, SEED, index).unwrap();
    life.ending_at(now() - ago)
}

/// A life whose last change is a cancellation. Square cancels only at a period's end.
pub fn canceled_life(dialect: Dialect, index: u32, ago: i64) -> Life {
    let name = match dialect {
        Dialect::Square => LifeName::CancelAtPeriodEnd,
        _ => LifeName::CancelNow,
    };
    life(dialect, name, index, ago)
}

pub fn before_last_change(life: &Life) -> Life {
    life.first_steps(life.steps.len() - 1)
}

/// The keys of an endpoint that may read this provider's billing, and then `changes`.
pub fn with_billing(provider: &Provider, dialect: Dialect, changes: &str) -> String {
    let reference_from = dialect.test_setup().reference_from;
    let changes = format!("reference_from = '{reference_from}'\n{changes}");
    let settings = provider.api_of(dialect, &changes);
    settings.replace("rate =", "billing = true, rate =")
}

pub async fn billing_app(provider: &Provider, dialect: Dialect, changes: &str) -> App {
    App::of(dialect, &with_billing(provider, dialect, changes)).await
}

pub async fn post_all(app: &App, dialect: Dialect, webhooks: &[Webhook]) {
    for webhook in webhooks {
        let answer = app.request(signed(dialect, webhook)).send().await.unwrap();
        assert_eq!(answer.status(), 200);
    }
}

/// Makes the life true at the provider, and sends none of its webhooks.
pub fn happens_unseen(provider: &Provider, dialect: Dialect, life: &Life) -> LifeTruth {
    provider.api.record_life(life, dialect);
    dialect.render_life(life).truth
}

/// Makes the life true at the provider, and books all its webhooks.
pub async fn happens(app: &App, provider: &Provider, dialect: Dialect, life: &Life) -> LifeTruth {
    let truth = happens_unseen(provider, dialect, life);
    post_all(app, dialect, &dialect.render_life(life).webhooks).await;
    hurry_lookups(app).await;
    truth
}

/// Waits until nothing is left to do, and spares each look-up its delay.
pub async fn hurry_lookups(app: &App) {
    let hurry =
        "UPDATE hookledger.lookups SET due_at = now() WHERE lease IS NULL AND due_at > now()";
    let hurrying = eventually("the look-ups to end", || async {
        app.db.execute(hurry).await;
        None
    });
    tokio::select! {
        () = app.settle_lookups() => {}
        () = hurrying => {}
    }
}

/// The subscription, its invoices and its payments' links, against the truth.
pub async fn assert_true(app: &App, truth: &LifeTruth) {
    let subscription = &truth.subscription;
    let booked = app.subscription(&subscription.subscription_id).await;
    assert_fields(&booked, json!(subscription));

    for invoice in &truth.invoices {
        assert_fields(&app.invoice(&invoice.invoice_id).await, json!(invoice));
    }
    for payment in &truth.payments {
        let select = "SELECT to_jsonb(p) FROM hookledger.payments p";
        let query = format!("{select} WHERE payment_id = '{}'", payment.payment_id);
        assert_fields(&app.db.rows(&query).await[0], json!(payment));
    }
}

fn assert_fields(booked: &Value, truth: Value) {
    // Postgres writes UTC as an offset.
    let booked: Value = booked.to_string().replace("+00:00", "Z").parse().unwrap();
    for (field, expected) in truth.as_object().unwrap() {
        assert_eq!(
            booked[field], *expected,
            "{field} of {booked}\nis not as in {truth}"
        );
    }
}

/// A Stripe API that has one subscription and nothing else, and whose clock stands still.
pub struct FrozenApi {
    url: String,
    subscription: Arc<Mutex<Value>>,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

impl FrozenApi {
    /// `at` is the `Date` of every answer, in Unix seconds.
    pub async fn start(at: i64, subscription: Value) -> Self {
        let date = DateTime::from_timestamp(at, 0).unwrap();
        let date = date.format("%a, %d %b %Y %T GMT").to_string();
        let subscription = Arc::new(Mutex::new(subscription));

        let served = subscription.clone();
        let answer = move |uri: Uri| async move {
            let (status, body) = route(uri.path(), served.lock().unwrap().clone());
            (status, [(header::DATE, date)], Json(body))
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let serving = axum::serve(listener, axum::Router::new().fallback(answer));
        Self {
            url,
            subscription,
            _server: AbortOnDropHandle::new(tokio::spawn(serving.into_future())),
        }
    }

    pub fn answer_with(&self, subscription: Value) {
        *self.subscription.lock().unwrap() = subscription;
    }

    /// Its endpoint `shop` asks this API.
    pub async fn app(&self) -> App {
        let api = format!(
            "endpoints.shop.api = {{ key.file = 'api.key', base_url = '{}', rate = 100000, \
             reconcile_every = 'off', billing = true }}",
            self.url
        );
        let mut app = App::stopped(Database::new().await, &api);
        app.write("api.key", API_KEY);
        app.serve(&[]).await;
        app
    }
}

fn route(path: &str, subscription: Value) -> (StatusCode, Value) {
    let list = |data: Value| json!({"object": "list", "data": data, "has_more": false});
    let segments: Vec<&str> = path.split('/').skip(2).collect();
    match segments[..] {
        ["subscriptions"] => (StatusCode::OK, list(json!([subscription]))),
        ["subscriptions", id] if subscription["id"] == id => (StatusCode::OK, subscription),
        [_] => (StatusCode::OK, list(json!([]))),
        _ => (StatusCode::NOT_FOUND, json!({})),
    }
}
