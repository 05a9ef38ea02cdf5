//! The HTML document around any content.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

use crate::http::admin::error::ApiError;

/// What a handler of the console returns. [`every_page`](super::every_page) makes a page of the error.
pub type PageResult = Result<Response, ApiError>;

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

/// Why something was not done, shown prominently.
pub fn alert(cause: &str) -> Markup {
    html! { p .notice.bad role="alert" { (sentence(cause)) } }
}

/// An error's text, with a capital letter and a full stop.
fn sentence(text: &str) -> Markup {
    html! {
        span .sentence { (text) "." }
    }
}
