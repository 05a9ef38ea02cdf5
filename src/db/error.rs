use std::time::Duration;

use sqlx::postgres::{PgDatabaseError, PgSeverity};

use crate::domain::failure::{Failure, Reason};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// Nothing about the data caused this, so it counts against no event.
    #[error("Postgres is unavailable: {0}")]
    Unavailable(String),
    /// It sounds like an outage, but a trigger or a policy can raise it for one row. Only a [trial](super::trial)
    /// can tell. To whoever makes none, it is an outage.
    #[error("Postgres is unavailable: {0}")]
    Unsure(String),
    #[error("Postgres refused the data: {0}")]
    Rejected(String),
    #[error("Postgres failed: {0}")]
    Failed(String),
}

impl Error {
    /// What this means for an event that met it on its own.
    pub fn as_failure(&self) -> Option<Failure> {
        match self {
            Self::Unavailable(_) | Self::Unsure(_) => None,
            Self::Rejected(_) => Some(Failure::Permanent(Reason::Rejected, self.to_string())),
            Self::Failed(_) => Some(Failure::Transient(self.to_string())),
        }
    }
}

/// Lock waits and shutdowns.
const UNAVAILABLE: [&str; 2] = ["55P03", "57P"];
/// Connections, stale prepared statements, read-only servers, log-in, missing objects and privileges, resources,
/// a newer schema, and I/O.
const UNSURE: [&str; 11] = [
    "08", "0A", "25", "26", "28", "3D", "3F", "42", "53", "55", "58",
];
/// Bad values, broken constraints and exceeded limits.
const REJECTED: [&str; 3] = ["22", "23", "54"];

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        match &error {
            // Only the message is kept. The detail can quote a whole row.
            sqlx::Error::Database(refusal) => {
                let code = refusal.code().unwrap_or_default();
                let text = format!("{} ({code})", refusal.message());
                let is_in = |classes: &[&str]| classes.iter().any(|class| code.starts_with(class));
                let severity = refusal
                    .try_downcast_ref::<PgDatabaseError>()
                    .map(PgDatabaseError::severity);
                let ends_the_session =
                    matches!(severity, Some(PgSeverity::Fatal | PgSeverity::Panic));
                if ends_the_session || is_in(&UNAVAILABLE) {
                    Self::Unavailable(text)
                } else if is_in(&UNSURE) {
                    Self::Unsure(text)
                } else if is_in(&REJECTED) {
                    Self::Rejected(text)
                } else {
                    Self::Failed(text)
                }
            }
            sqlx::Error::Io(cause) => Self::Unavailable(cause.to_string()),
            sqlx::Error::Tls(_) | sqlx::Error::Protocol(_) => Self::Unavailable(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

/// For work that has less time than its statements' own [deadlines](super::session) would give it.
pub async fn within<T, E: From<Error>>(
    limit: Duration,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let late = |_| {
        Error::Unavailable(format!(
            "no answer within {}",
            humantime::format_duration(limit)
        ))
    };
    tokio::time::timeout(limit, work).await.map_err(late)?
}
