//! The console: pages made on the server, with no script and nothing loaded from elsewhere.
//! maud escapes all text.

mod access;
mod action;
mod advice;
mod backfill;
mod balances;
mod bank;
mod buttons;
mod cells;
mod charts;
mod cookies;
mod customers;
mod details;
mod document;
mod effects;
mod every_page;
mod fees;
mod filters;
mod frame;
mod lists;
mod login;
mod login_page;
mod menu;
mod money;
mod months;
mod overview;
mod pages;
mod paid;
mod positions;
mod preview_page;
mod request;
mod samples;
mod search;
mod sign_on;
mod tables;
mod ticket;
mod timeline;

use std::sync::Arc;

use axum::http::header;
use axum::{Extension, Router, middleware};

use super::auth::Anyone;
use super::deadline::read_in_time;
use super::routing::Routes;
use super::state::AdminState;
use crate::config::CALLBACK_PATH;
use menu::Menu;
pub use ticket::login_link;

const STYLES: &str = include_str!("console.css");
const ICON: &str = include_str!("icon.svg");

pub fn router(state: &AdminState) -> Router<AdminState> {
    let menu = Menu(Arc::from(pages::all().menu));
    routes()
        .into_router()
        .fallback(every_page::unknown_page)
        .layer(middleware::from_fn(read_in_time))
        .layer(middleware::from_fn_with_state(
            state.clone(),
            every_page::serve,
        ))
        .layer(Extension(menu))
        .merge(files().into_router())
}

pub fn routes() -> Routes {
    pages::all()
        .routes
        .post("/act", action::make_preview)
        .get("/previews/{id}", action::show)
        .post("/previews/{id}", action::confirm)
        .post(backfill::PATH, backfill::preview)
        .post(bank::IMPORTS_PATH, bank::upload)
        .post(bank::SUGGESTIONS_PATH, bank::match_by_hand)
        .post(samples::PATH, samples::send)
        .post("/tokens", access::create_token)
        .get("/login", login::page)
        .post("/login", login::log_in)
        .get(login_page::SIGN_ON_PATH, sign_on::begin)
        .get(CALLBACK_PATH, sign_on::finish)
        .post("/logout", login::log_out)
}

/// These need no session, so a page that tells of an outage has them too.
pub fn files() -> Routes {
    let styles = async |_: Anyone| ([(header::CONTENT_TYPE, "text/css; charset=utf-8")], STYLES);
    let icon = async |_: Anyone| ([(header::CONTENT_TYPE, "image/svg+xml")], ICON);
    Routes::default()
        .get("/console.css", styles)
        .get("/icon.svg", icon)
}
