//! What an operator does about billing: erasing, auditing one thing, and watching the figures.

use hookledger::testkit::provider::Dialect;
use serde_json::{Value, json};

use super::asking::{billing_app, canceled_life, happens};
use super::pages::with_a_subscriber;
use crate::support::billing::{checkout, subscription_event};
use crate::support::console::{Console, assert_says};
use crate::support::provider::Provider;
use crate::support::stripe::with;
use crate::support::{App, Database, Finished};

/// What each event without a body is filed under.
async fn erased(app: &App) -> Value {
    let select = "SELECT payment_id FROM hookledger.inbox WHERE body IS NULL ORDER BY id";
    app.db.rows(select).await
}

#[tokio::test]
async fn erasing_takes_the_bodies_that_tell_of_one_thing_and_leaves_its_state() {
    let app = with_a_subscriber("").await;
    let before = app.subscription("sub_1").await;
    let mut with_invoice = checkout("sub_2", "user-2");
    with_invoice["data"]["object"]["invoice"] = json!("in_2");
    app.deliver([with_invoice]).await;

    app.cli(&["erase", "--invoice=in_2"]).await.success();
    assert_eq!(erased(&app).await, json!(["in_2", "sub_2"]));

    let erasure = app.json(&["erase", "--subscription=sub_1"]).await;
    assert_eq!(erasure["bodies_removed"], 3);
    assert_eq!(app.subscription("sub_1").await, before);
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn erasing_a_paypal_subscription_takes_paypals_copies_of_its_events_too() {
    let paypal = Dialect::PayPal;
    let provider = Provider::start().await;
    let app = billing_app(&provider, paypal, "").await;
    let truth = happens(&app, &provider, paypal, &canceled_life(paypal, 0, 600)).await;
    let id = &truth.subscription.subscription_id;
    let with_its_snapshot = format!(
        "inbox WHERE convert_from(body, 'UTF8') LIKE '%BILLING.SUBSCRIPTION.%'
                 AND convert_from(body, 'UTF8') LIKE '%{id}%'"
    );
    let copies = format!("{with_its_snapshot} AND source = 'lookup'");
    assert_ne!(app.db.count(&copies).await, 0);

    app.cli(&["erase", "--subscription", id]).await.success();
    assert_eq!(app.db.count(&with_its_snapshot).await, 0);
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn erasing_waits_for_an_event_that_names_the_subscription_and_is_not_applied() {
    let mut app = with_a_subscriber("").await;
    app.serve(&["--role=intake"]).await;
    let queued = subscription_event(50, "sub_1", "canceled");
    assert_eq!(app.post("shop", queued.to_string()).await, 200);

    let refused = app.cli(&["erase", "--subscription=sub_1"]).await;
    assert!(refused.stderr.contains("is processing"), "{refused:?}");
    assert_eq!(erased(&app).await, json!([]));
}

#[tokio::test]
async fn erasing_refuses_an_id_of_another_kind_or_of_two_accounts() {
    let app = with_a_subscriber("").await;
    let at_a_seller = with(
        subscription_event(0, "sub_1", "active"),
        json!({"account": "acct_1"}),
    );
    app.deliver([at_a_seller]).await;

    for (flag, problem) in [
        ("--subscription=pi_1", "subscription pi_1"),
        ("--invoice=sub_2", "invoice sub_2"),
        ("--invoice=in_none", "invoice in_none"),
        ("--subscription=sub_1", "names several"),
    ] {
        let refused = app.cli(&["erase", flag]).await;
        assert!(
            refused.code == 1 && refused.stderr.contains(problem),
            "{refused:?}"
        );
    }
    assert_eq!(erased(&app).await, json!([]));

    let chosen = ["erase", "--subscription=sub_1", "--account=default/acct_1"];
    assert_eq!(app.json(&chosen).await["bodies_removed"], 1);
}

#[tokio::test]
async fn the_buttons_on_a_subscriptions_page_act_on_that_subscription() {
    let app = with_a_subscriber("").await;
    let console = Console::log_in(&app).await;
    let path = "/search?q=sub_2";

    // The endpoint has no API to ask.
    let refusal = console.follow(console.click(path, "Look up").await).await;
    assert_says(&refusal, "billing = true");

    for (button, result) in [
        ("Derive again", "nothing to change"),
        ("Erase the bodies", "1 body removed"),
    ] {
        let preview = console.press(path, button).await;
        assert_says(&console.confirm(&preview, "asked").await, result);
    }
    assert_eq!(erased(&app).await, json!(["sub_2"]));
}

#[tokio::test]
async fn one_subscription_or_invoice_is_audited_and_rebuilt_by_itself() {
    let app = with_a_subscriber("").await;
    let damage = "UPDATE hookledger.billing_records SET customer_id = 'cus_wrong'
                  WHERE entity_id IN ('sub_2', 'in_2')";
    app.db.execute(damage).await;

    for (noun, id) in [("subscription", "sub_2"), ("invoice", "in_2")] {
        let flag = format!("--{noun}={id}");
        assert_eq!(app.cli(&["audit", &flag]).await.code, 1, "{flag}");

        let rebuilt = app.cli(&["rebuild", &flag]).await.success().stdout;
        assert!(
            rebuilt.contains(&format!("1 {noun} corrected")),
            "{rebuilt}"
        );
        let audited = app.cli(&["audit", &flag]).await.success().stdout;
        assert!(audited.contains(&format!("1 {noun}")), "{audited}");
    }

    let unknown = app.cli(&["audit", "--invoice=in_none"]).await;
    assert!(
        unknown.stderr.contains("there is no invoice in_none"),
        "{unknown:?}"
    );
}

#[tokio::test]
async fn the_metrics_count_subscriptions_and_unsettled_invoices_as_they_change() {
    let app = with_a_subscriber("").await;
    let wait_for = async |name: &str, status: &str, expected: f64| {
        let series = format!(r#"{name}{{status="{status}",mode="test"}}"#);
        app.wait_for_metric(&series, |count| count == expected)
            .await;
    };
    wait_for("subscriptions", "past_due", 1.0).await;
    wait_for("subscriptions", "active", 0.0).await;
    wait_for("unsettled_invoices", "open", 1.0).await;

    app.deliver([subscription_event(50, "sub_1", "active")])
        .await;
    wait_for("subscriptions", "active", 1.0).await;
}

#[tokio::test]
async fn an_upgrade_that_is_still_reading_shows_its_progress_and_is_no_fault() {
    // Without a worker, it stays where it is.
    let mut app = App::stopped(Database::new().await, "");
    app.db
        .execute("INSERT INTO hookledger.billing_upgrade VALUES (250, 1000)")
        .await;
    app.serve(&["--role=intake"]).await;

    let status = app.cli(&["status"]).await.success().stdout;
    assert!(status.contains("25% done"), "{status}");
    let overview = Console::log_in(&app).await.page("/").await;
    assert!(overview.contains("25% done") && overview.contains("Nothing needs attention"));

    let refused = app.cli(&["erase", "--subscription=sub_1"]).await;
    assert!(
        refused.stderr.contains("upgrade is still reading"),
        "{refused:?}"
    );
}

#[tokio::test]
async fn a_reader_lists_subscriptions_and_invoices_and_shows_a_customer() {
    let mut app = App::stopped(Database::in_own_cluster().await, "");
    app.serve(&[]).await;
    app.deliver([subscription_event(0, "sub_1", "active")])
        .await;
    app.db
        .execute(include_str!("../../../deploy/roles.sql"))
        .await;
    let engineer = "CREATE ROLE engineer LOGIN PASSWORD 'engineer' IN ROLE hookledger_reader";
    app.db.execute(engineer).await;
    let mut url: url::Url = app.db.url().parse().unwrap();
    url.set_username("engineer").unwrap();
    url.set_password(Some("engineer")).unwrap();

    for words in [
        "subscriptions list --customer cus_1",
        "subscriptions show sub_1",
        "invoices list --subscription sub_1",
        "payments list --customer cus_1 --subscription sub_1 --invoice in_1",
        "customers show cus_1",
    ] {
        let mut command = app.command(&Vec::from_iter(words.split(' ')));
        command.env("DATABASE_URL", url.as_str());
        Finished::run(command).await.success();
    }
}
