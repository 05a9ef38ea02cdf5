//! The database roles of `deploy/roles.sql`.

use serde_json::json;

use crate::support::console::{Console, assert_says};
use crate::support::stripe::{paid, refunded};
use crate::support::{App, Database, Finished};

#[tokio::test]
async fn the_service_role_does_its_work_and_no_more_and_the_reader_only_reads() {
    let mut app = App::stopped(Database::in_own_cluster().await, "");
    app.db.execute(include_str!("../../deploy/roles.sql")).await;
    app.db
        .execute("ALTER ROLE hookledger_service PASSWORD 'service'")
        .await;
    let mut url: url::Url = app.db.url().parse().unwrap();
    url.set_username("hookledger_service")
        .and(url.set_password(Some("service")))
        .unwrap();
    let as_service = |app: &App, args: &[&str]| {
        let mut command = app.command(args);
        command.env("DATABASE_URL", url.as_str());
        command
    };
    app.serve_with(as_service(&app, &["serve", "--no-migrate"]))
        .await;
    app.deliver([paid("pi_1", 100), refunded("pi_1", "re_1", 40)])
        .await;
    assert_eq!(
        app.payment("pi_1").await,
        json!(["partially_refunded", 100, 40, 0])
    );
    for args in [
        &["audit"][..],
        &["prune", "--yes"],
        &["tokens", "create", "shop", "--role=app"],
        &["tokens", "revoke", "shop"],
        &["erase", "--payment=pi_1", "--reason=asked", "--yes"],
    ] {
        Finished::run(as_service(&app, args)).await.success();
    }
    let console = Console::log_in(&app).await;
    let preview = console.press("/events/2", "Discard").await;
    assert_says(
        &console.confirm(&preview, "forged").await,
        "refund reversal $0.40",
    );
    assert_eq!(app.db.count("actions WHERE result IS NULL").await, 0);

    let try_as = async |role, sql| {
        app.db
            .try_execute(&format!("SET LOCAL ROLE hookledger_{role}; {sql}"))
            .await
    };
    try_as(
        "reader",
        "SELECT FROM hookledger.inbox, hookledger.outbox, hookledger.ledger_balances, hookledger.journal,
            hookledger.journal_balances, hookledger.settlement_lines, hookledger.payouts, hookledger.bank_entries",
    )
    .await
    .unwrap();
    for (role, sql) in [
        (
            "service",
            "ALTER TABLE hookledger.ledger_transfers DISABLE TRIGGER ALL",
        ),
        ("service", "DELETE FROM hookledger.events"),
        ("reader", "DELETE FROM hookledger.deliveries"),
    ] {
        let refusal = try_as(role, sql)
            .await
            .unwrap_err()
            .into_database_error()
            .unwrap();
        assert_eq!(refusal.code().unwrap(), "42501", "{sql}");
    }
}

#[tokio::test]
async fn a_reader_runs_each_finance_command_that_the_manual_promises() {
    let app = App::stopped(Database::in_own_cluster().await, "");
    let app = app.keep_books().await;
    app.db.execute(include_str!("../../deploy/roles.sql")).await;
    let engineer = "CREATE ROLE engineer LOGIN PASSWORD 'engineer' IN ROLE hookledger_reader";
    app.db.execute(engineer).await;
    let mut url: url::Url = app.db.url().parse().unwrap();
    url.set_username("engineer").unwrap();
    url.set_password(Some("engineer")).unwrap();

    let select = "SELECT payout_id, line_id, payment_id FROM hookledger.settlement_lines
        JOIN hookledger.bank_entries USING (payout_id) WHERE kind = 'capture' ORDER BY 2";
    let sale = app.db.rows(select).await;
    let [payout, line, payment] = [0, 1, 2].map(|column| sale[0][column].as_str().unwrap());

    for (words, expected) in [
        ("payouts list", payout),
        (&format!("payouts show {payout}"), "At the bank"),
        (&format!("payments show {payment}"), payout),
        (&format!("settlement-lines list --payout {payout}"), line),
        (&format!("settlement-lines show {line}"), payment),
        ("bank list", payout),
        ("bank list --import 1 --bank-account usd --matched", payout),
        ("journal balances", "provider_funds"),
        ("journal fees", "2025-01"),
        ("journal days --month 2025-01", "USD"),
        ("journal export --month 2025-01 --by payout", payout),
        ("journal export --month 2025-01 --format xero", "fees"),
        ("journal export --month 2025-02 --format beancount", "Bank"),
        ("months list", "closed"),
    ] {
        let mut command = app.command(&Vec::from_iter(words.split(' ')));
        command.env("DATABASE_URL", url.as_str());
        let shown = Finished::run(command).await.success().stdout;
        assert!(shown.contains(expected), "{words}: {shown}");
    }
}
