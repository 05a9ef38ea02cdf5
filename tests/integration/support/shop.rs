//! The example app, with a database of its own. It needs Python with `examples/fulfil/requirements.txt`.

use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use super::{APP_SECRET, Finished};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/fulfil/app.py");

pub struct Shop {
    pub url: String,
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
    /// `account` is the one whose payments ship orders, such as `stripe:default:test`.
    pub async fn start(account: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let mut command =
            tokio::process::Command::from(python(&folder, &[EXAMPLE, "shop.db", "0", account]));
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
            _process: process,
            folder,
        }
    }

    /// The configuration of a destination that posts here.
    pub fn destination(&self) -> String {
        format!(
            "[destinations.app]\nurl = '{}'\nsecrets = [{{ env = 'APP_SECRET' }}]\n",
            self.url
        )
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
