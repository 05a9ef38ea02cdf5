//! Making and revoking named tokens.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::directory::ADMIN_TOKEN_NAME;
use super::pasted::{TOKEN_PREFIX, refuse_token_in};
use super::secrets::{hash, random_secret};
use crate::config::{Config, Name, PositiveDuration, looks_like_a_secret};
use crate::db;
pub use crate::db::access::tokens::Token;
use crate::domain::Timestamp;
use crate::domain::access::{AccessRole, Right};
use crate::services::correction::Correction;
use crate::services::record::Operator;
use crate::services::{Context, Error};

// Its fields are the command's arguments, the request's keys and the console's form.
#[derive(clap::Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[group(skip)]
pub struct NewToken {
    /// Whom or what it is for, as the record of actions will show it
    #[schemars(regex(pattern = r"^[A-Za-z0-9_-][A-Za-z0-9_.-]{0,63}$"))]
    pub name: String,
    /// app, viewer, operator or admin
    #[arg(long)]
    pub role: AccessRole,
    /// How long it works, such as 90d. Without it, until it is revoked
    #[arg(long, value_name = "DURATION")]
    pub expires: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct CreatedToken {
    /// It is shown only this once.
    pub token: String,
    pub name: String,
    pub role: AccessRole,
    pub expires_at: Option<Timestamp>,
}

pub async fn create(
    context: &Context,
    operator: &Operator,
    request: &NewToken,
) -> Result<CreatedToken, Error> {
    operator.require(Right::ManageAccess)?;
    let name = checked_name(&context.config, &request.name)?;
    let role = request.role;
    let lifetime = request.expires.as_deref().map(lifetime).transpose()?;

    let token = random_secret(TOKEN_PREFIX);
    let hash = hash(token.expose());

    let mut tx = context.db.begin().await?;
    let inserted = db::access::tokens::insert(&mut tx, &name, role, &hash, lifetime).await?;
    let Some(inserted) = inserted else {
        tx.rollback().await?;
        return Err(Error::Refused(format!(
            "there is a token named {name} already. Choose another name, or revoke that one first"
        )));
    };
    let expires_at = inserted.expires_at;
    let details =
        json!({ "action": "create_token", "name": name, "role": role, "expires_at": expires_at });
    operator.note(&mut tx, &details, "created").await?;
    tx.commit().await?;

    Ok(CreatedToken {
        token: token.expose().to_owned(),
        name,
        role,
        expires_at,
    })
}

fn checked_name(config: &Config, typed: &str) -> Result<String, Error> {
    refuse_token_in(config, typed)?;
    if looks_like_a_secret(typed.trim()) {
        let problem = "the name looks like a token or a key. Choose one that says whom it is for";
        return Err(Error::Invalid(problem.into()));
    }

    let Name(name) = Name::try_from(typed.trim().to_owned())
        .map_err(|problem| Error::Invalid(format!("the name {problem}")))?;
    if name.eq_ignore_ascii_case(ADMIN_TOKEN_NAME) {
        let problem = format!("{ADMIN_TOKEN_NAME} is the name of the configured token");
        return Err(Error::Invalid(problem));
    }
    Ok(name)
}

fn lifetime(typed: &str) -> Result<Duration, Error> {
    match PositiveDuration::try_from(toml::Value::from(typed.trim())) {
        Ok(PositiveDuration(lifetime)) => Ok(lifetime),
        Err(_) => Err(Error::Invalid(
            "`expires` must be a duration within 100 years, such as 12h or 90d".into(),
        )),
    }
}

/// Also ends the sessions that began with it.
pub async fn revoke(context: &Context, name: &str, dry_run: bool) -> Result<Correction, Error> {
    if name == ADMIN_TOKEN_NAME {
        return Err(Error::Refused(format!(
            "{ADMIN_TOKEN_NAME} is in the configuration. Change or remove it there, and send SIGHUP"
        )));
    }

    let mut tx = context.db.begin().await?;
    let Some(id) = db::access::tokens::revoke(&mut tx, name).await? else {
        tx.rollback().await?;
        return Err(Error::NotFound(
            "token of that name to revoke. `tokens list` has the names".into(),
        ));
    };
    let sessions_ended = db::access::sessions::end_of_token(&mut tx, id).await?;
    tx.commit_unless_dry_run(dry_run).await?;

    Ok(Correction {
        tokens_revoked: 1,
        sessions_ended,
        ..Correction::new(dry_run)
    })
}
