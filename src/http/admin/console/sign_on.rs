//! The two steps of single sign-on: to the provider, and back.

use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Redirect};
use axum_extra::extract::cookie::CookieJar;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

use super::cookies::{self, Transport};
use super::document::PageResult;
use super::login;
use super::login_page::LoginPage;
use crate::http::admin::auth::Anyone;
use crate::http::admin::error::ApiError;
use crate::http::admin::query::read_leniently;
use crate::http::admin::state::Admin;
use crate::services::access::sessions::{self, ConsoleSession};
use crate::services::access::sign_on::{Attempt, SignOn, SignOnError};
use crate::telemetry::Throttle;
use crate::telemetry::metrics::Entrance;

/// A browser drops a cookie of over 4 kB.
const LONGEST_NEXT: usize = 2000;

/// The cookie's content. So a stranger who begins a sign-on writes nothing to the database.
#[derive(Serialize, Deserialize)]
struct BegunSignOn {
    attempt: Attempt,
    next: String,
}

impl BegunSignOn {
    fn encode(&self) -> String {
        URL_SAFE_NO_PAD.encode(serde_json::json!(self).to_string())
    }

    fn decode(cookie: &str) -> Option<Self> {
        serde_json::from_slice(&URL_SAFE_NO_PAD.decode(cookie).ok()?).ok()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct BeginQuery {
    next: String,
}

pub async fn begin(Anyone(admin): Anyone, uri: Uri) -> PageResult {
    let sign_on = configured(&admin)?;
    let BeginQuery { mut next } = read_leniently(&uri)?;
    if next.len() > LONGEST_NEXT {
        next.clear();
    }

    let (provider_url, attempt) = match sign_on.begin().await {
        Ok(begun) => begun,
        Err(error) => {
            let failure = log_and_explain(error);
            return Ok(LoginPage::blank(&admin, &next).with_failure(&failure));
        }
    };
    let begun = BegunSignOn { attempt, next };
    let cookie = cookies::SIGN_ON.set(&begun.encode(), transport(&sign_on));
    let to_provider = Redirect::to(provider_url.as_str());
    Ok((CookieJar::new().add(cookie), to_provider).into_response())
}

/// What the provider sends the browser back with.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ProviderAnswer {
    state: String,
    code: String,
    error: Option<String>,
}

pub async fn finish(Anyone(admin): Anyone, uri: Uri, headers: HeaderMap) -> PageResult {
    let sign_on = configured(&admin)?;
    let answer: ProviderAnswer = read_leniently(&uri)?;
    let values = cookies::SIGN_ON.values(&headers);
    let begun = values.iter().find_map(|value| BegunSignOn::decode(value));
    let (attempt, next) = match begun {
        Some(BegunSignOn { attempt, next }) => (Some(attempt), next),
        None => (None, String::new()),
    };

    let page = match begin_session(&admin, &sign_on, attempt, &answer).await {
        Ok(session) => login::enter(&session, transport(&sign_on), &next),
        Err(refusal @ (ApiError::Unauthorized(_) | ApiError::Forbidden(_))) => {
            let refusal = admin.guesses.refuse(Entrance::SignOn, refusal).await;
            LoginPage::blank(&admin, &next).with_failure(&refusal)
        }
        Err(failure) => LoginPage::blank(&admin, &next).with_failure(&failure),
    };
    let used_up = cookies::SIGN_ON.clear(transport(&sign_on));
    Ok((CookieJar::new().add(used_up), page).into_response())
}

async fn begin_session(
    admin: &Admin,
    sign_on: &SignOn<'_>,
    attempt: Option<Attempt>,
    answer: &ProviderAnswer,
) -> Result<ConsoleSession, ApiError> {
    let Some(attempt) = attempt else {
        let cause = "this sign-on is over, or did not begin in this browser at this address";
        return Err(ApiError::Unauthorized(cause.into()));
    };
    if !attempt.has_state(&answer.state) {
        let cause = "the provider's answer has the state of another sign-on";
        return Err(ApiError::Unauthorized(cause.into()));
    }
    if let Some(error) = &answer.error {
        let cause = format!("the sign-on provider answered {error}");
        return Err(ApiError::Unauthorized(cause));
    }

    let person = sign_on.finish(attempt, &answer.code).await;
    let person = person.map_err(log_and_explain)?;
    let name = person.name.clone();
    match sessions::begin_after_sign_on(&admin.context, sign_on.oidc, person).await? {
        Some(session) => Ok(session),
        None => Err(ApiError::Forbidden(format!(
            "no group of {name} has a role in Hookledger. Ask whoever runs it for access"
        ))),
    }
}

fn configured(admin: &Admin) -> Result<SignOn<'_>, ApiError> {
    let oidc = admin.context.config.admin.oidc.as_ref();
    match oidc.zip(admin.keys.oidc_client_secret.as_ref()) {
        Some((oidc, client_secret)) => Ok(SignOn {
            oidc,
            client_secret,
        }),
        None => Err(ApiError::NotFound("single sign-on here".into())),
    }
}

/// The browser comes back to `redirect_url`, so that shows it whatever the proxy says.
fn transport(sign_on: &SignOn) -> Transport {
    Transport::tls_if(sign_on.oidc.redirect_url.0.scheme() == "https")
}

/// The person who sees the page is seldom the one who can mend the cause.
fn log_and_explain(error: SignOnError) -> ApiError {
    static LOG: Throttle = Throttle::new(1);
    if LOG.allows() {
        tracing::warn!(%error, "a single sign-on has failed");
    }
    match error {
        SignOnError::Unavailable(_) => ApiError::Provider(error.to_string()),
        SignOnError::Refused(_) => ApiError::Unauthorized(error.to_string()),
    }
}
