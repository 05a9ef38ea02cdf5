//! A payment's story does not count money twice.

use serde_json::{Value, json};

use super::{assert_says, assert_says_in_order, column, content, printed};
use crate::support::App;
use crate::support::stripe::{charge, event, paid, refunded, with};

fn refunded_in_all(total: i64) -> Value {
    let charge = with(charge("pi_1", 5000), json!({"amount_refunded": total}));
    event("charge.refunded", charge)
}

#[tokio::test]
async fn refunds_that_come_out_of_order_show_once_each() {
    let app = App::start().await;
    app.deliver([
        paid("pi_1", 5000),
        refunded_in_all(2000),
        refunded("pi_1", "re_2", 1000),
        refunded("pi_1", "re_1", 2000),
        refunded_in_all(3000),
    ])
    .await;

    let shown = app.json(&["payments", "show", "pi_1"]).await;
    let refunds = &shown["refunds_and_disputes"];
    assert_eq!(column(refunds, "id"), json!(["re_1", "re_2"]));
    assert_eq!(column(refunds, "amount"), json!([2000, 1000]));

    let page = content(&app, "/search?q=pi_1").await;
    assert_says_in_order(
        &page,
        &[
            "$50.00 was captured and $30.00 refunded, which leaves $20.00.",
            "Refunds and disputes",
            "Timeline",
            "Booked: refunded +$20.00",
            "Booked nothing, and only repeats: refund of $10.00 (re_2)",
            "Booked: refunded +$10.00",
            "Booked nothing, and only repeats: captured $50.00; refunded $30.00 in all",
        ],
    );
    assert_eq!(page.matches("Booked: refunded").count(), 2);

    let text = printed(&app, &["payments", "show", "pi_1"]).await;
    assert_says(
        &text,
        &["Refunds and disputes", "BOOKED", "refunded +$10.00"],
    );
}

#[tokio::test]
async fn what_only_a_total_shows_is_listed_as_the_rest() {
    let app = App::start().await;
    app.deliver([refunded_in_all(3000), refunded("pi_1", "re_1", 2000)])
        .await;

    let shown = app.json(&["payments", "show", "pi_1"]).await;
    let refunds = &shown["refunds_and_disputes"];
    assert_eq!(column(refunds, "id"), json!(["re_1", null]));
    assert_eq!(column(refunds, "amount"), json!([2000, 1000]));
}
