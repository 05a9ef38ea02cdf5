//! Money that goes back to the buyer, and money that a dispute returns.

use serde_json::{Value, json};

use super::{Shop, dispute, event, usd, with_movements};

const TAKEN_AND_RETURNED: &[(&str, &str)] = &[("DEBIT", "40.00"), ("CREDIT", "40.00")];

impl Shop {
    /// The event tells of `told`, and the API has `found`.
    fn resolution(&self, told: Value, found: Value) -> Value {
        let id = told["dispute_id"].as_str().unwrap().to_owned();
        self.api
            .answer(&format!("/v1/customer/disputes/{id}"), found);
        event(&format!("WH-{id}"), "CUSTOMER.DISPUTE.RESOLVED", told)
    }

    /// A sale, its reversal, and a webhook without movements for a dispute that the API has with these.
    async fn disputed_in_every_order(
        &self,
        outcome: &str,
        movements: &[(&str, &str)],
    ) -> Vec<String> {
        let story = |payment: &str| {
            let told = dispute(payment, outcome);
            let found = if movements.is_empty() {
                told.clone()
            } else {
                with_movements(told.clone(), movements)
            };
            [
                self.sale(payment),
                self.reversal(payment),
                self.resolution(told, found),
            ]
        };
        self.in_every_order(outcome, story).await
    }
}

#[tokio::test]
async fn a_credit_without_its_debit_returns_the_money_up_to_what_was_taken() {
    let shop = Shop::open().await;
    for (name, credit, disputed) in [
        ("ALL", "40.00", 0),
        ("PART", "15.00", 2500),
        ("MORE", "55.00", 0),
    ] {
        let story = |payment: &str| {
            let won = with_movements(
                dispute(payment, "RESOLVED_SELLER_FAVOUR"),
                &[("CREDIT", credit)],
            );
            [
                shop.sale(payment),
                shop.reversal(payment),
                shop.resolution(won.clone(), won),
            ]
        };
        for payment in shop.in_every_order(name, story).await {
            shop.assert_ends(&payment, [4000, 0, disputed], &[]).await;
        }
    }
}

#[tokio::test]
async fn a_dispute_that_may_return_money_and_lists_no_movements_opens_a_mismatch() {
    let shop = Shop::open().await;
    for outcome in [
        "RESOLVED_SELLER_FAVOUR",
        "RESOLVED_WITH_PAYOUT",
        "UNHEARD_OF",
    ] {
        for payment in shop.disputed_in_every_order(outcome, &[]).await {
            shop.assert_ends(&payment, [4000, 0, 4000], &["unbooked_money"])
                .await;
        }
    }
}

#[tokio::test]
async fn a_won_dispute_that_never_took_money_opens_no_mismatch() {
    let shop = Shop::open().await;
    let story = |payment: &str| {
        let won = dispute(payment, "RESOLVED_SELLER_FAVOUR");
        [shop.sale(payment), shop.resolution(won.clone(), won)]
    };
    for payment in shop.in_every_order("P", story).await {
        shop.assert_ends(&payment, [4000, 0, 0], &[]).await;
    }
}

#[tokio::test]
async fn a_payout_or_a_denial_is_looked_up_and_its_credit_is_booked() {
    let shop = Shop::open().await;
    for outcome in ["RESOLVED_WITH_PAYOUT", "DENIED"] {
        for payment in shop
            .disputed_in_every_order(outcome, TAKEN_AND_RETURNED)
            .await
        {
            shop.assert_ends(&payment, [4000, 0, 0], &[]).await;
        }
    }
    assert_eq!(shop.forwarded().await, 2 * 6 * 3);
    shop.app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_debit_alone_settles_a_payout_but_not_a_dispute_that_the_seller_won() {
    let shop = Shop::open().await;
    for (outcome, mismatches) in [
        ("RESOLVED_WITH_PAYOUT", &[][..]),
        ("RESOLVED_SELLER_FAVOUR", &["unbooked_money"]),
    ] {
        for payment in shop
            .disputed_in_every_order(outcome, &[("DEBIT", "40.00")])
            .await
        {
            shop.assert_ends(&payment, [4000, 0, 4000], mismatches)
                .await;
        }
    }
}

#[tokio::test]
async fn a_second_credit_adds_to_the_first_and_contradicts_nothing() {
    let shop = Shop::open().await;
    let won = |movements| with_movements(dispute("P", "RESOLVED_SELLER_FAVOUR"), movements);
    let first = won(&[("DEBIT", "40.00"), ("CREDIT", "15.00")]);
    let second = won(&[("DEBIT", "40.00"), ("CREDIT", "15.00"), ("CREDIT", "25.00")]);
    shop.deliver(&[
        shop.sale("P"),
        shop.reversal("P"),
        shop.resolution(first.clone(), first.clone()),
    ])
    .await;
    shop.assert_ends("P", [4000, 0, 2500], &[]).await;

    // An event from before the second credit is confirmed by an API that has both.
    shop.api.answer("/v1/customer/disputes/P-D", second);
    shop.deliver(&[event("WH-late", "CUSTOMER.DISPUTE.UPDATED", first)])
        .await;
    shop.assert_ends("P", [4000, 0, 0], &[]).await;
}

#[tokio::test]
async fn a_credit_in_another_currency_opens_a_mismatch() {
    let shop = Shop::open().await;
    let story = |payment: &str| {
        let mut won = with_movements(
            dispute(payment, "RESOLVED_SELLER_FAVOUR"),
            &[("CREDIT", "36.80")],
        );
        won["fund_movements"][0]["amount"]["currency_code"] = "EUR".into();
        [
            shop.sale(payment),
            shop.reversal(payment),
            shop.resolution(won.clone(), won),
        ]
    };
    for payment in shop.in_every_order("P", story).await {
        shop.assert_ends(&payment, [4000, 0, 4000], &["unbooked_money"])
            .await;
    }
}

#[tokio::test]
async fn money_of_no_single_payment_opens_a_mismatch_once_paypals_copy_confirms_its_event() {
    let shop = Shop::open().await;
    let mut of_two = with_movements(dispute("P", "RESOLVED_SELLER_FAVOUR"), TAKEN_AND_RETURNED);
    of_two["disputed_transactions"] =
        json!([{"seller_transaction_id": "P"}, {"seller_transaction_id": "Q"}]);
    let unknown = |id| {
        event(
            id,
            "PAYMENT.WALLET.DEBITED",
            json!({"id": "X", "amount": usd("5.00")}),
        )
    };
    let honest = [
        event("WH-two", "CUSTOMER.DISPUTE.RESOLVED", of_two),
        unknown("WH-new"),
    ];
    for event in &honest {
        let id = event["id"].as_str().unwrap();
        shop.api.answer(
            &format!("/v1/notifications/webhooks-events/{id}"),
            event.clone(),
        );
    }
    shop.deliver(&honest).await;
    shop.deliver(&[unknown("WH-invented")]).await;

    let open =
        "SELECT payment_id, kind FROM hookledger.mismatches WHERE resolved_at IS NULL ORDER BY id";
    assert_eq!(
        shop.app.db.rows(open).await,
        json!([["P-D", "unbooked_money"], ["WH-new", "unbooked_money"]])
    );
    assert_eq!(shop.forwarded().await, 2);
}

#[tokio::test]
async fn a_refund_that_names_no_sale_is_looked_up_and_booked() {
    let shop = Shop::open().await;
    let story = |payment: &str| {
        let id = format!("{payment}-R");
        let told =
            json!({"id": id, "state": "completed", "amount": {"total": "7.50", "currency": "USD"}});
        let mut found = told.clone();
        found["sale_id"] = payment.into();
        shop.api.answer(&format!("/v1/payments/refund/{id}"), found);
        [
            shop.sale(payment),
            event(&format!("WH-{id}"), "PAYMENT.SALE.REFUNDED", told),
        ]
    };
    for payment in shop.in_every_order("P", story).await {
        shop.assert_ends(&payment, [4000, 750, 0], &[]).await;
    }
    assert_eq!(shop.forwarded().await, 4);
}
