//! Runs an app of `examples`, in a folder of its own. It needs Python with that app's requirements.

use std::process::{Command, Stdio};

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use super::APP_SECRET;

/// The app's SQLite database, within its folder.
pub const DATABASE: &str = "app.db";

pub struct Example {
    pub url: String,
    script: String,
    folder: TempDir,
    _process: Child,
}

fn python(folder: &TempDir, args: &[&str]) -> Command {
    let mut python = Command::new(std::env::var("HOOKLEDGER_PYTHON").unwrap_or("python3".into()));
    python
        .args(args)
        .current_dir(folder)
        .env("APP_WEBHOOK_SECRET", APP_SECRET);
    python
}

impl Example {
    /// `name` is its folder in `examples`, and `mode` that of the messages which it takes.
    pub async fn serve(name: &str, mode: &str) -> Self {
        let script = format!("{}/examples/{name}/app.py", env!("CARGO_MANIFEST_DIR"));
        let folder = TempDir::new().unwrap();
        let command = python(&folder, &[&script, DATABASE, mode, "serve", "0"]);
        let mut process = tokio::process::Command::from(command)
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
            script,
            folder,
            _process: process,
        }
    }

    /// Another of the app's commands, on the same database.
    pub fn command(&self, args: &[&str]) -> Command {
        self.python(&[&[&self.script, DATABASE], args].concat())
    }

    pub fn python(&self, args: &[&str]) -> Command {
        python(&self.folder, args)
    }

    /// The configuration of a destination that posts the messages of these types here.
    pub fn destination(&self, pattern: &str) -> String {
        format!(
            "[destinations.app]\nurl = '{}'\nsecrets = [{{ env = 'APP_SECRET' }}]\n\
             events = ['{pattern}']\n",
            self.url
        )
    }
}
