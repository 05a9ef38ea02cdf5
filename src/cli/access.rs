//! `tokens` and `sessions`: who can use the API and the console.

use anyhow::{Result, bail};

use super::correction::{ConsentWithReason, operator};
use super::environment::Environment;
use super::output::{self, Output};
use super::views::ListCommand;
use crate::config::ConfigError;
use crate::services::access::sessions::OpenSession;
use crate::services::access::tokens::{self, NewToken, Token};
use crate::services::recovery::Action;
use crate::services::{Context, Error};

#[derive(clap::Subcommand)]
pub enum Tokens {
    /// Make a token, and print it this once
    #[command(after_help = "Example: hookledger tokens create shop --role app --expires 90d")]
    Create(NewToken),
    /// List them with their last use, newest first
    #[command(after_help = "Example: hookledger tokens list")]
    List(ListCommand<Token>),
    /// End a token and its sessions, on every replica within five seconds
    #[command(after_help = "Example: hookledger tokens revoke shop --reason 'was in a log'")]
    Revoke {
        name: String,
        #[command(flatten)]
        consent: ConsentWithReason,
    },
}

impl Tokens {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::Create(request) => create(&context, env.out, &request).await,
            Self::List(list) => list.run(&context, env.out).await,
            Self::Revoke { name, consent } => {
                let revoke = Action::RevokeToken { name };
                consent.perform(&context, env.out, revoke).await
            }
        }
    }
}

/// Only the token goes to standard output, so that a script can catch it.
async fn create(context: &Context, out: Output, request: &NewToken) -> Result<()> {
    let created = match tokens::create(context, &operator(None), request).await {
        Err(Error::Invalid(problem)) => bail!(ConfigError::new(problem)),
        other => other?,
    };
    out.show(&created, |created| created.token.clone())?;

    if !out.json {
        let end = match created.expires_at {
            Some(time) => output::time(time),
            None => "it is revoked".to_owned(),
        };
        eprintln!("Keep it now, since it cannot be shown again. It works until {end}.");
    }
    Ok(())
}

#[derive(clap::Subcommand)]
pub enum Sessions {
    /// List them, newest first
    #[command(after_help = "Example: hookledger sessions list")]
    List(ListCommand<OpenSession>),
    /// Log a person or a token out of the console, everywhere
    #[command(after_help = "Example: hookledger sessions end someone@example.com")]
    End {
        /// As the list shows it
        actor: String,
        #[command(flatten)]
        consent: ConsentWithReason,
    },
}

impl Sessions {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::List(list) => list.run(&context, env.out).await,
            Self::End { actor, consent } => {
                let end = Action::EndSessions { actor };
                consent.perform(&context, env.out, end).await
            }
        }
    }
}
