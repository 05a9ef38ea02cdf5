//! Within one file, statements that overlap count once, and pages add up.

use serde_json::{Value, json};

use super::{CSV_LAYOUT, csv, gaps, settling_app};
use crate::support::bank::{Entry, january, mt940, payout};
use crate::support::{App, Database};

const DEPOSIT: Entry = (6, 1000, "STRIPE");
const SWEEP: Entry = (6, -1000, "SWEEP");

async fn amounts(app: &App) -> Value {
    let select = "SELECT amount FROM hookledger.bank_entries ORDER BY 1";
    app.db.rows(select).await
}

/// The amounts that are stored from this file alone.
async fn imported(settings: &str, file: &str) -> Value {
    let app = App::stopped(Database::new().await, settings);
    app.import(file).await;
    amounts(&app).await
}

/// A statement of 6 January with one deposit. Each balance is written like `F:C260106USD0,`.
fn page(opening: &str, closing: &str) -> String {
    format!(":20:1\n:25:1234\n:60{opening}\n:61:260106C10,NTRF\n:62{closing}\n-\n")
}

/// CAMT.052 with no balances, and this many deposits.
fn report(elements: &str, deposits: usize) -> String {
    let deposit = "<Ntry><Amt Ccy='USD'>10</Amt><CdtDbtInd>CRDT</CdtDbtInd><Sts>BOOK</Sts>\
                   <BookgDt><Dt>2026-01-06</Dt></BookgDt></Ntry>";
    let entries = deposit.repeat(deposits);
    format!(
        "<?xml version='1.0'?><Document><BkToCstmrAcctRpt><Rpt>{elements}{entries}</Rpt>\
         </BkToCstmrAcctRpt></Document>\n"
    )
}

#[tokio::test]
async fn joined_csv_files_count_their_common_days_once() {
    let early = csv(&[(1, 1, "A"), (10, 2, "B"), (10, 2, "B"), (15, 3, "C")]);
    let late = csv(&[(10, 2, "B"), (10, 2, "B"), (15, 3, "C"), (31, 4, "D")]);

    let amounts = imported(CSV_LAYOUT, &(early + &late)).await;

    assert_eq!(amounts, json!([1, 2, 2, 3, 4]));
}

#[tokio::test]
async fn joined_csv_files_with_mixed_accounts_keep_the_equal_rows_of_each() {
    let layout = format!("{CSV_LAYOUT}account = 'Text'");
    let early = csv(&[(5, 1, "B"), (5, 2, "A"), (5, 1, "B"), (6, 3, "A")]);
    let late = csv(&[(5, 2, "A"), (6, 3, "A"), (7, 4, "C")]);

    let amounts = imported(&layout, &(early + &late)).await;

    assert_eq!(amounts, json!([1, 1, 2, 3, 4]));
}

#[tokio::test]
async fn equal_rows_on_two_printed_pages_stay_two() {
    let pages = csv(&[(6, 1, "A"), DEPOSIT]) + &csv(&[DEPOSIT, (6, 2, "B")]);

    assert_eq!(
        imported(CSV_LAYOUT, &pages).await,
        json!([1, 2, 1000, 1000])
    );
}

#[tokio::test]
async fn a_day_with_no_balances_counts_once() {
    let bai2 = "01,BANK,SHOP,260107,0800,1,,,2/\n02,SHOP,BANK,1,260106,,USD,2/\n03,1234,/\n\
                16,195,1000,,,,STRIPE\n49,1000,3/\n98,1000,1,5/\n99,1000,1,7/\n";
    assert_eq!(imported("", &bai2.repeat(2)).await, json!([1000]));

    let cumulative = report("", 1) + &report("", 2);
    assert_eq!(imported("", &cumulative).await, json!([1000, 1000]));
}

#[tokio::test]
async fn reports_with_no_balances_add_up_by_their_page_numbers_or_their_hours() {
    let page = |number, is_last| {
        let pagination = format!("<PgNb>{number}</PgNb><LastPgInd>{is_last}</LastPgInd>");
        report(&format!("<RptPgntn>{pagination}</RptPgntn>"), 1)
    };
    let hours = |from, to| {
        let from = format!("<FrDtTm>2026-01-06T{from}:00:00</FrDtTm>");
        let to = format!("<ToDtTm>2026-01-06T{to}:00:00</ToDtTm>");
        report(&format!("<FrToDt>{from}{to}</FrToDt>"), 1)
    };

    for file in [
        page(2, true) + &page(1, false),
        hours(12, 16) + &hours(10, 12),
    ] {
        assert_eq!(imported("", &file.repeat(2)).await, json!([1000, 1000]));
    }
}

#[tokio::test]
async fn the_daily_and_the_monthly_statement_of_a_swept_account_count_once() {
    let daily = mt940(6..=6, &[DEPOSIT, SWEEP]);
    let monthly = january(&[DEPOSIT, SWEEP]);

    let file = format!("{daily}{monthly}{daily}");

    assert_eq!(imported("", &file).await, json!([-1000, 1000]));
}

#[tokio::test]
async fn the_marked_pages_of_a_swept_account_add_up_and_their_copies_do_not() {
    let daily = mt940(6..=6, &[DEPOSIT, SWEEP]);
    let pages = daily.replace(":62F:", ":62M:") + &daily.replace(":60F:", ":60M:");

    let amounts = imported("", &pages.repeat(2)).await;

    assert_eq!(amounts, json!([-1000, -1000, 1000, 1000]));
}

#[tokio::test]
async fn pages_add_up_in_any_order() {
    for kind in ['F', 'M'] {
        let [at_10, at_20] = [10, 20].map(|dollars| format!("{kind}:C260106USD{dollars},"));
        let first = page("F:C260105USD0,", &at_10);
        let second = page(&at_10, &at_20);
        let third = page(&at_20, "F:C260106USD30,");

        for file in [
            format!("{third}{second}{first}"),
            format!("{first}{third}{second}"),
        ] {
            assert_eq!(imported("", &file).await, json!([1000, 1000, 1000]));
        }
    }
}

#[tokio::test]
async fn an_entry_that_is_dated_back_into_the_statement_before_is_another() {
    let first = page("F:C260105USD0,", "F:C260108USD10,");
    let second = page("F:C260108USD10,", "F:C260109USD20,");

    assert_eq!(imported("", &(first + &second)).await, json!([1000, 1000]));
}

#[tokio::test]
async fn the_pages_around_a_lost_one_add_up_once_that_is_accepted() {
    let app = App::stopped(Database::new().await, "");
    let first = page("F:C260106USD0,", "M:C260106USD10,");
    let third = page("M:C260106USD50,", "F:C260106USD60,");
    app.write("statement.txt", first + &third);
    let import = ["bank", "import", "statement.txt", "--bank-account=main"];

    let refused = app.cli(&import).await;
    assert!(refused.stderr.contains("40.00 USD"), "{refused:?}");
    let accepting = [&import[..], &["--accept-unbalanced"]].concat();
    app.cli(&accepting).await.success();

    assert_eq!(amounts(&app).await, json!([1000, 1000]));
}

#[tokio::test]
async fn a_deposit_is_not_missing_on_the_day_of_an_opening_balance() {
    let app = settling_app("").await;
    app.pay_out([payout("po_a", 1000, 5), payout("po_b", 2000, 6)])
        .await;

    app.import(&mt940(5..=31, &[])).await;

    assert_eq!(
        gaps(&app).await,
        json!([["po_b", "deposit_missing", -2000]])
    );
}
