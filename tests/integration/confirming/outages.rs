//! Postgres goes away during Confirm. The page says what is known, and nothing is done twice.

use futures_util::future::join_all;
use hookledger::testkit::sandbox::Proxy;
use serde_json::json;

use super::captured;
use crate::support::console::{Console, Preview, assert_says};
use crate::support::{App, Database, eventually};

/// A dead letter worth $10, in a service that reaches Postgres through the proxy.
async fn app_behind_proxy() -> (App, Proxy) {
    let mut app = App::stopped(Database::new().await, "");
    let proxy = app.serve_behind_proxy().await;
    app.make_dead_letters(&[("pi_1", 1000)]).await;
    (app, proxy)
}

/// Confirms, and cuts Postgres off when the trigger fires. Gives the page, once Postgres is back.
async fn confirm_and_cut(
    app: &App,
    proxy: &Proxy,
    console: &Console<'_>,
    preview: &Preview,
    trigger: &str,
) -> String {
    let gate = app.db.shut_gate(trigger).await;
    let (page, ()) = tokio::join!(console.confirm(preview, "mended"), async {
        gate.reached().await;
        proxy.cut();
    });
    gate.open().await;
    restore(proxy, console).await;
    page
}

/// Asks for many pages at once, so that each connection that was cut gets noticed and replaced.
async fn restore(proxy: &Proxy, console: &Console<'_>) {
    proxy.restore();
    eventually("Postgres", || async {
        let pages_load = join_all((0..16).map(|_| console.is_logged_in())).await;
        (!pages_load.contains(&false)).then_some(())
    })
    .await;
}

#[tokio::test]
async fn before_confirm_nothing_is_done_and_the_same_form_works_later() {
    let (app, proxy) = app_behind_proxy().await;
    let console = Console::log_in(&app).await;
    let preview = console.press("/dead-letters", "Replay").await;

    proxy.cut();
    let page = console.confirm(&preview, "mended").await;
    assert_says(&page, "Postgres is unavailable");
    assert_says(
        &page,
        "This request did nothing. If you have sent it before, that one may",
    );
    assert_eq!(console.get("/console.css").await.status(), 200);

    restore(&proxy, &console).await;
    assert_says(&console.confirm(&preview, "mended").await, "capture $10.00");
    assert_eq!(captured(&app).await, json!([1000]));
}

#[tokio::test]
async fn in_the_middle_of_the_action_it_is_rolled_back_and_a_new_preview_finishes_it() {
    let (app, proxy) = app_behind_proxy().await;
    let console = Console::log_in(&app).await;
    let preview = console.press("/dead-letters", "Replay").await;

    let trigger = "BEFORE INSERT ON hookledger.ledger_transfers";
    let page = confirm_and_cut(&app, &proxy, &console, &preview, trigger).await;
    assert_says(&page, "The action may not have been done");
    assert_eq!(captured(&app).await, json!([]));
    assert_eq!(
        app.recorded("result", "action = 'replay'").await,
        json!([null])
    );

    assert_says(
        &console.page(&preview.path).await,
        "still runs or was cut off",
    );
    let again = console.press(&preview.path, "Make a new preview").await;
    assert_says(&console.confirm(&again, "mended").await, "capture $10.00");
    assert_eq!(app.transfers().await, json!([["capture", 1000]]));
}

#[tokio::test]
async fn after_the_commit_the_page_says_that_it_is_done() {
    let (app, proxy) = app_behind_proxy().await;
    let console = Console::log_in(&app).await;
    let preview = console.press("/dead-letters", "Replay").await;

    let trigger = "BEFORE UPDATE ON hookledger.actions";
    let page = confirm_and_cut(&app, &proxy, &console, &preview, trigger).await;
    assert_says(
        &page,
        "it is done: 1 event, 1 new transfer (capture $10.00)",
    );

    let again = console.press(&preview.path, "Make a new preview").await;
    assert_says(&again.page, "nothing to change");
    assert_eq!(app.transfers().await, json!([["capture", 1000]]));
}
