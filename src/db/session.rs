//! A connection on which every statement has a deadline. A peer that goes silent, as in a failover
//! without a reset, never fails by itself, and the server's own time-outs cannot reach us through
//! it.

use std::pin::pin;
use std::time::Duration;
use std::{fmt, io};

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use sqlx::postgres::{PgQueryResult, PgRow, PgStatement, PgTypeInfo};
use sqlx::{Describe, Either, Execute, Executor, PgConnection, Postgres, SqlStr};
use tokio::time::timeout;

use super::Database;

/// Longer than any `statement_timeout` of ours, so that a server which is only slow gives its own
/// error.
const ANSWER_DEADLINE: Duration = Duration::from_secs(35);
/// How often we ask whether a statement without a time limit is still running.
const CHECK_INTERVAL: Duration = Duration::from_secs(15);
/// One check that finds no running statement proves nothing, since the answer may be on its way.
const FAILED_CHECKS_TO_GIVE_UP: u32 = 2;

/// What statements are run on.
pub struct Session {
    pub(super) connection: PgConnection,
    pub(super) deadline: Deadline,
    /// Its last statement was given up halfway, so the next would have to wait for that one's
    /// answer.
    pub(super) is_interrupted: bool,
}

/// How long a session waits for an answer.
pub enum Deadline {
    /// For [`ANSWER_DEADLINE`].
    Fixed,
    /// For as long as a second connection sees this process of the server at work.
    WhileRunning {
        database: Box<Database>,
        backend_pid: i32,
    },
}

impl Session {
    pub(super) fn new(connection: PgConnection) -> Self {
        Self {
            connection,
            deadline: Deadline::Fixed,
            is_interrupted: false,
        }
    }
}

impl Deadline {
    async fn wait_for<T>(&self, answer: impl Future<Output = T>) -> sqlx::Result<T> {
        match self {
            Self::Fixed => timeout(ANSWER_DEADLINE, answer)
                .await
                .map_err(|_| gone_silent()),
            Self::WhileRunning {
                database,
                backend_pid,
            } => wait_while_running(database, *backend_pid, answer).await,
        }
    }
}

async fn wait_while_running<T>(
    database: &Database,
    backend_pid: i32,
    answer: impl Future<Output = T>,
) -> sqlx::Result<T> {
    let mut answer = pin!(answer);
    let mut failed_checks = 0;
    while failed_checks < FAILED_CHECKS_TO_GIVE_UP {
        if let Ok(answer) = timeout(CHECK_INTERVAL, &mut answer).await {
            return Ok(answer);
        }

        // Boxed, or the future of every statement would have room for this large one.
        let check = Box::pin(is_running(database, backend_pid));
        match timeout(CHECK_INTERVAL, check).await {
            Ok(Ok(true)) => failed_checks = 0,
            _ => failed_checks += 1,
        }
    }
    Err(gone_silent())
}

/// Asks on a new connection whether this process of the server is working on a statement.
async fn is_running(database: &Database, backend_pid: i32) -> super::Result<bool> {
    let mut connection = database.connect().await?;
    let is_running = sqlx::query_scalar!(
        r#"SELECT EXISTS (
               SELECT FROM pg_stat_activity
               WHERE pid = $1
                 AND state NOT LIKE 'idle%'
                 AND wait_event_type IS DISTINCT FROM 'Client'
           ) AS "is_running!""#,
        backend_pid,
    )
    .fetch_one(&mut connection)
    .await?;
    Ok(is_running)
}

/// The answers to one statement, each of which must come before the deadline.
struct ResultStream<'a, T> {
    stream: BoxStream<'a, sqlx::Result<T>>,
    deadline: &'a Deadline,
    is_interrupted: &'a mut bool,
}

impl<T> ResultStream<'_, T> {
    async fn next(&mut self) -> sqlx::Result<Option<T>> {
        // Most rows are in the buffer already, and need no timer.
        let next = match self.stream.next().now_or_never() {
            Some(next) => next,
            None => self.deadline.wait_for(self.stream.next()).await?,
        };

        // Only the stream's end or the server's error ends the statement.
        *self.is_interrupted = matches!(next, Some(Ok(_)));
        next.transpose()
    }
}

fn gone_silent() -> sqlx::Error {
    io::Error::new(io::ErrorKind::TimedOut, "the connection has gone silent").into()
}

impl<'c> Executor<'c> for &'c mut Session {
    type Database = Postgres;

    fn fetch_many<'e, 'q: 'e, E>(
        self,
        query: E,
    ) -> BoxStream<'e, sqlx::Result<Either<PgQueryResult, PgRow>>>
    where
        'c: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        self.is_interrupted = true;
        let answers = ResultStream {
            stream: self.connection.fetch_many(query),
            deadline: &self.deadline,
            is_interrupted: &mut self.is_interrupted,
        };

        stream::try_unfold(answers, |mut answers| async move {
            let next = answers.next().await?;
            Ok(next.map(|answer| (answer, answers)))
        })
        .boxed()
    }

    fn fetch_optional<'e, 'q: 'e, E>(self, query: E) -> BoxFuture<'e, sqlx::Result<Option<PgRow>>>
    where
        'c: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        let Session {
            connection,
            deadline,
            is_interrupted,
        } = self;
        *is_interrupted = true;

        let row = connection.fetch_optional(query);
        Box::pin(async move {
            let row = deadline.wait_for(row).await?;
            *is_interrupted = false;
            row
        })
    }

    fn prepare_with<'e>(
        self,
        sql: SqlStr,
        parameters: &'e [PgTypeInfo],
    ) -> BoxFuture<'e, sqlx::Result<PgStatement>>
    where
        'c: 'e,
    {
        Box::pin(async move {
            let statement = self.connection.prepare_with(sql, parameters);
            self.deadline.wait_for(statement).await?
        })
    }

    fn describe<'e>(self, sql: SqlStr) -> BoxFuture<'e, sqlx::Result<Describe<Postgres>>>
    where
        'c: 'e,
    {
        Box::pin(async move {
            let description = self.connection.describe(sql);
            self.deadline.wait_for(description).await?
        })
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Session")
    }
}
