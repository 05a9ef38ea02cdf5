//! The example app, with a database of its own. It needs Python with `examples/fulfil/requirements.txt`.

use serde_json::Value;
use tokio::sync::OnceCell;

use super::example::{DATABASE, Example};
use super::{App, Finished};

pub struct Shop {
    pub url: String,
    mode: &'static str,
    example: Example,
    token: OnceCell<String>,
}

impl Shop {
    /// `mode` is that of the orders which it places and ships.
    pub async fn start(mode: &'static str) -> Self {
        let example = Example::serve("fulfil", mode).await;
        Self {
            url: example.url.clone(),
            mode,
            example,
            token: OnceCell::new(),
        }
    }

    /// The configuration of a destination that posts here.
    pub fn destination(&self) -> String {
        self.example.destination("order.*")
    }

    /// Has the shop place an order in USD, which it registers with `app`.
    pub async fn place_order(&self, app: &App, reference: &str, amount: i64) {
        let token = self.token.get_or_init(|| app.token("app")).await;
        let amount = amount.to_string();
        let mut command = self
            .example
            .command(&[self.mode, "order", reference, &amount, "USD"]);
        command
            .env("HOOKLEDGER_URL", format!("http://{}", app.server().admin))
            .env("HOOKLEDGER_TOKEN", token)
            .env("no_proxy", "127.0.0.1");
        Finished::run(command).await.success();
    }

    /// Waits until the shop has had every message about an order that is still to go out.
    pub async fn catch_up(&self, app: &App) {
        let undelivered = "outbox o WHERE type LIKE 'order.%' AND NOT withdrawn AND NOT EXISTS (
            SELECT FROM hookledger.deliveries
            WHERE outbox_id = o.id AND destination = 'app' AND status = 'succeeded')";
        app.db.wait_for_count(undelivered, 0).await;
    }

    /// The references of the orders that have shipped, sorted.
    pub async fn shipments(&self) -> Vec<String> {
        let rows = self.rows("SELECT id FROM shipments ORDER BY 1").await;
        let references: Vec<[String; 1]> = serde_json::from_value(rows).unwrap();
        references.concat()
    }

    pub async fn rows(&self, sql: &str) -> Value {
        let script = "import sqlite3, sys, json; db = sqlite3.connect(sys.argv[1]); \
                      print(json.dumps(db.execute(sys.argv[2]).fetchall())); db.commit()";
        Finished::run(self.example.python(&["-c", script, DATABASE, sql]))
            .await
            .success()
            .json()
    }
}
