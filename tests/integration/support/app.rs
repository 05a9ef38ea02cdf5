use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use hookledger::testkit::provider::stripe::{SIGNATURE_HEADER, sign};
use hookledger::testkit::sandbox::Proxy;
use serde_json::Value;
use tempfile::TempDir;

use super::stripe::paid;
use super::{Database, Finished, Server, eventually, now};

pub const THIS_RELEASE: &str = env!("CARGO_BIN_EXE_hookledger");
pub const SECRET: &str = "whsec_integration_tests";
pub const APP_SECRET: &str = "whsec_b25seSBmb3IgdGhlIGludGVncmF0aW9uIHRlc3Rz";
pub const ADMIN_TOKEN: &str = "admin-token-of-the-tests";

/// Intake gives up on no step of storing a webhook sooner than this.
const SHORTEST_DEADLINE: Duration = Duration::from_secs(1);

const CONFIG: &str = r#"
    server.listen = "127.0.0.1:0"
    admin.listen = "127.0.0.1:0"
    admin.token.env = "ADMIN_TOKEN"

    [endpoints.shop]
    provider = "stripe"
    mode = "test"
    secrets = [{ env = "TEST_SECRET" }]
    reference_from = "metadata.order_id"
"#;

/// A database of its own, a configuration with the Stripe test endpoint `shop`, and the service.
pub struct App {
    server: Option<Server>,
    pub db: Database,
    /// Holds the configuration, and any file that it names.
    pub folder: TempDir,
    pub http: reqwest::Client,
    /// This release's, unless a test puts another's here.
    pub binary: PathBuf,
}

fn overlay(base: &mut toml::Table, changes: toml::Table) {
    for (key, change) in changes {
        match (base.get_mut(&key), change) {
            (Some(toml::Value::Table(base)), toml::Value::Table(changes)) => overlay(base, changes),
            (_, change) => _ = base.insert(key, change),
        }
    }
}

pub(super) fn configuration(changes: &str) -> String {
    let mut config = CONFIG.parse().unwrap();
    overlay(&mut config, changes.parse().unwrap());
    config.to_string()
}

impl App {
    pub async fn start() -> Self {
        Self::with("").await
    }

    /// `changes` is TOML that is laid over the default configuration.
    pub async fn with(changes: &str) -> Self {
        let mut app = Self::stopped(Database::new().await, changes);
        app.serve(&[]).await;
        app
    }

    #[expect(deprecated, reason = "tests need no post-quantum key exchange")]
    pub fn stopped(db: Database, changes: &str) -> Self {
        _ = rustls::crypto::ring::default_provider().install_default();
        let http = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none());
        let app = Self {
            server: None,
            db,
            folder: TempDir::new().unwrap(),
            http: http.build().unwrap(),
            binary: THIS_RELEASE.into(),
        };
        app.configure(changes);
        app
    }

    pub fn remove_admin_token(&self) {
        let config = std::fs::read_to_string(self.folder.path().join("hookledger.toml")).unwrap();
        let without_token = config.replace("[admin.token]\nenv = \"ADMIN_TOKEN\"", "");
        self.write("hookledger.toml", without_token);
    }

    pub fn configure(&self, changes: &str) {
        self.write("hookledger.toml", configuration(changes));
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.folder.path().join(name), content).unwrap();
    }

    /// The binary, with this app's configuration and database and nothing of the caller's environment.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command
            .args(args)
            .current_dir(self.folder.path())
            .env_clear()
            .envs([
                ("HOOKLEDGER_CONFIG", "hookledger.toml"),
                ("HOOKLEDGER_DEV_DIR", "dev"),
                ("DATABASE_URL", &self.db.url()),
                ("TEST_SECRET", SECRET),
                ("APP_SECRET", APP_SECRET),
                ("ADMIN_TOKEN", ADMIN_TOKEN),
            ]);
        command
    }

    pub async fn cli(&self, args: &[&str]) -> Finished {
        Finished::run(self.command(args)).await
    }

    /// The JSON of a command that succeeds.
    pub async fn json(&self, args: &[&str]) -> Value {
        self.cli(&[args, &["--json"]].concat())
            .await
            .success()
            .json()
    }

    /// The error with which `serve` refuses this configuration.
    pub async fn refusal(&self, changes: &str) -> String {
        self.configure(changes);
        let refused = tokio::time::timeout(super::PATIENCE, self.cli(&["serve"]))
            .await
            .expect("it started");
        assert_eq!(refused.code, 2, "{refused:?}");
        refused.stderr
    }

    /// Makes dead letters of all events that move money, until `DROP FUNCTION refuse CASCADE`.
    pub async fn refuse_transfers(&self) {
        let refuse = "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE check_violation; END $$;
            CREATE TRIGGER refuse BEFORE INSERT ON hookledger.ledger_transfers FOR EACH ROW EXECUTE FUNCTION refuse()";
        self.db.execute(refuse).await;
    }

    /// Makes a dead letter of each sale, given by its payment and amount. A replay can book them.
    pub async fn make_dead_letters(&self, sales: &[(&str, i64)]) {
        self.refuse_transfers().await;
        let events = sales.iter().map(|(payment, amount)| paid(payment, *amount));
        self.flood(events.map(|event| event.to_string())).await;
        self.db.execute("DROP FUNCTION refuse CASCADE").await;
    }

    /// Another `serve` beside the app's own.
    pub async fn replica(&self, args: &[&str]) -> Server {
        Server::start(self.command(&[&["serve"], args].concat())).await
    }

    /// Starts the app's own `serve`, in place of any earlier one.
    pub async fn serve(&mut self, args: &[&str]) {
        self.serve_with(self.command(&[&["serve"], args].concat()))
            .await;
    }

    pub async fn serve_with(&mut self, command: Command) {
        self.server = None;
        self.server = Some(Server::start(command).await);
    }

    /// Serves with Postgres behind a proxy, which the test can cut.
    pub async fn serve_behind_proxy(&mut self) -> Proxy {
        let proxy = Proxy::start(self.db.postgres.port()).await.unwrap();
        let mut serve = self.command(&["serve"]);
        serve.env("DATABASE_URL", self.db.url_through(proxy.port()));
        self.serve_with(serve).await;
        proxy
    }

    pub fn server(&self) -> &Server {
        self.server.as_ref().expect("the app is not serving")
    }

    pub fn url(&self, endpoint: &str) -> String {
        format!("http://{}/webhooks/{endpoint}", self.server().public)
    }

    /// A GET on the admin port, with the token.
    pub fn admin(&self, path: &str) -> reqwest::RequestBuilder {
        self.http
            .get(format!("http://{}{path}", self.server().admin))
            .bearer_auth(ADMIN_TOKEN)
    }

    /// A request with a fresh, right signature.
    pub fn signed(&self, endpoint: &str, body: impl AsRef<[u8]>) -> reqwest::RequestBuilder {
        let body = body.as_ref().to_vec();
        self.http
            .post(self.url(endpoint))
            .header(SIGNATURE_HEADER, sign(SECRET, now(), &body))
            .body(body)
    }

    pub async fn post(&self, endpoint: &str, body: impl AsRef<[u8]>) -> u16 {
        self.signed(endpoint, body)
            .send()
            .await
            .unwrap()
            .status()
            .as_u16()
    }

    /// The status of the first answer that comes before the service's own deadlines. A later 503
    /// may only mean that the machine is busy, so the body is sent again, as a provider would.
    pub async fn post_until_answered_in_time(&self, endpoint: &str, body: String) -> u16 {
        eventually("an answer before the deadline", || async {
            let sent_at = Instant::now();
            let status = self.post(endpoint, &body).await;
            let may_have_timed_out = status == 503 && sent_at.elapsed() >= SHORTEST_DEADLINE;
            (!may_have_timed_out).then_some(status)
        })
        .await
    }

    /// Posts each event to `shop`, and waits until a worker has had it before it posts the next.
    pub async fn deliver(&self, events: impl IntoIterator<Item = impl std::borrow::Borrow<Value>>) {
        for event in events {
            assert_eq!(self.post("shop", event.borrow().to_string()).await, 200);
            self.settle().await;
        }
    }

    /// Waits until the workers have nothing to do.
    pub async fn settle(&self) {
        self.db.wait_for_count("queue", 0).await;
    }

    /// `[status, captured, refunded, disputed]`, or null if there is no such payment.
    pub async fn payment(&self, id: &str) -> Value {
        let select = "SELECT status, captured, refunded, disputed FROM hookledger.payments";
        self.db
            .rows(&format!("{select} WHERE payment_id = '{id}'"))
            .await[0]
            .clone()
    }

    /// `[kind, amount]` of each transfer, in the order booked.
    pub async fn transfers(&self) -> Value {
        self.db
            .rows("SELECT kind, amount FROM hookledger.ledger_transfers ORDER BY id")
            .await
    }

    /// A page of the feed.
    pub async fn feed(&self, query: &str) -> Value {
        self.admin(&format!("/api/v1/messages?{query}"))
            .send()
            .await
            .unwrap()
            .json()
            .await
            .unwrap()
    }

    /// The types of the payment messages, in order.
    pub async fn milestones(&self) -> Value {
        self.db
            .rows("SELECT type FROM hookledger.outbox WHERE type LIKE 'payment.%' ORDER BY id")
            .await
    }
}
