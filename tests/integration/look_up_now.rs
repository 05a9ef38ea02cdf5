//! `payments look-up`, its action and its buttons: asking the provider now.

use futures_util::future::join_all;
use hookledger::testkit::provider::api::Fault;
use hookledger::testkit::provider::{Dialect, RenderedStory, Story, StoryName};
use serde_json::{Value, json};

use crate::support::console::Console;
use crate::support::corners::Scripted;
use crate::support::dialects::signed;
use crate::support::provider::{API_KEY, Provider, SERVED_FOR_YEARS};
use crate::support::stripe::paid;
use crate::support::{ADMIN_TOKEN, App, Database, now};

const STRIPE: Dialect = Dialect::ALL[0];
const SEED: u64 = 1002;
/// Makes news of the stories, and lets Stripe be searched.
const USUAL: &str = "announce_from = 2020-01-01T00:00:00Z\nreference_from = 'metadata.order_id'";

fn dialects_with_api() -> impl Iterator<Item = Dialect> {
    let has_api = |dialect: &Dialect| dialect.api_prefix().is_some();
    Dialect::ALL.into_iter().filter(has_api)
}

/// A payment that is true at the provider, and of which no webhook has been sent.
struct Sale {
    story: Story,
    rendered: RenderedStory,
    dialect: Dialect,
}

impl Sale {
    fn new(provider: &Provider, dialect: Dialect, name: StoryName, index: u32) -> Self {
        Self::of(provider, dialect, story(dialect, name, index))
    }

    fn of(provider: &Provider, dialect: Dialect, story: Story) -> Self {
        provider.api.record(&story, dialect);
        Self {
            rendered: dialect.render(&story),
            story,
            dialect,
        }
    }

    fn id(&self) -> &str {
        &self.rendered.payment_id
    }

    async fn send_webhooks(&self, app: &App) {
        for webhook in &self.rendered.webhooks {
            let request = app.request(signed(self.dialect, webhook));
            assert_eq!(request.send().await.unwrap().status(), 200);
        }
        app.settle_lookups().await;
    }
}

fn story(dialect: Dialect, name: StoryName, index: u32) -> Story {
    let an_hour_ago = now() - 3600;
    let story = dialect.story(name, SEED, index).unwrap();
    story.ending_at(an_hour_ago)
}

/// `request` has the action's keys.
async fn send_action(app: &App, mut request: Value) -> reqwest::Response {
    request["action"] = "look_up".into();
    let url = format!("http://{}/api/v1/actions", app.server().admin);
    let post = app.http.post(url).bearer_auth(ADMIN_TOKEN).json(&request);
    post.send().await.unwrap()
}

async fn ask(app: &App, request: Value) -> (u16, Value) {
    let answer = send_action(app, request).await;
    (answer.status().as_u16(), answer.json().await.unwrap())
}

/// The result of a look-up that succeeds.
async fn look_up(app: &App, id: &str) -> Value {
    let (status, result) = ask(app, json!({ "id": id })).await;
    assert_eq!(status, 200, "{result}");
    result
}

/// These keys of each object in a list.
fn pick(list: &Value, keys: &[&str]) -> Value {
    let row = |object: &Value| -> Value { keys.iter().map(|key| object[key].clone()).collect() };
    list.as_array().unwrap().iter().map(row).collect()
}

fn found(result: &Value) -> Value {
    let keys = ["payment_id", "status", "captured", "confirmed"];
    pick(&result["found"]["payments"], &keys)
}

fn as_captured(sale: &Sale) -> Value {
    json!([[sale.id(), "captured", sale.story.amount, true]])
}

fn paths_called(provider: &Provider) -> Vec<String> {
    let calls = provider.api.take_calls();
    calls.into_iter().map(|call| call.path).collect()
}

async fn assert_nothing_is_left(app: &App) {
    for table in ["inbox", "payments", "lookups", "mismatches"] {
        assert_eq!(app.db.count(table).await, 0, "{table}");
    }
}

/// A further test endpoint, which is named after its provider.
fn endpoint_of(provider: &Provider, dialect: Dialect) -> String {
    let name = dialect.name();
    let api = provider.api_of(dialect, "").replace("api.key", "other.key");
    format!(
        "[endpoints.{name}]\nprovider = '{name}'\nmode = 'test'\n\
         secrets = [{{ env = 'APP_SECRET' }}]\n{api}\n"
    )
}

/// Has the Stripe endpoint `shop`, and one for each of these providers.
async fn app_with(provider: &Provider, dialects: &[Dialect]) -> App {
    let mut settings = provider.settings(SERVED_FOR_YEARS);
    for &dialect in dialects {
        settings += &endpoint_of(provider, dialect);
    }
    let mut app = App::stopped(Database::new().await, &settings);
    app.write("api.key", API_KEY);
    app.write("other.key", Dialect::Toss.test_setup().api_key);
    app.serve(&[]).await;
    app
}

#[tokio::test]
async fn a_payment_is_booked_once_however_often_it_is_asked_for_and_though_its_webhooks_follow() {
    for dialect in dialects_with_api() {
        let provider = Provider::start().await;
        let app = provider.app_for(dialect, USUAL).await;
        let sale = Sale::new(&provider, dialect, StoryName::Paid, 0);
        let capture = json!([["capture", sale.story.amount]]);

        let first = app.json(&["payments", "look-up", sale.id()]).await;
        assert_eq!(found(&first), as_captured(&sale), "{dialect:?}");
        assert_eq!(pick(&first["transfers"], &["kind", "amount"]), capture);
        // At Paddle, its invoice has a message too.
        let messages = first["messages"].as_array().unwrap();
        assert_eq!(messages.last().unwrap()["type"], "payment.captured");
        assert_eq!(app.transfers().await, capture);

        for _ in 0..3 {
            let again = look_up(&app, sale.id()).await;
            assert_eq!(found(&again), as_captured(&sale), "{dialect:?}");
            assert_eq!([&again["events"], &again["transfer_count"]], [0, 0]);
        }
        assert_eq!(app.db.count("inbox").await, 1, "{dialect:?}");

        // In the same account as the look-up's, which at Square is the seller's.
        sale.send_webhooks(&app).await;
        assert_eq!(app.transfers().await, capture, "{dialect:?}");
        assert_eq!(app.milestones().await, json!(["payment.captured"]));
        assert_eq!(app.db.count("mismatches").await, 0);
        app.cli(&["audit"]).await.success();
    }
}

#[tokio::test]
async fn a_reference_is_searched_for_where_that_can_be_done_and_the_others_say_so() {
    for dialect in dialects_with_api() {
        let provider = Provider::start().await;
        let app = provider.app_for(dialect, USUAL).await;
        let sale = Sale::new(&provider, dialect, StoryName::Paid, 0);
        let reference = &sale.story.reference;

        let (status, result) = ask(&app, json!({ "id": reference, "order": true })).await;

        if ["paypal", "square", "paddle"].contains(&dialect.name()) {
            assert_eq!(status, 404, "{result}");
            let cause = format!(
                "{}:default:test: this provider has no search",
                dialect.name()
            );
            assert!(
                result["error"].as_str().unwrap().contains(&cause),
                "{result}"
            );
            assert_eq!(paths_called(&provider), [""; 0]);
        } else {
            assert_eq!(status, 200, "{result}");
            assert_eq!(found(&result), as_captured(&sale));
        }
    }
}

#[tokio::test]
async fn the_payments_that_are_known_under_a_reference_are_asked_about_again() {
    for dialect in dialects_with_api() {
        let provider = Provider::start().await;
        let settings = match dialect {
            Dialect::Paddle => "reference_from = 'custom_data.order_id'",
            _ => USUAL,
        };
        let app = provider.app_for(dialect, settings).await;
        let whole = story(dialect, StoryName::BankDebit, 0);
        let mut begun = whole.clone();
        begun.steps.truncate(1);
        let pending = Sale::of(&provider, dialect, begun);
        let before = look_up(&app, pending.id()).await;
        assert_eq!(before["found"]["payments"][0]["status"], "pending");

        let sale = Sale::of(&provider, dialect, whole);
        let after = look_up(&app, &sale.story.reference).await;

        assert_eq!(found(&after), as_captured(&sale), "{dialect:?}");
        assert_eq!(after["transfer_count"], 1);
    }
}

#[tokio::test]
async fn the_id_that_a_checkout_holds_leads_to_its_payment_and_its_reference() {
    for dialect in [STRIPE, Dialect::PayPal, Dialect::Razorpay, Dialect::Square] {
        let provider = Provider::start().await;
        // With no `reference_from`, only Stripe's Checkout Session names the order.
        let app = provider.app_for(dialect, "").await;
        let sale = Sale::new(&provider, dialect, StoryName::Paid, 0);
        let checkout_id = sale.rendered.checkout_id.as_deref().unwrap();

        let result = look_up(&app, checkout_id).await;
        assert_eq!(found(&result), as_captured(&sale), "{dialect:?}");
        let reference = &result["found"]["payments"][0]["reference"];
        assert_eq!(*reference, sale.story.reference);

        // Two callers poll, each with its own ID.
        for id in [sale.id(), checkout_id].repeat(3) {
            look_up(&app, id).await;
        }
        assert!(app.db.count("inbox").await <= 2, "{dialect:?}");
        app.cli(&["audit"]).await.success();
    }
}

#[tokio::test]
async fn a_sale_that_was_refunded_meanwhile_is_booked_with_its_refund() {
    for dialect in dialects_with_api() {
        let provider = Provider::start().await;
        let app = provider.app_for(dialect, "").await;
        let sale = Sale::new(&provider, dialect, StoryName::Refunded, 0);

        let result = look_up(&app, sale.id()).await;

        let amount = sale.story.amount;
        let payments = pick(&result["found"]["payments"], &["status", "refunded"]);
        assert_eq!(payments, json!([["refunded", amount]]), "{dialect:?}");
        let transfers = pick(&result["transfers"], &["kind", "amount"]);
        assert_eq!(transfers, json!([["capture", amount], ["refund", amount]]));
    }
}

#[tokio::test]
async fn a_lost_refund_of_a_known_payment_is_found() {
    for dialect in dialects_with_api() {
        let provider = Provider::start().await;
        let app = provider.app_for(dialect, "").await;
        let whole = story(dialect, StoryName::Refunded, 0);
        let mut before_refund = whole.clone();
        before_refund.steps.pop();
        Sale::of(&provider, dialect, before_refund)
            .send_webhooks(&app)
            .await;
        let sale = Sale::of(&provider, dialect, whole);

        let result = look_up(&app, sale.id()).await;

        let transfers = pick(&result["transfers"], &["kind", "amount"]);
        assert_eq!(
            transfers,
            json!([["refund", sale.story.amount]]),
            "{dialect:?}"
        );
    }
}

#[tokio::test]
async fn a_charge_leads_to_its_payment_whether_or_not_that_is_known() {
    let provider = Provider::start().await;
    let app = provider.app("").await;
    let sale = Sale::new(&provider, STRIPE, StoryName::Paid, 0);
    let last_event: Value =
        serde_json::from_slice(&sale.rendered.webhooks.last().unwrap().body).unwrap();
    let object = &last_event["data"]["object"];
    let charge_id = object["latest_charge"]
        .as_str()
        .or(object["id"].as_str())
        .unwrap();
    assert!(charge_id.starts_with("ch_"));

    assert_eq!(found(&look_up(&app, charge_id).await), as_captured(&sale));
    provider.api.take_calls();

    assert_eq!(found(&look_up(&app, charge_id).await), as_captured(&sale));
    let first_path = format!("/v1/payment_intents/{}", sale.id());
    assert_eq!(paths_called(&provider)[0], first_path);

    // A row's number is no ID here, since it may be somebody's order number.
    assert_eq!(ask(&app, json!({ "id": "1" })).await.0, 404);
}

#[tokio::test]
async fn only_the_providers_that_can_know_an_id_are_asked() {
    let provider = Provider::start().await;
    let others = [
        Dialect::Toss,
        Dialect::PortOne,
        Dialect::Razorpay,
        Dialect::Paddle,
    ];
    let app = app_with(&provider, &others).await;

    for (dialect, prefix) in [
        (STRIPE, "/v1/"),
        (Dialect::Razorpay, "/razorpay/"),
        (Dialect::Paddle, "/paddle/"),
    ] {
        let sale = Sale::new(&provider, dialect, StoryName::Paid, 0);
        assert_eq!(found(&look_up(&app, sale.id()).await), as_captured(&sale));
        let paths = paths_called(&provider);
        assert!(
            paths.iter().all(|path| path.starts_with(prefix)),
            "{paths:?}"
        );
    }

    let narrowed = [
        json!({ "id": "order-7", "provider": "toss" }),
        json!({ "id": "order-7", "endpoint": "toss" }),
    ];
    for request in narrowed {
        assert_eq!(ask(&app, request).await.0, 404);
        assert_eq!(
            paths_called(&provider),
            ["/toss/v1/payments/orders/order-7"]
        );
    }
}

#[tokio::test]
async fn a_reference_is_found_at_several_providers_in_one_call_and_stays_text() {
    let provider = Provider::start().await;
    let dialects = [
        Dialect::Toss,
        Dialect::PortOne,
        Dialect::Razorpay,
        Dialect::Paddle,
    ];
    let app = app_with(&provider, &dialects).await;
    // It begins like an ID of Stripe's, and would end a query's string or a URL's path.
    let reference = r#"pi_주문\" OR status:"succeeded/../?a=1&b#%41"#;
    let near_misses = [reference.to_uppercase(), format!("{reference}0")];
    for dialect in [STRIPE, Dialect::Toss, Dialect::PortOne, Dialect::Razorpay] {
        for (index, text) in (0..).zip([reference, &near_misses[0], &near_misses[1]]) {
            let mut story = story(dialect, StoryName::Paid, index);
            story.reference = text.to_owned();
            Sale::of(&provider, dialect, story);
        }
    }
    assert_eq!(ask(&app, json!({ "id": reference })).await.0, 404);

    let result = app
        .json(&["payments", "look-up", "--order", reference])
        .await;

    let payments = pick(&result["found"]["payments"], &["provider", "reference"]);
    let mut payments = payments.as_array().unwrap().clone();
    payments.sort_by_key(Value::to_string);
    let expected = ["portone", "razorpay", "stripe", "toss"].map(|name| json!([name, reference]));
    assert_eq!(payments, expected);
    assert_eq!(app.db.count("payments").await, 4);
    let notes = pick(&result["found"]["notes"], &["account", "kind"]);
    assert_eq!(notes, json!([["paddle:default:test", "not_searched"]]));
}

#[tokio::test]
async fn an_id_that_the_provider_does_not_know_leaves_nothing_behind() {
    for dialect in dialects_with_api() {
        let provider = Provider::start().await;
        let app = provider.app_for(dialect, USUAL).await;
        let never_made = dialect.render(&story(dialect, StoryName::Paid, 0));

        for id in [Some(never_made.payment_id), never_made.checkout_id]
            .into_iter()
            .flatten()
        {
            let request = json!({ "id": id, "endpoint": "other" });
            let (status, refusal) = ask(&app, request).await;
            assert_eq!(status, 404, "{dialect:?}: {refusal}");
            assert!(!paths_called(&provider).is_empty());
        }
        assert_nothing_is_left(&app).await;
    }
}

#[tokio::test]
async fn the_command_books_with_no_service_running_and_a_dry_run_only_shows_it() {
    let provider = Provider::start().await;
    let app = App::stopped(Database::new().await, &provider.settings(SERVED_FOR_YEARS));
    app.write("api.key", API_KEY);
    let sale = Sale::new(&provider, STRIPE, StoryName::Paid, 0);
    let command = ["payments", "look-up", &sale.story.reference];

    let preview = app.json(&[&command[..], &["--dry-run"]].concat()).await;
    assert_eq!(found(&preview), as_captured(&sale));
    assert_eq!(
        [&preview["transfer_count"], &preview["message_count"]],
        [1, 1]
    );
    assert_nothing_is_left(&app).await;
    assert_eq!(app.db.count("actions").await, 0);

    let done = app
        .cli(&[&command[..], &["--reason=ticket 7"]].concat())
        .await
        .success();
    for text in [sale.id(), "captured", "1 new transfer", "payment.captured"] {
        assert!(done.stdout.contains(text), "{}", done.stdout);
    }
    assert_eq!(app.payment(sale.id()).await[0], "captured");
    let recorded = "SELECT action, via, details ->> 'id', reason FROM hookledger.actions";
    let expected = json!([["look_up", "cli", sale.story.reference, "ticket 7"]]);
    assert_eq!(app.db.rows(recorded).await, expected);

    let again = app.cli(&command).await.success();
    assert!(again.stdout.contains("No new money to book."));
}

#[tokio::test]
async fn callers_and_webhooks_that_come_at_once_all_see_one_booking() {
    let provider = Provider::start().await;
    let app = provider.app_for(STRIPE, USUAL).await;
    let polled = Sale::new(&provider, STRIPE, StoryName::Paid, 0);
    let raced = Sale::new(&provider, STRIPE, StoryName::Paid, 1);

    for result in join_all((0..12).map(|_| look_up(&app, polled.id()))).await {
        assert_eq!(found(&result), as_captured(&polled));
    }
    assert_eq!(app.db.count("inbox").await, 1);

    let polls = join_all((0..12).map(|_| look_up(&app, raced.id())));
    let (results, ()) = tokio::join!(polls, raced.send_webhooks(&app));
    for result in results {
        assert_eq!(found(&result), as_captured(&raced));
    }
    assert_eq!(app.db.count("ledger_transfers").await, 2);
    assert_eq!(
        app.db.count("outbox WHERE type = 'payment.captured'").await,
        2
    );
}

#[tokio::test]
async fn each_failure_has_its_status_and_its_cause_and_shows_no_key() {
    let provider = Provider::start().await;
    let app = provider.app("").await;
    let sale = Sale::new(&provider, STRIPE, StoryName::Paid, 0);
    let fails = async |id: &str, status: u16, cause: &str| {
        let (answered, refusal) = ask(&app, json!({ "id": id })).await;
        let command = app.cli(&["payments", "look-up", id]).await;
        assert_eq!((answered, command.code), (status, 1), "{refusal}");
        for text in [refusal["error"].as_str().unwrap(), &command.stderr] {
            assert!(text.contains(cause) && !text.contains("sk_test"), "{text}");
        }
    };

    for unusable in ["", " ", "..", "a\nb", &"x".repeat(256)] {
        fails(unusable, 400, "the ID is empty").await;
    }
    fails("pi_unknown", 404, "it does not exist").await;
    fails("order-7", 404, "can be a minute behind").await;

    provider.api.fail([], Fault::Status(503));
    fails(sale.id(), 502, "was answered 503").await;
    provider.api.fail([], Fault::NotJson);
    fails(sale.id(), 502, "is not JSON").await;
    provider.api.fail([], Fault::None);

    app.write("api.key", "sk_test_revoked");
    fails(sale.id(), 502, "the API key is wrong or revoked").await;
    app.write("api.key", "not a key");
    fails(sale.id(), 409, "endpoints.shop.api.key").await;

    for (request, status) in [
        (json!({ "id": "pi_1", "endpoint": "nowhere" }), 400),
        (json!({ "id": "pi_1", "colour": "red" }), 400),
        (json!({ "id": "pi_1", "mode": "live" }), 409),
    ] {
        assert_eq!(ask(&app, request).await.0, status);
    }
    assert_nothing_is_left(&app).await;
    assert_eq!(
        app.db.count("actions WHERE result LIKE '%sk_test%'").await,
        0
    );
    assert!(!app.server().log().contains("sk_test"));
}

#[tokio::test]
async fn without_an_api_key_the_error_says_what_to_add() {
    let app = App::start().await;
    app.deliver([paid("pi_known", 100)]).await;

    for id in ["pi_known", "pi_unknown", "order-7"] {
        let (status, refusal) = ask(&app, json!({ "id": id })).await;
        assert_eq!(status, 409);
        let error = refusal["error"].as_str().unwrap();
        assert!(error.contains("stripe:default:test: no endpoint of the account has `api`"));
    }
}

#[tokio::test]
async fn what_one_provider_has_is_booked_though_another_is_down() {
    let provider = Provider::start().await;
    let down = Provider::start().await;
    down.api.fail([], Fault::Status(500));
    let app = app_with(&provider, &[]).await;
    app.configure(&(provider.settings("") + &endpoint_of(&down, Dialect::Toss)));
    let sale = Sale::new(&provider, STRIPE, StoryName::Paid, 0);

    let run = app
        .cli(&["payments", "look-up", &sale.story.reference, "--json"])
        .await;

    assert_eq!(run.code, 1);
    assert_eq!(found(&run.json()), as_captured(&sale));
    let notes = pick(&run.json()["found"]["notes"], &["account", "kind"]);
    assert_eq!(notes, json!([["toss:default:test", "failed"]]));
}

#[tokio::test]
async fn callers_that_wait_for_the_provider_hold_no_connection_and_their_number_is_bounded() {
    const MOST_AT_ONCE: usize = 64;
    let provider = Provider::start().await;
    let app = provider.app("").await;
    provider.api.fail([], Fault::Stall);
    let waiting = join_all((0..MOST_AT_ONCE).map(|_| ask(&app, json!({ "id": "pi_1" }))));

    let meanwhile = async {
        let all_are_sent = |reads| reads == MOST_AT_ONCE as f64;
        app.wait_for_metric(r#"api_reads_total{endpoint="shop"}"#, all_are_sent)
            .await;

        let list = app.admin("/api/v1/payments").send().await.unwrap();
        assert_eq!(list.status(), 200);
        let refused = send_action(&app, json!({ "id": "pi_1" })).await;
        assert_eq!(refused.status(), 429);
        assert_eq!(refused.headers()["retry-after"], "1");
    };
    tokio::select! {
        answers = waiting => panic!("the provider has not answered: {answers:?}"),
        () = meanwhile => {}
    }
}

#[tokio::test]
async fn it_takes_its_turns_with_all_replicas_and_is_refused_when_the_line_is_long() {
    let provider = Provider::start().await;
    let app = provider.app("").await;
    let sale = Sale::new(&provider, STRIPE, StoryName::Paid, 0);
    let reads = async || {
        app.db
            .rows("SELECT sum(reads) FROM hookledger.api_reads")
            .await
    };

    look_up(&app, sale.id()).await;
    let counted = reads().await;
    assert_eq!(counted, json!([paths_called(&provider).len()]));

    // As if other replicas had taken the turns of the next hour, also if a new day begins.
    let take_turns = "UPDATE hookledger.api_reads SET next_at = now() + interval '1 hour';
        INSERT INTO hookledger.api_reads (provider, account, mode, day, reads, next_at)
        SELECT provider, account, mode, day + 1, 0, next_at FROM hookledger.api_reads
        ON CONFLICT DO NOTHING";
    app.db.execute(take_turns).await;
    let (status, refusal) = ask(&app, json!({ "id": sale.id() })).await;

    assert_eq!(status, 429);
    assert!(refusal["error"].as_str().unwrap().contains("api.rate"));
    assert_eq!(paths_called(&provider), [""; 0]);
    assert_eq!(reads().await, counted);
}

#[tokio::test]
async fn a_connected_accounts_payment_is_asked_for_and_booked_in_that_account() {
    let provider = Provider::start().await;
    let app = provider.app("").await;
    let mut story = story(STRIPE, StoryName::Paid, 0);
    story.sub_account = Some(1);
    let sale = Sale::of(&provider, STRIPE, story);
    let event: Value = serde_json::from_slice(&sale.rendered.webhooks[0].body).unwrap();
    let account = format!("default/{}", event["account"].as_str().unwrap());
    assert_eq!(ask(&app, json!({ "id": sale.id() })).await.0, 404);

    let (_, named) = ask(&app, json!({ "id": sale.id(), "account": account })).await;
    let known = look_up(&app, sale.id()).await;

    for result in [named, known] {
        assert_eq!(found(&result), as_captured(&sale));
        assert_eq!(result["found"]["payments"][0]["account"], account);
    }
}

#[tokio::test]
async fn no_payment_is_booked_in_a_sub_account_that_is_not_its_own() {
    for dialect in dialects_with_api() {
        let provider = Provider::start().await;
        let app = provider.app_for(dialect, USUAL).await;
        let sale = Sale::new(&provider, dialect, StoryName::Paid, 0);
        let account = "default/acct_invented";
        register(&app, &sale, &["--account", account]).await;

        let by_id = json!({ "id": sale.id(), "account": account });
        assert_ne!(ask(&app, by_id).await.0, 200, "{dialect:?}");
        ask(&app, json!({ "id": sale.story.reference })).await;

        assert_eq!(app.db.count("payments").await, 0, "{dialect:?}");
    }
}

#[tokio::test]
async fn an_order_of_a_square_seller_is_shown_though_square_cannot_be_searched() {
    let provider = Provider::start().await;
    let app = provider.app_for(Dialect::Square, "").await;
    let [earlier, sale] =
        [0, 1].map(|index| Sale::new(&provider, Dialect::Square, StoryName::Paid, index));
    // From now on, an order counts this seller's sub-account.
    earlier.send_webhooks(&app).await;
    register(&app, &sale, &[]).await;
    let reference = &sale.story.reference;

    let (_, result) = ask(&app, json!({ "id": reference, "provider": "square" })).await;
    assert_eq!(orders(&result), json!([[reference, "open"]]));
    assert_eq!(result["found"]["notes"][0]["kind"], "not_searched");

    assert_eq!(
        orders(&look_up(&app, sale.id()).await),
        json!([[reference, "paid"]])
    );
}

#[tokio::test]
async fn an_organisations_name_for_the_own_account_does_not_book_its_payment_twice() {
    let provider = Provider::start().await;
    let app = provider.app_for(STRIPE, "").await;
    let sale = Sale::new(&provider, STRIPE, StoryName::OrganizationEvents, 0);
    let event: Value = serde_json::from_slice(&sale.rendered.webhooks[0].body).unwrap();
    let member = format!("default/{}", event["context"].as_str().unwrap());

    let (_, result) = ask(&app, json!({ "id": sale.id(), "account": member })).await;
    sale.send_webhooks(&app).await;

    assert_eq!(result["found"]["payments"][0]["account"], "default");
    let booked = app.db.rows("SELECT account FROM hookledger.payments").await;
    assert_eq!(booked, json!(["default"]));
}

/// A live payment of KRW 10000 at PortOne, in `store-a`.
fn portone_payment(id: &str, status: &str) -> Value {
    let at = "2026-03-02T01:00:00Z";
    let is_paid = status == "PAID";
    json!({
        "id": id, "status": status, "transactionId": "attempt-1", "storeId": "store-a",
        "channel": { "type": "LIVE" }, "currency": "KRW",
        "amount": { "total": 10000, "discount": 0, "paid": if is_paid { 10000 } else { 0 } },
        "statusChangedAt": if is_paid { at } else { "2026-03-02T00:59:00Z" },
        "paidAt": is_paid.then_some(at),
    })
}

/// A live PortOne endpoint, whose jobs are not tried again while a test runs.
async fn portone() -> (App, Scripted) {
    let api = Scripted::start().await;
    let settings = format!("mode = 'live'\n{}[worker]\nretry = ['1h']", api.api("off"));
    (App::of(Dialect::PortOne, &settings).await, api)
}

async fn post_paid_notice(app: &App, id: &str) {
    let notice = json!({
        "type": "Transaction.Paid", "timestamp": "2026-03-02T01:00:00Z",
        "data": { "paymentId": id, "storeId": "store-a", "transactionId": "attempt-1" },
    });
    assert_eq!(app.post_as(Dialect::PortOne, id, notice).await, 200);
}

#[tokio::test]
async fn an_answer_that_is_behind_a_signed_notice_is_left_aside() {
    let (app, api) = portone().await;
    api.answer("/payments/o1", portone_payment("o1", "READY"));
    look_up(&app, "o1").await;
    post_paid_notice(&app, "o1").await;
    app.db
        .wait_for_count("lookups WHERE last_error IS NOT NULL", 1)
        .await;

    let behind = look_up(&app, "o1").await;
    assert_eq!(found(&behind), json!([["o1", "pending", 0, false]]));
    assert_eq!(behind["found"]["notes"][0]["kind"], "behind");
    assert_eq!(behind["events"], 0);
    assert_eq!(app.db.count("mismatches").await, 0);

    api.answer("/payments/o1", portone_payment("o1", "PAID"));
    let caught_up = look_up(&app, "o1").await;
    assert_eq!(found(&caught_up), json!([["o1", "captured", 10000, true]]));
}

#[tokio::test]
async fn a_test_payment_an_unreadable_one_and_another_stores_are_not_booked() {
    let (app, api) = portone().await;
    let mut of_test_channel = portone_payment("o2", "PAID");
    of_test_channel["channel"]["type"] = "TEST".into();
    api.answer("/payments/o2", of_test_channel);
    api.answer("/payments/o3", portone_payment("o3", "NEWLY_INVENTED"));

    let (status, refusal) = ask(&app, json!({ "id": "o2" })).await;
    assert_eq!(status, 404);
    assert!(
        refusal["error"]
            .as_str()
            .unwrap()
            .contains("o2 is a test payment")
    );
    let (status, refusal) = ask(&app, json!({ "id": "o3" })).await;
    assert_eq!(status, 502);
    assert!(
        refusal["error"]
            .as_str()
            .unwrap()
            .contains("NEWLY_INVENTED")
    );
    assert_nothing_is_left(&app).await;

    api.answer("/payments/o1", portone_payment("o1", "PAID"));
    post_paid_notice(&app, "o1").await;
    app.settle_lookups().await;
    assert_eq!(ask(&app, json!({ "id": "o4" })).await.0, 404);
    let calls = api.calls_to("/payments/o4");
    let stores: Vec<_> = calls.iter().map(|query| &query["storeId"]).collect();
    assert_eq!(stores, ["store-a"]);
}

#[tokio::test]
async fn a_field_that_is_new_in_each_answer_does_not_fill_the_inbox() {
    let (app, api) = portone().await;
    let mut reads = 0;
    api.answer_with("/payments/o1", move |_| {
        reads += 1;
        let mut payment = portone_payment("o1", "PAID");
        payment["receiptUrl"] = format!("https://receipts.example/{reads}").into();
        (200, payment)
    });

    for _ in 0..4 {
        look_up(&app, "o1").await;
    }
    assert_eq!(app.db.count("inbox").await, 1);
}

#[tokio::test]
async fn a_square_token_that_may_not_read_orders_is_no_failure() {
    let api = Scripted::start().await;
    let app = App::of(Dialect::Square, &api.api("off")).await;
    let id = "CAISENgvlJ6jLWAzERDzjyHVybY";
    api.answer(
        "/v2/locations",
        json!({ "locations": [{ "id": "L1", "merchant_id": "M1" }] }),
    );
    api.answer_in_turn(&format!("/v2/orders/{id}"), [(403, json!({}))]);

    let (status, refusal) = ask(&app, json!({ "id": id })).await;

    assert_eq!(status, 404);
    assert!(refusal["error"].as_str().unwrap().contains("ORDERS_READ"));
}

#[tokio::test]
async fn a_refunded_paypal_capture_is_not_booked_where_its_refunds_cannot_be_read() {
    let api = Scripted::start().await;
    let app = App::of(Dialect::PayPal, &api.api("off")).await;
    let id = "2GG279541U471931P";
    let amount = json!({ "currency_code": "USD", "value": "10.00" });
    api.answer("/v1/oauth2/token", json!({ "access_token": "token" }));
    api.answer(
        &format!("/v2/payments/captures/{id}"),
        json!({ "id": id, "status": "REFUNDED", "amount": amount }),
    );

    let (status, refusal) = ask(&app, json!({ "id": id })).await;

    assert_eq!(status, 502);
    assert!(refusal["error"].as_str().unwrap().contains("`reconcile`"));
    assert_nothing_is_left(&app).await;
}

/// Registers the order that the sale pays, with these further flags.
async fn register(app: &App, sale: &Sale, flags: &[&str]) {
    let story = &sale.story;
    let amount = format!("--amount={}", story.amount);
    let currency = format!("--currency={}", story.truth().currency);
    let command = ["orders", "expect", &story.reference, &amount, &currency];
    app.cli(&[&command, flags].concat()).await.success();
}

fn orders(result: &Value) -> Value {
    pick(&result["found"]["orders"], &["reference", "status"])
}

#[tokio::test]
async fn a_checkout_sees_its_order_paid_in_one_call_and_order_paid_goes_out_once() {
    for dialect in dialects_with_api() {
        let provider = Provider::start().await;
        // With no `announce_from`, the sale is history: it is older than the installation.
        let settings = match dialect {
            Dialect::Paddle => "reference_from = 'custom_data.order_id'",
            _ => "reference_from = 'metadata.order_id'",
        };
        let app = provider.app_for(dialect, settings).await;
        let sale = Sale::new(&provider, dialect, StoryName::Paid, 0);
        let reference = &sale.story.reference;
        register(&app, &sale, &["--account=default"]).await;
        let paid = json!([[reference, "paid"]]);

        let preview = app
            .json(&["payments", "look-up", sale.id(), "--dry-run"])
            .await;
        assert_eq!(orders(&preview), paid, "{dialect:?}");
        assert_eq!(app.db.count("orders WHERE status = 'open'").await, 1);

        let result = look_up(&app, sale.id()).await;
        assert_eq!(orders(&result), paid, "{dialect:?}");
        assert_eq!(
            pick(&result["messages"], &["type"]),
            json!([["order.paid"]])
        );

        assert_eq!(orders(&look_up(&app, reference).await), paid);
        sale.send_webhooks(&app).await;
        assert_eq!(orders(&look_up(&app, reference).await), paid);
        assert_eq!(app.db.count("outbox WHERE type = 'order.paid'").await, 1);
        app.cli(&["audit"]).await.success();
    }
}

#[tokio::test]
async fn an_order_that_nobody_has_paid_is_shown_as_open_until_somebody_has() {
    let provider = Provider::start().await;
    let app = provider.app("").await;
    let elsewhere = Provider::start().await;
    let sale = Sale::new(&elsewhere, STRIPE, StoryName::Paid, 0);
    let reference = &sale.story.reference;
    register(&app, &sale, &[]).await;

    let unpaid = look_up(&app, reference).await;
    assert_eq!(orders(&unpaid), json!([[reference, "open"]]));
    assert_eq!(found(&unpaid), json!([]));
    assert_eq!(unpaid["found"]["notes"][0]["kind"], "not_found");
    assert_eq!(app.cli(&["payments", "look-up", reference]).await.code, 1);

    provider.api.record(&sale.story, STRIPE);
    let text = app
        .cli(&["payments", "look-up", reference])
        .await
        .success()
        .stdout;
    assert!(text.contains(&format!("{reference}  paid")), "{text}");
    assert_eq!(app.db.count("outbox WHERE type = 'order.paid'").await, 1);
}

#[tokio::test]
async fn for_a_registered_order_only_its_mode_and_its_accounts_are_asked() {
    let provider = Provider::start().await;
    let app = app_with(&provider, &[Dialect::Toss, Dialect::PortOne]).await;
    let sale = Sale::new(&provider, Dialect::Toss, StoryName::Paid, 0);
    let reference = &sale.story.reference;
    register(&app, &sale, &["--account=toss:default"]).await;

    assert_eq!(
        orders(&look_up(&app, reference).await),
        json!([[reference, "paid"]])
    );
    assert_eq!(
        paths_called(&provider),
        [format!("/toss/v1/payments/orders/{reference}")]
    );

    // A test payment with its reference is nothing to a live order.
    let of_live_order = Sale::new(&provider, Dialect::Toss, StoryName::Paid, 1);
    register(&app, &of_live_order, &["--mode=live"]).await;
    let (status, _) = ask(&app, json!({ "id": of_live_order.story.reference })).await;
    assert_eq!(status, 409);
    assert_eq!(paths_called(&provider), [""; 0]);
    assert_eq!(orders(&look_up(&app, of_live_order.id()).await), json!([]));
}

#[tokio::test]
async fn a_connected_account_is_searched_only_for_an_order_that_names_it() {
    let provider = Provider::start().await;
    let app = provider.app("").await;
    let [named, not_named] = [0, 1].map(|index| {
        let mut story = story(STRIPE, StoryName::Paid, index);
        story.sub_account = Some(1);
        Sale::of(&provider, STRIPE, story)
    });
    let event: Value = serde_json::from_slice(&named.rendered.webhooks[0].body).unwrap();
    let account = format!("default/{}", event["account"].as_str().unwrap());
    register(&app, &named, &["--account", &account]).await;
    register(&app, &not_named, &[]).await;

    let result = look_up(&app, &named.story.reference).await;
    assert_eq!(result["found"]["orders"][0]["status"], "paid");
    let mut searches = provider.api.take_calls();
    searches.retain(|call| call.path.ends_with("/search"));
    let searched: Vec<_> = searches
        .iter()
        .map(|call| call.account.as_deref())
        .collect();
    assert_eq!(searched, [event["account"].as_str()]);

    // Its seller writes the reference, so the payment is none of the order's.
    let (_, by_id) = ask(&app, json!({ "id": not_named.id(), "account": account })).await;
    assert_eq!(
        [found(&by_id), orders(&by_id)],
        [as_captured(&not_named), json!([])]
    );
    let by_reference = look_up(&app, &not_named.story.reference).await;
    assert_eq!(by_reference["found"]["orders"][0]["status"], "open");
    assert_eq!(found(&by_reference), json!([]));
}

impl Console<'_> {
    /// Presses the page's look-up button, and confirms. Gives the preview and the result.
    async fn press_look_up(&self, path: &str, label: &str) -> [String; 2] {
        let preview = self.press(path, label).await;
        let result = self.confirm(&preview, "a call").await;
        [preview.page, result]
    }
}

#[tokio::test]
async fn the_console_offers_it_where_a_search_finds_nothing_and_on_a_payments_page() {
    let provider = Provider::start().await;
    let app = provider.app("").await;
    let console = Console::log_in(&app).await;
    let whole = story(STRIPE, StoryName::Refunded, 0);
    let mut before_refund = whole.clone();
    before_refund.steps.pop();
    let sale = Sale::of(&provider, STRIPE, before_refund);

    let search = format!("/search?q={}", sale.story.reference);
    for page in console
        .press_look_up(&search, "Look up at the provider")
        .await
    {
        assert!(
            page.contains(sale.id()) && page.contains("1 new transfer"),
            "{page}"
        );
    }
    assert_eq!(app.payment(sale.id()).await[0], "captured");

    Sale::of(&provider, STRIPE, whole);
    console
        .press_look_up(&format!("/search?q={}", sale.id()), "Look up")
        .await;
    assert_eq!(app.payment(sale.id()).await[0], "refunded");
    assert_eq!(
        app.db
            .count("actions WHERE action = 'look_up' AND claimed_name = 'Ada'")
            .await,
        2
    );

    let marked = console
        .page("/payments?reference=%22%3E%3Cimg%20src%3Dx%3E")
        .await;
    assert!(marked.contains("<button>Look up") && !marked.contains("<img src=x"));
}

#[tokio::test]
async fn the_button_on_an_orders_page_finds_its_payment() {
    let provider = Provider::start().await;
    let app = provider.app("").await;
    let sale = Sale::new(&provider, STRIPE, StoryName::Paid, 0);
    register(&app, &sale, &[]).await;

    let [_, result] = Console::log_in(&app)
        .await
        .press_look_up("/orders/1", "Look up")
        .await;

    assert!(result.contains("order.paid"), "{result}");
    assert_eq!(app.db.count("orders WHERE status = 'paid'").await, 1);
}
