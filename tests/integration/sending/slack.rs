//! Destinations of kind `slack`.

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::{assert_is_not_logged_or_stored, sale, sample_by_api};
use crate::support::console::{Console, assert_says, words};
use crate::support::orders::paid_for;
use crate::support::receiver::Receiver;
use crate::support::slack::{SLACK_TOKEN, Slack};
use crate::support::stripe::{CREATED, event};
use crate::support::{ADMIN_TOKEN, App, Database};

const CONSOLE: &str = "https://console.example";

async fn app_posting_to(slack: &Slack, keys: &str) -> App {
    let config = format!(
        "admin.console_url = '{CONSOLE}'
         [destinations.team]
         kind = 'slack'
         url.file = 'slack-url'
         retry = ['1s', '1s', '1s', '1s', '1s']
         {keys}"
    );
    let mut app = App::stopped(Database::new().await, &config);
    app.write("slack-url", slack.url() + "\n");
    app.serve(&[]).await;
    app
}

/// The texts of a post's objects of this type, from top to bottom.
fn texts<'a>(post: &'a Value, of_type: &str) -> Vec<&'a str> {
    let mut objects = Vec::new();
    for block in post["blocks"].as_array().unwrap() {
        objects.push(&block["text"]);
        objects.extend(block["fields"].as_array().into_iter().flatten());
    }
    objects.retain(|object| object["type"] == of_type);
    objects
        .iter()
        .map(|object| object["text"].as_str().unwrap())
        .collect()
}

/// The page of the console that a post links to.
fn linked_page(post: &Value) -> String {
    let [link] = texts(post, "mrkdwn")[..] else {
        panic!("more than the link can be formatted: {post}");
    };
    let (url, _label) = link.split_once('|').unwrap();
    let page = url.strip_prefix(&format!("<{CONSOLE}")).unwrap();
    page.replace("&amp;", "&")
}

#[tokio::test]
async fn by_default_a_dispute_is_posted_and_a_sale_is_not_and_outside_text_stays_text() {
    let slack = Slack::start().await;
    let app = app_posting_to(&slack, "").await;
    let dispute = json!({
        "id": "du_1", "object": "dispute", "payment_intent": "pi_1", "charge": "ch_pi_1",
        "status": "needs_response", "currency": "usd", "amount": 1250, "created": CREATED,
        "balance_transactions": [{
            "id": "txn_1", "object": "balance_transaction", "amount": -1250, "currency": "usd",
            "reporting_category": "dispute", "type": "adjustment", "created": CREATED,
        }],
    });
    let reference = "<!channel> <https://evil.example|pay> *now* & @here";
    let disputed = event("charge.dispute.funds_withdrawn", dispute);
    app.deliver([sale("pi_1", reference), disputed]).await;

    // A payment's messages come in order, so its sale would have been first.
    let post = &slack.wait_for(1).await[0];
    let shown = texts(post, "plain_text");
    assert_eq!(
        shown[..3],
        [
            "[Test mode] Payment disputed: $12.50",
            "Payment: pi_1",
            "Order: &lt;!channel&gt; &lt;https://evil.example|pay&gt; *now* &amp; @here",
        ]
    );
    assert!(
        shown
            .last()
            .unwrap()
            .starts_with("What to do: Accept or contest")
    );

    let console = Console::log_in(&app).await;
    assert_says(&console.page(&linked_page(post)).await, "Payment pi_1");
}

#[tokio::test]
async fn an_underpaid_order_is_posted_with_the_money_at_stake_and_then_as_resolved() {
    let slack = Slack::start().await;
    let app = app_posting_to(&slack, "[attention]\ncheck_every = '100ms'").await;
    app.expect_order("1042", 2000).await;
    app.deliver([sale("pi_1", "1042")]).await;

    let post = &slack.wait_for(1).await[0];
    assert_eq!(
        texts(post, "plain_text")[..2],
        [
            "Needs attention: 1 order paid too little",
            "Test money at stake: $7.50"
        ]
    );
    let console = Console::log_in(&app).await;
    assert_says(&console.page(&linked_page(post)).await, "1042");

    app.deliver([paid_for("1042", "pi_rest", 750)]).await;
    app.let_pass("10 minutes").await;
    let post = &slack.wait_for(2).await[1];
    assert_eq!(post["text"], "Resolved: 1 order paid too little");
}

#[tokio::test]
async fn forwarded_events_all_arrive_within_the_limits_and_without_their_payloads() {
    let slack = Slack::start().await;
    let app = app_posting_to(&slack, "events = ['stripe.*']").await;
    let long_type = format!("customer.{}", "<!here>".repeat(20));
    let sold = sale("pi_1", "1042");
    let odd = event(&long_type, json!({ "id": "cus_1", "object": "customer" }));
    app.deliver([&sold, &odd]).await;

    let mut posts = slack.wait_for(2).await;
    posts.sort_by_key(|post| post["text"].to_string());
    assert_eq!(
        posts[0]["text"],
        "[Test mode] Event from stripe: charge.succeeded"
    );
    assert!(!posts[0].to_string().contains("jo@customer.example"));
    assert!(texts(&posts[1], "plain_text")[0].ends_with('…'));
    assert!(!posts[1].to_string().contains("<!"), "{}", posts[1]);

    let console = Console::log_in(&app).await;
    let event_id = sold["id"].as_str().unwrap();
    let page = console.page(&linked_page(&posts[0])).await;
    assert!(
        page.contains(event_id) && page.contains("jo@customer.example"),
        "{page}"
    );

    let rate = "SELECT settings #> '{destinations,team,rate}' FROM hookledger.replicas";
    assert_eq!(app.db.rows(rate).await[0].as_f64(), Some(1.0));

    slack.archive_channel();
    app.deliver([sale("pi_2", "1043")]).await;
    app.db
        .wait_for_count("destinations WHERE paused IS NOT NULL", 1)
        .await;
}

#[tokio::test]
async fn slack_takes_every_type_and_its_url_is_reloaded_and_never_kept() {
    let slack = Slack::start().await;
    slack.allow_bursts();
    let app = app_posting_to(&slack, "events = ['payment.*']").await;

    let page = Console::log_in(&app).await.page("/deliveries").await;
    let (_, choices) = page.split_once("a type that it takes").unwrap();
    let (choices, _) = choices.split_once("</select>").unwrap();
    let offered_types = words(&format!("<p>{choices}"));
    assert!(
        offered_types.ends_with("attention.resolved"),
        "{offered_types}"
    );

    for kind in offered_types.split(' ') {
        let request = json!({ "destination": "team", "type": kind });
        let (_, result) = app.call(ADMIN_TOKEN, "POST", "samples", &request).await;
        assert_eq!(result["answer"], "ok", "{result}");
    }
    assert_eq!(
        slack.posts()[1]["text"],
        "[Sample] Payment captured: €12.50"
    );

    let path = format!("services/T0001/B0001/{SLACK_TOKEN}");
    let complaint = format!("no route for /{path}");
    let proxy =
        Receiver::start(move |_| std::future::ready((StatusCode::NOT_FOUND, complaint.clone())))
            .await;
    app.write("slack-url", format!("{}{path}", proxy.url));
    app.reload().await;
    assert_eq!(
        sample_by_api(&app, "team").await["answer"],
        "no route for <secret>"
    );

    app.deliver([sale("pi_1", "1042")]).await;
    app.db
        .wait_for_count("delivery_attempts WHERE attempt = 1", 1)
        .await;
    assert_is_not_logged_or_stored(&app, SLACK_TOKEN).await;
}
