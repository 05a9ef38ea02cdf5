//! The checks of Postgres.

use chrono::TimeDelta;

use super::check::Check;
use crate::db::old_transactions::OldTransaction;
use crate::db::schema::{OLDEST_POSTGRES, ServerSettings};
use crate::db::{self, Db, Transport, schema};
use crate::services::Context;
use crate::services::fleet::Fleet;
use crate::services::status::OLD_TRANSACTION;

// The names of the checks on which later ones depend.
pub const DATABASE: &str = "database";
pub const SCHEMA: &str = "schema";
pub const WRITES: &str = "writes";

const TOLERATED_SKEW_MS: i64 = 5000;

/// The checks that work on any database, migrated or not.
pub async fn check_server(context: &Context) -> db::Result<Vec<Check>> {
    let mut conn = context.db.conn().await?;
    let server = schema::server_settings(&mut conn).await?;
    let schema_check = check_schema(&mut conn).await?;
    let clock_skew = db::now(&mut conn).await? - chrono::Utc::now();
    let transport = context.db.transport().await;

    Ok(vec![
        check_version(&server),
        check_transport(transport),
        schema_check,
        check_fsync(&server),
        check_synchronous_commit(&server),
        check_clock(clock_skew),
    ])
}

/// The checks that need a migrated database.
pub async fn check_operation(context: &Context) -> db::Result<Vec<Check>> {
    let writes = check_writes(&context.db).await;

    let mut conn = context.db.conn().await?;
    let transactions = check_transactions(&mut conn).await?;
    let fleet = Fleet::read(&mut conn).await?;
    Ok(vec![writes, transactions, check_replicas(&fleet)])
}

fn check_version(server: &ServerSettings) -> Check {
    let version = format!("Postgres {}, {}", server.major_version, server.encoding);
    if server.major_version >= OLDEST_POSTGRES && server.encoding == "UTF8" {
        return Check::passed(DATABASE, version);
    }
    let problem = format!("{version}; it must be {OLDEST_POSTGRES} or later, in UTF8");
    Check::failed(DATABASE, problem)
}

fn check_transport(transport: Transport) -> Check {
    let name = "connection";
    match transport {
        Transport::VerifiedTls => Check::passed(name, "verified TLS"),
        Transport::PrivateNetwork => Check::passed(name, "within the private network"),
        Transport::Unprotected => Check::failed(
            name,
            "to a public address, and its sslmode does not verify the server. Use \
             sslmode=verify-full",
        ),
    }
}

async fn check_schema(conn: &mut db::Session) -> db::Result<Check> {
    if schema::pending_migrations(conn).await? > 0 {
        let problem = "needs `hookledger migrate`, or a start of `serve`";
        return Ok(Check::failed(SCHEMA, problem));
    }
    if schema::is_newer(conn).await? {
        let problem = "is that of a later release, so this one only takes webhooks. Upgrade it";
        return Ok(Check::failed(SCHEMA, problem));
    }
    Ok(Check::passed(SCHEMA, "up to date"))
}

fn check_fsync(server: &ServerSettings) -> Check {
    let name = "fsync";
    if server.fsync {
        return Check::passed(name, "on");
    }
    let problem = "off, so a power cut can lose acknowledged events. Turn it on";
    Check::failed(name, problem)
}

fn check_synchronous_commit(server: &ServerSettings) -> Check {
    let name = "synchronous_commit";
    if server.synchronous_commit {
        return Check::passed(name, "on");
    }
    let problem = "off, so behind a pooler a crash can lose acknowledged events. Turn it on";
    Check::failed(name, problem)
}

fn check_clock(skew: TimeDelta) -> Check {
    let name = "clock";
    let skew_ms = skew.num_milliseconds().abs();
    let distance = format!("{skew_ms} ms from the database's");
    if skew_ms <= TOLERATED_SKEW_MS {
        return Check::passed(name, distance);
    }
    let problem = format!("{distance}. Signatures are timed, so check NTP on both");
    Check::failed(name, problem)
}

async fn check_writes(db: &Db) -> Check {
    match db::trial::store(db).await {
        Ok(()) => Check::passed(WRITES, "an event can be stored"),
        Err(error) => {
            let problem = format!("no event can be stored, so webhooks get 503. {error}");
            Check::failed(WRITES, problem)
        }
    }
}

async fn check_transactions(conn: &mut db::Session) -> db::Result<Check> {
    let name = "transactions";
    let too_old = db::now(conn).await? - OLD_TRANSACTION;
    if let Some(OldTransaction { since, holder }) = db::old_transactions::oldest(conn).await?
        && since < too_old
    {
        let problem = format!(
            "since {}, {holder} has kept Postgres from clearing the queue. End it",
            since.format("%F %RZ")
        );
        return Ok(Check::failed(name, problem));
    }
    Ok(Check::passed(name, "none is old"))
}

fn check_replicas(fleet: &Fleet) -> Check {
    let name = "replicas";
    let disagreements = fleet.disagreements();
    if disagreements.is_empty() {
        let running = fleet.running().count();
        return Check::passed(name, format!("{running} running, with no difference"));
    }

    let all = disagreements.join("; ");
    let problem = format!("{all}. Give them one configuration, and send SIGHUP");
    Check::failed(name, problem)
}
