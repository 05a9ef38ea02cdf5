//! `hookledger send` pays the order that a user names, and plays subscriptions, at every provider.

use std::collections::BTreeMap;

use clap::ValueEnum;
use hookledger::testkit::provider::{Dialect, LifeName, StoryName};
use serde_json::{Value, json};

use crate::support::dialects::{reconcile_source, settings_for_any_story, write_report_flags};
use crate::support::provider::Provider;
use crate::support::{App, Database, Finished, now};

/// In several scripts, and with what must be escaped in JSON, CSV and a URL.
const AWKWARD_REFERENCE: &str = "주문 №7/ü?a=1&b#%20, \"x\":y";
const STRIPE: Dialect = Dialect::ALL[0];
const ADYEN: Dialect = Dialect::Adyen {
    automatic_capture: false,
};

/// A service with the endpoint `other`, and the test provider that it asks.
struct Setup {
    app: App,
    _provider: Provider,
}

impl Setup {
    async fn new(dialect: Dialect, changes: &str) -> Self {
        let provider = Provider::start().await;
        let settings = format!("{}\n{changes}", settings_for_any_story(dialect));
        Self {
            app: provider.app_for(dialect, &settings).await,
            _provider: provider,
        }
    }

    /// The endpoint has the `reference_from` that the provider's page suggests.
    async fn with_reference_from(dialect: Dialect) -> Self {
        let path = match dialect {
            Dialect::PayPal => "custom_id",
            Dialect::Square => "note",
            _ => dialect.test_setup().reference_from,
        };
        Self::new(dialect, &format!("reference_from = '{path}'")).await
    }

    /// A Toss endpoint without secrets. `has_test_provider` says whose API it asks.
    async fn with_only_hints(has_test_provider: bool) -> Self {
        let provider = Provider::start().await;
        let api = provider.api_of(Dialect::Toss, "").replace(
            "test_provider = true",
            &format!("test_provider = {has_test_provider}"),
        );
        let endpoint = format!("[endpoints.other]\nprovider = 'toss'\nmode = 'test'\n{api}");

        let mut app = App::stopped(Database::new().await, &endpoint);
        app.write("api.key", Dialect::Toss.test_setup().api_key);
        app.serve(&[]).await;
        // `send` finds the service by its port.
        app.configure(&format!(
            "server.listen = '{}'\n{endpoint}",
            app.server().public
        ));
        Self {
            app,
            _provider: provider,
        }
    }

    async fn try_send(&self, flags: &[&str]) -> Finished {
        // A fixed seed would also fix the date, and the APIs search only recent payments.
        let ends_now = format!("--ends-at={}", now());
        let send = ["send", "--endpoint=other", "--json", &ends_now];
        self.app.cli(&[&send, flags].concat()).await
    }

    /// Returns the true payments, once they are booked.
    async fn send(&self, flags: &[&str]) -> Vec<Value> {
        let sent = self.try_send(flags).await.success().json();
        self.app.settle_lookups().await;
        sent["payments"].as_array().unwrap().clone()
    }

    /// Returns the true subscriptions, once they are booked.
    async fn subscribe(&self, flags: &[&str]) -> Vec<Value> {
        let ended = format!("--ends-at={}", now() - 60);
        let send = ["send", "--endpoint=other", "--json", &ended];
        let sent = self.app.cli(&[&send, flags].concat()).await;
        self.app.settle_lookups().await;
        let report = sent.success().json();
        report["subscriptions"].as_array().unwrap().clone()
    }

    /// Checks that `send` gives this cause, and sends nothing.
    async fn assert_refused(&self, flags: &[&str], cause: &str) {
        self.app.settle_lookups().await;
        let events_before = self.app.db.count("inbox").await;
        let refused = self.try_send(flags).await;
        assert_eq!(refused.code, 2, "{flags:?}: {refused:?}");
        assert!(refused.stderr.contains(cause), "{flags:?}: {refused:?}");
        assert_eq!(self.app.db.count("inbox").await, events_before);
    }

    /// The given columns of each payment, oldest first.
    async fn booked(&self, columns: &str) -> Value {
        let select = format!("SELECT {columns} FROM hookledger.payments ORDER BY revision");
        self.app.db.rows(&select).await
    }
}

#[tokio::test]
async fn with_default_settings_a_payment_has_the_chosen_reference_amount_and_currency() {
    for dialect in Dialect::ALL {
        let setup = Setup::new(dialect, "").await;
        let flags = [
            "--reference",
            AWKWARD_REFERENCE,
            "--amount=40001",
            "--currency=jpy",
        ];
        if dialect == Dialect::Paddle {
            let advice = "Give the endpoint reference_from = \"custom_data.order_id\"";
            setup.assert_refused(&flags, advice).await;
            continue;
        }

        setup.send(&flags).await;

        assert_eq!(
            setup.booked("reference, amount, captured, currency").await,
            json!([[AWKWARD_REFERENCE, 40001, 40001, "JPY"]]),
            "{dialect:?}"
        );
    }
}

#[tokio::test]
async fn reconciliation_finds_a_lost_payment_with_its_chosen_terms() {
    for dialect in Dialect::ALL {
        let setup = Setup::with_reference_from(dialect).await;
        let flags = [
            "--reference",
            AWKWARD_REFERENCE,
            "--amount=1999",
            "--currency=USD",
        ];
        let lost = [
            &flags[..],
            &["--story=lost-webhook"],
            write_report_flags(dialect),
        ];
        setup.send(&lost.concat()).await;

        let source = reconcile_source(dialect, "--since=2020-01-01");
        setup
            .app
            .cli(&["reconcile", "--endpoint=other", source])
            .await
            .success();
        setup.app.settle_lookups().await;

        assert_eq!(
            setup.booked("reference, captured, currency").await,
            json!([[AWKWARD_REFERENCE, 1999, "USD"]]),
            "{dialect:?}"
        );
    }
}

#[tokio::test]
async fn each_send_with_one_reference_makes_another_payment() {
    for dialect in Dialect::ALL {
        let setup = match dialect {
            Dialect::Paddle | Dialect::PortOne => Setup::with_reference_from(dialect).await,
            _ => Setup::new(dialect, "").await,
        };
        let flags = ["--reference=o1", "--amount=500"];

        setup.send(&flags).await;
        setup.send(&flags).await;
        setup
            .send(&[&flags[..], &["--story=bank-debit", "--count=2"]].concat())
            .await;

        let booked = setup.booked("reference, captured").await;
        assert_eq!(booked, json!(vec![json!(["o1", 500]); 4]), "{dialect:?}");
    }
}

#[tokio::test]
async fn at_every_provider_two_halves_pay_a_registered_order() {
    for dialect in Dialect::ALL {
        let setup = Setup::with_reference_from(dialect).await;
        let mut expect = vec!["orders", "expect", "o1", "--amount=1000", "--currency=USD"];
        if dialect == STRIPE {
            // The endpoint `shop` is a second account of Stripe.
            expect.push("--account=default");
        }
        setup.app.cli(&expect).await.success();

        for status in ["underpaid", "paid"] {
            setup
                .send(&["--reference=o1", "--amount=500", "--currency=USD"])
                .await;
            let booked = setup
                .app
                .db
                .rows("SELECT status FROM hookledger.orders")
                .await;
            assert_eq!(booked, json!([status]), "{dialect:?}");
        }
    }
}

#[tokio::test]
async fn a_seed_repeats_its_payment_only_under_the_same_terms() {
    let setup = Setup::new(STRIPE, "").await;

    for amount in ["--amount=400", "--amount=400", "--amount=600"] {
        let send = [
            "send",
            "--endpoint=other",
            "--seed=7",
            "--reference=o1",
            amount,
        ];
        setup.app.cli(&send).await.success();
        setup.app.settle_lookups().await;
    }

    assert_eq!(setup.booked("captured").await, json!([400, 600]));
    assert_eq!(setup.app.db.count("conflicts").await, 0);
}

#[tokio::test]
async fn where_the_reference_is_the_payments_id_it_can_be_tried_again_but_paid_only_once() {
    let setup = Setup::new(Dialect::PortOne, "").await;
    let paid = ["--reference=o1", "--amount=500"];
    let advice = "reference_from = \"customData.order_id\"";

    setup
        .send(&["--reference=o1", "--amount=500", "--story=declined"])
        .await;
    setup.send(&paid).await;
    setup.assert_refused(&paid, advice).await;
    setup
        .assert_refused(&["--reference=o2", "--count=2"], advice)
        .await;
    setup.assert_refused(&["--reference=.."], "only dots").await;

    assert_eq!(
        setup.booked("payment_id, captured").await,
        json!([["o1", 500]])
    );
}

#[tokio::test]
async fn the_reference_goes_wherever_reference_from_reads_it() {
    for (dialect, path) in [
        (STRIPE, "metadata.shop.order"),
        (STRIPE, "description"),
        (STRIPE, "client_reference_id"),
        (Dialect::Toss, "metadata.cart"),
        (Dialect::PortOne, "customData"),
        (Dialect::PortOne, "id"),
        (Dialect::PayPal, "custom_id.order"),
        (Dialect::Razorpay, "description"),
        (Dialect::Paddle, "custom_data.cart"),
        // Square has no such field, so its own stands.
        (Dialect::Square, "metadata.order_id"),
    ] {
        let setup = Setup::new(dialect, &format!("reference_from = '{path}'")).await;
        setup.send(&["--reference", AWKWARD_REFERENCE]).await;

        let booked = setup.booked("reference").await;
        assert_eq!(booked, json!([AWKWARD_REFERENCE]), "{dialect:?} {path}");
    }
}

#[tokio::test]
async fn a_reference_that_would_not_be_booked_is_refused() {
    let setup = Setup::new(Dialect::Razorpay, "reference_from = 'order_id'").await;
    let cause = "razorpay fills that field itself. --reference can go in notes.*, description";
    setup.assert_refused(&["--reference=o1"], cause).await;

    // Only the event of a paid order has its receipt.
    let setup = Setup::new(Dialect::Razorpay, "").await;
    let declined = ["--reference=o1", "--story=declined"];
    setup
        .assert_refused(&declined, "reference_from = \"notes.order_id\"")
        .await;
}

#[tokio::test]
async fn without_reference_from_even_an_unpaid_stripe_payment_has_its_reference() {
    let setup = Setup::new(STRIPE, "").await;

    for story in ["declined", "declined-then-paid", "canceled"] {
        setup.send(&["--story", story, "--reference", story]).await;
    }

    assert_eq!(
        setup.booked("reference, status").await,
        json!([
            ["declined", "failed"],
            ["declined-then-paid", "captured"],
            ["canceled", "canceled"]
        ])
    );
}

/// Plays each story that can happen here with this amount, and compares what is booked.
async fn assert_each_story_is_booked_as_told(dialect: Dialect, amount: i64) {
    let setup = Setup::with_reference_from(dialect).await;
    let amount_flag = format!("--amount={amount}");
    // Two keep webhooks back, and a wallet's discount is in doubt on purpose.
    let left_out = [
        StoryName::LostWebhook,
        StoryName::OldSaleRefunded,
        StoryName::WalletPoints,
    ];

    let mut truths = Vec::new();
    for &name in StoryName::value_variants() {
        if left_out.contains(&name) || dialect.story(name, 1, 0).is_none() {
            continue;
        }
        let story = name.to_possible_value().unwrap();
        let count = match name {
            StoryName::Random | StoryName::Mixed => "--count=40",
            _ => "--count=1",
        };
        let flags = [
            "--story",
            story.get_name(),
            count,
            "--seed=1",
            "--reference=o1",
            &amount_flag,
        ];
        let sent = setup.try_send(&flags).await;
        let is_too_small = amount < 3 && sent.stderr.contains("--amount must be at least");
        // Where a hold is captured only whole, this story would have to lower the amount.
        let is_impossible =
            name == StoryName::PartialCapture && sent.stderr.contains("cannot happen");
        if !is_too_small && !is_impossible {
            truths.extend_from_slice(sent.success().json()["payments"].as_array().unwrap());
        }
    }
    setup.app.settle_lookups().await;

    assert_eq!(setup.app.untrue(&truths).await, [], "{dialect:?} {amount}");
    assert_eq!(setup.app.db.count("dead_letters").await, 0);

    // The story of an adjusted hold lowers the amount to 70%.
    let lowered = amount * 7 / 10;
    let terms = format!(
        "SELECT DISTINCT reference, amount FROM hookledger.payments \
         WHERE captured > 0 AND amount <> {lowered}"
    );
    let booked = setup.app.db.rows(&terms).await;
    assert_eq!(booked, json!([["o1", amount]]), "{dialect:?}");
}

#[tokio::test]
async fn at_every_provider_each_story_scales_to_a_tiny_or_an_odd_amount() {
    for dialect in Dialect::ALL {
        for amount in [1, 1999] {
            assert_each_story_is_booked_as_told(dialect, amount).await;
        }
    }
}

#[tokio::test]
async fn a_part_is_rounded_down_but_never_to_nothing() {
    let setup = Setup::new(STRIPE, "").await;

    setup.send(&["--story=partial-refunds", "--amount=3"]).await;
    setup
        .send(&["--story=partial-refunds", "--amount=1999"])
        .await;
    setup.send(&["--story=partial-capture", "--amount=2"]).await;
    setup.send(&["--story=multicapture", "--amount=3"]).await;
    let too_small = ["--story=partial-refunds", "--amount=2"];
    setup
        .assert_refused(&too_small, "--amount must be at least 3")
        .await;

    assert_eq!(
        setup.booked("amount, captured, refunded").await,
        json!([[3, 3, 2], [1999, 1999, 399 + 599], [2, 1, 0], [3, 3, 0]])
    );
}

#[tokio::test]
async fn a_currency_that_a_provider_counts_in_its_own_way_is_booked_in_iso_units() {
    for (dialect, currencies) in [
        (STRIPE, &["ISK", "UGX", "MGA", "KWD"][..]),
        (ADYEN, &["CLP", "ISK", "CVE", "IDR", "BHD"]),
        (Dialect::PayPal, &["HUF", "TWD", "JPY"]),
        (Dialect::Toss, &["KRW", "USD"]),
    ] {
        let setup = Setup::new(dialect, "").await;
        let mut expected = Vec::new();
        for currency in currencies {
            let amount = "--amount=999999999900";
            setup
                .send(&["--story=refunded", amount, "--currency", currency])
                .await;
            expected.push(json!([currency, 999_999_999_900_i64, 999_999_999_900_i64]));
        }

        let booked = setup.booked("currency, captured, refunded").await;
        assert_eq!(booked, json!(expected), "{dialect:?}");
    }
}

#[tokio::test]
async fn a_price_that_the_provider_does_not_take_is_refused() {
    let setup = Setup::new(Dialect::PayPal, "").await;
    setup
        .assert_refused(
            &["--currency=KRW"],
            "paypal does not take KRW. It takes AUD,",
        )
        .await;
    let fraction = ["--currency=HUF", "--amount=1050"];
    setup
        .assert_refused(&fraction, "--amount must be a multiple of 100")
        .await;

    // The parts of a story are whole forints too.
    setup
        .send(&["--currency=HUF", "--amount=700", "--story=partial-refunds"])
        .await;
    assert_eq!(
        setup.booked("captured, refunded").await,
        json!([[700, 300]])
    );
}

#[tokio::test]
async fn a_bad_value_is_refused_with_its_cause() {
    let setup = Setup::new(STRIPE, "").await;
    let too_long = "가".repeat(256);
    for (flag, value, cause) in [
        ("--amount", "0", "whole number of minor units"),
        ("--amount", "-5", "whole number of minor units"),
        ("--amount", "12.50", "whole number of minor units"),
        ("--amount", "1000000000000", "whole number of minor units"),
        ("--currency", "EURO", "ISO 4217"),
        ("--currency", "XAU", "ISO 4217"),
        ("--reference", " ", "cannot be blank"),
        ("--reference", "a\nb", "control character"),
        ("--reference", &too_long, "at most 255 characters"),
    ] {
        setup.assert_refused(&[flag, value], cause).await;
    }

    let longest = "가".repeat(255);
    setup.send(&["--reference", &longest]).await;
    assert_eq!(setup.booked("reference").await, json!([longest]));
}

#[tokio::test]
async fn an_altered_adyen_webhook_is_refused_whatever_its_reference() {
    let setup = Setup::new(ADYEN, "").await;

    let sent = setup.try_send(&["--reference=o1", "--alter-byte"]).await;

    assert_eq!(sent.json()["answers"], json!({ "401": 1 }));
}

#[tokio::test]
async fn a_toss_endpoint_with_only_hints_books_each_story_from_look_ups() {
    let setup = Setup::with_only_hints(true).await;

    setup
        .send(&["--reference", AWKWARD_REFERENCE, "--amount=15000"])
        .await;
    assert_eq!(
        setup.booked("reference, captured, currency").await,
        json!([[AWKWARD_REFERENCE, 15000, "KRW"]])
    );

    let truths = setup
        .send(&["--story=random", "--count=12", "--seed=1"])
        .await;
    assert_eq!(setup.app.untrue(&truths).await, []);
    setup
        .assert_refused(&["--alter-byte"], "there is no signature")
        .await;
    setup.app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn hints_that_no_look_up_could_bear_out_are_not_sent() {
    let setup = Setup::with_only_hints(false).await;
    setup
        .assert_refused(&[], "Set api.test_provider = true")
        .await;

    let setup = Setup::with_only_hints(true).await;
    let file = setup.app.folder.path().join("hookledger.toml");
    let without_prefix = std::fs::read_to_string(file).unwrap().replace("/toss", "");
    setup.app.write("hookledger.toml", without_prefix);
    setup.assert_refused(&[], "API at another path").await;
}

const WITH_SUBSCRIPTIONS: [Dialect; 5] = [
    STRIPE,
    Dialect::Paddle,
    Dialect::PayPal,
    Dialect::Square,
    Dialect::Razorpay,
];

#[tokio::test]
async fn the_money_of_each_subscription_story_is_booked_as_told() {
    for dialect in WITH_SUBSCRIPTIONS {
        let setup = Setup::with_reference_from(dialect).await;

        let mut truths = BTreeMap::new();
        for &name in LifeName::value_variants() {
            if dialect.life(name, 1, 0).is_none() {
                continue;
            }
            let story = name.to_possible_value().unwrap();
            let flags = ["--story", story.get_name(), "--count=3", "--seed=1"];
            let unruly = [&flags[..], &["--shuffle", "--repeat=2"]].concat();
            for life in setup.subscribe(&unruly).await {
                for payment in life["payments"].as_array().unwrap() {
                    let id = payment["payment_id"].as_str().unwrap();
                    truths.insert(id.to_owned(), payment["captured"].clone());
                }
            }
        }

        let rows = setup.booked("payment_id, captured").await;
        let booked: Vec<(String, Value)> = serde_json::from_value(rows).unwrap();
        assert_eq!(BTreeMap::from_iter(booked), truths, "{dialect:?}");
        let failures = "SELECT DISTINCT event_type, last_error FROM hookledger.dead_letters";
        assert_eq!(setup.app.db.rows(failures).await, json!([]), "{dialect:?}");
        assert_eq!(setup.app.db.count("conflicts").await, 0, "{dialect:?}");
    }
}

#[tokio::test]
async fn a_subscription_whose_webhooks_tell_its_end_is_booked_as_send_reports_it() {
    let columns = [
        "customer_id",
        "reference",
        "status",
        "provider_status",
        "items",
    ];
    let select = format!(
        "SELECT {} FROM hookledger.subscriptions",
        columns.join(", ")
    );

    for dialect in WITH_SUBSCRIPTIONS {
        let setup = Setup::with_reference_from(dialect).await;
        for &name in LifeName::value_variants() {
            let Some(life) = dialect.life(name, 1, 0) else {
                continue;
            };
            let truth = dialect.render_life(&life).truth;
            // Changes in one second can leave a doubt, which only a look-up closes.
            if truth.subscription.needs_look_up || name == LifeName::RandomSubscription {
                continue;
            }

            let story = name.to_possible_value().unwrap();
            let flags = ["--story", story.get_name(), "--seed=1", "--shuffle"];
            let reported = &setup.subscribe(&flags).await[0];

            let id = reported["subscription_id"].as_str().unwrap();
            let of_this_one = format!("{select} WHERE subscription_id = '{id}'");
            assert_eq!(
                setup.app.db.rows(&of_this_one).await,
                json!([columns.map(|column| &reported[column])]),
                "{dialect:?} {name:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_subscription_has_the_chosen_reference_and_price() {
    for dialect in WITH_SUBSCRIPTIONS {
        let setup = Setup::with_reference_from(dialect).await;
        let flags = [
            "--story=renewal",
            "--reference",
            AWKWARD_REFERENCE,
            "--amount=1999",
            "--currency=EUR",
        ];
        if dialect == Dialect::Square {
            setup.assert_refused(&flags, "Leave out --reference").await;
            continue;
        }

        let lives = setup.subscribe(&flags).await;

        assert_eq!(lives[0]["reference"], AWKWARD_REFERENCE, "{dialect:?}");
        assert_eq!(
            setup.booked("captured, currency").await,
            json!([[1999, "EUR"], [1999, "EUR"]]),
            "{dialect:?}"
        );
    }
}

#[tokio::test]
async fn a_subscription_that_cannot_be_played_is_refused() {
    let flags = ["--story=renewal", "--reference=user-1"];
    let setup = Setup::new(Dialect::Razorpay, "").await;
    let advice = "reference_from = \"notes.order_id\"";
    setup.assert_refused(&flags, advice).await;

    let setup = Setup::new(STRIPE, "reference_from = 'customer'").await;
    let cause = "stripe fills that field itself";
    setup.assert_refused(&flags, cause).await;

    for (dialect, story) in [(ADYEN, "renewal"), (Dialect::PayPal, "upgrade")] {
        let setup = Setup::new(dialect, "").await;
        let sent = setup.try_send(&["--story", story]).await;
        assert!(sent.stderr.contains("cannot happen"), "{sent:?}");
    }
}

#[tokio::test]
async fn reconciliation_finds_the_lost_payments_of_a_subscription() {
    for dialect in WITH_SUBSCRIPTIONS {
        let setup = Setup::with_reference_from(dialect).await;
        let lost = ["--story=renewal", "--amount=1999", "--drop=1"];
        setup.subscribe(&lost).await;

        let reconcile = ["reconcile", "--endpoint=other", "--since=45d"];
        setup.app.cli(&reconcile).await.success();
        setup.app.settle_lookups().await;

        let booked = setup.booked("captured").await;
        assert_eq!(booked, json!([1999, 1999]), "{dialect:?}");
    }
}
