//! The whole service on a private Postgres, with nothing to set up.

mod receiver;

use std::io::Write;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use tokio::net::TcpListener;

use super::environment::{Environment, local_url};
use super::output::{fields, say};
use super::running_dev::{Presence, Running, private_file};
use super::send;
use super::service::{Ports, Service, StopSignals, bind};
use crate::config::{Config, HttpUrl, Keys, Loaded, Role};
use crate::db::Use;
use crate::domain::outcome::EventStatus;
use crate::http::admin::auth;
use crate::services::browse::{Page, events};
use crate::services::{Context, setup};
use crate::testkit::provider::api::ReadApi;
use crate::testkit::provider::{self, Plan, StoryName};
use crate::testkit::sandbox::{self, Postgres};

const FIRST_PAYMENTS: [StoryName; 5] = [
    StoryName::DisputeLost,
    StoryName::PartialRefunds,
    StoryName::PartialCapture,
    StoryName::DeclinedThenPaid,
    StoryName::Paid,
];

/// A story that `send` plays ends now, and so begins before `dev` did. None of it is to count as history.
const LONGEST_STORY: Duration = Duration::from_secs(7 * 86_400);

/// Run the whole service on a private Postgres, with no configuration
///
/// Its data is kept between runs, in HOOKLEDGER_DEV_DIR or your data folder. Other commands find it while it runs.
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger dev --forward-to localhost:3000/payments")]
pub struct Dev {
    /// Also send every message to your app at this URL
    #[arg(long, visible_alias = "forward", value_name = "URL", value_parser = local_app)]
    forward_to: Option<HttpUrl>,
}

fn local_app(url: &str) -> Result<HttpUrl, &'static str> {
    if url.contains("://") {
        url.to_owned()
    } else {
        format!("http://{url}")
    }
    .try_into()
}

impl Dev {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let mut signals = StopSignals::listen()?;
        let folder = sandbox::state_dir()?;
        std::fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let mut presence = Presence::claim(&folder)?;
        let config_path = env
            .config_path
            .clone()
            .map_or_else(|| default_config(&folder), Ok)?;
        let mut config = Config::load(&config_path)?;
        let printer = bind(([127, 0, 0, 1], 0).into(), "dev")?;
        let app_secret = std::path::absolute(folder.join("app.secret"))?;
        write_once(&app_secret, &format!("whsec_{}\n", random_text()))?;
        config.add_dev_destination(
            "terminal",
            HttpUrl(local_url(printer.local_addr()?).parse()?),
            "payment.*",
            app_secret.clone(),
        )?;
        if let Some(url) = self.forward_to.clone() {
            config.add_dev_destination("forward", url, "*", app_secret)?;
        }
        let keys = Arc::new(Keys::read(&config, Role::All)?);
        let ports = Ports {
            public: any_port(config.server.listen, "server")?,
            admin: any_port(config.admin.listen, "admin")?,
        };
        (config.server.listen, config.admin.listen) =
            (ports.public.local_addr()?, ports.admin.local_addr()?);

        let (test_provider, _read_api) = start_test_provider(&mut config, &folder)?;

        let postgres =
            tokio::task::block_in_place(|| Postgres::persistent(&folder.join("postgres")))?;
        let running = Running {
            config: config_path.canonicalize()?,
            database_url: postgres.url("postgres"),
            listen: config.server.listen,
            admin: config.admin.listen,
            test_provider,
        };
        let database = running.database()?;
        let context = Context {
            config: Arc::new(config),
            db: database.pool(1, Use::General),
        };
        setup::prepare(&context.db, true).await?;
        setup::note_accounts_served(&context, LONGEST_STORY).await?;
        let service = Service::start(
            Loaded {
                config: context.config,
                keys,
            },
            &database,
            Role::All,
            ports,
        )
        .await?;
        presence.publish(&running)?;

        let booked = book_first_payments(&service.context).await?;
        write_private(&folder.join("database_url"), &running.database_url)?;
        say(&banner(&service.context.config, &folder, booked, env))?;
        // Only now, so that messages are printed below the banner.
        let _printer = receiver::serve(printer);

        signals.next().await;
        service.drain().await;
        tokio::task::block_in_place(|| postgres.stop())
    }
}

/// Serves the read API of the payments that `send` plays, until the handle is dropped.
fn start_test_provider(
    config: &mut Config,
    folder: &Path,
) -> Result<(SocketAddr, impl Drop + use<>)> {
    let found: Vec<_> = config
        .endpoints
        .values()
        .filter_map(|endpoint| config.test_provider_api(endpoint).ok()?)
        .collect();
    let port = found.first().and_then(|(url, _)| url.port()).unwrap_or(0);
    let listener = any_port(([127, 0, 0, 1], port).into(), "api")?;
    let address = listener.local_addr()?;
    config.move_test_provider(address.port());
    let api = ReadApi::new(
        &found
            .iter()
            .map(|(_, key)| key.expose())
            .collect::<Vec<_>>(),
    );
    api.keep_in(folder.join("test-provider.jsonl"))
        .context("cannot read test-provider.jsonl in dev's folder. Delete it")?;
    Ok((address, api.serve(listener)))
}

fn random_text() -> String {
    hex::encode(rand::random::<[u8; 24]>())
}

fn write_private(path: &Path, text: &str) -> Result<()> {
    let mut file =
        private_file(path).with_context(|| format!("cannot write {}", path.display()))?;
    file.set_len(0)?;
    Ok(file.write_all(text.as_bytes())?)
}

fn write_once(path: &Path, text: &str) -> Result<()> {
    if path.exists() {
        Ok(())
    } else {
        write_private(path, text)
    }
}

fn default_config(folder: &Path) -> Result<PathBuf> {
    let files = [
        ("stripe.secret", format!("whsec_{}\n", random_text())),
        ("stripe-api.key", format!("sk_test_{}\n", random_text())),
        ("admin.token", random_text() + "\n"),
        (
            "hookledger.toml",
            include_str!("hookledger.toml").to_owned(),
        ),
    ];
    for (name, text) in &files {
        write_once(&folder.join(name), text)?;
    }
    Ok(folder.join("hookledger.toml"))
}

/// The configured port, or a free one if that is taken.
fn any_port(address: SocketAddr, section: &str) -> Result<TcpListener> {
    bind(address, section).or_else(|_| bind(SocketAddr::new(address.ip(), 0), section))
}

/// Gives an empty database something to show. Returns whether it did.
async fn book_first_payments(context: &Context) -> Result<bool> {
    let any = |status| async move {
        let filter = events::Filter {
            status,
            ..Default::default()
        };
        context
            .events(&filter, Page::first(1))
            .await
            .map(|events| !events.is_empty())
    };
    if any(None).await? || send::target(&context.config, None).is_err() {
        return Ok(false);
    }
    for story in FIRST_PAYMENTS {
        provider::send(send::target(&context.config, None)?, Plan::new(story, 1)).await?;
    }
    let booked = async {
        while any(Some(EventStatus::Processing)).await? {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Ok(true)
    };
    tokio::time::timeout(Duration::from_secs(30), booked)
        .await
        .context("the test payments were not booked")?
}

fn banner(config: &Config, folder: &Path, booked: bool, env: &Environment) -> String {
    // Under `cargo run`, the binary is not on the PATH.
    let program = if std::env::var_os("CARGO_PKG_NAME").is_some() {
        "cargo run -q --"
    } else {
        "hookledger"
    };
    let login = config
        .admin_token()
        .ok()
        .flatten()
        .map(|token| format!("/login?ticket={}", auth::ticket(&token, "dev")));
    let webhook = |name| {
        (
            "  Webhooks",
            format!("{}/webhooks/{name}", local_url(config.server.listen)),
        )
    };
    let mut places: Vec<_> = config.endpoints.keys().map(webhook).collect();
    places.extend(
        config
            .destinations
            .get("forward")
            .map(|app| ("  Your app", app.url.0.to_string())),
    );
    places.extend([
        (
            "  Console",
            local_url(config.admin.listen) + &login.unwrap_or_default(),
        ),
        (
            "  SQL",
            format!(
                "psql \"$(cat '{}')\"",
                folder.join("database_url").display()
            ),
        ),
        (
            "  App secret",
            folder.join("app.secret").display().to_string(),
        ),
        ("  Data", folder.display().to_string()),
    ]);
    let mut banner = format!(
        "Hookledger is running. Ctrl-C stops it.\n\n{}\n\n",
        fields(&places)
    );
    if booked {
        banner += &format!("{} test payments are booked. ", FIRST_PAYMENTS.len());
    }
    banner += &format!(
        "In another terminal, try:\n\n  {program} payments list\n  {program} send --story refunded\n"
    );
    if env.names_a_database() {
        banner += "\nDATABASE_URL is set. `dev` ignores it, but other commands will use it until you unset it.\n";
    }
    banner
}
