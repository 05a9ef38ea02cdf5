//! The record of who did what, and why.

use std::fmt::Display;

use serde_json::{Value, json};

use super::{Context, restore};
pub use crate::db::access::record::RecordedAction;
use crate::db::access::record::{self, NewEntry};
use crate::db::{self, Session};
use crate::domain::access::{Identity, Proof, Right, RoleTooLow};

/// Whoever asks for an action.
#[derive(Clone)]
pub struct Operator {
    /// `None` on the command line, which has the name and the rights of its database login.
    pub identity: Option<Identity>,
    /// A name that was typed, and that nothing proves.
    pub claimed_name: Option<String>,
    /// How the request came: by the command line, the API or the console.
    pub via: &'static str,
    pub reason: Option<String>,
}

impl Operator {
    pub fn require(&self, right: Right) -> Result<(), RoleTooLow> {
        match &self.identity {
            Some(identity) => identity.require(right),
            None => Ok(()),
        }
    }

    /// An entry about this operator, with no result yet.
    fn entry<'a>(&'a self, details: &'a Value) -> NewEntry<'a> {
        let identity = self.identity.as_ref();
        NewEntry {
            actor: identity.map(|identity| identity.name.as_str()),
            proof: identity.map_or(Proof::Database, |identity| identity.proof),
            role: identity.map(|identity| identity.role),
            claimed_name: self.claimed_name.as_deref(),
            via: self.via,
            details,
            reason: self.reason.as_deref(),
            result: None,
        }
    }

    /// Records something that is over at once, such as a log-in.
    pub async fn note(&self, conn: &mut Session, details: &Value, result: &str) -> db::Result<()> {
        let entry = NewEntry {
            result: Some(result),
            ..self.entry(details)
        };
        record::insert(conn, &entry).await?;
        Ok(())
    }
}

/// Does `work`, and records it with its `details` and the `summary` of its result.
///
/// The record is written before the work begins, so that work which is cut off leaves a trace too.
pub async fn run_recorded<T, E: From<db::Error> + Display>(
    context: &Context,
    operator: &Operator,
    details: &Value,
    work: impl Future<Output = Result<T, E>>,
    summary: impl Fn(&T) -> String,
) -> Result<T, E> {
    // This also fails if a later release has migrated the database.
    restore::begin_if_copied(&context.db).await?;

    let entry = operator.entry(details);
    let id = record::insert(&mut *context.db.conn().await?, &entry).await?;

    let result = work.await;

    let result_in_words = match &result {
        Ok(done) => summary(done),
        Err(error) => format!("failed: {error}"),
    };
    // The operator must hear what was done, even if Postgres has gone since.
    if let Err(error) = set_result(context, id, &result_in_words).await {
        tracing::warn!(action = id, %error, "the result of an action was not recorded");
    }
    result
}

async fn set_result(context: &Context, id: i64, result: &str) -> db::Result<()> {
    record::set_result(&mut *context.db.conn().await?, id, result).await
}

/// Records that someone is about to read customers' data or the books. What cannot be recorded is
/// not shown, except to a database login that may only read: it could as well use SQL.
pub async fn note_reading(
    context: &Context,
    operator: &Operator,
    details: &Value,
) -> db::Result<()> {
    let mut conn = context.db.conn().await?;
    let is_command_line = operator.identity.is_none();
    if is_command_line && !record::is_writable(&mut conn).await? {
        return Ok(());
    }
    operator.note(&mut conn, details, "read").await
}

/// Records that someone opens the body of the `noun` with this number, such as event 42.
pub async fn note_opened_body(
    context: &Context,
    operator: &Operator,
    noun: &str,
    number: i64,
) -> db::Result<()> {
    let details = json!({ "action": "open_body", noun.replace(' ', "_"): number });
    note_reading(context, operator, &details).await
}

/// The text is left out, since it is often a customer's name, and the record is never erased.
pub async fn note_search_in_bodies(context: &Context, operator: &Operator) -> db::Result<()> {
    note_reading(context, operator, &json!({ "action": "search_bodies" })).await
}
