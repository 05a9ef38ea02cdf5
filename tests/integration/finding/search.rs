//! What an ID leads to.

use serde_json::{Value, json};

use super::{api, assert_says, assert_says_in_order, column, content, printed};
use crate::support::orders::{charge_for, paid_for};
use crate::support::stripe::{event, paid, refunded, with};
use crate::support::{App, Database, Finished};

fn declined(reference: &str, payment: &str, amount: i64) -> Value {
    let failure =
        json!({"status": "failed", "paid": false, "captured": false, "amount_captured": 0});
    event(
        "charge.failed",
        with(charge_for(reference, payment, amount), failure),
    )
}

/// Books `pi_first`, and gives the number of its row.
async fn row_of_first_payment(app: &App) -> String {
    app.deliver([paid("pi_first", 100)]).await;
    app.json(&["payments", "show", "pi_first"]).await["id"].to_string()
}

#[tokio::test]
async fn an_order_id_of_digits_is_not_taken_for_a_row_number() {
    let app = App::start().await;
    let row = row_of_first_payment(&app).await;
    let order = format!("00000000{row}");
    app.deliver([paid_for(&order, "pi_padded", 200)]).await;

    let by_order = content(&app, &format!("/search?q={order}")).await;
    assert_says(&by_order, &["<h1>Payment pi_padded"]);
    let by_row = content(&app, &format!("/search?q={row}")).await;
    assert_says(&by_row, &["No order or payment is known as"]);

    for list in ["payments", "events"] {
        assert_eq!(api(&app, &format!("{list}/{row}")).await.0, 200);
        assert_eq!(api(&app, &format!("{list}/{order}")).await.0, 404);
        assert_eq!(app.cli(&[list, "show", &order]).await.code, 1);
    }
}

#[tokio::test]
async fn a_providers_id_comes_before_a_row_number() {
    let app = App::start().await;
    let digits = row_of_first_payment(&app).await;
    app.deliver([paid(&digits, 200)]).await;

    let as_row = format!("row:{digits}");
    for (id, meant) in [(&digits, digits.as_str()), (&as_row, "pi_first")] {
        let (_, by_api) = api(&app, &format!("payments/{id}?provider=stripe")).await;
        assert_eq!(by_api["payment_id"], meant);
        assert_eq!(
            app.json(&["payments", "show", id]).await["payment_id"],
            meant
        );
    }
    // A program that follows a list's numbers must not get another payment in silence.
    assert_eq!(api(&app, &format!("payments/{digits}")).await.0, 409);
}

#[tokio::test]
async fn an_event_id_that_is_also_a_row_number_lists_both_and_discards_neither() {
    let app = App::start().await;
    let numbered = with(paid("pi_2", 200), json!({"id": "1"}));
    app.deliver([paid("pi_1", 100), numbered]).await;

    let refused = app.cli(&["events", "discard", "1"]).await;
    assert_says_in_order(&refused.stderr, &["names several", "pi_2", "pi_1"]);
    assert_eq!(app.db.count("inbox WHERE status = 'discarded'").await, 0);
    assert_eq!(api(&app, "events/1").await.0, 409);
    assert_eq!(api(&app, "events/row:1").await.1["payment_id"], "pi_1");
}

#[tokio::test]
async fn matches_of_several_kinds_are_listed_each_with_its_answer() {
    let app = App::start().await;
    app.expect_order("77", 1000).await;
    app.deliver([paid("77", 250)]).await;

    assert_says_in_order(
        &content(&app, "/search?q=77").await,
        &[
            "Several things match",
            "Order 77",
            "Not paid (test mode): the order is for $10.00",
            "Payment 77",
            "Paid (test mode): $2.50 was captured.",
        ],
    );
}

#[tokio::test]
async fn an_order_that_was_refunded_or_failed_lands_on_its_payment_which_says_so_first() {
    let app = App::start().await;
    app.deliver([
        paid_for("returned", "pi_1", 2500),
        refunded("pi_1", "re_1", 2500),
        declined("declined", "pi_2", 900),
    ])
    .await;

    let refund = "No longer paid (test mode): $25.00 was captured and $25.00 refunded, which leaves nothing.";
    let failure = "Not paid (test mode): the attempt to pay $9.00 failed.";
    for (order, payment, answer) in [("returned", "pi_1", refund), ("declined", "pi_2", failure)] {
        let page = content(&app, &format!("/search?q={order}")).await;
        assert_says(
            &page,
            &[&format!(
                "<h1>Payment {payment}</h1><p class=\"lead\">{answer}"
            )],
        );
        let shown = printed(&app, &["payments", "show", payment]).await;
        assert!(shown.starts_with(answer), "{shown}");
    }
}

#[tokio::test]
async fn the_attempts_of_an_order_that_is_not_registered_get_one_answer() {
    let app = App::start().await;
    app.deliver([declined("o-1", "pi_1", 900), paid_for("o-1", "pi_2", 900)])
        .await;

    assert_says_in_order(
        &content(&app, "/search?q=o-1").await,
        &[
            "Paid (test mode): in 1 of its 2 payments, $9.00 was captured.",
            "pi_2",
            "pi_1",
        ],
    );
}

#[tokio::test]
async fn the_event_of_a_failed_payment_is_processed_and_has_not_succeeded() {
    let app = App::start().await;
    app.deliver([declined("o-1", "pi_1", 900)]).await;

    let page = content(&app, "/events/1").await;
    assert_says(
        &page,
        &[
            "This event was processed.",
            "the attempt to pay $9.00 failed",
        ],
    );
    let list = content(&app, "/events").await;
    assert!(!page.contains("badge good") && !list.contains("badge good"));

    let listed = printed(&app, &["events", "list", "--status", "processed"]).await;
    assert!(
        listed.contains("processed") && !listed.contains("succeeded"),
        "{listed}"
    );
    let for_programs = app.json(&["events", "list", "--status", "succeeded"]).await;
    assert_eq!(column(&for_programs, "status"), json!(["succeeded"]));
}

#[tokio::test]
async fn an_answer_warns_of_an_event_that_it_leaves_out() {
    let app = App::start().await;
    app.deliver([declined("o-1", "pi_1", 900)]).await;
    assert!(!content(&app, "/search?q=o-1").await.contains("out of date"));

    app.refuse_transfers().await;
    app.deliver([paid_for("o-1", "pi_1", 900)]).await;
    assert_says_in_order(
        &content(&app, "/search?q=o-1").await,
        &["Not paid", "it leaves out 1 event not yet applied"],
    );
}

#[tokio::test]
async fn the_reader_role_can_find_and_show_a_payment() {
    let mut app = App::stopped(Database::in_own_cluster().await, "");
    app.db
        .execute(include_str!("../../../deploy/roles.sql"))
        .await;
    let engineer = "CREATE ROLE engineer LOGIN PASSWORD 'engineer' IN ROLE hookledger_reader";
    app.db.execute(engineer).await;
    app.serve(&[]).await;
    app.deliver([paid_for("o-1", "pi_1", 900), refunded("pi_1", "re_1", 100)])
        .await;

    let mut url: url::Url = app.db.url().parse().unwrap();
    url.set_username("engineer").unwrap();
    url.set_password(Some("engineer")).unwrap();
    for (args, expected) in [
        (["payments", "list", "--reference=O-1"], "pi_1"),
        (["payments", "show", "pi_1"], "re_1"),
        (["payouts", "list", "--amount=9.00"], "No payouts."),
        (["events", "show", "1"], "$9.00 was captured"),
    ] {
        let mut command = app.command(&args);
        command.env("DATABASE_URL", url.as_str());
        assert_says(&Finished::run(command).await.success().stdout, &[expected]);
    }
}
