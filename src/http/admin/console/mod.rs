//! The console: pages made on the server, with no script and nothing loaded from elsewhere.
//! maud escapes all text.

mod action;
mod advice;
mod buttons;
mod cells;
mod charts;
mod customers;
mod details;
mod document;
mod effects;
mod filters;
mod frame;
mod lists;
mod login;
mod menu;
mod money;
mod overview;
mod pages;
mod paid;
mod request;
mod search;
mod session_cookie;
mod tables;
mod timeline;

use std::sync::Arc;

use axum::http::header;
use axum::routing::{MethodRouter, get, post};
use axum::{Extension, Router};

use super::state::AdminState;
use menu::Menu;

const STYLES: &str = include_str!("console.css");
const ICON: &str = include_str!("icon.svg");

pub fn routes() -> Router<AdminState> {
    let pages = pages::all();
    pages
        .router
        .route("/act", post(action::preview_or_perform))
        .route("/login", get(login::page).post(login::log_in))
        .route("/logout", post(login::log_out))
        .route("/console.css", file("text/css; charset=utf-8", STYLES))
        .route("/icon.svg", file("image/svg+xml", ICON))
        .route_layer(Extension(Menu(Arc::from(pages.menu))))
}

fn file(content_type: &'static str, content: &'static str) -> MethodRouter<AdminState> {
    get(([(header::CONTENT_TYPE, content_type)], content))
}
