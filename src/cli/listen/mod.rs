//! `hookledger listen`: brings a server's messages to an app on this machine, by reading its feed.

mod app;
mod feed;
mod folder;
mod following;
mod report;
mod resending;
mod server_url;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::environment::Environment;
use super::service::StopSignals;
use crate::config::{ConfigError, HttpUrl, SecretSource, check_token, decode_signing_secret};
use crate::domain::account::Mode;
use crate::domain::message::Pattern;
use crate::domain::secret::Secret;
use crate::services::delivery::replay::checked_types;
use app::App;
use feed::{Feed, MessageId};
use folder::{FeedFolder, ListenFolder};
use following::{Follower, Start};
use report::note;
use resending::Resender;

const TOKEN_VARIABLE: &str = "HOOKLEDGER_TOKEN";
const SECRET_VARIABLE: &str = "HOOKLEDGER_LISTEN_SECRET";

/// Bring a server's messages to an app on this machine, with no tunnel
///
/// It reads the server's feed with the token in HOOKLEDGER_TOKEN, and posts each message, signed, to
/// your app. It needs no database and no configuration, and goes on where it stopped.
#[derive(clap::Args)]
#[command(
    after_help = "Example: hookledger listen --from https://hookledger.staging.example.com \\\n    \
                  --forward-to localhost:3000/payments"
)]
pub struct Listen {
    /// The server's admin port
    #[arg(long, value_name = "ADMIN_URL")]
    from: String,
    /// Your app
    #[arg(long, value_name = "URL", value_parser = super::dev::parse_app_url)]
    forward_to: HttpUrl,
    /// Only these types, separated by commas, such as order.*,payment.refunded
    #[arg(long, visible_alias = "type", default_value = "*")]
    types: String,
    /// test, live or both, separated by a comma. Live messages are about real customers
    #[arg(
        long,
        visible_alias = "mode",
        value_delimiter = ',',
        default_value = "test"
    )]
    modes: Vec<Mode>,
    /// Where to begin, in place of where it stopped. The first run begins now
    #[arg(long, value_name = "PLACE", conflicts_with = "resending")]
    start: Option<Start>,
    /// Send this one message again, and end
    #[arg(long, value_name = "MESSAGE_ID", group = "resending")]
    resend: Option<MessageId>,
    /// Send again all that your app did not accept, and end
    #[arg(long, group = "resending")]
    resend_failed: bool,
    /// Resend under a new webhook-id, so that your app does not drop it as a repeat
    #[arg(long, visible_alias = "new-id", requires = "resending")]
    new_ids: bool,
    /// Read the token from this file, in place of HOOKLEDGER_TOKEN
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Sign with the secret in this file, in place of HOOKLEDGER_LISTEN_SECRET or a made-up one
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
    /// Send the token by plain HTTP, even though the server is not on this machine
    #[arg(long)]
    allow_http: bool,
}

impl Listen {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let feed = self.feed()?;
        let given_secret = self.given_secret()?;
        let listen_folder = ListenFolder::open()?;
        let folder = listen_folder.of_feed(&feed.identity())?;

        let is_secret_given = given_secret.is_some();
        let secret = match given_secret {
            Some(secret) => secret,
            None => listen_folder.own_secret()?,
        };
        let app = App::new(self.forward_to.0.clone(), secret.clone())?;

        if self.resend.is_some() || self.resend_failed {
            let resender = Resender {
                feed: &feed,
                app: &app,
                folder: &folder,
                out: env.out,
                new_ids: self.new_ids,
            };
            return match &self.resend {
                Some(id) => resender.resend_one(id).await,
                None => resender.resend_failed().await,
            };
        }

        let mut signals = StopSignals::listen()?;
        let _lock = folder.lock()?;
        note(&format!("From:    {}", feed.identity()));
        note(&format!("To:      {}", app.address()));
        if !is_secret_given {
            note(&format!("Secret:  {}", secret.expose()));
        }
        remind_of_failed(&folder)?;

        let follower = Follower::new(&feed, &app, &folder, env.out);
        let result = tokio::select! {
            result = follower.follow(self.start) => result,
            () = signals.next() => Ok(()),
        };
        remind_of_failed(&folder)?;
        result
    }

    fn feed(&self) -> Result<Feed> {
        let server = server_url::parse(&self.from, self.allow_http)
            .map_err(|problem| ConfigError::new(format!("--from {problem}.")))?;
        let patterns = checked_types(Some(&self.types))
            .map_err(|problem| ConfigError::new(format!("--types: {problem}.")))?;

        // Sets, so that the same filter in another order goes on from the same place.
        let types: BTreeSet<&str> = patterns.iter().map(|Pattern(text)| text.as_str()).collect();
        let modes: BTreeSet<&str> = self.modes.iter().map(|mode| mode.into_str()).collect();
        Feed::new(server, self.token()?, types, modes)
    }

    fn token(&self) -> Result<Secret, ConfigError> {
        let Some(source) = source_of(&self.token_file, TOKEN_VARIABLE) else {
            return Err(ConfigError::new(format!(
                "there is no token. Put one of the role app in {TOKEN_VARIABLE}, or give \
                 --token-file. On the server, `hookledger tokens create NAME --role app` makes one."
            )));
        };
        let check = |token: &str| {
            if !token.is_ascii() {
                return Err("holds a character that no token has. Copy it again");
            }
            check_token(token)
        };
        folder::read_secret(&source, "the token", check)
    }

    fn given_secret(&self) -> Result<Option<Secret>, ConfigError> {
        let Some(source) = source_of(&self.secret_file, SECRET_VARIABLE) else {
            return Ok(None);
        };
        let check = |secret: &str| decode_signing_secret(secret).map(drop);
        folder::read_secret(&source, "the signing secret", check).map(Some)
    }
}

/// The file if one is given, or else the variable if that is set.
fn source_of(file: &Option<PathBuf>, variable: &str) -> Option<SecretSource> {
    if let Some(path) = file {
        return Some(SecretSource::in_file(path.clone()));
    }
    std::env::var_os(variable).map(|_| SecretSource::in_variable(variable))
}

fn remind_of_failed(folder: &FeedFolder) -> Result<()> {
    let count = folder.failed()?.len();
    if count > 0 {
        note(&format!(
            "Failed:  {count}. Run the same command with --resend-failed to send them again."
        ));
    }
    Ok(())
}
