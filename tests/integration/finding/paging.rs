//! Nothing is cut off without a way to the rest.

use serde_json::json;

use super::{api, assert_says, column, content, link, printed};
use crate::support::App;
use crate::support::orders::paid_for;
use crate::support::stripe::{paid, refunded};

#[tokio::test]
async fn a_payment_with_over_200_events_leads_to_its_oldest() {
    let app = App::start().await;
    app.expect_order("o-1", 1000).await;
    app.deliver([paid_for("o-1", "pi_1", 1000)]).await;
    let refunds = (0..200).map(|n| refunded("pi_1", &format!("re_{n}"), 1).to_string());
    app.flood(refunds).await;
    app.settle().await;

    let (_, payment) = api(&app, "payments/pi_1").await;
    assert_eq!(
        payment["refunds_and_disputes"].as_array().unwrap().len(),
        200
    );
    let cursor = payment["older"]["events"].as_str().unwrap();
    let (_, rest) = api(&app, &format!("events?payment=pi_1&cursor={cursor}")).await;
    assert_eq!(
        column(&rest["items"], "event_type"),
        json!(["charge.succeeded"])
    );

    let page = content(&app, "/search?q=pi_1").await;
    let older = content(&app, &link(&page, "Older events of pi_1")).await;
    assert!(
        older.contains("charge.succeeded") && !older.contains("refund.created"),
        "{older}"
    );

    let text = printed(&app, &["payments", "show", "pi_1"]).await;
    let (_, after) = text.split_once("There may be more: hookledger ").unwrap();
    let command: Vec<&str> = after.lines().next().unwrap().split(' ').collect();
    assert_says(&printed(&app, &command).await, &["charge.succeeded"]);

    let order = content(&app, "/search?q=o-1").await;
    let all_events = content(&app, &link(&order, "Older events are left out")).await;
    assert_says(&all_events, &["refund.created", "Older →"]);
}

#[tokio::test]
async fn a_search_for_text_goes_on_past_100_000_events() {
    let app = App::start().await;
    app.deliver([paid("pi_needle", 100)]).await;
    let newer_events_without_bodies = "
        INSERT INTO hookledger.events
            (id, body_id, quiet, provider, account, mode, event_id, endpoint, source, content_hash)
        SELECT n, n, false, 'stripe', 'default', 'test', 'filler_' || n, 'shop', 'webhook', ''
        FROM generate_series(1001, 101000) n";
    app.db.execute(newer_events_without_bodies).await;

    let (_, first) = api(&app, "events?text=needle").await;
    assert_eq!(first["items"], json!([]));
    let cursor = first["cursor"].as_str().unwrap();
    let (_, last) = api(&app, &format!("events?text=needle&cursor={cursor}")).await;
    assert_eq!(column(&last["items"], "id"), json!([1]));
    assert_eq!(last["cursor"], json!(null));

    let listed = app
        .cli(&["events", "list", "--text=needle", "--json"])
        .await;
    assert_says(&listed.stderr, &[&format!("--before {cursor}")]);

    for (path, onward) in [
        ("/events?text=needle", "Older →"),
        ("/search?q=needle", "Search older events"),
    ] {
        let page = content(&app, path).await;
        assert_says(&content(&app, &link(&page, onward)).await, &["pi_needle"]);
    }
}
