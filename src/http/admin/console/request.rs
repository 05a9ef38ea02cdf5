//! A request by someone who is logged in. Anyone else is sent to the log-in page.

use std::collections::BTreeMap;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::response::Redirect;
use maud::{Markup, html};

use super::document::PageError;
use super::menu::Menu;
use super::session_cookie;
use crate::http::admin::auth::{self, ConsoleSession};
use crate::http::admin::query;
use crate::http::admin::state::{Admin, AdminState};
use crate::views::links;

/// A page's handler takes this as its first argument, which is what keeps strangers out.
pub struct PageRequest {
    pub admin: Admin,
    pub uri: Uri,
    pub menu: Menu,
    session: ConsoleSession,
}

impl FromRequestParts<AdminState> for PageRequest {
    type Rejection = Redirect;

    async fn from_request_parts(request: &mut Parts, state: &AdminState) -> Result<Self, Redirect> {
        let Ok(admin) = Admin::from_request_parts(request, state).await;
        let Some(session) = session_cookie::read(&admin, &request.headers) else {
            return Err(to_login_page(request));
        };
        Ok(Self {
            admin,
            uri: request.uri.clone(),
            menu: request.extensions.get().cloned().unwrap_or_default(),
            session,
        })
    }
}

fn to_login_page(request: &Parts) -> Redirect {
    // A form cannot be sent again by a redirect, so that log-in leads to the overview.
    let next = match request.uri.path_and_query() {
        Some(page) if request.method.is_safe() => page.as_str(),
        _ => "/",
    };
    Redirect::to(&links::url("/login", &[("next", next)]))
}

impl PageRequest {
    /// The name that was given at the log-in.
    pub fn operator_name(&self) -> &str {
        &self.session.name
    }

    /// The query's keys that have a value.
    pub fn parameters(&self) -> BTreeMap<String, String> {
        query::read_leniently(&self.uri).unwrap_or_default()
    }

    /// Every form that is posted must have this field.
    pub fn csrf_field(&self) -> Markup {
        html! {
            input type="hidden" name="csrf" value=(self.session.csrf);
        }
    }

    pub fn check_csrf(&self, given: &str) -> Result<(), PageError> {
        if auth::secrets_match(given, &self.session.csrf) {
            return Ok(());
        }
        Err(PageError {
            status: StatusCode::FORBIDDEN,
            message: "this form did not come from your session. Load the page again".into(),
        })
    }
}

/// The path if it is one of this site, or else `/`, so that a link cannot send someone elsewhere.
pub fn local_path(path: &str) -> &str {
    // Browsers read a backslash as a slash, and `//` begins the name of a host.
    let is_plain = |byte: u8| byte.is_ascii_graphic() && byte != b'\\';
    let is_local = path.starts_with('/') && !path.starts_with("//") && path.bytes().all(is_plain);
    if is_local { path } else { "/" }
}
