//! Logging in with a token or by a link, and logging out.

use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use axum_extra::extract::cookie::CookieJar;
use serde::Deserialize;

use super::cookies::{self, Transport};
use super::document::PageResult;
use super::login_page::{LONGEST_NAME, LoginPage};
use super::request::{PageRequest, local_path};
use super::ticket;
use crate::domain::access::Right;
use crate::http::admin::auth::Anyone;
use crate::http::admin::error::ApiError;
use crate::http::admin::query;
use crate::http::admin::state::Admin;
use crate::services::access::sessions::{self, ConsoleSession};
use crate::services::access::{TokenHolder, holds_token};
use crate::telemetry::metrics::Entrance;

#[derive(Default, Deserialize)]
#[serde(default)]
struct LoginQuery {
    next: String,
    /// A link with a valid ticket logs in without the form.
    ticket: Option<String>,
    /// Names a sentence, so that no link can put its own words on the page.
    notice: String,
}

pub async fn page(Anyone(admin): Anyone, uri: Uri, headers: HeaderMap) -> PageResult {
    let link: LoginQuery = query::read_leniently(&uri)?;
    let page = LoginPage::blank(&admin, &link.next);

    if let Some(ticket) = &link.ticket {
        return Ok(match session_by_ticket(&admin, ticket).await {
            Ok(session) => enter(&session, Transport::of_request(&headers), &link.next),
            Err(failure) => page.with_failure(&failure),
        });
    }

    let notice = match link.notice.as_str() {
        "logged_out" => Some("You are logged out."),
        "nothing_done" => Some(
            "Your session has ended, so nothing was done by that click. Log in to see how things stand.",
        ),
        _ => None,
    };
    Ok(page.with_notice(notice))
}

async fn session_by_ticket(admin: &Admin, ticket: &str) -> Result<ConsoleSession, ApiError> {
    if !ticket::is_valid(&admin.keys, ticket) {
        let cause = "that link has expired, or is not whole. Log in with a token";
        let wrong = ApiError::Unauthorized(cause.into());
        return Err(admin.guesses.refuse(Entrance::Console, wrong).await);
    }
    let holder = TokenHolder::of_admin_token();
    Ok(sessions::begin_with_token(&admin.context, &admin.keys, holder, None).await?)
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct LoginForm {
    name: String,
    token: String,
    next: String,
}

pub async fn log_in(
    Anyone(admin): Anyone,
    headers: HeaderMap,
    Form(form): Form<LoginForm>,
) -> Response {
    let claimed_name = claimed_name(&admin, &form.name);
    let page = LoginPage {
        admin: &admin,
        name: claimed_name.as_deref().unwrap_or_default(),
        next: &form.next,
    };
    match session_by_token(&admin, &form.token, claimed_name.clone()).await {
        Ok(session) => enter(&session, Transport::of_request(&headers), &form.next),
        Err(failure) => page.with_failure(&failure),
    }
}

/// `None` for a blank name, and for a token that was pasted into the wrong field.
fn claimed_name(admin: &Admin, typed: &str) -> Option<String> {
    let typed = typed.trim();
    if typed.is_empty() || holds_token(&admin.context.config, typed) {
        return None;
    }

    let printable = typed.chars().filter(|c| !c.is_control());
    Some(printable.take(LONGEST_NAME).collect())
}

async fn session_by_token(
    admin: &Admin,
    token: &str,
    claimed_name: Option<String>,
) -> Result<ConsoleSession, ApiError> {
    let holder = admin.identify(token, Entrance::Console).await?;
    if !holder.identity.may(Right::Browse) {
        Entrance::Console.failures().inc();
    }
    Ok(sessions::begin_with_token(&admin.context, &admin.keys, holder, claimed_name).await?)
}

/// Gives the browser its session, and sends it on.
pub fn enter(session: &ConsoleSession, transport: Transport, next: &str) -> Response {
    let cookie = cookies::SESSION.set(session.cookie.expose(), transport);
    (CookieJar::new().add(cookie), Redirect::to(local_path(next))).into_response()
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct LogoutForm {
    csrf: String,
}

/// It needs no right, so that logging out twice is no error.
pub async fn log_out(
    Anyone(admin): Anyone,
    request: Option<Extension<PageRequest>>,
    headers: HeaderMap,
    Form(form): Form<LogoutForm>,
) -> PageResult {
    if let Some(Extension(request)) = request {
        request.check_csrf(&form.csrf)?;
        sessions::log_out(&admin.context, &request.session).await?;
    }

    let cookie = cookies::SESSION.clear(Transport::of_request(&headers));
    let to_login_page = Redirect::to("/login?notice=logged_out");
    Ok((CookieJar::new().add(cookie), to_login_page).into_response())
}
