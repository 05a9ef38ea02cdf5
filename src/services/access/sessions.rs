//! The console's sessions. They are rows, so that one which has ended has ended on every replica.

use std::time::Duration;

use serde_json::{Value, json};
use subtle::ConstantTimeEq;

use super::directory::TokenHolder;
use super::secrets::{hash, random_secret, sign};
use super::sign_on::Person;
use crate::config::{Config, Keys, Oidc};
use crate::db;
use crate::db::access::record::NewEntry;
pub use crate::db::access::sessions::OpenSession;
use crate::db::access::sessions::{NewSession, StoredSession};
use crate::domain::access::{AccessRole, Identity, Proof, Right};
use crate::domain::secret::Secret;
use crate::services::correction::Correction;
use crate::services::record::Operator;
use crate::services::{Context, Error};

pub const SESSION_LENGTH: Duration = Duration::from_hours(12);

/// Someone who is logged in to the console.
#[derive(Clone)]
pub struct ConsoleSession {
    pub identity: Identity,
    pub claimed_name: Option<String>,
    /// What the browser holds.
    pub cookie: Secret,
}

impl ConsoleSession {
    fn new(identity: Identity, claimed_name: Option<String>) -> Self {
        Self {
            identity,
            claimed_name,
            cookie: random_secret(""),
        }
    }

    pub fn operator(&self, reason: Option<String>) -> Operator {
        Operator {
            identity: Some(self.identity.clone()),
            claimed_name: self.claimed_name.clone(),
            via: "console",
            reason,
        }
    }

    /// Every form carries this, and no other site can know it.
    pub fn csrf_token(&self) -> String {
        sign(&self.cookie, "csrf", "")
    }
}

pub async fn begin_with_token(
    context: &Context,
    keys: &Keys,
    holder: TokenHolder,
    claimed_name: Option<String>,
) -> Result<ConsoleSession, Error> {
    holder.identity.require(Right::Browse)?;
    let session = ConsoleSession::new(holder.identity, claimed_name);

    let seal = match holder.token_id {
        Some(_) => None,
        None => admin_token_seal(keys, &session.cookie),
    };
    let origin = NewSession {
        token_id: holder.token_id,
        admin_token_seal: seal.as_deref(),
        ..NewSession::default()
    };
    store(context, &session, origin, &json!({ "action": "log_in" })).await?;
    Ok(session)
}

/// `None` if none of the person's groups has a role.
pub async fn begin_after_sign_on(
    context: &Context,
    oidc: &Oidc,
    person: Person,
) -> db::Result<Option<ConsoleSession>> {
    let mut groups = person.groups;
    groups.retain(|group| oidc.roles.contains_key(group));
    let details = json!({
        "action": "log_in",
        "issuer": oidc.issuer,
        "subject": person.subject,
        "groups": groups,
    });

    let Some(role) = oidc.role_of(&groups) else {
        note_refusal(context, &person.name, &details).await?;
        return Ok(None);
    };
    let identity = Identity {
        name: person.name,
        proof: Proof::SignOn,
        role,
    };
    let session = ConsoleSession::new(identity, None);
    let origin = NewSession {
        issuer: Some(&oidc.issuer),
        groups: &groups,
        ..NewSession::default()
    };
    store(context, &session, origin, &details).await?;
    Ok(Some(session))
}

/// The session and its entry in the record commit together.
async fn store(
    context: &Context,
    session: &ConsoleSession,
    origin: NewSession<'_>,
    details: &Value,
) -> db::Result<()> {
    let row = NewSession {
        hash: &hash(session.cookie.expose()),
        actor: &session.identity.name,
        claimed_name: session.claimed_name.as_deref(),
        ..origin
    };
    let operator = session.operator(None);

    let mut tx = context.db.begin_on_any_schema().await?;
    db::access::sessions::insert(&mut tx, &row, SESSION_LENGTH).await?;
    operator.note(&mut tx, details, "logged in").await?;
    tx.commit().await
}

async fn note_refusal(context: &Context, name: &str, details: &Value) -> db::Result<()> {
    let entry = NewEntry {
        actor: Some(name),
        proof: Proof::SignOn,
        role: None,
        claimed_name: None,
        via: "console",
        details,
        reason: None,
        result: Some("refused: no group has a role"),
    };
    db::access::record::insert(&mut *context.db.conn().await?, &entry).await?;
    Ok(())
}

/// The session of this cookie, unless it has ended, or what it began with gives no role any more.
pub async fn find(
    context: &Context,
    keys: &Keys,
    cookie: Secret,
) -> db::Result<Option<ConsoleSession>> {
    let mut conn = context.db.conn().await?;
    let Some(stored) = db::access::sessions::find(&mut conn, &hash(cookie.expose())).await? else {
        return Ok(None);
    };
    let Some((proof, role)) = present_role(&context.config, keys, &stored, &cookie) else {
        return Ok(None);
    };

    let name = stored.actor;
    Ok(Some(ConsoleSession {
        identity: Identity { name, proof, role },
        claimed_name: stored.claimed_name,
        cookie,
    }))
}

fn present_role(
    config: &Config,
    keys: &Keys,
    stored: &StoredSession,
    cookie: &Secret,
) -> Option<(Proof, AccessRole)> {
    if let Some(issuer) = &stored.issuer {
        let oidc = config.admin.oidc.as_ref()?;
        let role = oidc.role_of(&stored.groups)?;
        return (oidc.issuer == *issuer).then_some((Proof::SignOn, role));
    }
    if let Some(seal) = &stored.admin_token_seal {
        let is_same_token = bool::from(admin_token_seal(keys, cookie)?.ct_eq(seal));
        return is_same_token.then_some((Proof::Token, AccessRole::Admin));
    }
    let role = stored.token_role.as_ref()?.parse().ok()?;
    Some((Proof::Token, role))
}

/// It cannot be used to guess the token, since the cookie is not stored.
fn admin_token_seal(keys: &Keys, cookie: &Secret) -> Option<Vec<u8>> {
    let token = keys.admin_token.as_ref()?;
    Some(sign(token, "session", cookie.expose()).into_bytes())
}

pub async fn log_out(context: &Context, session: &ConsoleSession) -> db::Result<()> {
    let operator = session.operator(None);
    let details = json!({ "action": "log_out" });

    let mut tx = context.db.begin_on_any_schema().await?;
    db::access::sessions::end(&mut tx, &hash(session.cookie.expose())).await?;
    operator.note(&mut tx, &details, "logged out").await?;
    tx.commit().await
}

/// Logs someone out everywhere.
pub async fn end_all_of(
    context: &Context,
    actor: &str,
    dry_run: bool,
) -> Result<Correction, Error> {
    let mut tx = context.db.begin().await?;
    let sessions_ended = db::access::sessions::end_of_actor(&mut tx, actor).await?;
    tx.commit_unless_dry_run(dry_run).await?;

    if sessions_ended == 0 {
        return Err(Error::NotFound(
            "session under that name. `sessions list` has the names".into(),
        ));
    }
    Ok(Correction {
        sessions_ended,
        ..Correction::new(dry_run)
    })
}
