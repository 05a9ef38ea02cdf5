//! The service, its database behind a proxy, a provider and a receiving app, all on loopback.

use std::collections::{HashMap, HashSet};
use std::process::Stdio;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use axum::Router;
use axum::http::HeaderMap;
use bytes::Bytes;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;
use sqlx::postgres::PgPoolOptions;
use sqlx::{AssertSqlSafe, Connection, PgConnection, PgPool};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::process::{Child, Command};
use tokio_util::task::AbortOnDropHandle;

use super::app::App;
use super::config::{self, Changes, Ports};
use crate::testkit::provider::api::ReadApi;
use crate::testkit::provider::stripe::{self, ApiVersion, Event, Rendered, SIGNATURE_HEADER};
use crate::testkit::provider::{Dialect, Story, StoryName, Truth};
use crate::testkit::sandbox::{Postgres, Proxy};

pub const SECRET: &str = "whsec_b25seSBmb3IgdGhlIGRyaWxsJ3Mgb3duIHVzZQ";
pub const OLD_SECRET: &str = "whsec_the_drills_old_key";
const API_KEY: &str = "sk_test_drill";
pub const DATABASE: &str = "drill";
const ANSWER_LIMIT: Duration = Duration::from_secs(10);
/// Longer than any lease or time-out that a fault can leave behind.
pub const PATIENCE: Duration = Duration::from_secs(90);

pub struct Rig {
    service: Mutex<Option<Child>>,
    pub proxy: Proxy,
    pub db: PgPool,
    pub postgres: Postgres,
    pub api: ReadApi,
    pub app: Arc<App>,
    pub seed: u64,
    /// What happened at the provider, by payment ID.
    pub truths: Mutex<HashMap<String, Truth>>,
    pub acknowledged: Mutex<HashSet<String>>,
    stories: AtomicU32,
    ports: Ports,
    folder: TempDir,
    _servers: [AbortOnDropHandle<std::io::Result<()>>; 2],
}

/// Waits for a condition. An error counts as "not yet", since the database may be on its way back.
pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
    let began = Instant::now();
    while !holds().await.unwrap_or(false) {
        ensure!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(10).max(began.elapsed() / 20)).await;
    }
    Ok(())
}

/// Below the range from which outgoing connections take theirs, so it is still free after a restart.
async fn steady_port() -> Result<u16> {
    for port in (0..100).map(|_| rand::random_range(10_000..20_000)) {
        if TcpListener::bind(("127.0.0.1", port)).await.is_ok() {
            return Ok(port);
        }
    }
    Err(anyhow!("no port is free"))
}

impl Rig {
    pub async fn start(seed: u64) -> Result<Self> {
        let postgres = tokio::task::block_in_place(Postgres::scratch)?;
        administer(&postgres, &format!("CREATE DATABASE {DATABASE}")).await?;
        let (app, api) = (Arc::new(App::default()), ReadApi::new(&[API_KEY]));
        let (app_port, api_port) = (
            TcpListener::bind("127.0.0.1:0").await?,
            TcpListener::bind("127.0.0.1:0").await?,
        );
        let ports = Ports {
            service: steady_port().await?,
            admin: steady_port().await?,
            app: app_port.local_addr()?.port(),
            api: api_port.local_addr()?.port(),
        };
        let receiving = app.clone();
        let receiver = Router::new().fallback(async move |headers: HeaderMap, body: Bytes| {
            receiving.receive(&headers, &body)
        });
        let rig = Self {
            service: Mutex::default(),
            proxy: Proxy::start(postgres.port()).await?,
            db: PgPoolOptions::new()
                .max_connections(4)
                .connect_lazy(&postgres.url(DATABASE))?,
            _servers: [
                AbortOnDropHandle::new(tokio::spawn(axum::serve(app_port, receiver).into_future())),
                api.serve(api_port),
            ],
            postgres,
            api,
            app,
            seed,
            truths: Mutex::default(),
            acknowledged: Mutex::default(),
            stories: AtomicU32::new(0),
            ports,
            folder: TempDir::new()?,
        };
        rig.configure(Changes::default())?;
        rig.restart("all").await?;
        Ok(rig)
    }

    /// For the replicas and commands that start from now on.
    pub fn configure(&self, changes: Changes) -> Result<()> {
        Ok(std::fs::write(
            self.folder.path().join("hookledger.toml"),
            config::text(self.ports, changes),
        )?)
    }

    pub fn end_old_key(&self) -> Result<()> {
        self.configure(Changes {
            old_key_has_ended: true,
            ..Changes::default()
        })?;
        let pid = self
            .service
            .lock()
            .expect("not poisoned")
            .as_ref()
            .and_then(Child::id)
            .context("the service is not running")?;
        Ok(kill(Pid::from_raw(pid as i32), Signal::SIGHUP)?)
    }

    /// This program, with nothing of the user's environment, so that it cannot reach the user's data.
    fn command(&self, args: &[&str]) -> Result<Command> {
        let mut url: url::Url = self.postgres.url(DATABASE).parse()?;
        _ = url.set_port(Some(self.proxy.port()));
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(args)
            .current_dir(&self.folder)
            .kill_on_drop(true)
            .stdin(Stdio::null())
            .env_clear()
            .envs([
                ("HOOKLEDGER_CONFIG", "hookledger.toml"),
                ("HOOKLEDGER_DEV_DIR", "none"),
                ("DATABASE_URL", url.as_str()),
                ("SECRET", SECRET),
                ("OLD_SECRET", OLD_SECRET),
                ("API_KEY", API_KEY),
            ]);
        Ok(command)
    }

    /// Runs a command that must succeed, and gives its JSON.
    pub async fn cli(&self, args: &[&str]) -> Result<serde_json::Value> {
        let output = self.command(args)?.arg("--json").output().await?;
        let said = String::from_utf8_lossy(&[output.stderr, output.stdout.clone()].concat())
            .split_whitespace()
            .take(40)
            .collect::<Vec<_>>()
            .join(" ");
        ensure!(
            output.status.success(),
            "`{}` failed: {said}",
            args.join(" ")
        );
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    /// Runs a command that may fail, and gives its exit status and what it printed.
    pub async fn exit_of(&self, command: &str) -> Result<(i32, String)> {
        let output = self.command(&[command])?.output().await?;
        Ok((
            output.status.code().context("it was killed")?,
            String::from_utf8(output.stdout)?,
        ))
    }

    /// `kill -9`.
    pub async fn kill(&self) -> Result<()> {
        let running = self.service.lock().expect("not poisoned").take();
        if let Some(mut service) = running {
            service.kill().await?;
        }
        Ok(())
    }

    pub async fn restart(&self, role: &str) -> Result<()> {
        self.restart_with_log(role, Stdio::null()).await
    }

    pub async fn restart_with_log(&self, role: &str, log: Stdio) -> Result<()> {
        self.kill().await?;
        let service = self
            .command(&["serve", "--role", role])?
            .stderr(log)
            .spawn()?;
        *self.service.lock().expect("not poisoned") = Some(service);
        until("the service to start", async || {
            Ok(self.probe("/readyz").await == Some(200))
        })
        .await
    }

    /// A second replica, with the usual configuration. It ends when it is dropped.
    pub fn start_worker(&self) -> Result<Child> {
        let ports = Ports {
            service: 0,
            admin: 0,
            ..self.ports
        };
        std::fs::write(
            self.folder.path().join("worker.toml"),
            config::text(ports, Changes::default()),
        )?;
        let mut worker = self.command(&["serve", "--role", "worker"])?;
        Ok(worker
            .env("HOOKLEDGER_CONFIG", "worker.toml")
            .stderr(Stdio::null())
            .spawn()?)
    }

    /// The status of `/healthz` or `/readyz`, or `None` if no answer came.
    pub async fn probe(&self, path: &str) -> Option<u16> {
        Some(get(self.ports.service, path).await.ok()?.status().as_u16())
    }

    /// The value of a metric without labels.
    pub async fn metric(&self, name: &str) -> Result<f64> {
        let metrics = get(self.ports.admin, "/metrics").await?.text().await?;
        let value = metrics
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        Ok(value
            .with_context(|| format!("there is no {name}"))?
            .parse()?)
    }

    pub fn story(&self, name: StoryName) -> Story {
        name.story(self.seed, self.stories.fetch_add(1, SeqCst))
    }

    /// Makes a story true, and gives its webhooks.
    pub fn happens(&self, story: &Story, version: ApiVersion) -> Rendered {
        let rendered = stripe::render(story, version);
        self.truths
            .lock()
            .expect("not poisoned")
            .insert(rendered.payment_id.clone(), story.truth());
        rendered
    }

    /// Makes a story true in the account of the endpoint `asking`, where the read API knows it too.
    pub fn happens_at_api(&self, name: StoryName) -> Rendered {
        let story = self.story(name);
        self.api
            .record(&story, Dialect::Stripe(ApiVersion::default()));
        self.happens(&story, ApiVersion::default())
    }

    /// Tells of a new payment only by its ID, so that it has to be looked up. Gives that ID, and the event's.
    pub async fn send_thin_event(&self) -> Result<(String, String)> {
        let payment = self.happens_at_api(StoryName::Paid).payment_id;
        let event = format!("evt_thin_{payment}");
        let body = json!({
            "id": event, "object": "v2.core.event", "type": "v1.payment_intent.succeeded",
            "related_object": { "id": payment, "type": "payment_intent" },
        });
        self.deliver_to("asking", &body.to_string().into()).await?;
        Ok((payment, event))
    }

    /// A new payment's ID, and the one event that proves its capture.
    pub fn capture(&self) -> (String, Event) {
        let Rendered {
            payment_id, events, ..
        } = self.happens(&self.story(StoryName::Paid), ApiVersion::default());
        (
            payment_id,
            events
                .into_iter()
                .find(|event| event.kind == "charge.succeeded")
                .expect("a paid story has a charge"),
        )
    }

    /// The answer's status, or `None` if none came.
    pub async fn post_to(&self, endpoint: &str, body: Bytes, signature: String) -> Option<u16> {
        let request = client().ok()?.post(format!(
            "http://127.0.0.1:{}/webhooks/{endpoint}",
            self.ports.service
        ));
        let answer = request
            .header(SIGNATURE_HEADER, signature)
            .timeout(ANSWER_LIMIT)
            .body(body)
            .send()
            .await
            .ok()?;
        let status = answer.status().as_u16();
        _ = answer.bytes().await;
        Some(status)
    }

    pub async fn post(&self, event: &Event) -> Option<u16> {
        let status = self
            .post_to("shop", event.body.clone(), sign(SECRET, 0, &event.body))
            .await;
        if status == Some(200) {
            self.acknowledged
                .lock()
                .expect("not poisoned")
                .insert(event.id.clone());
        }
        status
    }

    /// Sends again until it is acknowledged, as a provider does.
    pub async fn deliver(&self, event: &Event) -> Result<()> {
        until("a 200", async || Ok(self.post(event).await == Some(200))).await
    }

    /// The same for another endpoint.
    pub async fn deliver_to(&self, endpoint: &str, body: &Bytes) -> Result<()> {
        let post = async || {
            self.post_to(endpoint, body.clone(), sign(SECRET, 0, body))
                .await
        };
        until("a 200", async || Ok(post().await == Some(200))).await
    }

    pub async fn execute(&self, sql: String) -> Result<()> {
        Ok(sqlx::raw_sql(AssertSqlSafe(sql))
            .execute(&self.db)
            .await
            .map(drop)?)
    }

    /// `from` is a table or view of the schema, with conditions on IDs that the drill made.
    pub async fn count(&self, from: &str) -> Result<i64> {
        Ok(sqlx::query_scalar(AssertSqlSafe(format!(
            "SELECT count(*) FROM hookledger.{from}"
        )))
        .fetch_one(&self.db)
        .await?)
    }

    /// Waits until there is such a row.
    pub async fn wait_for_row(&self, what: &str, from: &str) -> Result<()> {
        until(what, async || Ok(self.count(from).await? > 0)).await
    }

    /// Waits until there are no such rows, for as long as their number falls.
    pub async fn drain(&self, from: &str) -> Result<()> {
        let mut left = i64::MAX;
        while left > 0 {
            let before = left;
            until(&format!("{from} to empty"), async || {
                left = self.count(from).await?;
                Ok(left < before)
            })
            .await?;
            tokio::time::sleep(Duration::from_millis((left.unsigned_abs() / 10).min(1000))).await;
        }
        Ok(())
    }

    /// How often the event is stored and its payment booked and announced, once the workers are done.
    pub async fn effects(&self, payment: &str, event: &Event) -> Result<String> {
        self.drain("queue").await?;
        let stored = self
            .count(&format!("inbox WHERE event_id = '{}'", event.id))
            .await?;
        let booked = self
            .count(&format!("ledger_transfers WHERE payment_id = '{payment}'"))
            .await?;
        Ok(
            match (
                stored,
                booked,
                self.count(&format!("outbox WHERE payment_id = '{payment}'"))
                    .await?,
            ) {
                (0, 0, 0) => "nothing stored".to_owned(),
                (1, 1, 1) => "one effect".to_owned(),
                (stored, booked, announced) => {
                    format!("{stored} stored, {booked} booked, {announced} announced")
                }
            },
        )
    }
}

/// Runs a statement from outside the drill's database.
pub async fn administer(postgres: &Postgres, sql: &str) -> Result<()> {
    let mut connection = PgConnection::connect(&postgres.url("postgres")).await?;
    sqlx::raw_sql(AssertSqlSafe(sql))
        .execute(&mut connection)
        .await?;
    Ok(())
}

async fn get(port: u16, path: &str) -> Result<reqwest::Response> {
    Ok(client()?
        .get(format!("http://127.0.0.1:{port}{path}"))
        .timeout(ANSWER_LIMIT)
        .send()
        .await?)
}

fn client() -> Result<reqwest::Client> {
    crate::sender::client().map_err(anyhow::Error::msg)
}

/// Signs as of `offset` seconds from now.
pub fn sign(secret: &str, offset: i64, body: &[u8]) -> String {
    stripe::sign(secret, chrono::Utc::now().timestamp() + offset, body)
}

pub fn said(answer: Option<u16>) -> String {
    answer.map_or("no answer".to_owned(), |status| status.to_string())
}
