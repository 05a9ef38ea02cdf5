//! The header and the menu around every page behind the log-in.

use axum::http::StatusCode;
use axum::response::Response;
use maud::{Markup, html};

use super::document::document;
use super::request::{Menu, MenuEntry, PageRequest};

pub fn framed(request: &PageRequest, title: &str, content: Markup) -> Response {
    let Menu(menu) = &request.menu;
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
                button .quiet { "Log out" }
            }
            nav aria-label="Sections" {
                @for entry in menu.iter() {
                    (menu_link(entry, request.uri.path()))
                }
            }
        }
        main #content {
            h1 { (title) }
            (content)
        }
    };
    document(StatusCode::OK, title, body)
}

fn menu_link(entry: &MenuEntry, current_path: &str) -> Markup {
    // A list's entry stays marked on the pages of its details.
    let is_current = if entry.path == "/" {
        current_path == "/"
    } else {
        current_path.starts_with(&entry.path)
    };
    html! {
        a href=(entry.path) aria-current=[is_current.then_some("page")] { (entry.title) }
    }
}
