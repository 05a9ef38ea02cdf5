//! Runs each command with `--json`, in a state that fills its lists. An empty list would hide its items' keys.

use hookledger::testkit::provider::stripe::{ApiVersion, SIGNATURE_HEADER, sign};
use hookledger::testkit::provider::{Dialect, LifeName, StoryName};
use serde_json::json;

use super::json_keys::JsonKeys;
use crate::billing::asking::{self, STRIPE};
use crate::support::bank::{january, payout};
use crate::support::billing::{
    CUSTOMER, event_at, invoice, invoice_payment, paid_by_customer, subscription_event,
};
use crate::support::console::Console;
use crate::support::provider::{Provider, SERVED_FOR_YEARS};
use crate::support::receiver::Receiver;
use crate::support::settled::{SettledShop, recent_period};
use crate::support::stripe::{paid, with};
use crate::support::{App, Database, Finished, SECRET, now};

pub async fn of_all_but_the_drill() -> JsonKeys {
    let mut keys = JsonKeys::default();

    let mut lived_in = App::lived_in().await;
    lists(&mut keys, &lived_in).await;
    single_rows(&mut keys, &lived_in).await;
    actions(&mut keys, &lived_in).await;
    forgetting_a_destination(&mut keys, &mut lived_in).await;
    drop(lived_in);

    access(&mut keys).await;
    settlement(&mut keys).await;
    bank(&mut keys).await;
    billing(&mut keys).await;
    setting_up(&mut keys).await;
    replaying(&mut keys).await;
    listening(&mut keys).await;
    auditing_and_rebuilding(&mut keys).await;
    looking_up(&mut keys).await;
    looking_up_billing(&mut keys).await;
    reconciling_and_restoring(&mut keys).await;
    status_of_troubled_replicas(&mut keys).await;
    keys
}

pub async fn of_the_drill() -> JsonKeys {
    let app = App::stopped(Database::new().await, "");
    let mut drill = app.command(&[
        "drill",
        "--json",
        "--seed=1",
        "--deliveries=100",
        "--faults=0",
    ]);
    // It has to find Postgres' binaries.
    drill.envs(
        std::env::vars().filter(|(name, _)| ["PATH", "HOOKLEDGER_PG_BIN"].contains(&name.as_str())),
    );

    let mut keys = JsonKeys::default();
    keys.add("drill", &Finished::run(drill).await.json());
    keys
}

/// `from` is a table or view of the schema, with any conditions.
async fn first_id(app: &App, from: &str) -> String {
    let ids = app
        .db
        .rows(&format!("SELECT min(id) FROM hookledger.{from}"))
        .await;
    assert!(ids[0].is_number(), "there is no row in {from}");
    ids[0].to_string()
}

async fn lists(keys: &mut JsonKeys, app: &App) {
    for command in [
        "actions list",
        "conflicts list",
        "dead-letters causes",
        "dead-letters list",
        "deliveries destinations",
        "deliveries list",
        "events list",
        "journal balances",
        "journal fees",
        "ledger balances",
        "ledger list",
        "mismatches list",
        "months list",
        "orders list",
        "payments list",
        "payouts list",
        "providers",
        "refusals list",
        "settlement-lines list",
        "status",
    ] {
        keys.run(app, command, &[]).await;
    }
    keys.run(app, "journal days", &["--month=2026-01"]).await;
    keys.run(
        app,
        "ledger export",
        &["--month=2026-01", "--time-zone=UTC"],
    )
    .await;
}

async fn single_rows(keys: &mut JsonKeys, app: &App) {
    for (command, from) in [
        ("conflicts show", "conflicts WHERE resolved_at IS NULL"),
        ("dead-letters show", "inbox WHERE status = 'failed'"),
        ("deliveries show", "deliveries WHERE status = 'failed'"),
        ("events show", "inbox WHERE payment_id = 'pi_doubted'"),
        ("ledger show", "ledger_transfers"),
        ("mismatches show", "mismatches"),
        ("payouts show", "payouts WHERE bank_entry_id IS NOT NULL"),
        (
            "settlement-lines show",
            "settlement_lines WHERE payout_id IS NOT NULL",
        ),
    ] {
        let id = first_id(app, from).await;
        keys.run(app, command, &[&id]).await;
    }
    keys.run(app, "payments show", &["pi_doubted"]).await;
    keys.run(app, "orders show", &["order-short"]).await;
    for month in ["2025-01", "2026-01"] {
        keys.run(app, "months show", &[month]).await;
    }

    let select =
        "SELECT min(payment_id) FROM hookledger.settlement_lines WHERE payout_id IS NOT NULL";
    let settled_sale = app.db.rows(select).await;
    keys.run(app, "payments show", &[settled_sale[0].as_str().unwrap()])
        .await;
}

/// Dry runs, so that none takes away what the next one acts on.
async fn actions(keys: &mut JsonKeys, app: &App) {
    for (command, from) in [
        ("dead-letters discard", "inbox WHERE status = 'failed'"),
        ("deliveries retry", "deliveries WHERE status = 'failed'"),
        (
            "events discard",
            "inbox WHERE payment_id = 'pi_many_refunds'",
        ),
        ("events hold", "inbox WHERE payment_id = 'pi_retrying'"),
        ("events release", "inbox WHERE payment_id = 'pi_held'"),
        ("mismatches close", "mismatches WHERE resolved_at IS NULL"),
    ] {
        let id = first_id(app, from).await;
        keys.run(app, command, &[&id, "--dry-run"]).await;
    }

    let conflict = first_id(app, "conflicts WHERE resolved_at IS NULL").await;
    keys.run(
        app,
        "conflicts resolve",
        &[&conflict, "--keep=other", "--dry-run"],
    )
    .await;
    keys.run(
        app,
        "deliveries backfill",
        &["--destination=app", "--since=1d", "--dry-run"],
    )
    .await;
    keys.run(app, "deliveries pause", &["app", "--dry-run"])
        .await;
    keys.run(app, "deliveries resume", &["app", "--dry-run"])
        .await;
    keys.run(app, "deliveries send-now", &["app", "--dry-run"])
        .await;
    keys.run(app, "deliveries test", &["app"]).await;
    keys.run(app, "erase", &["--payment=pi_many_refunds", "--dry-run"])
        .await;
    keys.run(app, "erase", &["--customer=cus_1", "--dry-run"])
        .await;
    keys.run(app, "prune", &["--dry-run"]).await;
    let close = ["2025-02", "--accept", "--reason=a test", "--dry-run"];
    keys.run(app, "months close", &close).await;
}

async fn forgetting_a_destination(keys: &mut JsonKeys, app: &mut App) {
    // Only one that has left the configuration can be forgotten.
    app.configure("");
    app.serve(&[]).await;
    keys.run(app, "deliveries forget", &["patient", "--dry-run"])
        .await;
}

/// The subscription and its invoice each have two states in one second, and so a mismatch.
async fn billing(keys: &mut JsonKeys) {
    let receiver = Receiver::accepting().await;
    let mut app = App::with(&receiver.destination("app", "events = ['*']")).await;
    let paid_invoice = invoice("in_1", "sub_1", "paid");
    let larger_invoice = with(paid_invoice.clone(), json!({"total": 2500}));
    app.deliver([
        subscription_event(0, "sub_1", "active"),
        subscription_event(0, "sub_1", "past_due"),
        event_at(0, "invoice.updated", paid_invoice),
        event_at(0, "invoice.updated", larger_invoice),
        invoice_payment("in_1", "pi_1"),
        paid_by_customer("pi_1"),
    ])
    .await;
    let messages = app.db.count("outbox").await;
    app.db.wait_for_count("deliveries", messages).await;
    assert_eq!(app.db.count("mismatches").await, 2);

    keys.run(&app, "subscriptions list", &[]).await;
    keys.run(&app, "subscriptions show", &["sub_1"]).await;
    keys.run(&app, "invoices list", &[]).await;
    keys.run(&app, "invoices show", &["in_1"]).await;
    keys.run(&app, "customers show", &[CUSTOMER]).await;

    // Without a worker, an upgrade stays unfinished.
    app.serve(&["--role=intake"]).await;
    app.db
        .execute("INSERT INTO hookledger.billing_upgrade VALUES (0, 1)")
        .await;
    keys.run(&app, "status", &[]).await;
}

/// Stripe is synced, and Adyen imported.
async fn settlement(keys: &mut JsonKeys) {
    let period = recent_period(1, 14, 20);
    let stripe = SettledShop::start(STRIPE, &period).await;
    let since = format!("--since={}", period.start);
    keys.run(
        &stripe.app,
        "settlement sync",
        &["--endpoint=other", &since],
    )
    .await;

    let adyen_dialect = Dialect::Adyen {
        automatic_capture: false,
    };
    let adyen = SettledShop::start(adyen_dialect, &period).await;
    adyen
        .app
        .write("batch.csv", &adyen_dialect.reports_of(&adyen.books)[0].text);
    keys.run(
        &adyen.app,
        "settlement import",
        &["--endpoint=other", "--file=batch.csv"],
    )
    .await;
}

/// One deposit is whole, and the other is short and so only suggested.
async fn bank(keys: &mut JsonKeys) {
    let app = App::start().await;
    app.start_settlement("2025-12-01").await;
    app.deliver([payout("po_a", 1000, 5), payout("po_b", 2000, 5)])
        .await;
    app.write("january.sta", january(&[(5, 1000, "A"), (6, 1999, "B")]));

    let file = ["january.sta", "--bank-account=main"];
    keys.run(&app, "bank import", &file).await;
    for command in ["bank list", "bank imports", "bank suggestions"] {
        keys.run(&app, command, &[]).await;
    }
    keys.run(&app, "bank reject", &["2", "po_b"]).await;
    keys.run(&app, "bank match", &["2", "po_b"]).await;
    keys.run(&app, "bank unmatch", &["2"]).await;
    keys.run(&app, "bank take-back", &["1", "--yes"]).await;
}

async fn access(keys: &mut JsonKeys) {
    let app = App::start().await;
    keys.run(&app, "tokens create", &["shop", "--role=app"])
        .await;
    Console::log_in(&app).await;
    let about_to_end = "UPDATE hookledger.tokens SET expires_at = now(), last_used_at = now()";
    app.db.execute(about_to_end).await;

    for command in ["tokens list", "sessions list", "status"] {
        keys.run(&app, command, &[]).await;
    }
    keys.run(&app, "tokens revoke", &["shop"]).await;
    keys.run(&app, "sessions end", &["admin.token"]).await;
}

async fn setting_up(keys: &mut JsonKeys) {
    let mut app = App::stopped(Database::unmigrated().await, "");
    keys.run(&app, "migrate", &[]).await;
    keys.run(&app, "doctor", &[]).await;

    let body = paid("pi_1", 100).to_string();
    let signature = sign(SECRET, now(), body.as_bytes());
    let header = format!("--header={SIGNATURE_HEADER}: {signature}");
    app.write("event.json", body);
    keys.run(
        &app,
        "verify",
        &["--endpoint=shop", "--body-file=event.json", &header],
    )
    .await;

    app.serve(&[]).await;
    // `health` finds the service by its port.
    app.configure(&format!("admin.listen = '{}'", app.server().admin));
    keys.run(&app, "health", &[]).await;
    let terms = ["order-1", "--amount=100", "--currency=USD"];
    keys.run(&app, "orders expect", &terms).await;
    keys.run(&app, "send", &["--url", &app.url("shop")]).await;
}

async fn listening(keys: &mut JsonKeys) {
    let receiver = Receiver::accepting().await;
    let app = App::start().await;
    app.deliver([paid("pi_1", 100)]).await;
    let page = app.feed("").await;
    let id = page["messages"][0]["id"].as_str().unwrap();

    let mut listen = app.command(&["listen", "--json", "--resend", id]);
    listen.args(["--from", &app.server().admin, "--forward-to", &receiver.url]);
    listen.env("HOOKLEDGER_TOKEN", app.token("app").await);
    listen.env("HOOKLEDGER_LISTEN_DIR", "listen");
    keys.add("listen", &Finished::run(listen).await.json());
}

/// The cause of this dead letter is gone, so its replay has a transfer and a message to list.
async fn replaying(keys: &mut JsonKeys) {
    let app = App::start().await;
    app.refuse_transfers().await;
    app.deliver([paid("pi_1", 100)]).await;
    app.db.execute("DROP FUNCTION refuse CASCADE").await;

    keys.run(&app, "dead-letters replay", &["--all", "--yes"])
        .await;
}

async fn auditing_and_rebuilding(keys: &mut JsonKeys) {
    let app = App::start().await;
    app.deliver([paid("pi_1", 100)]).await;
    // As if an earlier release had overlooked the capture.
    let overlook =
        "SET LOCAL search_path = hookledger; SET LOCAL session_replication_role = replica;
        UPDATE outcomes SET outcome = 'no_payment', payment_id = NULL, evidence = NULL;
        DELETE FROM payment_records; DELETE FROM ledger_transfers";
    app.db.execute(overlook).await;

    keys.run(&app, "audit", &[]).await;
    keys.run(&app, "rebuild", &["--announce-sales", "--yes"])
        .await;
}

/// The account without an API gives a note.
async fn looking_up(keys: &mut JsonKeys) {
    let second_endpoint = "endpoints.eu = { provider = 'stripe', account = 'eu', mode = 'test', secrets = [{ env = 'TEST_SECRET' }] }";
    let mut provider = Provider::start().await;
    let app = provider
        .app(&format!("{SERVED_FOR_YEARS}{second_endpoint}"))
        .await;
    let story = provider.story(StoryName::Paid);
    let sale = provider.record(&story, ApiVersion::default());
    let terms = ["--amount=100", "--currency=USD", "--account=default"];
    let expect = [&["orders", "expect", &story.reference][..], &terms].concat();
    app.cli(&expect).await.success();

    keys.run(&app, "payments look-up", &[&sale.payment_id])
        .await;
}

async fn looking_up_billing(keys: &mut JsonKeys) {
    let provider = Provider::start().await;
    let app = asking::billing_app(&provider, STRIPE, asking::SERVED_FOR_YEARS).await;
    let life = asking::life(STRIPE, LifeName::Renewal, 0, 60);
    let truth = asking::happens_unseen(&provider, STRIPE, &life);

    let subscription_id = &truth.subscription.subscription_id;
    keys.run(&app, "subscriptions look-up", &[subscription_id])
        .await;
    let invoice_id = &truth.invoices[0].invoice_id;
    keys.run(&app, "invoices look-up", &[invoice_id]).await;
}

async fn reconciling_and_restoring(keys: &mut JsonKeys) {
    let mut provider = Provider::start().await;
    let mut app = provider.app("").await;
    let sale = provider.happens(StoryName::Paid);
    app.flood(sale.events.iter().map(|event| &event.body)).await;
    keys.run(&app, "reconcile", &["--endpoint=shop", "--since=7d"])
        .await;

    app.server().kill();
    app.db = app.db.dump_and_load().await;
    // The first command that writes to a copy begins a restore, which `status` then shows.
    app.cli(&["prune"]).await.success();
    // It also shows the account as overdue, once that has a schedule and old coverage.
    app.configure(&provider.settings("endpoints.shop.api.reconcile_every = '1h'"));
    app.db
        .execute("UPDATE hookledger.coverage SET complete_until = now() - interval '2 days'")
        .await;
    keys.run(&app, "status", &[]).await;

    keys.run(&app, "restore", &[]).await;
}

/// The only worker lacks one endpoint, and a full disk stalls it on the events of the other.
async fn status_of_troubled_replicas(keys: &mut JsonKeys) {
    let second_endpoint = "endpoints.eu = { provider = 'stripe', account = 'eu', mode = 'test', secrets = [{ env = 'TEST_SECRET' }] }";
    let mut app = App::stopped(Database::new().await, second_endpoint);
    app.serve(&["--role=intake"]).await;
    assert_eq!(app.post("eu", paid("pi_eu", 100).to_string()).await, 200);
    assert_eq!(
        app.post("shop", paid("pi_shop", 100).to_string()).await,
        200
    );

    let fill_disk = "
        CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
        CREATE TRIGGER full_disk BEFORE INSERT ON hookledger.ledger_transfers EXECUTE FUNCTION full_disk()";
    app.db.execute(fill_disk).await;
    let _worker = app.replica_with("worker.concurrency = 1", "worker").await;
    app.wait_for_attention("made no progress").await;

    keys.run(&app, "status", &[]).await;
}
