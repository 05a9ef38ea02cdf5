//! Forwarded events about one object leave one at a time, in the order of their receipt.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use hmac::{Hmac, KeyInit, Mac};
use hookledger::testkit::provider::Dialect;
use hookledger::testkit::provider::stripe::{SIGNATURE_HEADER, sign};
use http::StatusCode;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Postgres, Transaction};

use crate::support::corners::Scripted;
use crate::support::provider::{Provider, SERVED_FOR_YEARS};
use crate::support::receiver::{Received, Receiver};
use crate::support::stripe::{CREATED, event, paid, with};
use crate::support::{App, Database, SECRET, Server, eventually, now, unique_number};

/// The lock that a worker or an operator holds while changing the payment `pi_1`.
const LOCK_PAYMENT: &str = "SELECT pg_advisory_xact_lock(
    ('x' || left(encode(sha256('stripe:default:test:pi_1'), 'hex'), 16))::bit(64)::bigint)";
/// The lock that a worker holds while the first event is in its batch.
const LOCK_FIRST_EVENT: &str = "SELECT FROM hookledger.queue WHERE inbox_id = 1 FOR UPDATE";

/// The `step`th event about an object. It books nothing. Its spacing, its escape and its number
/// would not survive being parsed and written again.
fn update(object: &str, step: usize) -> String {
    // Later events have lower IDs, so that the order of their keys is the wrong one.
    let id = u64::MAX - unique_number();
    format!(
        r#"{{ "id": "evt_{id}", "type":"customer.updated",  "livemode": false, "created": {CREATED},
           "data": {{"object": {{"id": "{object}", "step": {step}, "name": "Caf\u00e9", "rate": 1.50}}}} }}"#
    )
}

/// The object and the step of a message that forwards an [`update`].
fn object_and_step(message: &Value) -> (String, usize) {
    let object = &message["data"]["data"]["object"];
    let step = object["step"].as_u64().unwrap_or(0);
    (object["id"].as_str().unwrap().to_owned(), step as usize)
}

type StepsByObject = BTreeMap<String, Vec<usize>>;

fn steps_by_object(messages: &[Value]) -> StepsByObject {
    let mut steps = StepsByObject::new();
    for (object, step) in messages.iter().map(object_and_step) {
        steps.entry(object).or_default().push(step);
    }
    steps
}

/// The feed's messages of these types, once there are `count` of them.
async fn read_feed(app: &App, types: &str, count: usize) -> Vec<Value> {
    eventually("the feed's messages", || async {
        let mut messages = Vec::new();
        let mut query = format!("types={types}&limit=1000");
        while messages.len() < count {
            let page = app.feed(&query).await;
            let found = page["messages"].as_array().unwrap();
            if found.is_empty() {
                return None;
            }
            messages.extend(found.iter().cloned());
            let cursor = page["cursor"].as_str().unwrap();
            query = format!("types={types}&limit=1000&after={cursor}");
        }
        Some(messages)
    })
    .await
}

/// The numbers of the events that have been forwarded, in the order of their messages.
async fn forwarded(app: &App) -> Value {
    let select = "SELECT inbox_id FROM hookledger.outbox WHERE payment_id IS NULL ORDER BY id";
    app.db.rows(select).await
}

async fn wait_until_forwarded(app: &App, inbox_id: usize) {
    let message = format!("outbox WHERE payment_id IS NULL AND inbox_id = {inbox_id}");
    app.db.wait_for_count(&message, 1).await;
}

/// Sends it again after a 503, as a provider would.
async fn post_to(app: &App, server: &Server, body: &str) {
    eventually("a 200", || async {
        let request = app
            .http
            .post(format!("http://{}/webhooks/shop", server.public))
            .header(SIGNATURE_HEADER, sign(SECRET, now(), body.as_bytes()))
            .body(body.to_owned());
        let answer = request.send().await.unwrap();
        answer.status().is_success().then_some(())
    })
    .await;
}

async fn post(app: &App, body: impl ToString) {
    post_to(app, app.server(), &body.to_string()).await;
}

/// A service that stores webhooks, and books none until it is served again.
async fn without_workers(settings: &str) -> App {
    let mut app = App::stopped(Database::new().await, settings);
    app.serve(&["--role", "intake"]).await;
    app
}

async fn hold_lock(app: &App, lock: &str) -> Transaction<'static, Postgres> {
    let mut holder = app.db.pool.begin().await.unwrap();
    let statement = sqlx::raw_sql(AssertSqlSafe(lock));
    statement.execute(&mut *holder).await.unwrap();
    holder
}

/// What a slow app that fails every seventh request has seen.
#[derive(Default)]
struct SlowApp {
    in_flight: HashSet<String>,
    most_in_flight: usize,
    /// The objects that had two requests in flight at once.
    overlapped: HashSet<String>,
    accepted: Vec<Value>,
}

async fn answer_slowly(seen: Arc<Mutex<SlowApp>>, request: Received) -> StatusCode {
    let message = request.json();
    let (object, _) = object_and_step(&message);
    {
        let mut seen = seen.lock().unwrap();
        if !seen.in_flight.insert(object.clone()) {
            seen.overlapped.insert(object.clone());
        }
        seen.most_in_flight = seen.most_in_flight.max(seen.in_flight.len());
    }

    let work = Duration::from_millis(5 + request.number as u64 * 13 % 40);
    tokio::time::sleep(work).await;

    let mut seen = seen.lock().unwrap();
    seen.in_flight.remove(&object);
    if request.number.is_multiple_of(7) {
        return StatusCode::INTERNAL_SERVER_ERROR;
    }
    seen.accepted.push(message);
    StatusCode::OK
}

#[tokio::test(flavor = "multi_thread")]
async fn two_replicas_send_each_objects_events_in_order_to_a_slow_and_flaky_app() {
    let seen = Arc::new(Mutex::new(SlowApp::default()));
    let shared = seen.clone();
    let receiver = Receiver::start(move |request| answer_slowly(shared.clone(), request)).await;
    let retries = ["20ms"; 12];
    let destination = format!("events = ['stripe.*']\nretry = {retries:?}");
    let destination = receiver.destination("app", &destination);
    let app = App::with(&format!("worker.concurrency = 3\n{destination}")).await;
    let replica = app.replica(&[]).await;

    let mut expected = StepsByObject::new();
    for pair in 0..60 {
        expected.insert(format!("cus_pair_{pair}"), vec![0, 1]);
    }
    for run in 0..6 {
        expected.insert(format!("cus_run_{run}"), (0..30).collect());
    }

    // All objects at once. Each event goes to the other replica, once the one before has its 200.
    let servers = [app.server(), &replica];
    let send_all = async |(object, steps): (&String, &Vec<usize>)| {
        let mut bodies = Vec::new();
        for &step in steps {
            let body = update(object, step);
            post_to(&app, servers[step % 2], &body).await;
            bodies.push(body);
        }
        bodies
    };
    let bodies = join_all(expected.iter().map(send_all)).await.concat();
    let delivered = "deliveries WHERE status = 'succeeded'";
    app.db.wait_for_count(delivered, bodies.len() as i64).await;

    let in_feed = read_feed(&app, "stripe.*", bodies.len()).await;
    let seen = seen.lock().unwrap();
    let at_app = steps_by_object(&seen.accepted);
    let disordered = at_app.values().filter(|steps| !steps.is_sorted()).count();
    assert_eq!(disordered, 0, "objects whose events came out of order");
    assert_eq!(at_app, expected);
    assert_eq!(steps_by_object(&in_feed), expected);
    assert_eq!(seen.overlapped, HashSet::new());
    assert!(seen.most_in_flight > 1, "objects waited for each other");

    let requests = receiver.all();
    for body in &bodies {
        let holds_it = |request: &Received| str::from_utf8(&request.body).unwrap().contains(body);
        assert!(requests.iter().any(holds_it), "{body} was changed");
    }
}

#[tokio::test]
async fn an_event_waits_for_one_in_another_workers_batch_and_other_objects_go_on() {
    let mut app = without_workers("").await;
    post(&app, update("cus_1", 0)).await;
    post(&app, update("cus_1", 1)).await;
    post(&app, update("cus_2", 0)).await;

    let other_worker = hold_lock(&app, LOCK_FIRST_EVENT).await;
    app.serve(&[]).await;
    wait_until_forwarded(&app, 3).await;
    assert_eq!(forwarded(&app).await, json!([3]));
    assert_eq!(app.db.count("claims").await, 0);

    other_worker.rollback().await.unwrap();
    let in_feed = read_feed(&app, "stripe.*", 3).await;
    assert_eq!(steps_by_object(&in_feed)["cus_1"], [0, 1]);
}

#[tokio::test(flavor = "multi_thread")]
async fn thousands_of_events_behind_a_busy_payment_hold_up_no_other_object() {
    const FOLLOWERS: usize = 5000;
    let mut app = without_workers("").await;
    post(&app, paid("pi_1", 1000)).await;
    // These have no payment to wait for, but are about the same object as the capture.
    for _ in 0..FOLLOWERS / 50 {
        join_all((0..50).map(|_| post(&app, update("ch_pi_1", 1)))).await;
    }
    post(&app, paid("pi_2", 1000)).await;

    let operator = hold_lock(&app, LOCK_PAYMENT).await;
    app.serve(&[]).await;
    app.db.wait_for_count("payments", 1).await;
    post(&app, paid("pi_3", 1000)).await;
    app.db.wait_for_count("payments", 2).await;
    assert_eq!(app.db.count("outbox WHERE payment_id IS NULL").await, 2);

    operator.rollback().await.unwrap();
    app.settle().await;
    let order: Vec<i64> = serde_json::from_value(forwarded(&app).await).unwrap();
    assert_eq!(order.len(), FOLLOWERS + 3);
    assert!(order[2..].is_sorted());
    let untroubled = "inbox WHERE status = 'succeeded' AND attempts = 1";
    assert_eq!(app.db.count(untroubled).await, order.len() as i64);
}

#[tokio::test]
async fn a_worker_slows_down_while_all_that_is_queued_stays_locked() {
    // With two, each would start its count anew whenever it finds the event in the other's hands.
    let app = App::with("worker.concurrency = 1").await;
    let count_batches = "CREATE TABLE hookledger.batches (began_at timestamptz DEFAULT now());
        CREATE FUNCTION count_batch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO hookledger.batches DEFAULT VALUES; RETURN NEW;
        END $$;
        CREATE TRIGGER count_batch BEFORE INSERT ON hookledger.claims
            FOR EACH ROW EXECUTE FUNCTION count_batch()";
    app.db.execute(count_batches).await;
    let _operator = hold_lock(&app, LOCK_PAYMENT).await;

    let began = Instant::now();
    post(&app, paid("pi_1", 1000)).await;
    eventually("30 batches", || async {
        (app.db.count("batches").await >= 30).then_some(())
    })
    .await;
    // It makes eleven quick tries. After that there are four in a second.
    assert!(began.elapsed() > Duration::from_secs(3));
}

#[tokio::test]
async fn an_event_of_an_endpoint_that_nobody_serves_keeps_no_other_back() {
    let retired = "endpoints.shop.account = 'default'
        [endpoints.retired]
        provider = 'stripe'
        mode = 'test'
        account = 'default'
        secrets = [{ env = 'TEST_SECRET' }]";
    let mut app = without_workers(retired).await;
    assert_eq!(app.post("retired", update("cus_1", 0)).await, 200);
    post(&app, update("cus_1", 1)).await;

    app.configure("");
    app.serve(&[]).await;
    wait_until_forwarded(&app, 2).await;
    assert_eq!(app.db.count("queue").await, 1);
}

#[tokio::test]
async fn a_dead_letter_and_a_held_event_keep_no_other_back() {
    let mut app = without_workers("").await;
    app.refuse_transfers().await;
    post(&app, paid("pi_1", 1000)).await;
    post(&app, update("ch_pi_1", 1)).await;
    post(&app, update("ch_pi_1", 2)).await;
    let select = "SELECT event_id FROM hookledger.inbox WHERE id = 2";
    let to_hold = app.db.rows(select).await;
    app.json(&["events", "hold", to_hold[0].as_str().unwrap()])
        .await;

    app.serve(&[]).await;
    app.settle().await;
    let statuses = "SELECT status FROM hookledger.inbox ORDER BY id";
    assert_eq!(
        app.db.rows(statuses).await,
        json!(["failed", "held", "succeeded"])
    );
    assert_eq!(forwarded(&app).await, json!([3]));
}

#[tokio::test]
async fn a_batch_of_a_described_sender_keeps_the_order_in_which_it_lists_its_events() {
    let receiver = Receiver::accepting().await;
    let app = App::with(&format!(
        "endpoints.shop.provider = 'hmac'
        [endpoints.shop.hmac]
        header = 'X-Sig'
        batch = '/events'
        id = ['/id']
        object = ['/about/id']
        {}",
        receiver.destination("app", "events = ['*']")
    ))
    .await;

    let ids = ["d", "b", "c", "a"];
    let events = ids.map(|id| json!({"id": id, "about": {"id": 7}}));
    let body = json!({"events": events}).to_string();
    let mac = Hmac::<sha2::Sha256>::new_from_slice(SECRET.as_bytes()).unwrap();
    let signature = hex::encode(mac.chain_update(&body).finalize().into_bytes());
    let request = app.http.post(app.url("shop")).header("x-sig", signature);
    assert_eq!(request.body(body).send().await.unwrap().status(), 200);

    let requests = receiver.wait_for(ids.len()).await;
    let event_id = |request: &Received| request.json()["data"]["id"].clone();
    assert_eq!(Vec::from_iter(requests.iter().map(event_id)), ids);
    let lanes = "SELECT count(DISTINCT lane) FROM hookledger.deliveries";
    assert_eq!(app.db.rows(lanes).await, json!([1]));

    let from_header = "endpoints.shop.provider = 'hmac'
        endpoints.shop.hmac = { header = 'X-Sig', object = ['X-Object'] }";
    let refusal = app.refusal(from_header).await;
    assert!(refusal.contains("`object` only from pointers"), "{refusal}");
}

#[tokio::test]
async fn paypal_events_wait_until_the_one_before_them_is_confirmed_or_refuted() {
    let api = Scripted::start().await;
    api.answer("/v1/oauth2/token", json!({"access_token": "token"}));
    let retries = ["200ms"; 300];
    let settings = format!("{}[worker]\nretry = {retries:?}", api.api("off"));
    let app = App::of(Dialect::PayPal, &settings).await;

    let paypal_event = |id: &str, kind: &str, invoice: &str| {
        let event_type = format!("INVOICING.INVOICE.{kind}");
        json!({"id": id, "event_type": event_type, "resource": {"id": invoice}})
    };
    let show_copy = |event: &Value| {
        let id = event["id"].as_str().unwrap();
        let path = format!("/v1/notifications/webhooks-events/{id}");
        api.answer(&path, event.clone());
    };
    // Only an event about money is compared with PayPal's copy.
    let events = [
        paypal_event("WH-1", "PAID", "INV-A"),
        paypal_event("WH-2", "REFUNDED", "INV-A"),
        paypal_event("WH-3", "UPDATED", "INV-A"),
        paypal_event("WH-4", "PAID", "INV-B"),
        paypal_event("WH-5", "UPDATED", "INV-B"),
        paypal_event("WH-6", "UPDATED", "INV-C"),
    ];
    show_copy(&events[1]);
    for event in &events {
        let id = event["id"].as_str().unwrap();
        assert_eq!(app.post_as(Dialect::PayPal, id, event).await, 200);
    }

    // The second is confirmed and has been back at a worker, while PayPal does not know the first.
    let put_back = "outcomes WHERE inbox_id = 2 AND outcome = 'looked_up'
        AND (status = 'succeeded' OR due_at = date_trunc('second', due_at))";
    app.db.wait_for_count(put_back, 1).await;
    wait_until_forwarded(&app, 6).await;
    assert_eq!(forwarded(&app).await, json!([6]));

    show_copy(&events[0]);
    wait_until_forwarded(&app, 3).await;
    assert_eq!(forwarded(&app).await, json!([6, 1, 2, 3]));

    show_copy(&paypal_event("WH-4", "PAID", "INV-OTHER"));
    wait_until_forwarded(&app, 5).await;
    assert_eq!(forwarded(&app).await, json!([6, 1, 2, 3, 5]));
    assert_eq!(app.db.count("dead_letters").await, 1);
}

#[tokio::test]
async fn with_no_worker_running_reconcile_books_what_is_queued_before_a_lost_event() {
    let provider = Provider::start().await;
    let mut app = provider.app(SERVED_FOR_YEARS).await;
    app.serve(&["--role", "intake"]).await;
    let customer = json!({"id": "cus_1", "object": "customer"});
    post(&app, event("customer.updated", customer.clone())).await;

    let lost = event("customer.updated", customer);
    let lost = with(lost, json!({"created": now() - 60}));
    provider.api.record_event(lost);
    let reconcile = ["reconcile", "--endpoint=shop", "--since=2020-01-01"];
    app.json(&reconcile).await;
    assert_eq!(forwarded(&app).await, json!([1, 2]));
}

#[tokio::test]
async fn a_failed_message_lets_its_lane_go_on_and_a_retry_keeps_the_order() {
    let receiver = Receiver::start(async |request: Received| match request.number {
        0..6 => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    })
    .await;
    let destination = receiver.destination("app", "events = ['stripe.*']\nretry = ['10ms']");
    let app = App::with(&destination).await;
    for step in 0..3 {
        post(&app, update("cus_1", step)).await;
    }
    let failed = "deliveries WHERE status = 'failed'";
    app.db.wait_for_count(failed, 3).await;

    app.json(&["deliveries", "retry", "--failed", "--yes"])
        .await;
    let requests = receiver.wait_for(9).await;
    let messages: Vec<Value> = requests.iter().map(Received::json).collect();
    let steps = &steps_by_object(&messages)["cus_1"];
    assert_eq!(steps, &[0, 0, 1, 1, 2, 2, 0, 1, 2]);
}
