//! The record of who did what, and why.

use std::fmt::Display;

use crate::db;
use crate::services::{Context, restore};

/// Whoever asks for an action.
#[derive(Clone)]
pub struct Operator {
    pub name: String,
    /// How the request came: by the command line, the API or the console.
    pub via: &'static str,
    pub reason: Option<String>,
}

/// Does `work`, and records it with its `details` and the `summary` of its result.
///
/// The record is written before the work begins, so that work which is cut off leaves a trace too.
pub async fn run_recorded<T, E: From<db::Error> + Display>(
    context: &Context,
    operator: &Operator,
    details: &serde_json::Value,
    work: impl Future<Output = Result<T, E>>,
    summary: impl Fn(&T) -> String,
) -> Result<T, E> {
    // This also fails if a later release has migrated the database.
    restore::begin_if_copied(&context.db).await?;

    let Operator { name, via, reason } = operator;
    let mut conn = context.db.conn().await?;
    let id = db::activity::begin_action(&mut conn, name, via, details, reason.as_deref()).await?;
    drop(conn);

    let result = work.await;

    let result_in_words = match &result {
        Ok(done) => summary(done),
        Err(error) => format!("failed: {error}"),
    };
    db::activity::end_action(&mut *context.db.conn().await?, id, &result_in_words).await?;
    result
}
