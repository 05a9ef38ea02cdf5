//! `hookledger dev`: the whole service on a private Postgres, with nothing to set up.

mod app_token;
mod banner;
mod folder;
mod message_printer;
mod month;
mod samples;
mod stripe_cli;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use tokio::net::TcpListener;
use tokio::task::block_in_place;
use tokio_util::task::AbortOnDropHandle;

use super::environment::{Environment, local_url};
use super::output::say;
use super::running_dev::{DevLock, RunningDev};
use super::service::{Ports, Service, StopSignals, bind};
use crate::config::{Config, HttpUrl, Keys, LoadedConfig, Role};
use crate::db::PoolPurpose;
use crate::services::{Context, setup};
use crate::testkit::provider::api::ReadApi;
use crate::testkit::sandbox::Postgres;
use banner::FORWARD_DESTINATION;
use folder::DevFolder;
use stripe_cli::StripeCli;

/// A story that `send` plays ends now, and so begins before `dev` did. None of it is to count as
/// history, except the sale of `old-sale-refunded`, which is 90 days old.
const LONGEST_STORY: Duration = Duration::from_secs(80 * 86_400);

/// Asks the system for a free port.
const ANY_PORT: u16 = 0;

/// Run the whole service on a private Postgres, with no configuration
///
/// Its data is kept between runs, in HOOKLEDGER_DEV_DIR or your data folder. Other commands find it
/// while it runs.
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger dev --forward-to localhost:3000/payments")]
pub struct Dev {
    /// Also send every message to your app at this URL
    #[arg(long, visible_alias = "forward", value_name = "URL", value_parser = parse_app_url)]
    forward_to: Option<HttpUrl>,
    /// Also receive your Stripe sandbox's webhooks, by running `stripe listen`
    #[arg(long)]
    stripe: bool,
}

/// A URL with no scheme is taken as `http`.
pub(super) fn parse_app_url(text: &str) -> Result<HttpUrl, &'static str> {
    let url = if text.contains("://") {
        text.to_owned()
    } else {
        format!("http://{text}")
    };
    url.try_into()
}

impl Dev {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let mut signals = StopSignals::listen()?;
        let folder = DevFolder::open()?;
        let mut dev_lock = DevLock::claim(folder.path())?;

        let config_path = match &env.config_path {
            Some(path) => path.clone(),
            None => folder.ensure_default_config()?,
        };
        let mut config = Config::load(&config_path)?;
        // Early, so that a CLI that is missing or logged out is reported at once.
        let stripe = tokio::select! {
            stripe = self.connect_stripe(&mut config, &folder) => stripe?,
            () = signals.next() => return Ok(()),
        };
        let printer_listener = bind(loopback(ANY_PORT), "dev")?;
        self.add_destinations(&mut config, &folder, &printer_listener)?;
        let keys = Arc::new(Keys::read(&config, Role::All)?);
        let ports = bind_service_ports(&mut config)?;
        let test_provider = TestProviderApi::start(&mut config, &folder)?;

        let postgres = block_in_place(|| Postgres::persistent(&folder.postgres_dir()))?;
        let running = RunningDev {
            config: config_path.canonicalize()?,
            database_url: postgres.url("postgres"),
            listen: config.server.listen,
            admin: config.admin.listen,
            test_provider: test_provider.address,
            stripe_cli_secret: stripe.as_ref().map(|stripe| stripe.secret_file.clone()),
        };
        let database = running.database()?;
        let context = Context {
            config: Arc::new(config),
            db: database.pool(1, PoolPurpose::General),
        };
        setup::prepare(&context.db, setup::IfOutdated::Migrate).await?;
        setup::note_accounts_served(&context, LONGEST_STORY).await?;
        app_token::ensure(&context, &folder).await?;

        let loaded = LoadedConfig {
            config: context.config,
            keys,
        };
        let service = Service::start(loaded, &database, Role::All, ports).await?;
        dev_lock.publish(&running)?;

        let samples = samples::book_if_empty(&service.context, &folder).await?;
        folder.save_database_url(&running.database_url)?;
        say(&banner::text(
            &service.context.config,
            &folder,
            &samples,
            env,
        ))?;
        // Only now, so that messages are printed below the banner.
        // The month's many payments would push it off the screen.
        let unprinted = samples
            .month
            .map(|month| month.payment_ids)
            .unwrap_or_default();
        let _printer = message_printer::serve(printer_listener, unprinted);

        let ending = match stripe {
            Some(stripe) => stripe.listen(running.listen, signals.next()).await,
            None => {
                signals.next().await;
                Ok(())
            }
        };
        service.drain().await;
        block_in_place(|| postgres.stop())?;
        ending
    }

    /// `None` without `--stripe`.
    async fn connect_stripe(
        &self,
        config: &mut Config,
        folder: &DevFolder,
    ) -> Result<Option<StripeCli>> {
        if !self.stripe {
            return Ok(None);
        }
        Ok(Some(StripeCli::connect(config, folder).await?))
    }

    /// Adds the terminal as a destination, and the user's app if there is one.
    fn add_destinations(
        &self,
        config: &mut Config,
        folder: &DevFolder,
        printer_listener: &TcpListener,
    ) -> Result<()> {
        let secret_file = folder.ensure_app_secret()?;

        let printer_url = HttpUrl(local_url(printer_listener.local_addr()?).parse()?);
        let printed = ["payment.*", "order.*", "subscription.*", "invoice.*"];
        config.add_dev_destination("terminal", printer_url, &printed, secret_file.clone())?;

        if let Some(app_url) = self.forward_to.clone() {
            config.add_dev_destination(FORWARD_DESTINATION, app_url, &["*"], secret_file)?;
        }
        Ok(())
    }
}

/// Binds the service's two ports, and puts the addresses that it got into the configuration.
fn bind_service_ports(config: &mut Config) -> Result<Ports> {
    let public = bind_or_take_free_port(config.server.listen, "server")?;
    let admin = bind_or_take_free_port(config.admin.listen, "admin")?;

    config.server.listen = public.local_addr()?;
    config.admin.listen = admin.local_addr()?;
    Ok(Ports { public, admin })
}

/// The read API of the payments that `send` plays. It is served until it is dropped.
struct TestProviderApi {
    address: SocketAddr,
    _server: AbortOnDropHandle<io::Result<()>>,
}

impl TestProviderApi {
    /// Serves every endpoint that asks the test provider, and points them at the port that it got.
    fn start(config: &mut Config, folder: &DevFolder) -> Result<Self> {
        let mut urls = Vec::new();
        let mut keys = Vec::new();
        for endpoint in config.endpoints.values() {
            if let Ok(Some((url, key))) = config.test_provider_api(endpoint) {
                urls.push(url);
                keys.push(key);
            }
        }

        let wanted_port = urls.first().and_then(|url| url.port()).unwrap_or(ANY_PORT);
        let listener = bind_or_take_free_port(loopback(wanted_port), "api")?;
        let address = listener.local_addr()?;
        config.set_test_provider_port(address.port());

        let accepted_keys: Vec<_> = keys.iter().map(|key| key.expose()).collect();
        let api = ReadApi::new(&accepted_keys);
        api.keep_in(folder.test_provider_journal())
            .context("cannot read test-provider.jsonl in dev's folder. Delete it")?;
        Ok(Self {
            address,
            _server: api.serve(listener),
        })
    }
}

/// `section` is the part of the configuration that an error names.
fn bind_or_take_free_port(address: SocketAddr, section: &str) -> Result<TcpListener> {
    if let Ok(listener) = bind(address, section) {
        return Ok(listener);
    }
    bind(SocketAddr::new(address.ip(), ANY_PORT), section)
}

fn loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}
