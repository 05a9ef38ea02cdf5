//! The endpoint `other`, of any payment provider.

use std::process::Command;
use std::sync::LazyLock;

use hookledger::test_provider::{Dialect, SignedRequest, Signer, Webhook};

use super::provider::Provider;
use super::{APP_SECRET, App, Database, now};

/// It has the form of every provider's key but Stripe's.
pub const API_KEY: &str = "rzp_test_id:secret";
const PUBLIC_URL: &str = "https://shop.example/webhooks/other";

/// A self-signed certificate for `localhost` and its key, in PEM.
pub fn certificate(days: &str) -> String {
    let request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout /dev/stdout -days";
    let made =
        Command::new("openssl").args(request.split(' ')).arg(days).output().expect("openssl is installed");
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
        let base_url = match dialect {
            Dialect::Adyen { .. } => return App::of(dialect, changes).await,
            Dialect::Stripe(_) => self.url.clone(),
            _ => format!("{}/{}", self.url, dialect.name()),
        };
        let api =
            format!("key.file = 'api.key', base_url = '{base_url}', rate = 100000, reconcile_every = 'off'");
        App::of(dialect, &format!("api = {{ {api}, test_provider = true }}\n{changes}")).await
    }
}

impl App {
    pub async fn of(dialect: Dialect, changes: &str) -> Self {
        let name = dialect.name();
        let own = match dialect {
            Dialect::Adyen { automatic_capture: true } => "capture = 'automatic'",
            Dialect::Adyen { .. } => "capture = 'manual'",
            Dialect::PayPal => "webhook_id = 'W1'",
            _ => "",
        };
        let settings = format!(
            "[endpoints.other]\nprovider = '{name}'\nmode = 'test'\nsecrets = [{{ file = 'secret' }}]\n\
             public_url = '{PUBLIC_URL}'\n{own}\n{changes}"
        );
        let mut app = App::stopped(Database::new().await, &settings);
        app.write("api.key", if name == "stripe" { super::provider::API_KEY } else { API_KEY });
        app.write("secret", secret(dialect));
        app.write("basic", "adyen:pass word");
        app.serve(&[]).await;
        // `send` finds the service by its port.
        app.configure(&format!("server.listen = '{}'\n{settings}", app.server().public));
        app
    }
}

pub fn signed(dialect: Dialect, webhook: &Webhook) -> SignedRequest {
    let signer = Signer { secret: secret(dialect), public_url: PUBLIC_URL.into(), webhook_id: "W1".into() };
    dialect.sign(&signer, now(), webhook).unwrap()
}

impl App {
    pub fn request(&self, SignedRequest { headers, body }: SignedRequest) -> reqwest::RequestBuilder {
        headers.into_iter().fold(self.http.post(self.url("other")).body(body), |request, (name, value)| {
            request.header(name, value)
        })
    }

    /// Signs a body and posts it to `other`.
    pub async fn post_as(&self, dialect: Dialect, id: &str, body: impl ToString) -> u16 {
        let webhook = Webhook { id: id.to_owned(), body: body.to_string().into() };
        self.request(signed(dialect, &webhook)).send().await.unwrap().status().as_u16()
    }

    /// Waits until no event and no look-up is left, though each can bring the other.
    pub async fn settle_lookups(&self) {
        self.db.wait_for_count("queue FULL JOIN hookledger.lookups ON false", 0).await;
    }
}
