//! A request by someone who is logged in. Anyone else is sent to the log-in page.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ops::Deref;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};

use super::menu::Menu;
use crate::domain::access::Right;
use crate::http::admin::error::ApiError;
use crate::http::admin::query;
use crate::http::admin::rights::{Guard, RequiredRight};
use crate::http::admin::state::Admin;
use crate::services::access::secrets_match;
use crate::services::access::sessions::ConsoleSession;
use crate::services::record::Operator;
use crate::views::links;

/// A page's handler takes this as its first argument, which lets in only those with the right `R`.
pub struct LoggedIn<R> {
    request: PageRequest,
    right: PhantomData<R>,
}

impl<R: RequiredRight> Guard for LoggedIn<R> {
    const RIGHT: Option<Right> = Some(R::RIGHT);
}

impl<R: RequiredRight, S: Sync> FromRequestParts<S> for LoggedIn<R> {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Response> {
        let Some(request) = parts.extensions.remove::<PageRequest>() else {
            return Err(to_login_page(parts).into_response());
        };
        if let Err(too_low) = request.session.identity.require(R::RIGHT) {
            return Err(ApiError::from(too_low).into_response());
        }
        Ok(Self {
            request,
            right: PhantomData,
        })
    }
}

impl<R> Deref for LoggedIn<R> {
    type Target = PageRequest;

    fn deref(&self) -> &PageRequest {
        &self.request
    }
}

fn to_login_page(request: &Parts) -> Redirect {
    if request.method.is_safe() {
        let next = path_and_query(&request.uri);
        return Redirect::to(&links::url("/login", &[("next", next)]));
    }

    // A redirect cannot send a form again, so the log-in leads to the page that the form was on.
    let referrer = request.headers.get(header::REFERER);
    let form_page = referrer.and_then(|value| Uri::try_from(value.as_bytes()).ok());
    let next = form_page.as_ref().map_or("/", path_and_query);
    let query = [("next", next), ("notice", "nothing_done")];
    Redirect::to(&links::url("/login", &query))
}

fn path_and_query(uri: &Uri) -> &str {
    uri.path_and_query().map_or("/", |page| page.as_str())
}

/// All that a page needs to know of its request.
#[derive(Clone)]
pub struct PageRequest {
    pub admin: Admin,
    pub uri: Uri,
    pub menu: Menu,
    pub session: ConsoleSession,
}

impl PageRequest {
    pub fn new(admin: Admin, uri: Uri, menu: Menu, session: ConsoleSession) -> Self {
        Self {
            admin,
            uri,
            menu,
            session,
        }
    }

    /// Who is asking, for the record.
    pub fn operator(&self) -> Operator {
        self.session.operator(None)
    }

    pub fn may(&self, right: Right) -> bool {
        self.session.identity.may(right)
    }

    /// The query's keys that have a value.
    pub fn parameters(&self) -> BTreeMap<String, String> {
        query::read_leniently(&self.uri).unwrap_or_default()
    }

    /// Every form that is posted must have this field.
    pub fn csrf_field(&self) -> Markup {
        html! {
            input type="hidden" name="csrf" value=(self.session.csrf_token());
        }
    }

    pub fn check_csrf(&self, given: &str) -> Result<(), ApiError> {
        if secrets_match(given, &self.session.csrf_token()) {
            return Ok(());
        }
        Err(ApiError::Forbidden(
            "this form is not of your present session, so nothing was done by that click. Load its page again"
                .into(),
        ))
    }
}

/// The path if it is one of this site, or else `/`, so that a link cannot send someone elsewhere.
pub fn local_path(path: &str) -> &str {
    // Browsers read a backslash as a slash, and `//` begins the name of a host.
    let is_plain = |byte: u8| byte.is_ascii_graphic() && byte != b'\\';
    let is_local = path.starts_with('/') && !path.starts_with("//") && path.bytes().all(is_plain);
    if is_local { path } else { "/" }
}
