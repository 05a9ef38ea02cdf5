//! Logging in, and the frame around every page.

use axum::Form;
use axum::extract::{FromRef, FromRequestParts, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use maud::{DOCTYPE, Markup, html};
use serde::Deserialize;

use crate::http::admin::auth::{self, SESSION_SECONDS, Session};
use crate::http::admin::{Admin, ApiError, Port, query};

const COOKIE: &str = "hookledger_session";
const SECTIONS: [(&str, &str); 9] = [
    ("/", "Overview"),
    ("/events", "Events"),
    ("/payments", "Payments"),
    ("/dead-letters", "Dead letters"),
    ("/conflicts", "Conflicts"),
    ("/mismatches", "Mismatches"),
    ("/deliveries", "Deliveries"),
    ("/refusals", "Refusals"),
    ("/actions", "Actions"),
];

/// A request by someone who is logged in.
pub struct Visit {
    pub admin: Admin,
    pub uri: Uri,
    pub(super) session: Session,
}

pub struct PageError(pub StatusCode, pub String);

pub type Shown = Result<Response, PageError>;

impl<E: Into<ApiError>> From<E> for PageError {
    fn from(error: E) -> Self {
        let error = error.into();
        Self(error.status(), error.to_string())
    }
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        let title = self.0.canonical_reason().unwrap_or_default();
        let page = html! { main .narrow { h1 { (title) } p .sentence { (self.1) "." } p { a href="/" { "Back to the overview" } } } };
        document(self.0, title, page)
    }
}

fn document(status: StatusCode, title: &str, body: Markup) -> Response {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Hookledger" }
                link rel="stylesheet" href="/console.css";
                link rel="icon" href="/icon.svg";
            }
            body { (body) }
        }
    };
    (status, axum::response::Html(page.into_string())).into_response()
}

impl FromRequestParts<Port> for Visit {
    type Rejection = Redirect;

    async fn from_request_parts(parts: &mut Parts, port: &Port) -> Result<Self, Redirect> {
        let admin = Admin::from_ref(port);
        let cookies = parts
            .headers
            .get_all(header::COOKIE)
            .iter()
            .filter_map(|value| value.to_str().ok())
            .flat_map(|all| all.split(';'));
        let mut tickets =
            cookies.filter_map(|cookie| cookie.trim().strip_prefix(COOKIE)?.strip_prefix('='));
        let keys = &admin.keys;
        let session = tickets.find_map(|ticket| auth::session(keys.admin_token.as_ref()?, ticket));
        let next = parts
            .uri
            .path_and_query()
            .filter(|_| parts.method.is_safe())
            .map_or("/", |next| next.as_str());
        let session =
            session.ok_or_else(|| Redirect::to(&super::parts::url("/login", &[("next", next)])))?;
        Ok(Self {
            admin,
            uri: parts.uri.clone(),
            session,
        })
    }
}

impl Visit {
    pub fn show(&self, title: &str, content: Markup) -> Shown {
        let path = self.uri.path();
        let body = html! {
            a .skip href="#content" { "Skip to the content" }
            header {
                a .brand href="/" { img src="/icon.svg" alt="" width="20" height="20"; "Hookledger" }
                form role="search" action="/search" {
                    input type="search" name="q" aria-label="Search" placeholder="Event, payment, order or text" required;
                }
                form method="post" action="/logout" { (self.csrf_field()) button .quiet { "Log out" } }
                nav aria-label="Sections" {
                    @for (href, name) in SECTIONS {
                        a href=(href) aria-current=[(path == href || (href != "/" && path.starts_with(href))).then_some("page")] { (name) }
                    }
                }
            }
            main #content { h1 { (title) } (content) }
        };
        Ok(document(StatusCode::OK, title, body))
    }

    pub fn csrf_field(&self) -> Markup {
        html! { input type="hidden" name="csrf" value=(self.session.csrf); }
    }

    pub fn check_csrf(&self, given: &str) -> Result<(), PageError> {
        let forged = || {
            PageError(
                StatusCode::FORBIDDEN,
                "this form did not come from your session. Load the page again".into(),
            )
        };
        auth::same(given, &self.session.csrf)
            .then_some(())
            .ok_or_else(forged)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    name: String,
    token: String,
    ticket: String,
    next: String,
    csrf: String,
}

/// Only a path of this site, so that a link cannot send someone elsewhere.
pub fn local_path(path: &str) -> &str {
    let is_local = path.starts_with('/')
        && !path.starts_with("//")
        && path
            .bytes()
            .all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_local { path } else { "/" }
}

fn with_cookie(headers: &HeaderMap, ticket: &str, seconds: i64, next: &str) -> Response {
    let over_tls = headers
        .get(header::ORIGIN)
        .is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let cookie = format!(
        "{COOKIE}={ticket}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{}",
        if over_tls { "; Secure" } else { "" }
    );
    (
        [(header::SET_COOKIE, cookie)],
        Redirect::to(local_path(next)),
    )
        .into_response()
}

fn login_form(status: StatusCode, fields: &Fields) -> Response {
    let form = html! {
        main .narrow {
            h1 { "Log in to Hookledger" }
            @if status != StatusCode::OK { p .notice.bad role="alert" { "That is not the admin token." } }
            form .stacked method="post" action="/login" {
                label { "Your name, for the record of actions" input name="name" value=(fields.name) maxlength="100" autocomplete="username" required autofocus; }
                label { "Admin token" input name="token" type="password" autocomplete="current-password" required; }
                input type="hidden" name="next" value=(fields.next);
                button .primary { "Log in" }
            }
        }
    };
    document(status, "Log in", form)
}

pub async fn login_page(State(admin): State<Admin>, uri: Uri, headers: HeaderMap) -> Shown {
    let fields: Fields = query::read(&uri, |_| true)?;
    Ok(
        match admin
            .keys
            .admin_token
            .as_ref()
            .and_then(|token| auth::session(token, &fields.ticket))
        {
            Some(_) => with_cookie(&headers, &fields.ticket, SESSION_SECONDS, &fields.next),
            None => login_form(StatusCode::OK, &fields),
        },
    )
}

pub async fn log_in(
    State(admin): State<Admin>,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Response {
    let name: String = fields
        .name
        .trim()
        .chars()
        .filter(|c| !c.is_control())
        .take(100)
        .collect();
    match admin
        .keys
        .admin_token
        .as_ref()
        .filter(|token| auth::same(fields.token.trim(), token.expose()))
    {
        Some(token) => with_cookie(
            &headers,
            &auth::ticket(token, &name),
            SESSION_SECONDS,
            &fields.next,
        ),
        None => login_form(StatusCode::UNAUTHORIZED, &fields),
    }
}

pub async fn log_out(visit: Visit, headers: HeaderMap, Form(fields): Form<Fields>) -> Shown {
    visit.check_csrf(&fields.csrf)?;
    Ok(with_cookie(&headers, "", 0, "/login"))
}
