//! Random subscriptions at the test provider, their webhooks, and how the service differs from their
//! truth. `HOOKLEDGER_CASES` gives more of them, and `HOOKLEDGER_SEED` others.

use std::collections::HashMap;

use futures_util::{StreamExt, stream};
use hookledger::testkit::provider::{Dialect, Life, LifeName, RowKind, TrueRow, Webhook};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::dialects::signed;
use super::provider::Provider;
use super::{App, Database, Server, eventually, now};

/// The lives end this long ago, so that any answer is clearly newer than their events.
const QUIET_SECONDS: i64 = 60;
const REPEATED_SHARE: f64 = 0.2;
/// A life's webhooks are shuffled among those of this many lives, so that they race each other.
const LIVES_IN_FLIGHT: usize = 20;
const DIFFERENCES_SHOWN: usize = 30;
pub const REQUESTS_AT_ONCE: usize = 32;

/// Subscriptions, invoices and payments as JSON objects, by their kind and ID.
pub type Rows = HashMap<(RowKind, String), Value>;

pub struct PlayedLife {
    pub life: Life,
    pub rows: Vec<TrueRow>,
    webhooks: Vec<SentWebhook>,
}

pub struct SentWebhook {
    dialect: Dialect,
    webhook: Webhook,
}

pub struct Lives {
    pub all: Vec<PlayedLife>,
    seed: u64,
}

impl Lives {
    /// Has `usual_count` lives happen at each of the stand-ins, and tells the service nothing.
    pub fn happen(provider: &Provider, dialects: &[Dialect], usual_count: u32) -> Self {
        let seed = from_environment("HOOKLEDGER_SEED").unwrap_or(1).into();
        let count = from_environment("HOOKLEDGER_CASES").unwrap_or(usual_count);
        let end = now() - QUIET_SECONDS;

        let turns = dialects.iter().cycle();
        let indices = 0..count * dialects.len() as u32;
        let mut all = Vec::new();
        for (index, &dialect) in indices.zip(turns) {
            let life = dialect.life(LifeName::RandomSubscription, seed, index);
            let life = life.unwrap().ending_at(end);
            provider.api.record_life(&life, dialect);
            all.push(PlayedLife::of(life, dialect));
        }
        Self { all, seed }
    }

    /// Their webhooks, shuffled. `lost_share` of them are left out, and some of the others repeat.
    pub fn webhooks(&self, lost_share: f64) -> Vec<&SentWebhook> {
        let mut rng = StdRng::seed_from_u64(self.seed);
        let mut sent = Vec::new();
        for lives in self.all.chunks(LIVES_IN_FLIGHT) {
            let mut racing = Vec::new();
            for webhook in lives.iter().flat_map(|played| &played.webhooks) {
                if rng.random_bool(lost_share) {
                    continue;
                }
                racing.push(webhook);
                if rng.random_bool(REPEATED_SHARE) {
                    racing.push(webhook);
                }
            }
            racing.shuffle(&mut rng);
            sent.extend(racing);
        }
        sent
    }

    /// The flag that has `reconcile` read all of the lives.
    pub fn since_flag(&self) -> String {
        let beginnings = self.all.iter().map(|played| played.life.began_at());
        format!("--since={}", beginnings.min().unwrap() - 1)
    }

    /// What `compare` finds in each true row, and the rows of `shown` that are in no life. A missing
    /// row is compared as null.
    pub fn differences(
        &self,
        mut shown: Rows,
        compare: impl Fn(&TrueRow, &Value) -> Vec<String>,
    ) -> Vec<String> {
        let mut lines = Vec::new();
        for (index, played) in self.all.iter().enumerate() {
            for truth in &played.rows {
                let ours = shown.remove(&(truth.kind, truth.id.clone()));
                for line in compare(truth, &ours.unwrap_or_default()) {
                    lines.push(format!("life {index}, {line}"));
                }
            }
        }
        for (kind, id) in shown.keys() {
            lines.push(format!("{kind:?} {id} is in no life"));
        }
        lines
    }
}

impl PlayedLife {
    pub fn subscription(&self) -> &TrueRow {
        let mut rows = self.rows.iter();
        rows.find(|row| row.kind == RowKind::Subscription).unwrap()
    }

    fn of(life: Life, dialect: Dialect) -> Self {
        let rendered = dialect.render_life(&life);
        let webhooks = rendered.webhooks.into_iter();
        let webhooks = webhooks.map(|webhook| SentWebhook { dialect, webhook });
        Self {
            life,
            rows: rendered.truth.rows(),
            webhooks: webhooks.collect(),
        }
    }
}

impl SentWebhook {
    /// Signed now, for the endpoint that has its provider's name.
    pub fn request(&self, app: &App, server: &Server) -> reqwest::RequestBuilder {
        let url = format!("http://{}/webhooks/{}", server.public, self.dialect.name());
        let signed = signed(self.dialect, &self.webhook);
        let mut request = app.http.post(url).body(signed.body);
        for (name, value) in signed.headers {
            request = request.header(name, value);
        }
        request
    }
}

/// Stripe's two shapes share an endpoint, as after a change of the API version.
pub fn one_of_each_provider(dialects: &[Dialect]) -> Vec<Dialect> {
    let mut dialects = dialects.to_vec();
    dialects.dedup_by_key(|dialect| dialect.name());
    dialects
}

fn from_environment(name: &str) -> Option<u32> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap())
}

#[track_caller]
pub fn assert_no_differences(differences: &[String]) {
    let count = differences.len();
    let first_ones = &differences[..count.min(DIFFERENCES_SHOWN)];
    assert!(
        count == 0,
        "{count} differences:\n{}",
        first_ones.join("\n")
    );
}

impl App {
    /// A stopped app with an endpoint for each provider, to which all lives are news. With a
    /// `provider`, it asks that about billing. `more` are further tables of its configuration.
    pub async fn for_lives(dialects: &[Dialect], provider: Option<&Provider>, more: &str) -> Self {
        let app = App::stopped(Database::new().await, "");
        let mut settings = "endpoints.shop.account = 'shop'\n".to_owned();
        for dialect in one_of_each_provider(dialects) {
            let api = provider.map(|provider| provider.api_of(dialect, ""));
            let api = api.unwrap_or_default().replace(" }", ", billing = true }");
            let changes = format!("announce_from = 2020-01-01T00:00:00Z\n{api}");
            settings += &app.endpoint_named_after(dialect, &changes);
        }
        app.configure(&format!("{settings}\n{more}"));
        app
    }

    /// Posts from many clients, and waits until all is booked and looked up.
    pub async fn take_webhooks(&self, webhooks: &[&SentWebhook]) {
        let post = async |webhook: &&SentWebhook| {
            // A busy machine can answer 503, and then a provider sends it again.
            eventually("a 200", || async {
                let answer = webhook.request(self, self.server()).send().await.unwrap();
                assert!(matches!(answer.status().as_u16(), 200 | 503), "{answer:?}");
                answer.error_for_status().ok()
            })
            .await;
        };
        stream::iter(webhooks)
            .for_each_concurrent(REQUESTS_AT_ONCE, post)
            .await;
        self.work_off_backlog().await;
    }

    /// Like [`Self::settle_lookups`], for a backlog of any size.
    pub async fn work_off_backlog(&self) {
        self.wait_until_none_in("queue").await;
        self.wait_until_none_in("lookups").await;
        self.settle_lookups().await;
    }

    /// `from` is a table with any conditions. It gives up only once the rows stop getting fewer.
    pub async fn wait_until_none_in(&self, from: &str) {
        let mut left = self.db.count(from).await;
        while left > 0 {
            left = eventually(&format!("fewer than {left} rows in {from}"), || async {
                Some(self.db.count(from).await).filter(|count| *count < left)
            })
            .await;
        }
    }

    /// The views of subscriptions, invoices and payments, with their times written as in a message.
    pub async fn billing_rows(&self) -> Rows {
        let mut rows = Rows::new();
        for kind in RowKind::ALL {
            let view = match kind {
                RowKind::Subscription => "subscriptions",
                RowKind::Invoice => "invoices",
                RowKind::Payment => "payments",
            };
            let select = format!("SELECT to_jsonb(v) FROM hookledger.{view} v");
            for row in self.db.rows(&select).await.as_array().unwrap() {
                let id = row[kind.id_column()].as_str().unwrap().to_owned();
                rows.insert((kind, id), with_times_in_utc(row.clone()));
            }
        }
        rows
    }

    /// `[ID, kind, ours, theirs]` of each open mismatch.
    pub async fn all_open_mismatches(&self) -> Vec<Value> {
        let select = "SELECT payment_id, kind, ours, theirs FROM hookledger.mismatches
                      WHERE resolved_at IS NULL";
        serde_json::from_value(self.db.rows(select).await).unwrap()
    }

    /// No event is a dead letter, and the stored events give what is stored.
    pub async fn assert_sound(&self) {
        let dead_letters = "SELECT event_type, last_error FROM hookledger.dead_letters";
        assert_eq!(self.db.rows(dead_letters).await, json!([]));
        self.cli(&["audit"]).await.success();
    }
}

fn with_times_in_utc(mut row: Value) -> Value {
    for column in ["current_period_end", "trial_end", "cancel_at"] {
        if let Some(Value::String(text)) = row.get(column) {
            let time = chrono::DateTime::parse_from_rfc3339(text).unwrap();
            row[column] = json!(time.to_utc());
        }
    }
    row
}
