//! The cookie that holds a session's ticket.

use std::time::Duration;

use axum::http::{HeaderMap, header};
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};

use crate::http::admin::auth::{ConsoleSession, SESSION_LENGTH};
use crate::http::admin::state::Admin;

const NAME: &str = "hookledger_session";

/// The session of a request with these headers, if it has a valid one.
pub fn read(admin: &Admin, request_headers: &HeaderMap) -> Option<ConsoleSession> {
    // A `CookieJar` would keep only the first with our name, and that can be a parent domain's.
    request_headers
        .get_all(header::COOKIE)
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(Cookie::split_parse)
        .filter_map(Result::ok)
        .filter(|cookie| cookie.name() == NAME)
        .find_map(|cookie| ConsoleSession::from_ticket(admin, cookie.value()))
}

/// As part of a response, this logs the browser in.
pub fn set(request_headers: &HeaderMap, ticket: &str) -> CookieJar {
    jar_with(request_headers, ticket, SESSION_LENGTH)
}

/// As part of a response, this logs the browser out.
pub fn clear(request_headers: &HeaderMap) -> CookieJar {
    jar_with(request_headers, "", Duration::ZERO)
}

fn jar_with(request_headers: &HeaderMap, ticket: &str, lifetime: Duration) -> CookieJar {
    // TLS ends at a proxy, so only the browser can say whether there is any.
    let is_over_tls = request_headers
        .get(header::ORIGIN)
        .is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));

    let cookie = Cookie::build((NAME, ticket.to_owned()))
        .path("/")
        .max_age(lifetime.try_into().expect("a session lasts only hours"))
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(is_over_tls);
    CookieJar::new().add(cookie)
}
