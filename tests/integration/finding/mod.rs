//! Finding things and reading about them, in the console, the API and the commands.

mod advice;
mod filters;
mod first_pages;
mod paging;
mod search;
mod timeline;

use serde_json::Value;

use crate::support::console::Console;
use crate::support::{ADMIN_TOKEN, App};

async fn api(app: &App, path: &str) -> (u16, Value) {
    app.read(ADMIN_TOKEN, path).await
}

/// The output of a command that succeeds.
async fn printed(app: &App, args: &[&str]) -> String {
    app.cli(args).await.success().stdout
}

/// A page of the console, without the header and the menu.
async fn content(app: &App, path: &str) -> String {
    let page = Console::log_in(app).await.page(path).await;
    let (_, content) = page.split_once("<main").unwrap();
    content.to_owned()
}

fn query(key: &str, value: &str) -> String {
    serde_urlencoded::to_string([(key, value)]).unwrap()
}

/// Where the page's link with this text leads.
#[track_caller]
fn link(page: &str, text: &str) -> String {
    let (before, _) = page.split_once(&format!("\">{text}")).expect(page);
    let (_, href) = before.rsplit_once("href=\"").unwrap();
    href.replace("&amp;", "&")
}

fn column(rows: &Value, key: &str) -> Value {
    let rows = rows.as_array().unwrap();
    rows.iter().map(|row| row[key].clone()).collect()
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase}: {text}");
    }
}

#[track_caller]
fn assert_says_in_order(text: &str, phrases: &[&str]) {
    let mut rest = text;
    for phrase in phrases {
        let Some((_, after)) = rest.split_once(phrase) else {
            panic!("{phrase} is missing or too early: {text}");
        };
        rest = after;
    }
}
