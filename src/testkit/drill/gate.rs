//! Stops the service at an exact write, from outside: a trigger in the scratch database waits there
//! until the gate is opened.

use anyhow::Result;

use super::rig::{Rig, until};

#[derive(Clone, Copy)]
pub enum Point {
    /// Before a row goes into this table.
    Before(&'static str),
    /// Before a statement that inserts into this table, even if it has no row to insert.
    BeforeStatement(&'static str),
    /// In the commit of a transaction that wrote to this table.
    Commit(&'static str),
}

pub struct Gate<'a>(&'a Rig);

const WAITING: &str = "FROM pg_stat_activity WHERE wait_event = 'PgSleep'";

impl<'a> Gate<'a> {
    /// Stops the rows `NEW` that meet `condition`.
    pub async fn shut(rig: &'a Rig, point: Point, condition: &str) -> Result<Self> {
        let trigger = match point {
            Point::Before(table) => {
                format!("TRIGGER gate BEFORE INSERT ON hookledger.{table} FOR EACH ROW")
            }
            Point::BeforeStatement(table) => {
                format!("TRIGGER gate BEFORE INSERT ON hookledger.{table} FOR EACH STATEMENT")
            }
            Point::Commit(table) => {
                format!(
                    "CONSTRAINT TRIGGER gate AFTER INSERT ON hookledger.{table} INITIALLY DEFERRED FOR EACH ROW"
                )
            }
        };
        rig.execute(format!(
            "DROP FUNCTION IF EXISTS gate CASCADE; DROP TABLE IF EXISTS shut; CREATE TABLE shut AS SELECT;
             CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                 WHILE EXISTS (TABLE shut) LOOP PERFORM pg_sleep(0.02); END LOOP; RETURN NEW;
             END $$;
             CREATE {trigger} WHEN ({condition}) EXECUTE FUNCTION gate()"
        ))
        .await?;
        Ok(Self(rig))
    }

    pub async fn reached(&self) -> Result<()> {
        let waiting = async || {
            Ok(
                sqlx::query(sqlx::AssertSqlSafe(format!("SELECT {WAITING}")))
                    .fetch_optional(&self.0.db)
                    .await?
                    .is_some(),
            )
        };
        until("the service to reach the write", waiting).await
    }

    /// Ends the session that waits, so that nothing of its transaction can commit.
    pub async fn turn_back(&self) -> Result<()> {
        let end = format!("SELECT pg_terminate_backend(pid, 10000) {WAITING}");
        until("the session to end", async || {
            Ok(sqlx::query(sqlx::AssertSqlSafe(&*end))
                .fetch_optional(&self.0.db)
                .await?
                .is_some())
        })
        .await
    }

    /// Lets whoever waits go on, and returns once that transaction has ended.
    pub async fn open(self) -> Result<()> {
        self.0.execute("DELETE FROM shut".into()).await?;
        self.0.execute("DROP FUNCTION gate CASCADE".into()).await
    }
}
