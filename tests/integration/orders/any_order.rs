//! Random orders, paid by random stories at every provider, through the running service. Whatever
//! the order and repetition of the requests, each ends as a plain model says.

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};
use hookledger::testkit::provider::{Dialect, Story, StoryName, Truth, Webhook};
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::dialects::{one_dialect_of_each_provider, signed};
use crate::support::provider::Provider;
use crate::support::{App, now};

const ORDERS: usize = 120;

struct RandomOrder {
    reference: String,
    currency: &'static str,
    amount: i64,
    payments: Vec<(Dialect, Story)>,
}

#[derive(Clone)]
enum Request {
    Register(String, Value),
    Webhook(Dialect, Webhook),
}

struct Stories {
    seed: u64,
    drawn: u32,
}

impl Stories {
    /// A new story at this provider. It is in this currency, if one comes up soon enough.
    fn draw(&mut self, dialect: Dialect, currency: Option<&str>) -> Story {
        let mut tries = 0;
        loop {
            self.drawn += 1;
            tries += 1;
            let story = dialect
                .story(StoryName::Random, self.seed, self.drawn)
                .unwrap();
            if tries == 30 || currency.is_none_or(|wanted| story.truth().currency == wanted) {
                return story.ending_at(now());
            }
        }
    }
}

fn random_order(number: usize, stories: &mut Stories, rng: &mut StdRng) -> RandomOrder {
    let reference = format!("order-{}-{number}", stories.seed);
    // At some providers the reference is the payment's ID, so each pays an order at most once.
    let mut dialects: Vec<Dialect> = one_dialect_of_each_provider();
    dialects.shuffle(rng);
    dialects.truncate(rng.random_range(1..=3));

    let mut payments: Vec<(Dialect, Story)> = Vec::new();
    for dialect in dialects {
        let currency = payments.first().map(|(_, first)| first.truth().currency);
        let mut story = stories.draw(dialect, currency.filter(|_| rng.random_bool(0.85)));
        story.reference.clone_from(&reference);
        // Elsewhere a second sub-account is a second shop, and orders would have to name theirs.
        if dialect.name() != "stripe" {
            story.sub_account = None;
        }
        payments.push((dialect, story));
    }

    let first = &payments[0].1;
    let all_captured: i64 = payments
        .iter()
        .map(|(_, story)| story.truth().captured)
        .sum();
    let amounts = [
        first.amount,
        first.amount + 1,
        all_captured,
        first.truth().captured,
        1,
    ];
    RandomOrder {
        reference,
        currency: first.truth().currency,
        amount: *amounts.choose(rng).unwrap().max(&1),
        payments,
    }
}

/// `[status, captured, refunded, disputed, kinds of open mismatch]`.
fn model(order: &RandomOrder, own_payments: &[Truth]) -> Value {
    let left_of = |truth: &Truth| truth.captured - truth.refunded - truth.disputed;
    let (in_currency, foreign): (Vec<Truth>, Vec<Truth>) = own_payments
        .iter()
        .partition(|truth| truth.currency == order.currency);
    let counting: Vec<Truth> = in_currency
        .iter()
        .copied()
        .filter(|truth| left_of(truth) > 0)
        .collect();
    let sum =
        |truths: &[Truth], field: &dyn Fn(&Truth) -> i64| truths.iter().map(field).sum::<i64>();

    let captured = sum(&in_currency, &|truth| truth.captured);
    let status = if captured == 0 {
        "open"
    } else if counting.is_empty() {
        "refunded"
    } else if sum(&counting, &left_of) > order.amount {
        "overpaid"
    } else if sum(&counting, &|truth| truth.captured) >= order.amount {
        "paid"
    } else {
        "underpaid"
    };

    let whole_payments = counting
        .iter()
        .filter(|truth| truth.captured >= order.amount);
    let mut kinds = match status {
        "overpaid" if whole_payments.count() > 1 => vec!["paid_twice"],
        "overpaid" | "underpaid" => vec![status],
        _ => vec![],
    };
    if foreign.iter().any(|truth| left_of(truth) > 0) {
        kinds.push("wrong_currency");
    }
    let refunded = sum(&in_currency, &|truth| truth.refunded);
    json!([
        status,
        captured,
        refunded,
        sum(&in_currency, &|truth| truth.disputed),
        kinds
    ])
}

async fn send(app: &App, request: Request) {
    let status = crate::support::eventually("an answer other than 503", || async {
        let status = match &request {
            Request::Register(reference, terms) => app.put_order(reference, terms).await.0,
            Request::Webhook(dialect, webhook) => {
                let request = app.request_to(dialect.name(), signed(*dialect, webhook));
                let request = request.basic_auth("adyen", Some("pass word"));
                request.send().await.unwrap().status().as_u16()
            }
        };
        (status != 503).then_some(status)
    });
    assert_eq!(status.await, 200);
}

async fn ends_as_the_model_says(seed: u64, requests_at_once: usize) -> Vec<Value> {
    let provider = Provider::start().await;
    let app = provider.app_for_every_provider().await;
    let mut rng = StdRng::seed_from_u64(seed);
    let mut stories = Stories { seed, drawn: 0 };

    let mut expected = BTreeMap::new();
    let mut requests = Vec::new();
    for number in 0..ORDERS {
        let order = random_order(number, &mut stories, &mut rng);
        let terms = json!({"currency": order.currency, "amount": order.amount});
        requests.push(Request::Register(order.reference.clone(), terms));

        let mut own_payments = Vec::new();
        for (dialect, story) in &order.payments {
            provider.api.record(story, *dialect);
            let webhooks = dialect.render(story).webhooks.into_iter();
            requests.extend(webhooks.map(|webhook| Request::Webhook(*dialect, webhook)));
            // A connected account's seller writes its reference.
            if story.sub_account.is_none() {
                own_payments.push(story.truth());
            }
        }
        expected.insert(order.reference.clone(), model(&order, &own_payments));
    }

    let repeats: Vec<Request> = requests
        .iter()
        .filter(|_| rng.random_bool(0.3))
        .cloned()
        .collect();
    requests.extend(repeats);
    requests.shuffle(&mut rng);
    let sending =
        stream::iter(requests).for_each_concurrent(requests_at_once, |request| send(&app, request));
    sending.await;
    app.settle_lookups().await;

    for (reference, model) in &expected {
        let mut ours = app.order(reference).await;
        let kinds = format!(
            "SELECT kind FROM hookledger.mismatches WHERE resolved_at IS NULL AND provider = 'app' AND payment_id = '{reference}' ORDER BY 1"
        );
        ours.as_array_mut().unwrap().push(app.db.rows(&kinds).await);
        assert_eq!(
            ours,
            *model,
            "{reference}: {}",
            app.cli(&["orders", "show", reference]).await.stdout
        );
    }

    // An app that reads the feed only now ships exactly what is paid.
    let feed = app.whole_feed("order.paid").await;
    let mut shipped: Vec<&str> = feed
        .iter()
        .map(|message| message["data"]["reference"].as_str().unwrap())
        .collect();
    shipped.sort_unstable();
    let is_paid = |model: &Value| model[0] == "paid" || model[0] == "overpaid";
    let paid: Vec<&String> = expected
        .iter()
        .filter(|(_, model)| is_paid(model))
        .map(|(reference, _)| reference)
        .collect();
    assert_eq!(shipped, paid);

    app.cli(&["audit"]).await.success();
    expected.into_values().collect()
}

/// `HOOKLEDGER_SEED` gives other cases.
#[tokio::test]
async fn any_order_and_repetition_of_registrations_and_events_ends_in_the_models_state() {
    let seed = std::env::var("HOOKLEDGER_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut endings = ends_as_the_model_says(2 * seed, 2).await;
    endings.extend(ends_as_the_model_says(2 * seed + 1, 32).await);

    let endings = json!(endings).to_string();
    for word in [
        "open",
        "underpaid",
        "paid",
        "overpaid",
        "refunded",
        "paid_twice",
        "wrong_currency",
    ] {
        assert!(
            endings.contains(&format!("\"{word}\"")),
            "no order is {word}"
        );
    }
}
