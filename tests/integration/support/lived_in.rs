//! A database with rows in every table and state, all written by the product itself.

use hookledger::testkit::provider::api::Fault;
use hookledger::testkit::provider::{Dialect, StoryName};
use nix::sys::signal::Signal;
use serde_json::json;

use super::attention::CHECK_OFTEN;
use super::billing::{checkout, invoice, invoice_payment, paid_by_customer, subscription_event};
use super::console::Console;
use super::dialects::signed;
use super::orders::paid_for;
use super::provider::{API_KEY, Provider};
use super::receiver::Receiver;
use super::stripe::{charge, event, intent, paid, refunded, thin, with};
use super::{App, Database};

/// What every release can have. A later one adds more.
const STATES: [(&str, &str, &str); 4] = [
    (
        "inbox",
        "status",
        "discarded failed held processing retrying succeeded waiting",
    ),
    ("inbox", "source", "lookup recovered webhook"),
    (
        "payments",
        "status",
        "authorized canceled captured failed partially_refunded pending refunded",
    ),
    ("deliveries", "status", "canceled failed pending succeeded"),
];

/// Fails one payment's transfers with an error that is worth a retry.
const HICCUP: &str = "
    CREATE FUNCTION hiccup() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'not now'; END $$;
    CREATE TRIGGER hiccup BEFORE INSERT ON hookledger.ledger_transfers FOR EACH ROW
    WHEN (new.payment_id IN ('pi_retrying', 'pi_held')) EXECUTE FUNCTION hiccup()";

impl Database {
    pub async fn tables(&self) -> Vec<String> {
        serde_json::from_value(
            self.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'hookledger'")
                .await,
        )
        .unwrap()
    }

    pub async fn assert_lived_in(&self, tables: &[String]) {
        // It has a row only for a short while after an upgrade.
        for table in tables.iter().filter(|table| *table != "billing_upgrade") {
            assert!(self.count(table).await > 0, "{table} is empty");
        }
        for (view, column, states) in STATES {
            let present = format!(
                "SELECT array_agg(DISTINCT {column}) @> string_to_array('{states}', ' ') FROM hookledger.{view}"
            );
            assert_eq!(self.rows(&present).await, json!([true]), "{view}.{column}");
        }
    }
}

impl App {
    /// Its service has been killed in the middle of a batch.
    pub async fn lived_in() -> Self {
        let mut provider = Provider::start().await;
        let receiver = Receiver::start(async |request| match request.json()["data"]["payment_id"]
            .as_str()
        {
            Some("pi_refused" | "pi_forged") => axum::http::StatusCode::BAD_REQUEST,
            _ => axum::http::StatusCode::OK,
        })
        .await;
        let mut app = App::of(Dialect::PayPal, "").await;
        let paypal = Dialect::PayPal.render(&Dialect::PayPal.story(StoryName::Paid, 1, 0).unwrap());
        for webhook in &paypal.webhooks {
            assert_eq!(
                app.request(signed(Dialect::PayPal, webhook))
                    .send()
                    .await
                    .unwrap()
                    .status(),
                200
            );
        }
        app.settle().await;
        app.wait_until_use_is_recorded("other").await;
        app.serve_as(
            Dialect::PortOne,
            &provider.api_of(Dialect::PortOne, "[worker]\nretry = []"),
        )
        .await;
        let unknown_to_the_api = json!({"type": "Transaction.Paid", "data": {"storeId": "store-a", "paymentId": "order-1"}});
        assert_eq!(
            app.post_as(Dialect::PortOne, "notice-1", unknown_to_the_api)
                .await,
            200
        );
        app.settle_lookups().await;
        let mut app = app.keep_books().await;
        app.configure(super::sender::CASHFREE);
        app.serve(&[]).await;
        assert_eq!(
            app.post_as_cashfree(
                "key-1",
                super::now() * 1000,
                r#"{"type":"PAYMENT_SUCCESS_WEBHOOK"}"#
            )
            .await,
            200
        );
        app.settle().await;
        app.wait_until_use_is_recorded("india").await;

        let destinations = receiver.destination("app", "retry = []")
            + &receiver.destination("patient", "retry = ['1d']")
            + &receiver.destination("events", "events = ['stripe.*']");
        let settings =
            |retry| provider.settings(&format!("worker.retry = ['{retry}']\n{destinations}"));
        let (impatient, patient) = (settings("1ms"), settings("1d"));
        app.write("api.key", API_KEY);
        app.configure(&impatient);
        app.serve(&[]).await;
        app.reconcile_once_and_a_half(&mut provider).await;

        app.configure(&patient);
        app.serve(&[]).await;
        app.act(&[
            "deliveries",
            "pause",
            "--destination=events",
            "--reason=a test",
        ])
        .await;
        app.take_payments_in_every_state().await;
        app.take_troubled_events().await;
        app.take_orders().await;
        app.take_subscriptions().await;
        app.db
            .wait_for_count("deliveries WHERE status = 'failed'", 2)
            .await;
        app.db
            .wait_for_count("lookups WHERE last_error IS NOT NULL", 2)
            .await;
        app.act(&[
            "events",
            "discard",
            &app.inbox_id("pi_forged").await,
            "--reason=forged",
            "--yes",
        ])
        .await;
        app.act(&["erase", "--payment=pi_erased", "--reason=asked", "--yes"])
            .await;
        app.act(&["deliveries", "resume", "--destination=events"])
            .await;
        app.db
            .wait_for_count(
                "deliveries WHERE status = 'canceled' AND destination = 'events'",
                2,
            )
            .await;
        let of_reversal = "outbox_id IN (SELECT id FROM hookledger.outbox WHERE type = 'payment.capture_reversed')";
        app.db
            .wait_for_count(
                &format!("deliveries WHERE status = 'failed' AND {of_reversal}"),
                1,
            )
            .await;
        app.server().signal(Signal::SIGTERM);
        assert_eq!(app.server().exit_code().await, Some(0));
        app.act(&[
            "restore",
            "--unverified=shop",
            "--unverified=other",
            "--unverified=india",
        ])
        .await;
        app.spare_old_evidence().await;
        app.find_problems().await;
        app.let_an_operator_in().await;
        app.die_at_work().await;
        app
    }

    /// The first event becomes old enough to expire, but it was applied too lately for that.
    async fn spare_old_evidence(&self) {
        let age = "UPDATE hookledger.events SET received_at = received_at - interval '8 years'
                   WHERE id = (SELECT min(id) FROM hookledger.events)";
        self.db.execute(age).await;
        let prune = self.command_with("retention.evidence = '7y'", &["prune"]);
        super::Finished::run(prune).await.success();
    }

    async fn find_problems(&self) {
        let _checking = self.replica_with(CHECK_OFTEN, "intake").await;
        self.wait_for_check().await;
    }

    /// After the restore, which ends all sessions and previews.
    async fn let_an_operator_in(&mut self) {
        self.serve(&["--role=intake"]).await;
        let token = self.token("operator").await;
        Console::with_token(self, &token)
            .await
            .press("/deliveries", "Pause")
            .await;
        self.server().signal(Signal::SIGTERM);
        assert_eq!(self.server().exit_code().await, Some(0));
    }

    async fn act(&self, args: &[&str]) {
        self.cli(args).await.success();
    }

    /// `restore` asks about each endpoint that has this record. A service writes it once a second,
    /// so one that is killed sooner may or may not have left it.
    async fn wait_until_use_is_recorded(&self, endpoint: &str) {
        let uses = format!("key_uses WHERE endpoint = '{endpoint}'");
        self.db.wait_for_count(&uses, 1).await;
    }

    async fn inbox_id(&self, payment: &str) -> String {
        self.db
            .rows(&format!(
                "SELECT id FROM hookledger.inbox WHERE payment_id = '{payment}'"
            ))
            .await[0]
            .to_string()
    }

    /// Leaves the provider's API down.
    async fn reconcile_once_and_a_half(&self, provider: &mut Provider) {
        let reconcile = |since| ["reconcile", "--endpoint=shop", since];
        for story in [
            StoryName::Refunded,
            StoryName::DisputeLost,
            StoryName::PartialCapture,
        ] {
            provider.happens(story);
        }
        self.cli(&reconcile("--since=2020-01-01")).await;
        self.deliver([thin(
            "payment_intent",
            &provider.happens(StoryName::Paid).payment_id,
        )])
        .await;
        self.settle_lookups().await;
        provider.api.limit_pages(1);
        provider.api.fail(
            std::iter::repeat_with(|| Fault::None).take(8),
            Fault::Status(500),
        );
        assert_eq!(self.cli(&reconcile("--since=2021-01-01")).await.code, 1);
    }

    async fn take_payments_in_every_state(&self) {
        self.deliver([
            event(
                "payment_intent.created",
                intent("pi_pending", "requires_confirmation", 100, 0),
            ),
            event(
                "payment_intent.amount_capturable_updated",
                intent("pi_authorized", "requires_capture", 100, 0),
            ),
            event(
                "payment_intent.canceled",
                intent("pi_canceled", "canceled", 100, 0),
            ),
            event(
                "charge.failed",
                with(
                    charge("pi_failed", 100),
                    json!({"status": "failed", "captured": false, "paid": false}),
                ),
            ),
        ])
        .await;
        self.deliver(
            ["pi_refused", "pi_forged", "pi_erased", "pi_many_refunds"].map(|id| paid(id, 1000)),
        )
        .await;
        self.flood((0..17).map(|n| refunded("pi_many_refunds", &format!("re_{n}"), 1).to_string()))
            .await;
    }

    async fn take_orders(&self) {
        let only_default = json!({"currency": "USD", "amount": 1000, "accounts": ["default"]});
        assert_eq!(self.put_order("order-short", only_default).await.0, 200);
        for reference in ["order-open", "order-paid"] {
            self.expect_order(reference, 1000).await;
        }
        self.deliver([
            paid_for("order-short", "pi_short", 400),
            paid_for("order-paid", "pi_of_order", 1000),
        ])
        .await;
    }

    async fn take_subscriptions(&self) {
        let mut with_invoice = checkout("sub_lived_in", "user-1");
        with_invoice["data"]["object"]["invoice"] = json!("in_lived_in");
        self.deliver([
            with_invoice,
            subscription_event(0, "sub_lived_in", "active"),
            event(
                "invoice.paid",
                invoice("in_lived_in", "sub_lived_in", "paid"),
            ),
            invoice_payment("in_lived_in", "pi_renewal"),
            paid_by_customer("pi_renewal"),
            subscription_event(0, "sub_tied", "active"),
            subscription_event(0, "sub_tied", "past_due"),
        ])
        .await;
    }

    async fn take_troubled_events(&self) {
        let doubted = paid("pi_doubted", 100);
        self.deliver([
            &doubted,
            &refunded("pi_doubted", "re_large", 200),
            &with(paid("pi_of_member", 100), json!({"context": "acct_1"})),
            &refunded("pi_early", "re_early", 50),
            &thin("payment_intent", "pi_thin"),
        ])
        .await;
        for amount in [101, 102] {
            let other = with(paid("pi_doubted", amount), json!({"id": doubted["id"]}));
            assert_eq!(self.post("shop", other.to_string()).await, 409);
        }
        self.act(&["conflicts", "resolve", "1", "--keep=first"])
            .await;
        assert_eq!(self.post("shop", b"not JSON, nor UTF-8: \xff").await, 200);
        assert_eq!(
            self.http
                .post(self.url("shop"))
                .send()
                .await
                .unwrap()
                .status(),
            401
        );

        self.db.execute(HICCUP).await;
        self.deliver([paid("pi_retrying", 100), paid("pi_held", 100)])
            .await;
        self.db.execute("DROP FUNCTION hiccup CASCADE").await;
        self.act(&["events", "hold", &self.inbox_id("pi_held").await])
            .await;
    }

    /// Leaves a claim, a queued event, and a message that nobody has published.
    async fn die_at_work(&mut self) {
        self.serve(&[]).await;
        let mut blocker = self.db.pool.begin().await.unwrap();
        sqlx::raw_sql("LOCK hookledger.ledger_transfers IN SHARE MODE")
            .execute(&mut *blocker)
            .await
            .unwrap();
        assert_eq!(
            self.post("shop", paid("pi_processing", 100).to_string())
                .await,
            200
        );
        self.db.wait_for_count("claims", 1).await;
        self.server().kill();
        blocker.rollback().await.unwrap();
        self.act(&[
            "events",
            "discard",
            &self.inbox_id("pi_refused").await,
            "--reason=a test",
            "--yes",
        ])
        .await;
    }
}
