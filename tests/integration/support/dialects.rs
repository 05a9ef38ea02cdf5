//! The endpoint `other`, of any payment provider.

use std::process::Command;
use std::sync::LazyLock;

use hookledger::testkit::provider::{Dialect, SampleSecret, SignedRequest, Signer, Webhook};
use serde_json::{Value, json};

use super::provider::Provider;
use super::{App, Database, now};

const PUBLIC_URL: &str = "https://shop.example/webhooks/other";
/// The seed of the stories that [`App::play`] sends.
const SEED: u64 = 1001;

/// The stand-ins that have a read API or a report, from which a lost webhook can be found again.
pub fn reconcilable_dialects() -> impl Iterator<Item = Dialect> {
    Dialect::ALL
        .into_iter()
        .filter(|&dialect| can_be_reconciled(dialect))
}

pub fn can_be_reconciled(dialect: Dialect) -> bool {
    dialect.api_prefix().is_some() || dialect.has_report()
}

/// The flags that have `send` write the provider's report, if it has one.
pub fn write_report_flags(dialect: Dialect) -> &'static [&'static str] {
    if dialect.has_report() {
        &["--write-report=report.csv"]
    } else {
        &[]
    }
}

/// The flag that has `reconcile` read that report, or else `since_flag` for the provider's API.
pub fn reconcile_source(dialect: Dialect, since_flag: &str) -> &str {
    if dialect.has_report() {
        "--file=report.csv"
    } else {
        since_flag
    }
}

/// The keys that an endpoint needs to book each random story from its webhooks.
pub fn settings_for_any_story(dialect: Dialect) -> &'static str {
    if dialect.test_setup().needs_basic_auth {
        "basic_auth.file = 'basic'"
    } else {
        ""
    }
}

/// A self-signed certificate for `localhost` and its key, in PEM.
pub fn certificate(days: &str) -> String {
    certificate_for("localhost", days)
}

pub fn certificate_for(host: &str, days: &str) -> String {
    let request = format!(
        "req -x509 -newkey rsa:2048 -nodes -subj /CN={host} -keyout /dev/stdout -days {days}"
    );
    let made = Command::new("openssl")
        .args(request.split(' '))
        .output()
        .expect("openssl is installed");
    assert!(made.status.success(), "{made:?}");
    String::from_utf8(made.stdout).unwrap()
}

fn secret(dialect: Dialect) -> String {
    static CERTIFICATE: LazyLock<String> = LazyLock::new(|| certificate("365"));
    match dialect.test_setup().secret {
        SampleSecret::Text(secret) => secret.to_owned(),
        SampleSecret::Certificate => CERTIFICATE.clone(),
    }
}

/// The keys that every endpoint of this provider must have.
fn required_settings(dialect: Dialect) -> String {
    let setup = dialect.test_setup();
    match setup.webhook_id {
        Some(id) => format!("webhook_id = '{id}'\n{}", setup.settings),
        None => setup.settings.to_owned(),
    }
}

/// Leaves out the further ways in which one provider can be set up.
pub fn one_dialect_of_each_provider() -> Vec<Dialect> {
    let mut dialects = Dialect::ALL.to_vec();
    dialects.dedup_by_key(|dialect| dialect.name());
    dialects
}

impl Provider {
    /// It has a test endpoint for each provider, under that provider's name, and finds each story's
    /// order.
    pub async fn app_for_every_provider(&self) -> App {
        let mut app = App::stopped(Database::new().await, "");
        let mut settings = "endpoints.shop.account = 'default'\n".to_owned();
        for dialect in one_dialect_of_each_provider() {
            let api = self.api_of(dialect, settings_for_any_story(dialect));
            settings += &app.endpoint_named_after(dialect, &api);
        }
        app.write("basic", "adyen:pass word");
        app.configure(&settings);
        app.serve(&[]).await;
        app
    }

    /// It asks this provider's API, if there is one. `changes` are further keys of the endpoint.
    pub async fn app_for(&self, dialect: Dialect, changes: &str) -> App {
        App::of(dialect, &self.api_of(dialect, changes)).await
    }

    /// It books each random story from its webhooks.
    pub async fn app_for_any_story(&self, dialect: Dialect) -> App {
        self.app_for(dialect, settings_for_any_story(dialect)).await
    }

    /// `changes`, after the key by which an endpoint asks this provider.
    pub fn api_of(&self, dialect: Dialect, changes: &str) -> String {
        let Some(prefix) = dialect.api_prefix() else {
            return changes.to_owned();
        };
        let base_url = format!("{}{prefix}", self.url);
        let api = format!(
            "key.file = 'api.key', base_url = '{base_url}', rate = 100000, reconcile_every = 'off'"
        );
        let takes_stories = !changes.contains("mode = 'live'");
        format!("api = {{ {api}, test_provider = {takes_stories} }}\n{changes}")
    }
}

impl App {
    pub async fn of(dialect: Dialect, changes: &str) -> Self {
        let mut app = App::stopped(Database::new().await, "");
        app.serve_as(dialect, changes).await;
        app
    }

    /// Writes the secrets of a test endpoint that has its provider's name, and returns its table.
    /// `changes` are further keys of it.
    pub fn endpoint_named_after(&self, dialect: Dialect, changes: &str) -> String {
        let name = dialect.name();
        let setup = dialect.test_setup();
        self.write(&format!("{name}.key"), setup.api_key);
        self.write(&format!("{name}.secret"), secret(dialect));

        let changes = changes.replace("api.key", &format!("{name}.key"));
        format!(
            "[endpoints.{name}]\nprovider = '{name}'\nmode = 'test'\naccount = 'default'\n\
             secrets = [{{ file = '{name}.secret' }}]\npublic_url = '{PUBLIC_URL}'\n\
             reference_from = '{}'\n{}\n{changes}\n",
            setup.reference_from,
            required_settings(dialect),
        )
    }

    /// Starts the service anew, with `other` as a test endpoint unless `changes` give it another mode.
    pub async fn serve_as(&mut self, dialect: Dialect, changes: &str) {
        let name = dialect.name();
        let setup = dialect.test_setup();
        let own = required_settings(dialect);
        let mode = if changes.contains("mode = ") {
            ""
        } else {
            "mode = 'test'"
        };
        let settings = format!(
            "[endpoints.other]\nprovider = '{name}'\n{mode}\nsecrets = [{{ file = 'secret', id = 'other' }}]\n\
             public_url = '{PUBLIC_URL}'\n{own}\n{changes}"
        );
        // The Stripe endpoint `shop` is another account.
        let shop = if name == "stripe" {
            "endpoints.shop.account = 'shop'"
        } else {
            ""
        };
        self.configure(&format!("{shop}\n{settings}"));
        self.write("api.key", setup.api_key);
        self.write("secret", secret(dialect));
        self.write("basic", "adyen:pass word");
        self.serve(&[]).await;
        // `send` finds the service by its port.
        self.configure(&format!(
            "server.listen = '{}'\n{shop}\n{settings}",
            self.server().public
        ));
    }

    /// Plays stories that end now to `other`, with these flags of `send`. Returns their payments,
    /// once all is booked. A story's name gives the same payments each time.
    pub async fn play(&self, flags: &[&str]) -> Vec<Value> {
        self.play_seed(SEED, now(), flags).await
    }

    /// Like [`Self::play`], for the stories of another seed, which end at the Unix time `ends_at`.
    pub async fn play_seed(&self, seed: u64, ends_at: i64, flags: &[&str]) -> Vec<Value> {
        let seed_flag = format!("--seed={seed}");
        let date_flag = format!("--ends-at={ends_at}");
        let send = ["send", "--endpoint=other", &seed_flag, &date_flag];
        let sent = self.json(&[&send, flags].concat()).await;
        self.settle_lookups().await;
        sent["payments"].as_array().unwrap().clone()
    }

    /// The payments whose booked money is not the true one.
    pub async fn untrue(&self, payments: &[Value]) -> Vec<(Value, Value)> {
        let mut untrue = Vec::new();
        for truth in payments {
            let ours = self.payment(truth["payment_id"].as_str().unwrap()).await;
            let amounts = [1, 2, 3].map(|column| ours[column].as_i64().unwrap_or(0));
            if json!(amounts) != json!([truth["captured"], truth["refunded"], truth["disputed"]]) {
                untrue.push((ours, truth.clone()));
            }
        }
        untrue
    }
}

pub fn signed(dialect: Dialect, webhook: &Webhook) -> SignedRequest {
    let signer = Signer {
        secret: secret(dialect),
        public_url: PUBLIC_URL.into(),
        webhook_id: dialect.test_setup().webhook_id.unwrap_or_default().into(),
    };
    dialect.sign(&signer, now(), webhook).unwrap()
}

impl App {
    pub fn request(&self, signed: SignedRequest) -> reqwest::RequestBuilder {
        self.request_to("other", signed)
    }

    pub fn request_to(
        &self,
        endpoint: &str,
        SignedRequest { headers, body }: SignedRequest,
    ) -> reqwest::RequestBuilder {
        headers.into_iter().fold(
            self.http.post(self.url(endpoint)).body(body),
            |request, (name, value)| request.header(name, value),
        )
    }

    /// Signs a body and posts it to `other`.
    pub async fn post_as(&self, dialect: Dialect, id: &str, body: impl ToString) -> u16 {
        let webhook = Webhook {
            id: id.to_owned(),
            body: body.to_string().into(),
        };
        self.request(signed(dialect, &webhook))
            .send()
            .await
            .unwrap()
            .status()
            .as_u16()
    }

    /// Waits until no event and no look-up is left, though each can bring the other.
    pub async fn settle_lookups(&self) {
        // An event without an outcome waits only for an earlier one of its object.
        let woken = "(SELECT FROM hookledger.outcomes
            WHERE status = 'waiting' AND (outcome = 'looked_up' OR outcome IS NULL)) woken";
        let work =
            format!("queue FULL JOIN hookledger.lookups ON false FULL JOIN {woken} ON false");
        self.db.wait_for_count(&work, 0).await;
    }
}
