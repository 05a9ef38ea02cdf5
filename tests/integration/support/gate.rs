//! Stops the service at a point in its SQL, until the test lets it go on.

use super::{Database, eventually};

pub struct Gate<'a>(&'a Database);

impl Database {
    /// `when` is a trigger's, such as `BEFORE INSERT ON hookledger.claims`.
    pub async fn shut_gate(&self, when: &str) -> Gate<'_> {
        self.execute(&format!(
            "DROP FUNCTION IF EXISTS gate CASCADE; DROP TABLE IF EXISTS shut; CREATE TABLE shut AS SELECT;
             CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                 WHILE EXISTS (TABLE public.shut) LOOP PERFORM pg_sleep(0.02); END LOOP;
                 RETURN NEW;
             END $$;
             CREATE TRIGGER gate {when} FOR EACH ROW EXECUTE FUNCTION gate()"
        ))
        .await;
        Gate(self)
    }

    /// Stops a worker inside the statement that locks a batch: it has its snapshot, and no row yet.
    /// That statement begins by calling `hashtext`, which this replaces for all new sessions.
    pub async fn shut_gate_before_queue(&self) -> Gate<'_> {
        let database = &self.name;
        self.execute(&format!(
            "CREATE TABLE shut AS SELECT;
             CREATE FUNCTION public.hashtext(name text) RETURNS int LANGUAGE plpgsql AS $$ BEGIN
                 WHILE name = 'hookledger batch' AND EXISTS (TABLE public.shut) LOOP
                     PERFORM pg_sleep(0.02);
                 END LOOP;
                 RETURN pg_catalog.hashtext(name);
             END $$;
             ALTER DATABASE {database} SET search_path = public, pg_catalog"
        ))
        .await;
        Gate(self)
    }

    /// Waits until this many sessions wait for something, by the name that `pg_stat_activity` gives it.
    pub async fn wait_for_sessions(&self, count: usize, condition: &str) {
        let waiting = format!(
            "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND {condition}"
        );
        eventually(condition, || async {
            (self.rows(&waiting).await.as_array()?.len() >= count).then_some(())
        })
        .await;
    }
}

impl Gate<'_> {
    pub async fn reached(&self) {
        self.reached_by(1).await;
    }

    pub async fn reached_by(&self, sessions: usize) {
        self.0
            .wait_for_sessions(sessions, "wait_event = 'PgSleep'")
            .await;
    }

    pub async fn open(self) {
        self.0.execute("DELETE FROM shut").await;
    }
}
