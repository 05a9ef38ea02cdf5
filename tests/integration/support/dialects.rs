//! The endpoint `other`, of any payment provider.

use std::process::Command;
use std::sync::LazyLock;

use hookledger::testkit::provider::{Dialect, SignedRequest, Signer, Webhook};
use serde_json::{Value, json};

use super::provider::Provider;
use super::{APP_SECRET, App, Database, now};

/// It has the form of every provider's key but Stripe's.
pub const API_KEY: &str = "rzp_test_id:secret";
const PUBLIC_URL: &str = "https://shop.example/webhooks/other";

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
    match dialect {
        Dialect::PayPal => CERTIFICATE.clone(),
        Dialect::Toss | Dialect::Adyen { .. } => "c0ffee00".repeat(8),
        _ => APP_SECRET.to_owned(),
    }
}

impl Provider {
    /// It asks this provider's API, if there is one. `changes` are further keys of the endpoint.
    pub async fn app_for(&self, dialect: Dialect, changes: &str) -> App {
        App::of(dialect, &self.api_of(dialect, changes)).await
    }

    /// It books each random story from its webhooks. Adyen tells of some only in fields that nothing but
    /// basic auth vouches for.
    pub async fn app_for_any_story(&self, dialect: Dialect) -> App {
        let is_adyen = matches!(dialect, Dialect::Adyen { .. });
        self.app_for(
            dialect,
            if is_adyen {
                "basic_auth.file = 'basic'"
            } else {
                ""
            },
        )
        .await
    }

    /// `changes`, after the key by which an endpoint asks this provider.
    pub fn api_of(&self, dialect: Dialect, changes: &str) -> String {
        let base_url = match dialect {
            Dialect::Adyen { .. } => return changes.to_owned(),
            Dialect::Stripe(_) => self.url.clone(),
            _ => format!("{}/{}", self.url, dialect.name()),
        };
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

    /// Starts the service anew, with `other` as a test endpoint unless `changes` give it another mode.
    pub async fn serve_as(&mut self, dialect: Dialect, changes: &str) {
        let name = dialect.name();
        let own = match dialect {
            Dialect::Adyen {
                automatic_capture: true,
            } => "capture = 'automatic'",
            Dialect::Adyen { .. } => "capture = 'manual'",
            Dialect::PayPal => "webhook_id = 'W1'",
            _ => "",
        };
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
        self.write(
            "api.key",
            if name == "stripe" {
                super::provider::API_KEY
            } else {
                API_KEY
            },
        );
        self.write("secret", secret(dialect));
        self.write("basic", "adyen:pass word");
        self.serve(&[]).await;
        // `send` finds the service by its port.
        self.configure(&format!(
            "server.listen = '{}'\n{shop}\n{settings}",
            self.server().public
        ));
    }

    /// Plays stories to `other` with these flags of `send`. Returns their payments, once all is booked.
    pub async fn play(&self, flags: &[&str]) -> Vec<Value> {
        let sent = self
            .json(&[&["send", "--endpoint", "other"], flags].concat())
            .await;
        self.settle_lookups().await;
        // The seed dates the stories, so it cannot be fixed.
        eprintln!("The stories' seed is {}", sent["seed"]);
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
        webhook_id: "W1".into(),
    };
    dialect.sign(&signer, now(), webhook).unwrap()
}

impl App {
    pub fn request(
        &self,
        SignedRequest { headers, body }: SignedRequest,
    ) -> reqwest::RequestBuilder {
        headers.into_iter().fold(
            self.http.post(self.url("other")).body(body),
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
        let woken = "(SELECT FROM hookledger.outcomes WHERE status = 'waiting' AND outcome = 'looked_up') woken";
        let work =
            format!("queue FULL JOIN hookledger.lookups ON false FULL JOIN {woken} ON false");
        self.db.wait_for_count(&work, 0).await;
    }
}
