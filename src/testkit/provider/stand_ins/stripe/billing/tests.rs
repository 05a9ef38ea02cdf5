//! Checks the two shapes of Stripe's billing events, and the read API behind them.

use serde_json::{Value, json};

use super::*;
use crate::testkit::provider::api::{Call, ReadApi};
use crate::testkit::provider::{Dialect, LifeName};

const BASIL: Dialect = Dialect::Stripe(ApiVersion::Basil);
const ACACIA: Dialect = Dialect::Stripe(ApiVersion::Acacia);

fn recent_life(name: LifeName) -> Life {
    let life = BASIL.life(name, 1, 0).unwrap();
    life.ending_at(chrono::Utc::now().timestamp() - 60)
}

fn events_of(dialect: Dialect, life: &Life) -> Vec<Value> {
    let webhooks = dialect.render_life(life).webhooks;
    let parse = |webhook: &Webhook| serde_json::from_slice(&webhook.body).unwrap();
    webhooks.iter().map(parse).collect()
}

fn last_data<'a>(events: &'a [Value], event_type: &str) -> &'a Value {
    let event = events.iter().rfind(|event| event["type"] == event_type);
    &event.unwrap_or(&Value::Null)["data"]
}

fn get(api: &ReadApi, path: &str, query: &str) -> Value {
    let (status, body) = api.answer(&Call {
        path: format!("/v1/{path}"),
        query: serde_urlencoded::from_str(query).unwrap(),
        body: Value::Null,
        account: None,
        version: None,
    });
    assert_eq!(status, 200, "{path}?{query}: {body}");
    body
}

#[test]
fn before_basil_a_payment_and_its_invoice_name_each_other() {
    let life = recent_life(LifeName::FailedRenewal);
    let events = events_of(ACACIA, &life);
    let invoice = &last_data(&events, "invoice.paid")["object"];
    let charge = &last_data(&events, "charge.succeeded")["object"];

    assert_eq!(charge["invoice"], invoice["id"]);
    assert_eq!(charge["customer"], invoice["customer"]);
    assert_eq!(invoice["charge"], charge["id"]);
    assert_eq!(invoice["payment_intent"], charge["payment_intent"]);
    assert!(last_data(&events, "invoice_payment.paid").is_null());
}

#[test]
fn from_basil_on_only_the_invoice_payment_joins_them() {
    let events = events_of(BASIL, &recent_life(LifeName::Renewal));
    let invoice = &last_data(&events, "invoice.paid")["object"];
    let intent = &last_data(&events, "payment_intent.succeeded")["object"];
    let joint = &last_data(&events, "invoice_payment.paid")["object"];

    assert_eq!(intent.get("invoice"), None);
    assert_eq!(invoice.get("payment_intent"), None);
    assert_eq!(joint["invoice"], invoice["id"]);
    assert_eq!(joint["payment"]["payment_intent"], intent["id"]);
}

#[test]
fn previous_attributes_hold_only_what_changed() {
    let recovered = events_of(BASIL, &recent_life(LifeName::FailedRenewal));
    let update = last_data(&recovered, "customer.subscription.updated");
    assert_eq!(
        update["previous_attributes"],
        json!({ "status": "past_due" })
    );

    let upgraded = events_of(BASIL, &recent_life(LifeName::Upgrade));
    let update = last_data(&upgraded, "customer.subscription.updated");
    let items = update["previous_attributes"]["items"].as_object().unwrap();
    assert_eq!(items.keys().collect::<Vec<_>>(), ["data"]);
    assert_eq!(items["data"][0]["price"]["nickname"], "Basic");
}

#[test]
fn the_last_renewal_is_the_end_of_the_whole_life() {
    let life = recent_life(LifeName::Renewal);
    let whole = BASIL.render_life(&life).webhooks;

    let renewal = last_renewal(&life, ApiVersion::Basil);

    assert_eq!(renewal[0].event_type, "customer.subscription.updated");
    let end = &whole[whole.len() - renewal.len()..];
    for (event, webhook) in renewal.iter().zip(end) {
        assert_eq!(event.body, webhook.body);
    }
}

#[test]
fn a_canceled_subscription_is_listed_only_when_asked_for() {
    let api = ReadApi::new(&[]);
    api.record_life(&recent_life(LifeName::CancelNow), BASIL);

    assert_eq!(get(&api, "subscriptions", "")["data"], json!([]));
    let all = get(&api, "subscriptions", "status=all");
    assert_eq!(all["data"][0]["status"], "canceled");
    let events = get(&api, "events", "type=customer.subscription.*");
    assert_eq!(events["data"].as_array().unwrap().len(), 3);
}

#[test]
fn the_api_leads_from_a_declined_payment_to_its_invoice_and_back() {
    let life = recent_life(LifeName::PastDue);
    let api = ReadApi::new(&[]);
    api.record_life(&life.first_steps(1), BASIL);
    api.record_life(&life, BASIL);
    let truth = BASIL.render_life(&life).truth;
    let payment_id = &truth.payments[1].payment_id;
    let invoice_id = &truth.invoices[1].invoice_id;

    let intent = get(&api, &format!("payment_intents/{payment_id}"), "");
    assert_eq!(intent["status"], "requires_payment_method");

    let query = format!("payment[type]=payment_intent&payment[payment_intent]={payment_id}");
    let joints = get(&api, "invoice_payments", &query);
    assert_eq!(joints["data"][0]["invoice"], *invoice_id);

    let invoice = get(&api, &format!("invoices/{invoice_id}"), "expand[]=payments");
    assert_eq!(invoice["payments"]["data"], joints["data"]);

    let query = format!("subscription={}", truth.subscription.subscription_id);
    let invoices = get(&api, "invoices", &query);
    assert_eq!(invoices["data"].as_array().unwrap().len(), 2);
    let sessions = get(&api, "checkout/sessions", &query);
    assert_eq!(sessions["data"][0]["client_reference_id"], life.reference);
}
