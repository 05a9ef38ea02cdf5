//! The example app, with a database of its own. It needs Python with `examples/fulfil/requirements.txt`.

use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use super::{ADMIN_TOKEN, APP_SECRET, App, Finished};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/fulfil/app.py");

pub struct Shop {
    pub url: String,
    mode: &'static str,
    _process: Child,
    folder: TempDir,
}

fn python(folder: &TempDir, args: &[&str]) -> Command {
    let mut python = Command::new(std::env::var("HOOKLEDGER_PYTHON").unwrap_or("python3".into()));
    python
        .args(args)
        .current_dir(folder)
        .env("APP_WEBHOOK_SECRET", APP_SECRET);
    python
}

impl Shop {
    /// `mode` is that of the orders which it places and ships.
    pub async fn start(mode: &'static str) -> Self {
        let folder = TempDir::new().unwrap();
        let mut command = tokio::process::Command::from(python(
            &folder,
            &[EXAMPLE, "shop.db", mode, "serve", "0"],
        ));
        let mut process = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let port = lines
            .next_line()
            .await
            .unwrap()
            .expect("the example starts");
        Self {
            url: format!("http://127.0.0.1:{port}/"),
            mode,
            _process: process,
            folder,
        }
    }

    /// The configuration of a destination that posts here.
    pub fn destination(&self) -> String {
        format!(
            "[destinations.app]\nurl = '{}'\nsecrets = [{{ env = 'APP_SECRET' }}]\n\
             events = ['order.*']\n",
            self.url
        )
    }

    /// Has the shop place an order in USD, which it registers with `app`.
    pub async fn place_order(&self, app: &App, reference: &str, amount: i64) {
        let amount = amount.to_string();
        let args = [
            EXAMPLE, "shop.db", self.mode, "order", reference, &amount, "USD",
        ];
        let mut command = python(&self.folder, &args);
        command
            .env("HOOKLEDGER_URL", format!("http://{}", app.server().admin))
            .env("HOOKLEDGER_TOKEN", ADMIN_TOKEN)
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
        let script = "import sqlite3, sys, json; db = sqlite3.connect('shop.db'); \
                      print(json.dumps(db.execute(sys.argv[1]).fetchall())); db.commit()";
        Finished::run(python(&self.folder, &["-c", script, sql]))
            .await
            .success()
            .json()
    }
}
