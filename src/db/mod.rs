//! All of the service's SQL. Writes are set-wise: one statement for a batch, with each column as an
//! array.
//!
//! Plans are cached, and one made while a table was small must not scan it once it is large. So the
//! hot statements leave the planner no choice of join order: they reach rows through `= ANY`,
//! `ON CONFLICT` or a lateral subquery that `OFFSET 0` fences.
//!
//! The compiler checks each statement against the schema, as `.sqlx` records it. After changing
//! one, run `.ci/prepare-queries`. Statements use these marks of sqlx:
//!
//! - `AS "name!"`: the column is never null, although Postgres cannot tell. If it is, the statement
//!   fails at run time.
//! - `AS "name?"`: the column can be null, as on the far side of an outer join.
//! - `AS "name: Type"`: the column is read as one of the types in `rows.rs`. With `: _`, it is read
//!   as the type of its field.
//! - `argument as _`: the argument's type is not checked. sqlx needs that for a `Duration`, and for
//!   an array of borrowed or optional values.

pub mod access;
pub mod accounts;
pub mod activity;
pub mod attention;
pub mod audit;
pub mod bank;
pub mod billing;
pub mod browse;
pub mod claims;
mod columns;
pub mod conflicts;
mod database;
pub mod deliveries;
pub mod destinations;
mod error;
pub mod events;
pub mod feed;
mod fragments;
pub mod holds;
pub mod intake;
pub mod ledger;
pub mod locks;
pub mod lookups;
pub mod member_accounts;
pub mod mismatches;
pub mod months;
pub mod old_transactions;
pub mod orders;
pub mod outbox;
pub mod outcomes;
pub mod overdue;
pub mod payments;
mod pool;
pub mod previews;
pub mod queue;
pub mod reconciliations;
pub mod replicas;
pub mod restores;
pub mod retention;
mod rows;
pub mod schema;
mod session;
pub mod settlement;
pub mod signed_requests;
pub mod stores;
mod tls;
mod transaction;
pub mod trial;
mod url;
pub mod wrong_mode;

pub use database::{Database, Transport};
pub use error::{Error, Result, within};
pub use pool::{Db, PoolPurpose};
pub use session::Session;
pub use transaction::Tx;

use crate::domain::Timestamp;

/// The database's clock, which all replicas share. In a transaction, the time at which that began.
pub async fn now(conn: &mut Session) -> Result<Timestamp> {
    let now = sqlx::query_scalar!(r#"SELECT now() AS "now!""#)
        .fetch_one(conn)
        .await?;
    Ok(now)
}
