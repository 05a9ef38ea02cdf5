//! Checks what the promises rest on.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::Context;
use super::fleet::Fleet;
use super::provider_api::ApiClient;
use super::status::OLD_TRANSACTION;
use crate::config::Config;
use crate::db::old_transactions::OldTransaction;
use crate::db::{self, Transport, schema};
use crate::domain::words::count;
use crate::providers::api::ListQuery;
use crate::providers::endpoint::Key;

const TOLERATED_SKEW_MS: i64 = 5000;
const DEADLINE: Duration = Duration::from_secs(10);

#[derive(Serialize, JsonSchema)]
pub struct Check {
    pub check: String,
    pub ok: bool,
    pub detail: String,
}

pub fn check(name: impl ToString, result: Result<String, impl ToString>) -> Check {
    Check {
        check: name.to_string(),
        ok: result.is_ok(),
        detail: result.unwrap_or_else(|problem| problem.to_string()),
    }
}

pub fn secrets(config: &Config) -> Vec<Check> {
    let usable = |keys: Vec<Key>| {
        let valid: Vec<_> = keys
            .iter()
            .filter(|key| key.is_valid_at(chrono::Utc::now()))
            .collect();
        let ends: Option<Vec<_>> = valid.iter().map(|key| key.until).collect();
        let last_end = ends
            .and_then(|ends| ends.into_iter().max())
            .map(|end| format!(", until {}", end.format("%F %RZ")));
        match valid.len() {
            0 if !keys.is_empty() => Err("every key has passed its end date".to_owned()),
            valid => Ok(count(valid as u64, "valid key") + &last_end.unwrap_or_default()),
        }
    };
    let judge = |keys: Result<_, crate::config::ConfigError>| {
        keys.map_err(|error| error.to_string()).and_then(usable)
    };
    let mut checks: Vec<_> = config
        .endpoints
        .values()
        .map(|e| {
            check(
                format!("endpoint {}", e.name),
                judge(config.credentials(e).map(|held| held.keys)),
            )
        })
        .collect();
    checks.extend(config.destinations.values().map(|d| {
        check(
            format!("destination {}", d.name),
            judge(config.signing_keys(d)),
        )
    }));
    let token = config.admin_token().map(|token| {
        if token.is_some() {
            "set"
        } else {
            "none, so there is no console or API"
        }
        .to_owned()
    });
    checks.push(check("admin token", token));
    checks.extend(ignored_proxy());
    checks
}

/// Other programs obey these variables, so someone may expect us to.
fn ignored_proxy() -> Option<Check> {
    let variables = [
        "HTTP_PROXY",
        "HTTPS_PROXY",
        "ALL_PROXY",
        "http_proxy",
        "https_proxy",
        "all_proxy",
    ];
    let variable = variables
        .into_iter()
        .find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))?;
    let detail = format!(
        "{variable} is ignored. A destination or an `api` goes directly, unless it has `proxy`"
    );
    Some(Check {
        check: "proxy".to_owned(),
        ok: true,
        detail,
    })
}

/// The database, and then each API key. Those are tried only with a usable database, which paces the requests.
pub async fn connections(context: &Context) -> Vec<Check> {
    let mut checks = db::within(DEADLINE, database(context))
        .await
        .unwrap_or_else(|error| vec![check("database", Err(error))]);
    if checks
        .iter()
        .any(|check| !check.ok && ["database", "schema"].contains(&check.check.as_str()))
    {
        return checks;
    }
    checks.extend(
        db::within(DEADLINE, in_use(context))
            .await
            .unwrap_or_else(|error| vec![check("database", Err(error))]),
    );
    if checks
        .iter()
        .any(|check| !check.ok && check.check == "writes")
    {
        return checks;
    }

    for (endpoint, api) in context.config.apis() {
        let reads = async {
            let client = ApiClient::new(context, endpoint, endpoint.account.clone())
                .map_err(|error| error.to_string())?;
            let now = chrono::Utc::now();
            for listing in api.provider.listings() {
                client
                    .list(&ListQuery {
                        listing,
                        since: now,
                        until: now,
                        after: None,
                    })
                    .await
                    .map_err(|error| error.to_string())?;
            }
            Ok::<_, String>(format!("reads {}", api.provider.listings().join(", ")))
        };
        checks.push(check(format!("API key of {}", endpoint.name), reads.await));
    }
    checks
}

async fn database(context: &Context) -> db::Result<Vec<Check>> {
    let mut conn = context.db.conn().await?;
    let server = schema::server_settings(&mut conn).await?;
    let pending = schema::pending_migrations(&mut conn).await?;
    let is_newer = pending == 0 && schema::is_newer(&mut conn).await?;
    let skew = (db::now(&mut conn).await? - chrono::Utc::now())
        .num_milliseconds()
        .abs();
    let verdict =
        |name, ok, good: String, bad: String| check(name, if ok { Ok(good) } else { Err(bad) });
    let (version, oldest) = (
        format!("Postgres {}, {}", server.major_version, server.encoding),
        schema::OLDEST_POSTGRES,
    );
    let apart = format!("{skew} ms from the database's");
    Ok(vec![
        verdict(
            "database",
            server.major_version >= oldest && server.encoding == "UTF8",
            version.clone(),
            format!("{version}; it must be {oldest} or later, in UTF8"),
        ),
        check("connection", transport(context.db.transport().await)),
        check("schema", schema_state(pending, is_newer)),
        verdict(
            "fsync",
            server.fsync,
            "on".into(),
            "off, so a power cut can lose acknowledged events. Turn it on".into(),
        ),
        verdict(
            "synchronous_commit",
            server.synchronous_commit,
            "on".into(),
            "off, so behind a pooler a crash can lose acknowledged events. Turn it on".into(),
        ),
        verdict(
            "clock",
            skew <= TOLERATED_SKEW_MS,
            apart.clone(),
            format!("{apart}. Signatures are timed, so check NTP on both"),
        ),
    ])
}

/// What only a migrated database can show.
async fn in_use(context: &Context) -> db::Result<Vec<Check>> {
    let stored = db::trial::store(&context.db).await;
    let writes = stored.map(|()| "an event can be stored".to_owned());
    let writes =
        writes.map_err(|error| format!("no event can be stored, so webhooks get 503. {error}"));

    let mut conn = context.db.conn().await?;
    let too_old = db::now(&mut conn).await? - OLD_TRANSACTION;
    let transactions = match db::old_transactions::oldest(&mut conn).await? {
        Some(OldTransaction { since, holder }) if since < too_old => Err(format!(
            "since {}, {holder} has kept Postgres from clearing the queue. End it",
            since.format("%F %RZ")
        )),
        _ => Ok("none is old".to_owned()),
    };
    let fleet = Fleet::read(&mut conn).await?;
    Ok(vec![
        check("writes", writes),
        check("transactions", transactions),
        check("replicas", replicas(&fleet)),
    ])
}

fn replicas(fleet: &Fleet) -> Result<String, String> {
    let disagreements = fleet.disagreements();
    if !disagreements.is_empty() {
        return Err(format!(
            "{}. Give them one configuration, and send SIGHUP",
            disagreements.join("; ")
        ));
    }
    Ok(format!(
        "{} running, with no difference",
        fleet.running().count()
    ))
}

fn transport(transport: Transport) -> Result<String, &'static str> {
    match transport {
        Transport::VerifiedTls => Ok("verified TLS".into()),
        Transport::PrivateNetwork => Ok("within the private network".into()),
        Transport::Nothing => Err(
            "to a public address, and its sslmode does not verify the server. Use sslmode=verify-full",
        ),
    }
}

fn schema_state(pending_migrations: usize, is_newer: bool) -> Result<String, &'static str> {
    if pending_migrations > 0 {
        return Err("needs `hookledger migrate`, or a start of `serve`");
    }
    if is_newer {
        return Err("is that of a later release, so this one only takes webhooks. Upgrade it");
    }
    Ok("up to date".into())
}
