//! Each entry counts once, and an import is whole or absent.

use std::process::Stdio;

use serde_json::json;

use super::{CSV_LAYOUT, csv, gaps, in_bank, matches, settling_app, stored};
use crate::support::bank::{january, mt940, payout};
use crate::support::{App, Database};

const IMPORT: [&str; 4] = ["bank", "import", "statement.txt", "--bank-account=main"];

async fn stopped_app(changes: &str) -> App {
    App::stopped(Database::new().await, changes)
}

#[tokio::test]
async fn two_identical_rows_stay_two_through_overlapping_files_and_another_format() {
    let app = stopped_app(CSV_LAYOUT).await;
    let coffee = (6, -350, "COFFEE");

    app.import(&csv(&[(5, 100, "A"), coffee])).await;
    let overlapping = app.import(&csv(&[coffee, coffee, (7, 200, "B")])).await;
    let as_mt940 = app
        .import(&january(&[
            (5, 100, "A"),
            coffee,
            coffee,
            (7, 200, "B in full"),
        ]))
        .await;

    assert_eq!(overlapping["bank"]["new_entries"], 2);
    assert_eq!(as_mt940["bank"]["new_entries"], 0);
    assert_eq!(as_mt940["bank"]["known_entries"], 4);
    let entries = "SELECT booked_on, amount, reference FROM hookledger.bank_entries ORDER BY 1";
    assert_eq!(
        app.db.rows(entries).await,
        json!([
            ["2026-01-05", 100, "A"],
            ["2026-01-06", -350, "COFFEE"],
            ["2026-01-06", -350, "COFFEE"],
            ["2026-01-07", 200, "B in full"],
        ])
    );
}

#[tokio::test]
async fn statements_that_overlap_in_one_file_count_once_and_pages_of_one_day_add_up() {
    let app = stopped_app("").await;
    let deposit = (6, 1000, "STRIPE");
    let first_page = mt940(5..=6, &[deposit]);
    let second_page = mt940(6..=6, &[deposit])
        .replace("USD10,00", "USD20,00")
        .replace("USD0,", "USD10,");
    let whole_month = january(&[deposit, deposit, (9, 70, "INTEREST")]);

    let pages = app.import(&format!("{first_page}{second_page}")).await;
    let joined = format!("{first_page}{whole_month}{second_page}{whole_month}");
    let joined = app.import(&joined).await;

    assert_eq!(pages["bank"]["new_entries"], 2);
    assert_eq!(joined["bank"]["known_entries"], 2);
    let amounts = "SELECT amount FROM hookledger.bank_entries ORDER BY 1";
    assert_eq!(app.db.rows(amounts).await, json!([70, 1000, 1000]));
}

#[tokio::test]
async fn one_fitid_on_a_purchase_and_its_fee_gives_two_entries() {
    let app = stopped_app("").await;
    let entry = |amount| {
        format!(
            "<STMTTRN><TRNTYPE>DEBIT<DTPOSTED>20260106<TRNAMT>{amount}<FITID>7<NAME>SHOP</STMTTRN>"
        )
    };
    let ofx = format!(
        "OFXHEADER:100\nDATA:OFXSGML\n\n<OFX><BANKMSGSRSV1><STMTTRNRS><STMTRS><CURDEF>USD
        <BANKACCTFROM><ACCTID>1234</BANKACCTFROM><BANKTRANLIST><DTSTART>20260101<DTEND>20260131
        {}{}</BANKTRANLIST></STMTRS></STMTTRNRS></BANKMSGSRSV1></OFX>",
        entry("-20.00"),
        entry("-0.60")
    );

    app.import(&ofx).await;

    let amounts = "SELECT amount FROM hookledger.bank_entries ORDER BY 1";
    assert_eq!(app.db.rows(amounts).await, json!([-2000, -60]));
}

#[tokio::test]
async fn a_pending_entry_that_is_booked_on_a_later_day_counts_once() {
    let app = stopped_app(CSV_LAYOUT).await;

    let early = csv(&[(5, 100, "A")]) + "2026-01-06,12.00,STRIPE,pending\n";
    let result = app.import(&early).await;
    app.import(&csv(&[(5, 100, "A"), (8, 1200, "STRIPE 0042")]))
        .await;

    assert!(
        result["bank"]["warnings"][0]
            .as_str()
            .unwrap()
            .contains("1 pending entry")
    );
    let days = "SELECT booked_on FROM hookledger.bank_entries WHERE amount = 1200";
    assert_eq!(app.db.rows(days).await, json!(["2026-01-08"]));
}

#[tokio::test]
async fn a_dry_run_shows_what_an_import_does_and_neither_it_nor_a_repeat_changes_anything() {
    let app = settling_app("").await;
    app.pay_out([payout("po_a", 1000, 5)]).await;
    app.write(
        "statement.txt",
        january(&[(5, 1000, "STRIPE"), (6, -70, "RENT")]),
    );
    let before = stored(&app).await;

    let preview = app
        .cli(&[&IMPORT[..], &["--dry-run"]].concat())
        .await
        .success();
    assert_eq!(stored(&app).await, before);
    let done = app.cli(&IMPORT).await.success();

    let summary =
        "2 new bank entries, 1 match made, 1 new transfer (deposit $10.00), 1 new message.";
    assert!(
        preview.stdout.starts_with(&format!("Dry run: {summary}")),
        "{preview:?}"
    );
    assert!(
        done.stdout.starts_with(&format!("Done: {summary}")),
        "{done:?}"
    );

    let after = stored(&app).await;
    let again = app.cli(&IMPORT).await.success();
    assert!(
        again.stdout.starts_with("Done: nothing to change."),
        "{again:?}"
    );
    assert_eq!(stored(&app).await, after);
}

#[tokio::test]
async fn a_file_that_does_not_add_up_is_refused_whole_unless_that_is_accepted() {
    let app = stopped_app("").await;
    let whole = january(&[(5, 1000, "A"), (6, 250, "B")]);
    app.write("statement.txt", whole.replace("USD12,50", "USD12,51"));
    let before = stored(&app).await;

    let refused = app.cli(&IMPORT).await;
    assert_eq!(refused.code, 2);
    assert!(refused.stderr.contains("statement.txt: "), "{refused:?}");
    assert!(
        refused.stderr.contains("--accept-unbalanced"),
        "{refused:?}"
    );
    assert_eq!(stored(&app).await, before);
    assert_eq!(app.db.count("actions").await, 0);

    let accepted = app
        .cli(&[&IMPORT[..], &["--accept-unbalanced"]].concat())
        .await;
    assert!(accepted.success().stdout.contains("Accepted as it is: "));
    assert_eq!(app.db.count("bank_entries").await, 2);
}

#[tokio::test]
async fn a_file_with_several_accounts_names_each_and_a_number_keeps_its_name() {
    let app = stopped_app("").await;
    let first = january(&[(5, 1000, "A")]);
    let second = first.replace(":25:1234", ":25:5678");

    app.import(&format!("{first}{second}")).await;
    let alone = app.import(&second).await;

    assert_eq!(alone["bank"]["new_entries"], 0);
    let names = "SELECT bank_account FROM hookledger.bank_entries ORDER BY 1";
    assert_eq!(app.db.rows(names).await, json!(["main/1234", "main/5678"]));
}

#[tokio::test]
async fn taking_an_import_back_leaves_what_the_others_have() {
    let app = settling_app("").await;
    app.pay_out([payout("po_a", 1000, 5), payout("po_b", 2000, 12)])
        .await;
    app.import(&mt940(1..=9, &[(5, 1000, "STRIPE")])).await;
    let second = app
        .import(&january(&[(5, 1000, "STRIPE po_a"), (12, 2000, "po_b")]))
        .await;
    let id = second["bank"]["import"].to_string();
    assert_eq!(in_bank(&app).await, 3000);

    let unasked = app.cli(&["bank", "take-back", &id]).await;
    assert!(unasked.stderr.contains("--yes"), "{unasked:?}");
    let result = app.json(&["bank", "take-back", &id, "--yes"]).await;

    assert_eq!(result["totals"], json!({"deposit_reversal": {"USD": 2000}}));
    assert_eq!(matches(&app).await, json!([["po_a", 1000, "amount"]]));
    assert_eq!(in_bank(&app).await, 1000);
    assert_eq!(gaps(&app).await, json!([]));
    assert_eq!(app.db.count("payouts WHERE bank_entry_id IS NULL").await, 1);
    assert_eq!(
        app.json(&["bank", "imports"])
            .await
            .as_array()
            .unwrap()
            .len(),
        1
    );
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn an_import_that_is_killed_at_its_last_step_leaves_nothing_and_its_upload_expires() {
    let app = settling_app("").await;
    app.pay_out([payout("po_a", 1000, 5)]).await;
    let statement = january(&[(5, 1000, "STRIPE")]);
    app.write("statement.txt", &statement);
    let before = stored(&app).await;

    let mut blocker = app.db.pool.begin().await.unwrap();
    let block = "LOCK TABLE hookledger.settlement_transfers IN SHARE MODE";
    sqlx::query(block).execute(&mut *blocker).await.unwrap();
    let mut import = app.command(&IMPORT).stdout(Stdio::null()).spawn().unwrap();
    let waiting = "accounts, pg_locks l JOIN pg_database d ON d.oid = l.database
        WHERE NOT granted AND datname = current_database()";
    app.db.wait_for_count(waiting, 1).await;
    import.kill().unwrap();
    import.wait().unwrap();
    blocker.rollback().await.unwrap();

    assert_eq!(app.json(&["bank", "imports"]).await, json!([]));
    let age = "UPDATE hookledger.bank_imports SET uploaded_at = now() - interval '3 hours'";
    app.db.execute(age).await;
    app.db.wait_for_count("bank_imports", 0).await;
    assert_eq!(stored(&app).await, before);

    app.import(&statement).await;
    assert_eq!(in_bank(&app).await, 1000);
}

#[tokio::test]
async fn an_entry_with_no_payout_loses_its_text_and_keeps_its_fingerprint() {
    let app = settling_app("").await;
    app.pay_out([payout("po_a", 1000, 5)]).await;
    let entries = [
        (5, 1000, "po_a"),
        (6, -9000, "SALARY ADA"),
        (7, 500, "STRIPE"),
    ];
    app.import(&january(&entries)).await;
    assert_eq!(app.json(&["prune"]).await["bodies_removed"], 0);

    let age = "UPDATE hookledger.bank_imports SET imported_at = now() - interval '91 days'";
    app.db.execute(age).await;
    assert_eq!(app.json(&["prune"]).await["bodies_removed"], 2);

    let texts = "SELECT reference FROM hookledger.bank_entries ORDER BY booked_on";
    assert_eq!(app.db.rows(texts).await, json!(["po_a", null, null]));
    let overlapping = app.import(&mt940(5..=6, &entries[..2])).await;
    assert_eq!(overlapping["bank"]["new_entries"], 0);
    app.pay_out([payout("po_b", 500, 7)]).await;
    assert_eq!(in_bank(&app).await, 1500);
    assert!(!app.server().log().contains("SALARY"));
    assert_eq!(
        app.db
            .count("outbox WHERE payload::text LIKE '%SALARY%'")
            .await,
        0
    );
}

#[tokio::test]
async fn a_wrong_csv_layout_is_refused_with_its_key() {
    let app = stopped_app("").await;
    let refusal = app
        .refusal(&CSV_LAYOUT.replace("currency = 'USD'", ""))
        .await;
    assert!(refusal.contains("bank_accounts.main.csv"), "{refusal}");
}
