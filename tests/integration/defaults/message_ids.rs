//! A message's ID follows from its payment's story.

use hookledger::testkit::provider::StoryName;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::App;
use crate::support::provider::Provider;
use crate::support::stripe::{event, paid, refund, refunded, with};

async fn ids(app: &App) -> Value {
    app.db
        .rows("SELECT type, message_id FROM hookledger.outbox WHERE type LIKE 'payment.%' ORDER BY 1, 2")
        .await
}

/// A second installation is a backup from before the sale.
#[tokio::test]
async fn a_sale_that_comes_back_after_a_restore_has_the_id_that_the_app_knows() {
    let mut provider = Provider::start().await;
    let settings = "endpoints.shop.announce_from = 2020-01-01T00:00:00Z";
    let webhooks: Vec<_> = provider.webhooks_of_new(StoryName::Refunded);
    let before = provider.app(settings).await;
    before.flood(&webhooks).await;
    let heard = ids(&before).await;
    assert_eq!(heard.as_array().unwrap().len(), 2, "{heard}");

    let resent = provider.app(settings).await;
    resent.flood(webhooks.iter().rev()).await;
    assert_eq!(ids(&resent).await, heard);

    let reconciled = provider.app(settings).await;
    reconciled
        .cli(&["reconcile", "--endpoint=shop", "--since=7d"])
        .await
        .success();
    assert_eq!(ids(&reconciled).await, heard);
}

#[tokio::test]
async fn an_amount_that_is_reached_again_gets_a_new_id_even_after_its_payment_was_discarded() {
    let app = App::start().await;
    for _twice in 0..2 {
        let forged = paid("pi_1", 1000);
        app.deliver([&forged]).await;
        app.cli(&["events", "discard", forged["id"].as_str().unwrap()])
            .await
            .success();
        assert_eq!(app.db.count("payments").await, 0);
    }
    let failed = event(
        "refund.failed",
        with(refund("pi_1", "re_1", 300), json!({"status": "failed"})),
    );
    app.deliver([
        paid("pi_1", 1000),
        refunded("pi_1", "re_1", 300),
        failed,
        refunded("pi_1", "re_2", 300),
    ])
    .await;

    let ids = ids(&app).await;
    let ids: Vec<_> = ids
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row[1].to_string())
        .collect();
    assert_eq!((ids.len(), ids.iter().unique().count()), (8, 8));
}
