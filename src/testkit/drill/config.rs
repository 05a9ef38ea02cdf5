//! The configuration of the drill's replicas.

#[derive(Clone, Copy)]
pub struct Ports {
    pub service: u16,
    pub admin: u16,
    pub app: u16,
    pub api: u16,
}

/// How it differs from the usual one.
#[derive(Clone, Copy, Default)]
pub struct Changes {
    pub old_key_has_ended: bool,
    /// An endpoint `moved`, all of whose payments are history.
    pub has_moved_endpoint: bool,
    /// It reconciles the endpoint `asking`, and prunes, every second.
    pub does_chores: bool,
}

const MOVED_ENDPOINT: &str = r#"
    [endpoints.moved]
    provider = "stripe"
    mode = "test"
    account = "moved"
    secrets = [{ env = "SECRET" }]
    announce_from = 2999-01-01T00:00:00Z"#;

pub fn text(
    Ports {
        service,
        admin,
        app,
        api,
    }: Ports,
    changes: Changes,
) -> String {
    let old_key_ends = if changes.old_key_has_ended {
        2000
    } else {
        2999
    };
    let moved_endpoint = if changes.has_moved_endpoint {
        MOVED_ENDPOINT
    } else {
        ""
    };
    let (reconcile_every, retention) = if changes.does_chores {
        ("1s", "1s")
    } else {
        ("off", "30d")
    };
    format!(
        r#"server.listen = "127.0.0.1:{service}"
        admin.listen = "127.0.0.1:{admin}"
        worker.retry = ["10ms", "10ms"]
        retention.bodies = "{retention}"
        [endpoints.shop]
        provider = "stripe"
        mode = "test"
        secrets = [{{ env = "SECRET" }}, {{ env = "OLD_SECRET", until = {old_key_ends}-01-01T00:00:00Z }}]
        [endpoints.asking]
        provider = "stripe"
        mode = "test"
        account = "asking"
        secrets = [{{ env = "SECRET" }}]
        api = {{ key = {{ env = "API_KEY" }}, base_url = "http://127.0.0.1:{api}", reconcile_every = "{reconcile_every}" }}
        [destinations.app]
        url = "http://127.0.0.1:{app}/"
        secrets = [{{ env = "SECRET" }}]
        retry = ["10ms", "10ms", "10ms"]
        timeout = "2s"
        {moved_endpoint}"#
    )
}
