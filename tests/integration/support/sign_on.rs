//! A real OpenID Connect provider on loopback: `tests/sdk/sign-on.js`.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Stdio;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use url::Url;

use super::{App, Database};

pub const CLIENT_SECRET: &str = "secret+of/the=client";

pub struct SignOnProvider {
    pub issuer: String,
    /// Of the proxy that ends TLS, if it was given a certificate.
    pub tls_port: Option<u64>,
    _process: Child,
}

impl SignOnProvider {
    pub async fn start(key_and_certificate: Option<&Path>) -> Self {
        let mut process = Command::new("node")
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sdk/sign-on.js"))
            .args(key_and_certificate)
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();

        let mut lines = BufReader::new(process.stdout.as_mut().unwrap()).lines();
        let line = lines.next_line().await.unwrap().expect("it has started");
        let ports: Value = serde_json::from_str(&line).unwrap();
        Self {
            issuer: format!("http://127.0.0.1:{}", ports["provider"]),
            tls_port: ports["tls"].as_u64(),
            _process: process,
        }
    }

    /// The configuration of a service whose console is at this address.
    pub fn settings(&self, console: &str, roles: &str) -> String {
        format!(
            "[admin.oidc]
             issuer = '{}'
             client_id = 'hookledger'
             client_secret.file = 'client.secret'
             redirect_url = '{console}/login/callback'
             roles = {roles}",
            self.issuer
        )
    }

    /// A service in which `support` are viewers, and `leads` are admins.
    pub async fn app(&self, console: &str) -> App {
        let roles = "{ support = 'viewer', leads = 'admin' }";
        let mut app = App::stopped(Database::new().await, &self.settings(console, roles));
        app.write("client.secret", CLIENT_SECRET);
        app.serve(&[]).await;
        app
    }

    pub async fn set(&self, app: &App, settings: Value) {
        let request = app.http.post(format!("{}/control", self.issuer));
        request.json(&settings).send().await.unwrap();
    }

    /// Logs in at the provider as a new browser would. Gives the URL to which that is sent back.
    pub async fn log_in(&self, app: &App, mut url: Url, account: &str) -> Url {
        let mut cookies = BTreeMap::new();
        while url.as_str().starts_with(&self.issuer) {
            if url.path().starts_with("/interaction/") {
                url.path_segments_mut().unwrap().push(account);
            }
            let header: Vec<String> = cookies.values().cloned().collect();
            let request = app
                .http
                .get(url.clone())
                .header("cookie", header.join("; "));
            let answer = request.send().await.unwrap();

            for cookie in answer.headers().get_all("set-cookie") {
                let pair = cookie.to_str().unwrap().split(';').next().unwrap();
                let name = pair.split('=').next().unwrap();
                cookies.insert(name.to_owned(), pair.to_owned());
            }
            let Some(next) = answer.headers().get("location") else {
                panic!(
                    "the provider stopped at {url}: {}",
                    answer.text().await.unwrap()
                );
            };
            url = url.join(next.to_str().unwrap()).unwrap();
        }
        url
    }
}
