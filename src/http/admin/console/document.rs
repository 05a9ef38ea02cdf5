//! The HTML document around any content, and the page that tells of a failure.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

use crate::http::admin::error::ApiError;

/// What a handler of the console returns.
pub type PageResult = Result<Response, PageError>;

pub fn document(status: StatusCode, title: &str, body: Markup) -> Response {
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
    (status, Html(page.into_string())).into_response()
}

pub struct PageError {
    pub status: StatusCode,
    pub message: String,
}

impl<E: Into<ApiError>> From<E> for PageError {
    fn from(error: E) -> Self {
        let error = error.into();
        Self {
            status: error.status(),
            message: error.to_string(),
        }
    }
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        let title = self.status.canonical_reason().unwrap_or_default();
        let body = html! {
            main .narrow {
                h1 { (title) }
                p .sentence { (self.message) "." }
                p {
                    a href="/" { "Back to the overview" }
                }
            }
        };
        document(self.status, title, body)
    }
}
