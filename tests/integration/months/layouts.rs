//! Each export against what its importer asks for, and with hostile text.

use std::collections::{BTreeMap, BTreeSet};

use super::{CsvRow, GROUPINGS, cents, export, insert_sale, rows, run, without_service};
use crate::support::App;

/// A formula for a spreadsheet, a new row for CSV, and a directive for beancount.
pub const HOSTILE: &str = "=cmd|\"/c calc\"!A1,@SUM(1)\r\n2025-01-01 open Assets:X\u{1b}[2J\\";
const SALES: usize = 600;
/// What QuickBooks takes, in characters.
const LONGEST_JOURNAL_NUMBER: usize = 21;

pub async fn with_hostile_sale(changes: &str) -> App {
    let app = without_service(changes).await;
    let insert = insert_sale(HOSTILE, "2025-01-05T12:00:00Z", 1250, "USD", "live");
    app.db.execute(&insert.replace("default", HOSTILE)).await;
    app
}

/// The files of an export with one entry for each of many sales.
async fn files_of_many_sales(format: &str) -> Vec<String> {
    let app = without_service("").await;
    let sale = |number| insert_sale(&format!("pi_{number}"), "2025-01-05", 100, "USD", "live");
    let inserts: Vec<_> = (0..SALES).map(sale).collect();
    app.db.execute(&inserts.join(";")).await;

    let command = format!("journal export --month 2025-01 --by transfer --format {format}");
    let to_terminal = run(&app, &command).await;
    assert_eq!((to_terminal.code, &*to_terminal.stdout), (2, ""));
    run(&app, &format!("{command} -o out.csv")).await.success();

    let paths = (1..).map(|number| app.folder.path().join(format!("out-{number}.csv")));
    let files = paths.map_while(|path| std::fs::read_to_string(path).ok());
    files.collect()
}

/// Each file has only whole entries that balance, and no entry is in two files.
fn assert_whole_entries(files: &[String], key: &str, amount: fn(&CsvRow) -> i64) {
    let mut seen = BTreeSet::new();
    for file in files {
        let mut sums = BTreeMap::<String, i64>::new();
        for row in rows(file) {
            *sums.entry(row[key].clone()).or_default() += amount(&row);
        }
        for (entry, sum) in sums {
            assert_eq!(sum, 0, "{entry}");
            assert!(seen.insert(entry));
        }
    }
    assert_eq!(seen.len(), SALES);
}

#[tokio::test]
async fn xero_gets_files_of_300_lines_with_whole_journals() {
    let files = files_of_many_sales("xero").await;

    assert_eq!(files.len(), 5);
    assert!(files.iter().all(|file| file.lines().count() <= 300));
    assert_whole_entries(&files, "*Narration", |row| cents(&row["*Amount"]));
    assert!(files[0].starts_with(
        "*Narration,*Date,Description,*AccountCode,*TaxRate,*Amount\r\n\
         HL2501-USD-1 stripe default: capture pi_0,05 Jan 2025,provider_balance,615,Tax Exempt,1.00\r\n\
         HL2501-USD-1 stripe default: capture pi_0,05 Jan 2025,sales,200,Tax Exempt,-1.00\r\n"
    ));
}

#[tokio::test]
async fn quickbooks_gets_files_of_1000_rows_with_debits_and_credits_apart() {
    let files = files_of_many_sales("quickbooks").await;

    assert_eq!(files.len(), 2);
    assert!(files.iter().all(|file| file.lines().count() <= 1000));
    let amount = |row: &CsvRow| cents(&row["Debits"]) - cents(&row["Credits"]);
    assert_whole_entries(&files, "Journal No.", amount);
    for row in files.iter().flat_map(|file| rows(file)) {
        assert!(
            row["Journal No."].len() <= LONGEST_JOURNAL_NUMBER,
            "{row:?}"
        );
    }
    assert!(files[0].starts_with(
        "Journal No.,Journal Date,Account Name,Description,Debits,Credits\r\n\
         HL2501-USD-1,2025-01-05,Payments not settled,stripe default: capture pi_0,1.00,\r\n\
         HL2501-USD-1,2025-01-05,Sales,stripe default: capture pi_0,,1.00\r\n"
    ));
}

#[tokio::test]
async fn a_journal_number_of_test_money_leaves_quickbooks_room_for_millions_of_entries() {
    let app = without_service("").await;
    let sale = insert_sale("pi_1", "2025-01-05", 100, "USD", "test");
    app.db.execute(&sale).await;

    let exported = rows(&export(&app, "2025-01", "--format quickbooks").await);
    let stem = exported[0]["Journal No."].strip_suffix('1').unwrap();
    let longest = format!("{stem}99999999");
    assert!(longest.len() <= LONGEST_JOURNAL_NUMBER, "{longest}");
}

#[tokio::test]
async fn the_chart_the_tax_rate_and_the_date_order_are_the_users() {
    let settings = "[accounting]\ndate_order = 'mdy'\nxero_tax_rate = 'No VAT'\n\
                    accounts = { sales = '020' }";
    let app = with_hostile_sale(settings).await;

    let sale = &rows(&export(&app, "2025-01", "--format xero").await)[1];
    let cells = ["*Date", "*AccountCode", "*TaxRate", "*Amount"].map(|name| &sale[name]);
    assert_eq!(cells, ["01/05/2025", "020", "No VAT", "-12.50"]);

    let european = export(&app, "2025-01", "--decimal-comma").await;
    assert!(european.starts_with("\u{feff}entry;date;"));
    assert!(european.contains(";sales;'020;-12,50;USD;-1250;"));
}

#[tokio::test]
async fn outside_text_is_never_a_formula_a_row_or_a_control_code() {
    let app = with_hostile_sale("").await;

    for format in ["csv", "xero", "quickbooks"] {
        for grouping in GROUPINGS {
            let text = export(
                &app,
                "2025-01",
                &format!("--format {format} --by {grouping}"),
            )
            .await;
            assert!(text.contains("calc") && !text.contains('\u{1b}'), "{text}");
            assert_eq!(rows(&text).len(), 2, "{text}");

            // As a spreadsheet would that ignores quotes, or splits at another separator.
            for piece in text.split([',', ';', '\t', '\n']) {
                let piece = piece.trim_start_matches(['"', ' ']).trim_end();
                let is_formula = piece.starts_with(['=', '+', '-', '@']);
                assert!(!is_formula || piece.parse::<f64>().is_ok(), "{text}");
            }
        }
    }

    let text = export(&app, "2025-01", "--format beancount").await;
    assert!(text.contains(r#"  payment: "=cmd|\"/c calc\"!A1,@SUM(1)\\r\\n2025-01-01 open"#));
    assert!(!text.contains("\n2025-01-01 open"), "{text}");
}
