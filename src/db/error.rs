//! What went wrong with the database, and whether the data is to blame.

use std::time::Duration;

use sqlx::error::DatabaseError;
use sqlx::postgres::{PgDatabaseError, PgSeverity};

use crate::domain::failure::{Failure, Reason};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// Nothing about the data caused this, so it counts against no event.
    #[error("Postgres is unavailable: {0}")]
    Unavailable(String),
    /// It sounds like an outage, but a trigger or a policy can raise it for one row. Only a
    /// [trial](super::trial) can tell. A caller that makes no trial treats it as an outage.
    #[error("Postgres is unavailable: {0}")]
    MaybeUnavailable(String),
    /// The same data would be refused again.
    #[error("Postgres refused the data: {0}")]
    Rejected(String),
    /// Anything else. Another attempt may succeed.
    #[error("Postgres failed: {0}")]
    Failed(String),
}

impl Error {
    /// What this means for an event that met it on its own. `None` for an outage.
    pub fn as_failure(&self) -> Option<Failure> {
        match self {
            Self::Unavailable(_) | Self::MaybeUnavailable(_) => None,
            Self::Rejected(_) => Some(Failure::Permanent(Reason::Rejected, self.to_string())),
            Self::Failed(_) => Some(Failure::Transient(self.to_string())),
        }
    }

    /// Sorts an error that the server sent by its SQLSTATE.
    fn from_server(error: &dyn DatabaseError) -> Self {
        let code = error.code().unwrap_or_default();
        let is_among = |prefixes: &[&str]| prefixes.iter().any(|prefix| code.starts_with(prefix));
        // Only the message is kept. The detail can quote a whole row.
        let text = format!("{} ({code})", error.message());

        if ends_the_session(error) || is_among(UNAVAILABLE_CODES) {
            Self::Unavailable(text)
        } else if is_among(UNSURE_CODES) {
            Self::MaybeUnavailable(text)
        } else if is_among(REJECTED_CODES) {
            Self::Rejected(text)
        } else {
            Self::Failed(text)
        }
    }
}

const UNAVAILABLE_CODES: &[&str] = &[
    "55P03", // A lock was not granted in time
    "57P",   // The server is shutting down or starting
];

const UNSURE_CODES: &[&str] = &[
    "08", // The connection failed
    "0A", // A prepared statement is stale
    "25", // The server only reads
    "26", // A prepared statement is gone
    "28", // The log-in failed
    "3D", // The database is missing
    "3F", // The schema is missing
    "42", // An object or a privilege is missing
    "53", // Disk, memory or connections have run out
    "55", // The schema is newer than this release
    "58", // The server's I/O failed
];

const REJECTED_CODES: &[&str] = &[
    "22", // A bad value
    "23", // A broken constraint
    "54", // An exceeded limit
];

fn ends_the_session(error: &dyn DatabaseError) -> bool {
    let Some(error) = error.try_downcast_ref::<PgDatabaseError>() else {
        return false;
    };
    matches!(error.severity(), PgSeverity::Fatal | PgSeverity::Panic)
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        match &error {
            sqlx::Error::Database(cause) => Self::from_server(cause.as_ref()),
            sqlx::Error::Io(cause) => Self::Unavailable(cause.to_string()),
            sqlx::Error::Tls(_) | sqlx::Error::Protocol(_) => Self::Unavailable(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

/// Fails as an outage if `work` outlasts `limit`. This is for work that has less time than its
/// statements' own [deadlines](super::session) would give it.
pub async fn within<T, E: From<Error>>(
    limit: Duration,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let Ok(result) = tokio::time::timeout(limit, work).await else {
        let limit = humantime::format_duration(limit);
        return Err(Error::Unavailable(format!("no answer within {limit}")).into());
    };
    result
}
