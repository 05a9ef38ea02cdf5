//! Checks what every stand-in promises of a subscription's life.

use std::collections::HashMap;

use bytes::Bytes;
use chrono::DateTime;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::Dialect;
use crate::testkit::provider::api::{Call, ReadApi};
use crate::testkit::provider::life::{Life, LifeName, LifeTruth};
use crate::testkit::provider::story::fresh_seed;

fn arbitrary_lives() -> impl Iterator<Item = (Dialect, Life)> {
    Dialect::ALL.into_iter().flat_map(|dialect| {
        let life = move |index| dialect.life(LifeName::RandomSubscription, 1, index);
        (0..40).filter_map(life).map(move |life| (dialect, life))
    })
}

#[test]
fn event_ids_are_unique_and_a_later_step_changes_no_earlier_webhook() {
    let mut bodies: HashMap<String, Bytes> = HashMap::new();
    for (dialect, life) in arbitrary_lives() {
        for webhook in dialect.render_life(&life).webhooks {
            let earlier = bodies.insert(webhook.id, webhook.body);
            assert_eq!(earlier, None, "{dialect:?} {life:?}");
        }

        let first_half = life.first_steps(life.steps.len().div_ceil(2));
        for webhook in dialect.render_life(&first_half).webhooks {
            assert_eq!(bodies[&webhook.id], webhook.body, "{dialect:?} {life:?}");
        }
    }
}

#[test]
fn the_webhooks_name_whatever_needs_no_look_up() {
    for (dialect, life) in arbitrary_lives() {
        let rendered = dialect.render_life(&life);
        let truth = rendered.truth;
        let bodies = rendered.webhooks.iter();
        let sent: String = bodies
            .map(|webhook| String::from_utf8_lossy(&webhook.body))
            .collect();

        let mut ids = Vec::new();
        if !truth.subscription.needs_look_up {
            ids.push(truth.subscription.subscription_id);
            ids.extend(truth.subscription.customer_id);
            ids.extend(truth.subscription.reference);
        }
        for invoice in truth.invoices {
            if !invoice.needs_look_up {
                ids.push(invoice.invoice_id);
            }
        }
        ids.extend(truth.payments.into_iter().map(|payment| payment.payment_id));
        for id in ids {
            assert!(sent.contains(&id), "{dialect:?} {id} {life:?}");
        }
    }
}

/// The routes that show one subscription, one invoice and one payment.
fn routes(dialect: Dialect) -> [&'static str; 3] {
    match dialect {
        Dialect::Stripe(_) => ["v1/subscriptions", "v1/invoices", "v1/payment_intents"],
        Dialect::Paddle => ["subscriptions", "transactions", "transactions"],
        Dialect::PayPal => ["v1/billing/subscriptions", "", "v1/payments/sale"],
        Dialect::Square => ["v2/subscriptions", "v2/invoices", "v2/payments"],
        _ => ["v1/subscriptions", "v1/invoices", "v1/payments"],
    }
}

/// The read API over one life of each of these names.
fn api_with(dialect: Dialect, names: &[LifeName]) -> (ReadApi, Vec<LifeTruth>) {
    let api = ReadApi::new(&[]);
    let mut truths = Vec::new();
    for &name in names {
        let life = dialect.life(name, 1, 0).unwrap();
        api.record_life(&life, dialect);
        truths.push(dialect.render_life(&life).truth);
    }
    (api, truths)
}

/// `None` for a refusal.
fn ask(api: &ReadApi, dialect: Dialect, url: &str, body: Value) -> Option<Value> {
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    let (status, answer) = api.answer(&Call {
        path: format!("{}/{path}", dialect.api_prefix().unwrap()),
        query: serde_urlencoded::from_str(query).unwrap(),
        body,
        account: None,
        version: None,
    });
    status.is_success().then_some(answer)
}

#[test]
fn the_read_api_shows_every_object_of_the_truth() {
    for (dialect, life) in arbitrary_lives() {
        let api = ReadApi::new(&[]);
        api.record_life(&life, dialect);
        let truth = dialect.render_life(&life).truth;
        let [subscriptions, invoices, payments] = routes(dialect);
        let show = |route, id: &str| {
            let answer = ask(&api, dialect, &format!("{route}/{id}"), Value::Null);
            answer.unwrap_or_default().to_string()
        };

        let shown = show(subscriptions, &truth.subscription.subscription_id);
        let status = format!("\"status\":\"{}\"", truth.subscription.provider_status);
        assert!(shown.contains(&status), "{dialect:?} {shown}");
        for invoice in &truth.invoices {
            let shown = show(invoices, &invoice.invoice_id);
            assert!(shown.contains(&invoice.subscription_id), "{dialect:?}");
        }
        for payment in &truth.payments {
            let shown = show(payments, &payment.payment_id);
            assert!(shown.contains(&payment.payment_id), "{dialect:?}");
        }
    }
}

#[test]
fn square_searches_subscriptions_by_a_posted_filter_and_lists_invoices_by_location() {
    let (api, truths) = api_with(Dialect::Square, &[LifeName::Renewal, LifeName::Pause]);
    api.limit_pages(1);
    let search = |body| ask(&api, Dialect::Square, "v2/subscriptions/search", body);

    let first_page = search(json!({})).unwrap();
    let second_page = search(json!({ "cursor": first_page["cursor"] })).unwrap();
    assert_ne!(first_page["subscriptions"], second_page["subscriptions"]);
    assert_eq!(second_page["cursor"], Value::Null);

    let customer_ids = [&truths[1].subscription.customer_id];
    let found = search(json!({ "query": { "filter": { "customer_ids": customer_ids } } }));
    assert_eq!(found.unwrap()["subscriptions"][0]["status"], "PAUSED");

    assert_eq!(search(json!({ "begin_time": "2026-01-01" })), None);
    assert_eq!(ask(&api, Dialect::Square, "v2/invoices", Value::Null), None);
}

#[test]
fn a_subscriptions_list_has_its_own_objects_and_no_others() {
    let always = "start_time=2020-01-01T00:00:00Z&end_time=2030-01-01T00:00:00Z";
    let sales = format!("v1/billing/subscriptions/ID/transactions?{always}");
    for (dialect, url, list) in [
        (Dialect::Paddle, "transactions?subscription_id=ID", "data"),
        (Dialect::Razorpay, "v1/invoices?subscription_id=ID", "items"),
        (Dialect::PayPal, &sales, "transactions"),
    ] {
        let (api, truths) = api_with(dialect, &[LifeName::Renewal, LifeName::CancelNow]);
        let url = url.replace("ID", &truths[0].subscription.subscription_id);

        let answer = ask(&api, dialect, &url, Value::Null).unwrap();

        assert_eq!(answer[list].as_array().unwrap().len(), 2, "{dialect:?}");
    }
}

#[tokio::test]
async fn an_answer_is_dated_well_after_the_end_of_a_fresh_life() {
    let life = Dialect::Paddle.life(LifeName::Renewal, fresh_seed(), 0);
    let ended_at = life.unwrap().final_state().at;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut client = TcpStream::connect(listener.local_addr().unwrap())
        .await
        .unwrap();
    let _server = ReadApi::new(&["key"]).serve(listener);

    let request = "GET /paddle/subscriptions HTTP/1.0\r\nauthorization: Bearer key\r\n\r\n";
    client.write_all(request.as_bytes()).await.unwrap();
    let mut answer = String::new();
    client.read_to_string(&mut answer).await.unwrap();

    let date = answer.lines().find_map(|line| line.strip_prefix("date: "));
    let answered_at = DateTime::parse_from_rfc2822(date.unwrap()).unwrap();
    assert!(answered_at.timestamp() >= ended_at + 10, "{answer}");
}
