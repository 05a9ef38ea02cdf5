//! `dev --stripe`: runs the Stripe CLI, which brings a sandbox's webhooks to this machine.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use nix::sys::signal::Signal;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::process::Command;

use super::folder::DevFolder;
use crate::cli::environment::local_url;
use crate::cli::output::{printable, say};
use crate::config::{Config, without_secrets};
use crate::domain::secret::Secret;
use crate::testkit::sandbox::Watchdog;

const SECRET_PREFIX: &str = "whsec_";
/// The CLI has this long to close its connection, and is then killed.
const STOPS_WITHIN: Duration = Duration::from_secs(3);

/// A Stripe CLI that is logged in, and whose events an endpoint accepts.
pub struct StripeCli {
    pub secret_file: PathBuf,
    secret: Secret,
    endpoint: String,
}

impl StripeCli {
    /// Gets the CLI's secret, and gives it to the configuration's Stripe test endpoint.
    pub async fn connect(config: &mut Config, folder: &DevFolder) -> Result<Self> {
        say("Asking the Stripe CLI for its signing secret.")?;
        let secret = signing_secret().await?;
        let secret_file = folder.save_stripe_cli_secret(&secret)?;
        let endpoint = config.accept_stripe_cli(secret_file.clone())?;
        Ok(Self {
            secret_file,
            secret,
            endpoint,
        })
    }

    /// Runs `stripe listen` until `stop`. It is an error if the CLI ends first, since to go on
    /// would look like a sandbox in which nothing happens.
    pub async fn listen(self, server: SocketAddr, stop: impl Future<Output = ()>) -> Result<()> {
        say("Or, once the Stripe CLI is ready, make a payment in your sandbox:\n")?;
        say("  stripe trigger payment_intent.succeeded\n")?;

        // It ends the CLI even if this process is killed.
        let watchdog = Watchdog::start(Signal::SIGTERM, None)?;
        // The events of connected accounts go to the same URL, which is the CLI's default.
        let url = format!("{}/webhooks/{}", local_url(server), self.endpoint);
        let mut child = listen_command()
            .args(["--forward-to", &url])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(watchdog.process_group()?)
            .spawn()
            .context("cannot run `stripe listen`")?;

        let stdout = relay(child.stdout.take().expect("piped"), &self.secret);
        let stderr = relay(child.stderr.take().expect("piped"), &self.secret);
        let run_to_its_end = async {
            tokio::join!(stdout, stderr);
            child.wait().await
        };
        tokio::select! {
            () = stop => {}
            status = run_to_its_end => bail!(
                "`stripe listen` has ended ({}), so Stripe's events no longer arrive. \
                 Its last lines are above. Start `hookledger dev --stripe` again",
                status?
            ),
        }

        // This sends SIGTERM to the CLI, and to whatever that has started.
        drop(watchdog);
        _ = tokio::time::timeout(STOPS_WITHIN, child.wait()).await;
        Ok(())
    }
}

/// Asks the CLI for the secret that `stripe listen` signs with.
async fn signing_secret() -> Result<Secret> {
    let output = match listen_command().arg("--print-secret").output().await {
        Ok(output) => output,
        Err(error) if error.kind() == io::ErrorKind::NotFound => bail!(
            "--stripe needs the Stripe CLI, and there is no `stripe` on the PATH. \
             Install it from https://docs.stripe.com/stripe-cli, and run `stripe login`"
        ),
        Err(error) => return Err(error).context("cannot run `stripe`"),
    };

    let printed = String::from_utf8_lossy(&output.stdout);
    let mut lines = printed.lines().map(str::trim);
    if let Some(secret) = lines.find(|line| line.starts_with(SECRET_PREFIX)) {
        return Ok(Secret::new(secret));
    }

    // The exit status says little: in an organisation's sandbox, the CLI refuses with 0.
    let complaint = printed + String::from_utf8_lossy(&output.stderr);
    bail!(
        "the Stripe CLI gave no signing secret. If it is not logged in, run `stripe login`. \
         It said:\n{}",
        without_secrets(complaint.trim())
    )
}

/// With no terminal to read from, a CLI that is not logged in says so, and opens no browser.
fn listen_command() -> Command {
    let mut command = Command::new("stripe");
    command.args(["listen", "--skip-update", "--color", "off"]);
    command.stdin(Stdio::null());
    command.kill_on_drop(true);
    command
}

/// Prints what the CLI says, until it closes this output.
async fn relay(output: impl AsyncRead + Unpin, secret: &Secret) {
    let mut lines = BufReader::new(output).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        // The CLI shows the secret when it is ready, and an error of its own can quote a key.
        let line = String::from_utf8_lossy(&line).replace(secret.expose(), "<secret>");
        let line = without_secrets(line.trim());
        if !line.is_empty() {
            _ = say(&format!("  stripe    {}", printable(&line)));
        }
    }
}
