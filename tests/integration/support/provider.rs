//! The test provider's read API, and whole stories delivered with their truth kept for comparison.

use std::collections::BTreeMap;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use hookledger::testkit::provider::api::ReadApi;
use hookledger::testkit::provider::stripe::{ApiVersion, PaymentEvents, SAMPLE_API_KEY, render};
use hookledger::testkit::provider::{Dialect, Story, StoryName, Truth};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::{App, Database, now};

pub const API_KEY: &str = SAMPLE_API_KEY;
const SEED: u64 = 1000;
const DAY_SECONDS: i64 = 86_400;

/// Makes news of the stories, which are older than any test's installation.
pub const SERVED_FOR_YEARS: &str = "endpoints.shop.announce_from = 2020-01-01T00:00:00Z\n";

pub struct Provider {
    pub api: ReadApi,
    pub url: String,
    pub truths: BTreeMap<String, Truth>,
    /// When yesterday began, which is within the time for which events are listed.
    stories_end_at: i64,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

impl Provider {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let api = ReadApi::new(&Dialect::ALL.map(|dialect| dialect.test_setup().api_key));
        Self {
            _server: api.serve(listener),
            api,
            url,
            truths: BTreeMap::new(),
            stories_end_at: (now() / DAY_SECONDS - 1) * DAY_SECONDS,
        }
    }

    /// Has the endpoint `shop` ask this provider. `changes` may add keys below `endpoints.shop.api`.
    pub fn settings(&self, changes: &str) -> String {
        let schedule = if changes.contains("reconcile_every") {
            ""
        } else {
            "endpoints.shop.api.reconcile_every = 'off'"
        };
        format!(
            "endpoints.shop.api.key.file = 'api.key'\nendpoints.shop.api.base_url = '{}'\n\
             endpoints.shop.api.rate = 100000\n{schedule}\n{changes}",
            self.url
        )
    }

    pub async fn app(&self, changes: &str) -> App {
        let mut app = App::stopped(Database::new().await, &self.settings(changes));
        app.write("api.key", API_KEY);
        app.serve(&[]).await;
        app
    }

    pub fn story(&self, name: StoryName) -> Story {
        name.story(SEED, self.truths.len() as u32)
            .ending_at(self.stories_end_at)
    }

    /// Makes it true at the provider, and returns its webhooks.
    pub fn record(&mut self, story: &Story, version: ApiVersion) -> PaymentEvents {
        self.api.record(story, Dialect::Stripe(version));
        let rendered = render(story, version);
        self.truths
            .insert(rendered.payment_id.clone(), story.truth());
        rendered
    }

    pub fn happens(&mut self, name: StoryName) -> PaymentEvents {
        self.record(&self.story(name), ApiVersion::default())
    }

    /// Has a new payment happen, and gives the bodies of its webhooks.
    pub fn webhooks_of_new(&mut self, name: StoryName) -> Vec<Bytes> {
        let events = self.happens(name).events;
        events.into_iter().map(|event| event.body).collect()
    }

    /// The webhooks of random stories in all API versions.
    pub fn many_happen(&mut self, count: usize) -> Vec<Bytes> {
        let versions = ApiVersion::ALL.into_iter().cycle().take(count);
        versions
            .flat_map(|version| self.record(&self.story(StoryName::Random), version).events)
            .map(|event| event.body)
            .collect()
    }

    /// Each payment's row, and the net of its transfers, against the truth.
    pub async fn assert_booked(&self, app: &App) {
        let net = |account, sign| {
            format!(
                "(SELECT {sign} coalesce(sum(amount * ((debit_account = '{account}')::int - (credit_account = '{account}')::int)), 0)
                  FROM hookledger.ledger_transfers WHERE payment_id = p.payment_id) AS net_{account}"
            )
        };
        let nets = [net("sales", "-"), net("refunds", ""), net("disputes", "")].join(", ");
        let select = format!(
            "SELECT payment_id, currency, captured, refunded, disputed, {nets} FROM hookledger.payments p ORDER BY 1"
        );
        let booked = app.db.rows(&select).await;
        let truth = |(id, t): (_, &Truth)| {
            json!([
                id, t.currency, t.captured, t.refunded, t.disputed, t.captured, t.refunded,
                t.disputed
            ])
        };
        let truths: Vec<Value> = self.truths.iter().map(truth).collect();
        assert_eq!(booked.as_array().unwrap().len(), truths.len());
        booked
            .as_array()
            .unwrap()
            .iter()
            .zip(&truths)
            .for_each(|(booked, truth)| assert_eq!(booked, truth));
    }
}

impl App {
    /// Posts to `shop` from many clients, and waits for the workers.
    pub async fn flood(&self, bodies: impl IntoIterator<Item = impl AsRef<[u8]>>) {
        let answers = stream::iter(bodies)
            .map(|body| self.post("shop", body))
            .buffer_unordered(32);
        answers
            .for_each(async |status| assert_eq!(status, 200))
            .await;
        self.settle().await;
    }
}
