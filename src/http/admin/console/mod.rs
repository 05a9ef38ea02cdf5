//! The console: pages made on the server, with no script and nothing loaded from elsewhere.

mod acting;
mod details;
mod lists;
mod overview;
mod parts;
mod rows;
mod visit;

use axum::Router;
use axum::http::header;
use axum::routing::{get, post};

use super::Port;

const ICON: &str = r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><rect width="16" height="16" rx="4" fill="#2457d6"/><path d="M4 8.5l2.7 2.7L12 5.5" fill="none" stroke="#fff" stroke-width="2"/></svg>"##;

pub fn routes() -> Router<Port> {
    Router::new()
        .route("/", get(overview::page))
        .route("/search", get(lists::search))
        .route("/events", get(lists::events))
        .route("/events/{id}", get(details::event))
        .route("/payments", get(lists::payments))
        .route("/payments/{id}", get(details::payment))
        .route("/dead-letters", get(lists::dead_letters))
        .route("/conflicts", get(lists::conflicts))
        .route("/conflicts/{id}", get(details::conflict))
        .route("/mismatches", get(lists::mismatches))
        .route("/deliveries", get(lists::deliveries))
        .route("/deliveries/{id}", get(details::delivery))
        .route("/refusals", get(lists::refusals))
        .route("/actions", get(lists::actions))
        .route("/act", post(acting::act))
        .route("/login", get(visit::login_page).post(visit::log_in))
        .route("/logout", post(visit::log_out))
        .route(
            "/console.css",
            get((
                [(header::CONTENT_TYPE, "text/css; charset=utf-8")],
                include_str!("console.css"),
            )),
        )
        .route(
            "/icon.svg",
            get(([(header::CONTENT_TYPE, "image/svg+xml")], ICON)),
        )
}
