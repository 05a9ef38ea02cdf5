//! Which payments count for an order, and the mismatches of those that do not add up.

use hookledger::testkit::provider::{Dialect, StoryName};
use serde_json::{Value, json};

use super::registering::SECOND_SHOP;
use crate::support::dialects::signed;
use crate::support::gate::Gate;
use crate::support::orders::{charge_for, paid_for};
use crate::support::stripe::{charge, event, paid, refunded, with};
use crate::support::{App, Database};

async fn open_mismatch(app: &App) -> Value {
    let open = "SELECT kind, ours, theirs FROM hookledger.mismatches WHERE resolved_at IS NULL";
    let rows = app.db.rows(open).await;
    assert_eq!(rows.as_array().unwrap().len(), 1, "{rows}");
    rows[0].clone()
}

#[tokio::test]
async fn too_little_stands_as_a_mismatch_until_a_top_up() {
    let app = App::start().await;
    app.expect_order("order-1", 40_000).await;
    app.deliver([paid_for("order-1", "pi_1", 400)]).await;

    assert_eq!(app.order("order-1").await, json!(["underpaid", 400, 0, 0]));
    assert_eq!(
        open_mismatch(&app).await,
        json!([
            "underpaid",
            {"paid": 400, "currency": "USD"},
            {
                "expected": 40_000, "missing": 39_600, "currency": "USD",
                "cause": "Do not ship. Ask for the missing $396.00, or refund the $4.00",
            },
        ])
    );
    app.wait_for_attention("1 order paid too little").await;
    app.wait_for_metric(r#"order_mismatches{kind="underpaid"}"#, |open| open == 1.0)
        .await;

    app.deliver([
        paid_for("order-1", "pi_2", 600),
        refunded("pi_2", "re_1", 100),
    ])
    .await;
    assert_eq!(
        open_mismatch(&app).await[2]["cause"],
        "Do not ship. Ask for the missing $390.00, or refund the $9.00"
    );

    app.deliver([paid_for("order-1", "pi_3", 39_000)]).await;
    assert_eq!(app.order("order-1").await, json!(["paid", 40_000, 100, 0]));
    assert_eq!(
        app.order_messages("order-1").await,
        json!([
            "order.updated",
            "order.updated",
            "order.updated",
            "order.paid"
        ])
    );
    app.wait_for_no_attention().await;
}

#[tokio::test]
async fn too_much_and_twice_stand_until_the_excess_is_refunded() {
    let app = App::start().await;
    app.expect_order("order-much", 1000).await;
    app.deliver([paid_for("order-much", "pi_much", 1300)]).await;
    let mismatch = open_mismatch(&app).await;
    assert_eq!(
        [&mismatch[0], &mismatch[2]["excess"]],
        [&json!("overpaid"), &json!(300)]
    );
    app.deliver([refunded("pi_much", "re_1", 300)]).await;
    assert_eq!(app.order("order-much").await, json!(["paid", 1300, 300, 0]));

    app.expect_order("order-twice", 1000).await;
    app.deliver([
        paid_for("order-twice", "pi_1", 1000),
        paid_for("order-twice", "pi_2", 1000),
    ])
    .await;
    assert_eq!(
        app.order("order-twice").await,
        json!(["overpaid", 2000, 0, 0])
    );
    let mismatch = open_mismatch(&app).await;
    assert_eq!(
        [&mismatch[0], &mismatch[2]["excess"]],
        [&json!("paid_twice"), &json!(1000)]
    );
    app.wait_for_attention("1 order paid twice").await;

    app.deliver([refunded("pi_1", "re_2", 1000)]).await;
    assert_eq!(
        app.order("order-twice").await,
        json!(["paid", 2000, 1000, 0])
    );
    assert_eq!(
        app.order_messages("order-twice").await,
        json!(["order.paid", "order.updated", "order.updated"])
    );
    app.wait_for_no_attention().await;
}

#[tokio::test]
async fn money_in_another_currency_never_counts_and_stands_until_it_is_refunded() {
    let app = App::start().await;
    app.put_order("order-1", json!({"currency": "KRW", "amount": 40_000}))
        .await;
    app.deliver([paid_for("order-1", "pi_dollars", 40_000)])
        .await;
    assert_eq!(app.order("order-1").await, json!(["open", 0, 0, 0]));
    let expected = json!([
        "wrong_currency",
        {"paid": 40_000, "currency": "USD"},
        {"expected": 40_000, "currency": "KRW", "cause": "Only KRW pays this order. Refund the $400.00"},
    ]);
    assert_eq!(open_mismatch(&app).await, expected);

    let in_won = with(
        charge_for("order-1", "pi_won", 40_000),
        json!({"currency": "krw"}),
    );
    app.deliver([event("charge.succeeded", in_won)]).await;
    assert_eq!(app.order("order-1").await, json!(["paid", 40_000, 0, 0]));
    assert_eq!(open_mismatch(&app).await, expected);

    app.deliver([refunded("pi_dollars", "re_1", 40_000)]).await;
    assert_eq!(app.open_mismatches("order-1").await, json!([]));
    assert_eq!(app.order_messages("order-1").await, json!(["order.paid"]));
}

#[tokio::test]
async fn a_mismatch_that_an_operator_has_closed_opens_again_only_with_other_figures() {
    let app = App::start().await;
    app.expect_order("order-1", 1000).await;
    app.deliver([paid_for("order-1", "pi_1", 1100)]).await;
    app.cli(&["mismatches", "close", "1", "--reason=a tip"])
        .await
        .success();

    app.deliver([event("charge.updated", charge_for("order-1", "pi_1", 1100))])
        .await;
    app.cli(&["rebuild", "--yes"]).await.success();
    assert_eq!(app.open_mismatches("order-1").await, json!([]));

    app.deliver([paid_for("order-1", "pi_2", 1000)]).await;
    assert_eq!(app.open_mismatches("order-1").await, json!(["paid_twice"]));
}

#[tokio::test]
async fn a_payment_with_no_order_is_no_fault_and_pays_one_that_comes_later() {
    let app = App::start().await;
    app.deliver([paid_for("order-1", "pi_1", 1000)]).await;
    assert_eq!(app.db.count("mismatches").await, 0);
    assert_eq!(app.db.count("orders").await, 0);

    assert_eq!(app.expect_order("order-1", 1000).await["status"], "paid");
    let feed = app.feed("types=order.*").await;
    assert_eq!(feed["messages"][0]["type"], "order.paid");
    assert_eq!(feed["messages"][0]["data"]["cause"], "registration");
}

#[tokio::test]
async fn money_follows_a_reference_that_comes_late_or_moves() {
    let app = App::start().await;
    app.expect_order("order-99", 1000).await;
    app.expect_order("order-100", 1000).await;

    let sale = paid("pi_1", 1000);
    app.deliver([&sale]).await;
    let edited_later = event("charge.updated", charge_for("order-99", "pi_1", 1000));
    app.deliver([edited_later]).await;
    assert_eq!(app.order("order-99").await, json!(["paid", 1000, 0, 0]));

    // The reference at the time of the capture is the one that was paid for.
    let at_capture = event("charge.captured", charge_for("order-100", "pi_1", 1000));
    app.deliver([at_capture]).await;
    assert_eq!(app.order("order-99").await, json!(["open", 0, 0, 0]));
    assert_eq!(app.order("order-100").await, json!(["paid", 1000, 0, 0]));
    assert_eq!(
        app.order_messages("order-99").await,
        json!(["order.paid", "order.unpaid"])
    );
    assert_eq!(app.order_messages("order-100").await, json!(["order.paid"]));
}

#[tokio::test]
async fn a_charge_that_turns_out_to_be_part_of_a_payment_counts_once() {
    let app = App::start().await;
    app.expect_order("order-1", 1000).await;
    let alone = with(
        charge_for("order-1", "pi_1", 1000),
        json!({"payment_intent": null}),
    );
    app.deliver([event("charge.succeeded", alone)]).await;
    assert_eq!(
        app.payment("ch_pi_1").await,
        json!(["captured", 1000, 0, 0])
    );

    app.deliver([event("charge.updated", charge("pi_1", 1000))])
        .await;
    assert_eq!(app.payment("ch_pi_1").await, Value::Null);
    assert_eq!(app.order("order-1").await, json!(["paid", 1000, 0, 0]));
    assert_eq!(app.order_messages("order-1").await, json!(["order.paid"]));
}

#[tokio::test]
async fn only_the_payments_of_its_own_accounts_count() {
    let mut app = App::start().await;
    app.expect_order("unnamed", 1000).await;
    app.configure(SECOND_SHOP);

    app.serve(&[]).await;
    for (reference, accounts) in [
        ("in-eu", json!(["stripe:eu"])),
        ("of-seller", json!(["default/acct_1"])),
        ("of-platform", json!(["default"])),
        ("anywhere", json!(["default", "eu", "default/acct_1"])),
    ] {
        let terms = json!({"currency": "USD", "amount": 1000, "accounts": accounts});
        assert_eq!(app.put_order(reference, terms).await.0, 200);
    }

    // The amount shows whose payments have counted.
    for reference in ["unnamed", "in-eu", "of-seller", "of-platform", "anywhere"] {
        let sale = |amount| paid_for(reference, &format!("pi_{reference}"), amount);
        assert_eq!(app.post("eu", sale(10).to_string()).await, 200);
        app.deliver([sale(1), with(sale(100), json!({"account": "acct_1"}))])
            .await;
    }
    assert_eq!(
        app.db
            .rows("SELECT reference, captured FROM hookledger.orders ORDER BY id")
            .await,
        json!([
            ["unnamed", 1],
            ["in-eu", 10],
            ["of-seller", 100],
            ["of-platform", 1],
            ["anywhere", 111]
        ])
    );
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn where_every_payment_names_its_merchant_one_merchant_needs_no_naming_and_two_do() {
    let adyen = Dialect::Adyen {
        automatic_capture: true,
    };
    let app = App::of(adyen, "").await;
    let first_story = adyen.story(StoryName::Paid, 1, 0).unwrap();
    let pay = async |reference: &str, merchant: Option<u8>, seed: u64| {
        let mut stories = (0..).map(|index| adyen.story(StoryName::Paid, seed, index).unwrap());
        let mut story = stories
            .find(|story| story.truth().currency == first_story.truth().currency)
            .unwrap();
        (story.reference, story.amount, story.sub_account) = (reference.to_owned(), 1000, merchant);
        for webhook in adyen.render(&story).webhooks {
            app.request(signed(adyen, &webhook))
                .send()
                .await
                .unwrap()
                .error_for_status()
                .unwrap();
        }
        app.settle().await;
    };

    // By command, since the API may take a moment to notice a new merchant.
    let currency = format!("--currency={}", first_story.truth().currency);
    let expect = async |more: &[&str]| {
        app.cli(&[&["orders", "expect", "--amount=1000", &currency], more].concat())
            .await
    };

    expect(&["before-any-sale"]).await.success();
    pay("before-any-sale", None, 1).await;
    assert_eq!(app.order("before-any-sale").await[0], "paid");

    expect(&["of-first-shop"]).await.success();
    pay("of-first-shop", Some(1), 2).await;
    assert_eq!(app.order("of-first-shop").await[0], "open");
    assert_eq!(
        app.open_mismatches("of-first-shop").await,
        json!(["other_account"])
    );
    pay("of-first-shop", None, 3).await;
    assert_eq!(app.order("of-first-shop").await[0], "paid");
    assert_eq!(app.open_mismatches("of-first-shop").await, json!([]));

    let refused = expect(&["of-any-shop"]).await;
    assert!(refused.stderr.contains("adyen has several"), "{refused:?}");
    expect(&["of-any-shop", "--account=adyen:default"])
        .await
        .success();
    pay("of-any-shop", Some(1), 4).await;
    assert_eq!(app.order("of-any-shop").await[0], "paid");
}

#[tokio::test]
async fn an_order_that_is_paid_under_its_accounts_new_name_stands_as_a_mismatch_until_it_names_that()
 {
    let mut app = App::start().await;
    app.expect_order("order-1", 1000).await;
    app.configure("endpoints.shop.account = 'eu'");
    app.serve(&[]).await;

    app.deliver([paid_for("order-1", "pi_1", 1000)]).await;
    assert_eq!(app.order("order-1").await[0], "open");
    app.wait_for_attention("1 order paid at another account")
        .await;

    let named = json!({"currency": "USD", "amount": 1000, "accounts": ["eu"]});
    assert_eq!(app.put_order("order-1", named).await.1["status"], "paid");
    assert_eq!(app.open_mismatches("order-1").await, json!([]));
}

/// Holds a worker just before its commit, with this event booked.
async fn while_being_booked(app: &App, event: Value) -> Gate<'_> {
    let gate = app
        .db
        .shut_gate("BEFORE INSERT ON hookledger.ledger_transfers")
        .await;
    assert_eq!(app.post("shop", event.to_string()).await, 200);
    gate.reached().await;
    gate
}

const COUNT_BATCHES: &str = "
    CREATE SEQUENCE hookledger.batches;
    CREATE FUNCTION count_batch() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN PERFORM nextval('hookledger.batches'); RETURN NEW; END $$;
    CREATE TRIGGER count_batch BEFORE INSERT ON hookledger.claims FOR EACH ROW EXECUTE FUNCTION count_batch()";

#[tokio::test]
async fn two_payments_in_two_workers_send_one_order_paid() {
    for (amount, ending) in [(1000, "overpaid"), (500, "paid")] {
        let app = App::with("worker.concurrency = 2").await;
        app.expect_order("order-1", 1000).await;
        app.db.execute(COUNT_BATCHES).await;

        let gate = while_being_booked(&app, paid_for("order-1", "pi_1", amount)).await;
        let second = paid_for("order-1", "pi_2", amount);
        assert_eq!(app.post("shop", second.to_string()).await, 200);
        // The other worker has taken the second payment, has left it, and has come back for it.
        app.db
            .wait_for_count("batches WHERE last_value >= 3", 1)
            .await;
        gate.open().await;

        app.settle().await;
        assert_eq!(
            app.order("order-1").await,
            json!([ending, 2 * amount, 0, 0])
        );
        assert_eq!(app.db.count("outbox WHERE type = 'order.paid'").await, 1);
    }
}

#[tokio::test]
async fn a_registration_does_not_miss_a_payment_that_is_being_booked() {
    let app = App::start().await;
    let gate = while_being_booked(&app, paid_for("order-1", "pi_1", 1000)).await;
    let terms = json!({"currency": "USD", "amount": 1000});
    assert_eq!(app.put_order("order-1", terms).await.0, 503);
    gate.open().await;

    assert_eq!(app.expect_order("order-1", 1000).await["status"], "paid");
    assert_eq!(app.order_messages("order-1").await, json!(["order.paid"]));
}

#[tokio::test]
async fn a_locked_order_holds_up_no_other() {
    let mut app = App::stopped(Database::new().await, "worker.concurrency = 1");
    app.serve(&[]).await;
    app.expect_order("order-locked", 100).await;
    let mut blocker = app.db.pool.begin().await.unwrap();
    sqlx::raw_sql("SELECT FROM hookledger.orders FOR UPDATE")
        .execute(&mut *blocker)
        .await
        .unwrap();

    app.expect_order("order-free", 100).await;
    for (reference, payment) in [("order-locked", "pi_1"), ("order-free", "pi_2")] {
        assert_eq!(
            app.post("shop", paid_for(reference, payment, 100).to_string())
                .await,
            200
        );
    }
    app.db
        .wait_for_count("orders WHERE status = 'paid'", 1)
        .await;
    assert_eq!(app.payment("pi_1").await, Value::Null);
    let (status, answer) = app
        .put_order("order-locked", json!({"currency": "USD", "amount": 1}))
        .await;
    assert_eq!(status, 503, "{answer}");

    blocker.rollback().await.unwrap();
    app.db
        .wait_for_count("orders WHERE status = 'paid'", 2)
        .await;
}
