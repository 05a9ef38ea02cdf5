//! Logging in and out.

use axum::Form;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;
use serde::Deserialize;

use super::document::{PageResult, document};
use super::request::{PageRequest, local_path};
use super::session_cookie;
use crate::http::admin::auth::{self, ConsoleSession};
use crate::http::admin::query;
use crate::http::admin::state::Admin;

/// In characters.
const LONGEST_NAME: usize = 100;

/// The fields of the form, which a link can also give as its query.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct LoginForm {
    name: String,
    token: String,
    /// A link with a valid ticket logs in without the form.
    ticket: String,
    /// Where to go afterwards.
    next: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct LogoutForm {
    csrf: String,
}

pub async fn page(admin: Admin, uri: Uri, headers: HeaderMap) -> PageResult {
    let link: LoginForm = query::read_leniently(&uri)?;
    if ConsoleSession::from_ticket(&admin, &link.ticket).is_some() {
        return Ok(begin_session(&headers, &link.ticket, &link.next));
    }
    Ok(show_form(StatusCode::OK, &link))
}

pub async fn log_in(admin: Admin, headers: HeaderMap, Form(form): Form<LoginForm>) -> Response {
    let Some(token) = auth::check_token(&admin, &form.token) else {
        return show_form(StatusCode::UNAUTHORIZED, &form);
    };

    let printable = form.name.trim().chars().filter(|c| !c.is_control());
    let name: String = printable.take(LONGEST_NAME).collect();
    begin_session(&headers, &auth::ticket(token, &name), &form.next)
}

pub async fn log_out(
    request: PageRequest,
    headers: HeaderMap,
    Form(form): Form<LogoutForm>,
) -> PageResult {
    request.check_csrf(&form.csrf)?;
    let cookie = session_cookie::clear(&headers);
    Ok((cookie, Redirect::to("/login")).into_response())
}

fn begin_session(request_headers: &HeaderMap, ticket: &str, next: &str) -> Response {
    let cookie = session_cookie::set(request_headers, ticket);
    (cookie, Redirect::to(local_path(next))).into_response()
}

fn show_form(status: StatusCode, form: &LoginForm) -> Response {
    let body = html! {
        main .narrow {
            h1 { "Log in to Hookledger" }
            @if status == StatusCode::UNAUTHORIZED {
                p .notice.bad role="alert" { "That is not the admin token." }
            }
            form .stacked method="post" action="/login" {
                label {
                    "Your name, for the record of actions"
                    input name="name" value=(form.name) maxlength=(LONGEST_NAME)
                        autocomplete="username" required autofocus;
                }
                label {
                    "Admin token"
                    input name="token" type="password" autocomplete="current-password" required;
                }
                input type="hidden" name="next" value=(form.next);
                button .primary { "Log in" }
            }
        }
    };
    document(status, "Log in", body)
}
