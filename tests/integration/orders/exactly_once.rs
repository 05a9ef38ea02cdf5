//! Two replicas that are killed again and again, an app that fails at random, and a reader of the
//! feed. Each ships on `order.paid`, and drops repeats by ID.

use std::cell::Cell;
use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::StatusCode;
use futures_util::{StreamExt, stream};
use hookledger::testkit::provider::stripe::{SIGNATURE_HEADER, sign};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::orders::{charge_for, order_url, paid_for};
use crate::support::receiver::Receiver;
use crate::support::replicas::Replicas;
use crate::support::stripe::{event, paid, refunded, with};
use crate::support::{ADMIN_TOKEN, App, Database, SECRET, Server, eventually, now};

const PRICE: i64 = 1000;
/// An order's requests are shuffled among those of this many orders, so that they race each other.
const ORDERS_IN_FLIGHT: usize = 20;

/// How often an order may be shipped.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Paid,
    NeverPaid,
    /// Paid and then refunded. It is shipped only by an app that hears of it in between.
    Refunded,
}

#[derive(Clone)]
enum Request {
    Register(String),
    Webhook(Value),
}

/// Of every 14 orders, 10 are paid. `late` gets the refunds that follow all else.
fn requests_of(number: usize, late: &mut Vec<Request>) -> (Fate, Vec<Request>) {
    let reference = &format!("order-{number}");
    let [first, second] = &["a", "b"].map(|letter| format!("pi_{number}{letter}"));
    let whole = || paid_for(reference, first, PRICE);
    let changed = |changes| {
        event(
            "charge.succeeded",
            with(charge_for(reference, first, PRICE), changes),
        )
    };

    let (fate, events) = match number % 14 {
        0..=3 => (Fate::Paid, vec![whole()]),
        4..=5 => (
            Fate::Paid,
            vec![
                paid_for(reference, first, 400),
                paid_for(reference, second, 600),
            ],
        ),
        6..=7 => (
            Fate::Paid,
            vec![whole(), paid_for(reference, second, PRICE)],
        ),
        8 => (Fate::Paid, vec![whole(), refunded(first, "re_part", 100)]),
        9 => (
            Fate::Paid,
            vec![
                paid(first, PRICE),
                event("charge.updated", charge_for(reference, first, PRICE)),
            ],
        ),
        10 => (Fate::NeverPaid, vec![paid_for(reference, first, PRICE - 1)]),
        11 => (Fate::NeverPaid, vec![changed(json!({"currency": "eur"}))]),
        12 => (
            Fate::NeverPaid,
            vec![with(whole(), json!({"account": "acct_seller"}))],
        ),
        _ => {
            late.push(Request::Webhook(refunded(first, "re_whole", PRICE)));
            (Fate::Refunded, vec![whole()])
        }
    };

    let mut requests: Vec<Request> = events.into_iter().map(Request::Webhook).collect();
    requests.push(Request::Register(reference.clone()));
    (fate, requests)
}

/// All that an app needs in order to ship.
#[derive(Default)]
struct Shop {
    seen_ids: HashSet<String>,
    repeats: usize,
    shipments: BTreeMap<String, u32>,
}

impl Shop {
    fn hear(&mut self, id: &str, message: &Value) {
        if !self.seen_ids.insert(id.to_owned()) {
            self.repeats += 1;
        } else if message["type"] == "order.paid" {
            let reference = message["data"]["reference"].as_str().unwrap();
            *self.shipments.entry(reference.to_owned()).or_default() += 1;
        }
    }

    #[track_caller]
    fn assert_shipped(&self, fates: &[Fate], refunded_at_most: u32) {
        for (number, fate) in fates.iter().enumerate() {
            let shipments = self
                .shipments
                .get(&format!("order-{number}"))
                .copied()
                .unwrap_or(0);
            let allowed = match fate {
                Fate::Paid => 1..=1,
                Fate::NeverPaid => 0..=0,
                Fate::Refunded => 0..=refunded_at_most,
            };
            assert!(
                allowed.contains(&shipments),
                "order-{number} is {fate:?}, and was shipped {shipments} times"
            );
        }
    }
}

/// It refuses some messages, and ships others but answers as if it had not.
async fn flaky_app(shop: Arc<Mutex<Shop>>) -> Receiver {
    Receiver::start(move |request| {
        let shop = shop.clone();
        async move {
            if request.number % 11 != 0 {
                shop.lock().unwrap().hear(&request.id(), &request.json());
            }
            if request.number % 11 == 0 || request.number % 7 == 0 {
                return StatusCode::INTERNAL_SERVER_ERROR;
            }
            StatusCode::OK
        }
    })
    .await
}

async fn send(replicas: &Replicas<'_>, request: &Request) {
    let http = &replicas.app.http;
    let build = |server: &Server| match request {
        Request::Register(reference) => http
            .put(order_url(&server.admin, reference))
            .bearer_auth(ADMIN_TOKEN)
            .json(&json!({"currency": "USD", "amount": PRICE})),
        Request::Webhook(event) => http
            .post(format!("http://{}/webhooks/shop", server.public))
            .header(
                SIGNATURE_HEADER,
                sign(SECRET, now(), event.to_string().as_bytes()),
            )
            .body(event.to_string()),
    };
    replicas.ask(build).await;
}

#[derive(Default)]
struct FeedReader {
    shop: Shop,
    cursor: String,
    pages: usize,
}

impl FeedReader {
    /// Returns whether the feed goes on.
    async fn read_page(&mut self, replicas: &Replicas<'_>) -> bool {
        let query = format!("types=order.*&limit=500&after={}", self.cursor);
        let page = replicas.ask(|server| {
            let url = format!("http://{}/api/v1/messages?{query}", server.admin);
            replicas.app.http.get(url).bearer_auth(ADMIN_TOKEN)
        });
        let page: Value = serde_json::from_slice(&page.await).unwrap();
        for message in page["messages"].as_array().unwrap() {
            self.shop.hear(message["id"].as_str().unwrap(), message);
        }

        // Now and then it dies before it has stored its cursor.
        self.pages += 1;
        if self.pages.is_multiple_of(3) {
            return true;
        }
        self.cursor = page["cursor"].as_str().unwrap().to_owned();
        page["more"] == true
    }
}

async fn ships_each_paid_order_once(paid_orders: usize, kills: usize) {
    let mut rng = StdRng::seed_from_u64(1);
    let (mut fates, mut requests, mut late) = (Vec::new(), Vec::new(), Vec::new());
    for numbers in Vec::from_iter(0..paid_orders / 10 * 14).chunks(ORDERS_IN_FLIGHT) {
        let mut racing = Vec::new();
        for &number in numbers {
            let (fate, own) = requests_of(number, &mut late);
            fates.push(fate);
            racing.extend(own.iter().filter(|_| rng.random_bool(0.1)).cloned());
            racing.extend(own);
        }
        racing.shuffle(&mut rng);
        requests.extend(racing);
    }
    requests.extend(late);

    let shop = Arc::new(Mutex::new(Shop::default()));
    let receiver = flaky_app(shop.clone()).await;
    let settings = format!(
        "events = ['order.*']\ntimeout = '2s'\nretry = {:?}",
        ["50ms"; 100]
    );
    let app = App::stopped(
        Database::new().await,
        &receiver.destination("app", &settings),
    );
    let replicas = Replicas::start(&app).await;

    let sent = Cell::new(0);
    let sending = stream::iter(&requests).for_each_concurrent(32, async |request| {
        send(&replicas, request).await;
        sent.set(sent.get() + 1);
    });
    let killing = async {
        for kill in 1..=kills {
            let due_after = requests.len() * kill / (kills + 1);
            eventually("the next kill", || async {
                (sent.get() >= due_after).then_some(())
            })
            .await;
            replicas.kill_and_restart(kill).await;
        }
    };
    let mut reader = FeedReader::default();
    let reading = async {
        let mut poll = tokio::time::interval(Duration::from_millis(100));
        while sent.get() < requests.len() {
            poll.tick().await;
            reader.read_page(&replicas).await;
        }
    };
    tokio::join!(sending, killing, reading);

    app.settle().await;
    while reader.read_page(&replicas).await {}
    reader.shop.assert_shipped(&fates, 1);

    let mut late_reader = FeedReader::default();
    while late_reader.read_page(&replicas).await {}
    late_reader.shop.assert_shipped(&fates, 0);

    app.db
        .wait_for_count(
            "destinations WHERE position < (SELECT max(position) FROM hookledger.feed)",
            0,
        )
        .await;
    app.db
        .wait_for_count("deliveries WHERE status IN ('pending', 'failed')", 0)
        .await;
    assert_eq!(app.db.count("dead_letters").await, 0);
    app.cli(&["audit"]).await.success();

    let shop = shop.lock().unwrap();
    shop.assert_shipped(&fates, 1);
    assert!(shop.repeats > 0 && late_reader.shop.repeats + reader.shop.repeats > 0);
    let paid = fates.iter().filter(|fate| **fate == Fate::Paid);
    assert_eq!(paid.count(), paid_orders);
}

#[tokio::test]
async fn with_kills_and_a_flaky_app_each_of_500_paid_orders_ships_once() {
    ships_each_paid_order_once(500, 3).await;
}

#[tokio::test]
#[ignore = "takes two minutes"]
async fn with_kills_and_a_flaky_app_each_of_10_000_paid_orders_ships_once() {
    ships_each_paid_order_once(10_000, 20).await;
}
