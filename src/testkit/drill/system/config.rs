//! The configuration of the drill's replicas.
//!
//! Most webhooks go to the endpoint `shop`. The endpoint `asking` also has a read API, so it can
//! look payments up, reconcile and sync settlement.

pub const SECRET: &str = "whsec_b25seSBmb3IgdGhlIGRyaWxsJ3Mgb3duIHVzZQ";
/// The key that `shop` is being rotated away from.
pub const OLD_SECRET: &str = "whsec_the_drills_old_key";
pub const API_KEY: &str = "sk_test_drill";

const LONG_AGO: &str = "2000-01-01T00:00:00Z";
const FAR_FUTURE: &str = "2999-01-01T00:00:00Z";

const MOVED_ENDPOINT: &str = r#"
    [endpoints.moved]
    provider = "stripe"
    mode = "test"
    account = "moved"
    secrets = [{ env = "SECRET" }]
    announce_from = 2999-01-01T00:00:00Z"#;

/// A sync makes a request for each payout, which takes long at Stripe's own rate.
const SETTLEMENT: &str = "
    settlement = true
    rate = 1000";

#[derive(Clone, Copy)]
pub struct Ports {
    pub service: u16,
    pub admin: u16,
    /// The receiving app.
    pub app: u16,
    /// The provider's read API.
    pub api: u16,
}

/// How a configuration differs from the usual one.
#[derive(Clone, Copy, Default)]
pub struct ConfigChanges {
    pub old_key_has_ended: bool,
    /// Adds an endpoint `moved`, all of whose payments are history.
    pub has_moved_endpoint: bool,
    pub chores: Chores,
    pub reads_settlement: bool,
}

/// Whether the service reconciles the endpoint `asking`, and prunes, often enough to be watched.
#[derive(Clone, Copy, Default)]
pub enum Chores {
    #[default]
    Off,
    EverySecond,
}

/// The text of a configuration file.
pub fn render(ports: Ports, changes: ConfigChanges) -> String {
    let Ports {
        service,
        admin,
        app,
        api,
    } = ports;
    let old_key_ends = if changes.old_key_has_ended {
        LONG_AGO
    } else {
        FAR_FUTURE
    };
    let moved_endpoint = if changes.has_moved_endpoint {
        MOVED_ENDPOINT
    } else {
        ""
    };
    let settlement = if changes.reads_settlement {
        SETTLEMENT
    } else {
        ""
    };
    let reconcile_every = match changes.chores {
        Chores::Off => "off",
        Chores::EverySecond => "1s",
    };
    let keep_bodies = match changes.chores {
        Chores::Off => "30d",
        Chores::EverySecond => "1s",
    };

    format!(
        r#"server.listen = "127.0.0.1:{service}"
        admin.listen = "127.0.0.1:{admin}"
        worker.retry = ["10ms", "10ms"]
        retention.bodies = "{keep_bodies}"

        [endpoints.shop]
        provider = "stripe"
        mode = "test"
        secrets = [{{ env = "SECRET" }}, {{ env = "OLD_SECRET", until = {old_key_ends} }}]

        [endpoints.asking]
        provider = "stripe"
        mode = "test"
        account = "asking"
        secrets = [{{ env = "SECRET" }}]

        [endpoints.asking.api]
        key = {{ env = "API_KEY" }}
        base_url = "http://127.0.0.1:{api}"
        reconcile_every = "{reconcile_every}"
        {settlement}

        [destinations.app]
        url = "http://127.0.0.1:{app}/"
        secrets = [{{ env = "SECRET" }}]
        retry = ["10ms", "10ms", "10ms"]
        timeout = "2s"
        {moved_endpoint}"#
    )
}
