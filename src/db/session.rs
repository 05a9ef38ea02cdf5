//! A connection on which every statement has a deadline. A peer that goes silent, as in a failover without a
//! reset, never fails by itself, and the server's own time-outs cannot reach us through it.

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

/// Longer than any `statement_timeout` of ours, so that a server which is only slow gives its own error.
const ANSWER_DEADLINE: Duration = Duration::from_secs(35);
/// How often we ask whether a statement without a time limit is still running.
const CHECK_INTERVAL: Duration = Duration::from_secs(15);

pub struct Session {
    pub(super) connection: PgConnection,
    pub(super) deadline: Deadline,
    /// Its last statement was given up halfway, so the next would have to wait for that one's answer.
    pub(super) is_interrupted: bool,
}

pub enum Deadline {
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
        let Self::WhileRunning {
            database,
            backend_pid,
        } = self
        else {
            return timeout(ANSWER_DEADLINE, answer)
                .await
                .map_err(|_| gone_silent());
        };

        let mut answer = pin!(answer);
        // One miss proves nothing, since the answer may be on its way.
        let mut misses = 0;
        while misses < 2 {
            if let Ok(answer) = timeout(CHECK_INTERVAL, &mut answer).await {
                return Ok(answer);
            }
            let check = timeout(CHECK_INTERVAL, Box::pin(is_running(database, *backend_pid)));
            let is_running = matches!(check.await, Ok(Ok(true)));
            misses = if is_running { 0 } else { misses + 1 };
        }
        Err(gone_silent())
    }
}

async fn is_running(database: &Database, backend_pid: i32) -> super::Result<bool> {
    let running = sqlx::query_scalar(
        "SELECT EXISTS (SELECT FROM pg_stat_activity
                        WHERE pid = $1 AND state NOT LIKE 'idle%' AND wait_event_type IS DISTINCT FROM 'Client')",
    );
    Ok(running
        .bind(backend_pid)
        .fetch_one(&mut database.connect().await?)
        .await?)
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
        let Session {
            connection,
            deadline,
            is_interrupted,
        } = self;
        let deadline = &*deadline;
        *is_interrupted = true;

        let answers = connection.fetch_many(query);
        let bounded = stream::try_unfold(
            (answers, is_interrupted),
            move |(mut answers, is_interrupted)| async move {
                // Most rows are in the buffer already, and need no timer.
                let next = match answers.next().now_or_never() {
                    Some(next) => next,
                    None => deadline.wait_for(answers.next()).await?,
                };
                *is_interrupted = matches!(next, Some(Ok(_)));
                Ok(next
                    .transpose()?
                    .map(|answer| (answer, (answers, is_interrupted))))
            },
        );
        bounded.boxed()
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
            self.deadline
                .wait_for(self.connection.prepare_with(sql, parameters))
                .await?
        })
    }

    fn describe<'e>(self, sql: SqlStr) -> BoxFuture<'e, sqlx::Result<Describe<Postgres>>>
    where
        'c: 'e,
    {
        Box::pin(async move {
            self.deadline
                .wait_for(self.connection.describe(sql))
                .await?
        })
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Session")
    }
}
