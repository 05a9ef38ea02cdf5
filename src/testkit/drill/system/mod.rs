//! The service, its database behind a proxy, a provider and a receiving app, all on loopback.

mod app;
mod config;
mod database;
mod http;
mod provider;
mod service;
mod webhooks;

use std::io;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use app::ReceivingApp;
use config::Ports;
pub use config::{Chores, ConfigChanges, OLD_SECRET, SECRET};
pub use database::{DATABASE_NAME, Database, Outage};
pub use http::Answer;
pub use provider::Capture;
use provider::TestProvider;
use service::Service;
use webhooks::WebhookSender;
pub use webhooks::{sign, sign_with_clock_skew};

/// Below the range from which outgoing connections take their ports, so that a port is still free
/// after a restart.
const SERVICE_PORTS: Range<u16> = 10_000..20_000;
const PORTS_TO_TRY: usize = 100;

/// Everything that a scenario can act on or look at. Dropping it ends its processes.
pub struct SystemUnderTest {
    // First, so that the service is killed before its database goes away.
    pub service: Service,
    pub database: Database,
    pub provider: TestProvider,
    pub webhooks: WebhookSender,
    pub app: Arc<ReceivingApp>,
    pub seed: u64,
    _app_server: AbortOnDropHandle<io::Result<()>>,
    _api_server: AbortOnDropHandle<io::Result<()>>,
}

impl SystemUnderTest {
    /// Starts every part, and waits until the service is ready. The payments end at the Unix time
    /// `payments_end_at`, or else at the seed's own date.
    pub async fn start(seed: u64, payments_end_at: Option<i64>) -> Result<Self> {
        let database = Database::start().await?;

        let app_listener = TcpListener::bind("127.0.0.1:0").await?;
        let api_listener = TcpListener::bind("127.0.0.1:0").await?;
        let ports = Ports {
            service: free_service_port().await?,
            admin: free_service_port().await?,
            app: app_listener.local_addr()?.port(),
            api: api_listener.local_addr()?.port(),
        };

        let app = Arc::new(ReceivingApp::default());
        let provider = TestProvider::new(seed, payments_end_at);
        let system = Self {
            service: Service::new(ports, database.url_through_proxy()?)?,
            webhooks: WebhookSender::new(ports.service),
            _app_server: app.clone().serve(app_listener),
            _api_server: provider.api.serve(api_listener),
            database,
            provider,
            app,
            seed,
        };

        system.service.configure(ConfigChanges::default())?;
        system.service.restart().await?;
        Ok(system)
    }

    /// Says how often the capture is stored, booked and announced, once the workers are done.
    pub async fn effects_of(&self, capture: &Capture) -> Result<String> {
        let database = &self.database;
        database.wait_for_workers().await?;

        let stored = database.times_stored(&capture.event.id).await?;
        let booked = database
            .rows_of_payment("ledger_transfers", &capture.payment_id)
            .await?;
        let announced = database
            .rows_of_payment("outbox", &capture.payment_id)
            .await?;

        Ok(match (stored, booked, announced) {
            (0, 0, 0) => "nothing stored".to_owned(),
            (1, 1, 1) => "one effect".to_owned(),
            _ => format!("{stored} stored, {booked} booked, {announced} announced"),
        })
    }

    /// How often the payment's one message has reached the app, once no delivery is pending.
    pub async fn arrivals_of(&self, payment_id: &str) -> Result<u32> {
        self.database.wait_for_deliveries().await?;

        let message_id: String =
            sqlx::query_scalar("SELECT message_id FROM hookledger.outbox WHERE payment_id = $1")
                .bind(payment_id)
                .fetch_one(&self.database.pool)
                .await?;
        Ok(self.app.times_received(&message_id))
    }
}

async fn free_service_port() -> Result<u16> {
    for _ in 0..PORTS_TO_TRY {
        let port = rand::random_range(SERVICE_PORTS);
        if TcpListener::bind(("127.0.0.1", port)).await.is_ok() {
            return Ok(port);
        }
    }
    bail!("no port is free")
}
