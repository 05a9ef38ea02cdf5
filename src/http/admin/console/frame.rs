//! The header and the menu around every page behind the log-in.

use axum::http::StatusCode;
use axum::response::Response;
use maud::{Markup, html};

use super::document::document;
use super::request::PageRequest;

pub fn framed(request: &PageRequest, title: &str, content: Markup) -> Response {
    let identity = &request.session.identity;
    let body = html! {
        a .skip href="#content" { "Skip to the content" }
        header {
            a .brand href="/" {
                img src="/icon.svg" alt="" width="20" height="20";
                "Hookledger"
            }
            form role="search" action="/search" {
                input type="search" name="q" aria-label="Search"
                    placeholder="Any ID, reference or text" required;
            }
            form method="post" action="/logout" {
                (request.csrf_field())
                span .hint { (identity.name) " · " (identity.role) " " }
                button .quiet { "Log out" }
            }
            (request.menu.links(request.uri.path(), identity))
        }
        main #content {
            h1 { (title) }
            (content)
        }
    };
    document(StatusCode::OK, title, body)
}
