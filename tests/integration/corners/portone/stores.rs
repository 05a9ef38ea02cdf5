//! One key that reads several stores.

use hookledger::testkit::provider::Dialect;
use serde_json::{Value, json};

use super::{deliver, notice, paid, path_of, reconcile, start};
use crate::support::App;
use crate::support::corners::{Scripted, orders_of};

fn paid_in(store: &str, id: &str, amount: i64) -> Value {
    let mut payment = paid(id);
    payment["storeId"] = store.into();
    payment["amount"]["total"] = amount.into();
    payment["amount"]["paid"] = amount.into();
    payment
}

/// The key's default store is `store-a`, and its list has every store.
fn hold(api: &Scripted, payments: &[Value]) {
    api.answer("/payments", json!({"items": payments}));
    for payment in payments {
        let namesakes = Vec::from_iter(
            payments
                .iter()
                .filter(|other| other["id"] == payment["id"])
                .cloned(),
        );
        api.answer_with(&path_of(payment), move |query| {
            let store = query.get("storeId").map_or("store-a", String::as_str);
            match namesakes.iter().find(|payment| payment["storeId"] == store) {
                Some(payment) => (200, payment.clone()),
                None => (404, json!({"type": "PAYMENT_NOT_FOUND"})),
            }
        });
    }
}

#[tokio::test]
async fn a_payment_outside_the_keys_default_store_is_looked_up_in_its_own() {
    let (app, api) = start("").await;
    let payment = paid_in("store-b", "o2", 10000);
    hold(&api, std::slice::from_ref(&payment));

    deliver(&app, &notice("Paid", &payment)).await;

    assert_eq!(app.payment("o2").await, json!(["captured", 10000, 0, 0]));
    assert_eq!(app.db.count("dead_letters").await, 0);
    assert_eq!(reconcile(&app, "other").await, 0);
}

#[tokio::test]
async fn one_id_in_two_stores_books_the_first_sale_and_shows_the_other_in_either_order() {
    for order in orders_of(2) {
        let (app, api) = start("").await;
        let mut later = paid_in("store-b", "o1", 3000);
        later["paidAt"] = "2026-03-03T01:00:00Z".into();
        later["statusChangedAt"] = later["paidAt"].clone();
        let payments = [paid_in("store-a", "o1", 10000), later];
        hold(&api, &payments);

        for position in order {
            deliver(&app, &notice("Paid", &payments[position])).await;
        }

        assert_eq!(app.payment("o1").await, json!(["captured", 10000, 0, 0]));
        assert_eq!(
            app.open_mismatches("o1").await,
            json!(["conflicting_sources", "unbooked_money"])
        );
    }
}

#[tokio::test]
async fn two_accounts_that_share_a_key_each_import_only_their_own_store() {
    for order in orders_of(2) {
        let api = Scripted::start().await;
        let key = api.api("off");
        let second = format!(
            "[endpoints.second]\nprovider = 'portone'\naccount = 'b'\nmode = 'live'\nsecrets = [{{ file = 'secret' }}]\n{key}"
        );
        let mut app = App::of(
            Dialect::PortOne,
            &format!("account = 'b'\nmode = 'live'\n{key}"),
        )
        .await;
        let payments = [
            paid_in("store-a", "o1", 1000),
            paid_in("store-b", "o2", 2000),
            paid_in("store-a", "o3", 10000),
        ];
        hold(&api, &payments);
        deliver(&app, &notice("Paid", &payments[1])).await;
        app.serve_as(
            Dialect::PortOne,
            &format!("account = 'a'\nmode = 'live'\n{key}{second}"),
        )
        .await;
        deliver(&app, &notice("Paid", &payments[0])).await;

        for position in order {
            assert_eq!(reconcile(&app, ["other", "second"][position]).await, 0);
        }

        let booked = app
            .db
            .rows("SELECT payment_id, account, captured FROM hookledger.payments ORDER BY 1")
            .await;
        assert_eq!(
            booked,
            json!([["o1", "a", 1000], ["o2", "b", 2000], ["o3", "a", 10000]])
        );
    }
}
