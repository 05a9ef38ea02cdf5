//! What surrounds every page: finding the session, and making a page of any failure.

use axum::Extension;
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use maud::html;

use super::cookies;
use super::document::{alert, document};
use super::frame::framed;
use super::menu::Menu;
use super::request::PageRequest;
use crate::db;
use crate::domain::secret::Secret;
use crate::http::admin::error::{ApiError, Cause};
use crate::http::admin::state::Admin;
use crate::services::access::sessions::{self, ConsoleSession};

/// It may be a form that is sent again, and nothing is known of the first time.
const NOTHING_DONE: &str = ". This request did nothing. If you have sent it before, that one may \
                            have been done, and its page will say so later";

/// Each costs a query.
const MOST_COOKIES_TRIED: usize = 3;

/// The console's middleware. Someone who is logged in has a [`PageRequest`] from here on.
pub async fn serve(
    admin: Admin,
    Extension(menu): Extension<Menu>,
    mut request: Request,
    next: Next,
) -> Response {
    if request.uri().path().starts_with("/api/") {
        return next.run(request).await;
    }
    let is_form = !request.method().is_safe();

    let session = match find_session(&admin, request.headers()).await {
        Ok(session) => session,
        Err(error) => {
            let error = ApiError::from(error);
            let consequence = if is_form { NOTHING_DONE } else { "" };
            return error_page(None, error.status(), &format!("{error}{consequence}"));
        }
    };
    let uri = request.uri().clone();
    let logged_in = session.map(|session| PageRequest::new(admin, uri, menu, session));

    if is_form && comes_from_another_site(request.headers()) {
        let cause = "this form came from another site, so nothing was done";
        return error_page(logged_in.as_ref(), StatusCode::FORBIDDEN, cause);
    }
    if let Some(logged_in) = &logged_in {
        request.extensions_mut().insert(logged_in.clone());
    }

    let answer = next.run(request).await;
    match cause_of_bare_failure(&answer) {
        Some(cause) => error_page(logged_in.as_ref(), answer.status(), cause),
        None => answer,
    }
}

pub async fn unknown_page(uri: Uri) -> ApiError {
    ApiError::NotFound(format!("page or route {}", uri.path()))
}

async fn find_session(admin: &Admin, headers: &HeaderMap) -> db::Result<Option<ConsoleSession>> {
    let values = cookies::SESSION.values(headers);
    for value in values.into_iter().take(MOST_COOKIES_TRIED) {
        let session = sessions::find(&admin.context, &admin.keys, Secret::new(value)).await?;
        if session.is_some() {
            return Ok(session);
        }
    }
    Ok(None)
}

/// A CSRF token guards the forms of a session. This also guards the log-in, which has none yet.
fn comes_from_another_site(headers: &HeaderMap) -> bool {
    headers
        .get("sec-fetch-site")
        .is_some_and(|site| site == "cross-site" || site == "same-site")
}

/// `None` if the answer is a success, or a page already.
fn cause_of_bare_failure(answer: &Response) -> Option<&str> {
    let has_failed = answer.status().is_client_error() || answer.status().is_server_error();
    let content_type = answer.headers().get(header::CONTENT_TYPE);
    let is_page = content_type.is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    if !has_failed || is_page {
        return None;
    }

    match answer.extensions().get() {
        Some(Cause(cause)) => Some(cause),
        // axum itself has refused the method, the path or the form.
        None => Some("this address or form is not one that the console knows"),
    }
}

fn error_page(logged_in: Option<&PageRequest>, status: StatusCode, cause: &str) -> Response {
    let title = match status {
        StatusCode::FORBIDDEN => "Not allowed",
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::CONFLICT => "That cannot be done",
        status if status.is_client_error() => "That was not understood",
        _ => "That did not work",
    };
    let content = html! {
        (alert(cause))
        p {
            @if status.is_server_error() {
                "Load the page again in a moment, or go "
            } @else {
                "Use your browser's Back button, or go "
            }
            a href="/" { "to the first page" } "."
        }
    };

    let Some(logged_in) = logged_in else {
        let body = html! {
            main .narrow {
                h1 { (title) }
                (content)
            }
        };
        return document(status, title, body);
    };
    (status, framed(logged_in, title, content)).into_response()
}
