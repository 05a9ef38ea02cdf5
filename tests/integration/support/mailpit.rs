//! A real SMTP server, which keeps the mail that it gets.

use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpStream;

use super::{App, eventually};

/// A running Mailpit, killed on drop. `HOOKLEDGER_MAILPIT` names the program.
pub struct Mailpit {
    child: Child,
    http: reqwest::Client,
    api: String,
    /// Of SMTP, on 127.0.0.1.
    pub port: u16,
    _folder: TempDir,
}

impl Mailpit {
    /// The files that `options` name are in the app's folder.
    pub async fn start(app: &App, options: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [port, api_port] = free_ports();

        let program = std::env::var("HOOKLEDGER_MAILPIT").unwrap_or("mailpit".into());
        let child = Command::new(program)
            .current_dir(&app.folder)
            .args(["--disable-version-check", "--smtp-disable-rdns"])
            .args(["--smtp-strict-rfc-headers", "--enable-chaos"])
            .args(["--smtp", &format!("127.0.0.1:{port}")])
            .args(["--listen", &format!("127.0.0.1:{api_port}")])
            .arg("--database")
            .arg(folder.path().join("mail.db"))
            .args(options.split_whitespace())
            .stdout(Stdio::null())
            .spawn()
            .expect("mailpit, on the PATH or in HOOKLEDGER_MAILPIT");
        let mailpit = Self {
            child,
            http: app.http.clone(),
            api: format!("http://127.0.0.1:{api_port}/api/v1"),
            port,
            _folder: folder,
        };

        for port in [port, api_port] {
            eventually("Mailpit to listen", || async {
                TcpStream::connect(("127.0.0.1", port)).await.ok()
            })
            .await;
        }
        mailpit
    }

    async fn get(&self, path: &str) -> Value {
        let answer = self.http.get(format!("{}/{path}", self.api)).send().await;
        answer.unwrap().json().await.unwrap()
    }

    /// Oldest first, each as Mailpit has parsed it, with its `Headers` added.
    pub async fn mails(&self) -> Vec<Value> {
        let list = self.get("messages").await;

        let mut mails = Vec::new();
        for summary in list["messages"].as_array().unwrap().iter().rev() {
            let id = summary["ID"].as_str().unwrap();
            let mut mail = self.get(&format!("message/{id}")).await;
            mail["Headers"] = self.get(&format!("message/{id}/headers")).await;
            mails.push(mail);
        }
        mails
    }

    /// From now on it answers each recipient with this code. With `None` it accepts them again.
    pub async fn refuse_recipients(&self, code: Option<u16>) {
        let percent = if code.is_some() { 100 } else { 0 };
        let trigger = json!({ "ErrorCode": code.unwrap_or(451), "Probability": percent });
        let request = self.http.put(format!("{}/chaos", self.api));
        let answer = request.json(&json!({ "Recipient": trigger })).send().await;
        answer.unwrap().error_for_status().unwrap();
    }
}

impl Drop for Mailpit {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn free_ports() -> [u16; 2] {
    let listeners = [(); 2].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.map(|listener| listener.local_addr().unwrap().port())
}
