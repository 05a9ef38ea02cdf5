//! Adyen's Settlement details report.

use itertools::Itertools;

use super::reading::{Books, figures, time};
use crate::domain::settlement::line::{Line, LineKind};
use crate::domain::settlement::payout::{Members, PayoutStatus};
use crate::providers::csv_file::{DateOrder, DecimalMark, ReadOptions};

const HEADER: &str = "Merchant Account,Batch Number,Creation Date,TimeZone,Shopper Name,Type,\
    Psp Reference,Modification Reference,Gross Currency,Gross Debit (GC),Gross Credit (GC),\
    Net Currency,Net Debit (NC),Net Credit (NC),Commission (NC),Markup (NC),Scheme Fees (NC),\
    Interchange (NC)";

const ROWS: [&str; 8] = [
    "Settled,PAYMENT000000001,CAPTURE000000001,EUR,,1500,EUR,,1488,,4,1,7",
    "Settled,PAYMENT000000002,CAPTURE000000002,USD,,100.00,EUR,,88.5,1.5,,,",
    "Refunded,PAYMENT000000001,REFUND0000000001,EUR,40.00,,EUR,40.00,,,,,",
    "Chargeback,PAYMENT000000003,DISPUTE000000001,EUR,349.99,,EUR,357.49,,7.5,,,",
    "Fee,,Transaction Fees,GBP,,,EUR,1.46,,,,,",
    "Fee,,Transaction Fees,GBP,,,EUR,1.46,,,,,",
    "DepositCorrection,,Deposit,,,,EUR,100,,,,,",
    "MerchantPayout,,TX4313726XT batch 4,,,,EUR,1076.09,,,,,",
];

/// Each row begins with its type.
fn report(batch: u32, rows: &[&str]) -> String {
    let whole = |row| format!("Shop,{batch},2026-03-{batch:02} 11:26:49,CET,Anouk,{row}\n");
    format!("{HEADER}\n{}", rows.iter().map(whole).join(""))
}

pub fn usual_report() -> String {
    report(4, &ROWS)
}

fn imported(file: &str) -> Books {
    let mut books = Books::of("adyen");
    books.import(file, &ReadOptions::default()).unwrap();
    books
}

fn refusal_of(file: &str) -> String {
    Books::of("adyen")
        .import(file, &ReadOptions::default())
        .unwrap_err()
}

#[test]
fn a_batch_adds_up_to_its_payout() {
    let books = imported(&usual_report());

    let payout = books.payout("Shop-4-EUR");
    assert_eq!(
        (payout.amount, payout.status),
        (107_609, PayoutStatus::Paid)
    );
    assert_eq!(payout.created_at, time("2026-03-04T10:26:49Z"));
    assert!(payout.bank_references.contains("TX4313726XT"));
    assert_eq!(payout.members, Members::WithLines);
    assert_eq!(books.net_of_members("Shop-4-EUR"), 107_609);
    assert_eq!((books.lines().len(), books.funds()), (8, 0));
    assert_eq!(books.sub_accounts, [Some("Shop".to_owned())]);
    assert!(!books.has_stored("Anouk"));
}

#[test]
fn the_fee_of_a_chargeback_counts_once() {
    let books = imported(&usual_report());

    let line = books.line_of_type("Chargeback");
    assert_eq!(figures(line), (LineKind::Dispute, -34_999, 750, 0, -35_749));
    assert_eq!(line.payment_id.as_deref(), Some("PAYMENT000000003"));
}

#[test]
fn a_converted_payment_keeps_what_the_shopper_paid() {
    let books = imported(&usual_report());

    let is_converted = |line: &&Line| line.original().is_some();
    let line = books
        .lines()
        .into_iter()
        .filter(is_converted)
        .exactly_one()
        .unwrap();
    assert_eq!(figures(line), (LineKind::Capture, 9000, 150, 0, 8850));
    assert_eq!(line.original(), Some((10_000, "USD".parse().unwrap())));
}

#[test]
fn a_negative_batch_has_no_payout_and_is_carried_to_the_next() {
    let rows = [ROWS[2], "BALANCETRANSFER,,,,,,EUR,,40.00,,,,"];

    let books = imported(&report(5, &rows));

    assert!(books.records.payouts.is_empty());
    let carried = books.line_of_type("Balancetransfer");
    assert_eq!(figures(carried), (LineKind::Transfer, 4000, 0, 0, 4000));
}

#[test]
fn a_returned_payout_has_failed_and_its_money_is_paid_out_again() {
    let rows = [
        "BankInstructionReturned,,TX4313726XT batch 4,,,,EUR,,1076.09,,,,",
        "BankInstructionReturned,,Returned,,,,EUR,,1.00,,,,",
        "MerchantPayout,,TX5XT batch 5,,,,EUR,1077.09,,,,,",
    ];
    let mut books = imported(&report(5, &rows));

    books
        .import(usual_report(), &ReadOptions::default())
        .unwrap();

    assert_eq!(books.payout("Shop-4-EUR").status, PayoutStatus::Failed);
    assert_eq!(books.line("Shop-4-EUR:returned").net, 107_609);
    assert_eq!(books.net_of_members("Shop-5-EUR"), 107_709);
    let unknown = books
        .lines()
        .into_iter()
        .filter(|line| line.kind == LineKind::Unknown);
    assert_eq!(unknown.map(|line| line.net).collect_vec(), [100]);
}

#[test]
fn a_sale_that_another_acquirer_pays_out_leaves_only_its_cost_in_the_batch() {
    let rows = [
        "SettledExternally,PAYMENT000000001,C1,EUR,,20.00,EUR,0.10,,,,,",
        "MoonTax,,,,,,EUR,,0.10,,,,",
    ];

    let books = imported(&report(5, &rows));

    let sorted = books
        .lines()
        .into_iter()
        .map(figures)
        .sorted()
        .collect_vec();
    let expected = [
        (LineKind::Capture, 2000, 0, 0, 2000),
        (LineKind::Fee, 0, 10, 0, -10),
        (LineKind::Transfer, -2000, 0, 0, -2000),
        (LineKind::Unknown, 10, 0, 0, 10),
    ];
    assert_eq!(sorted, expected);
}

#[test]
fn a_report_that_a_spreadsheet_has_saved_has_the_same_lines() {
    let file = usual_report();
    let turned = |row: &str| row.rsplit(',').join(";").replace('.', ",");
    let mut rows = file.lines().map(turned).collect_vec();
    rows[1..].reverse();
    let saved = rows
        .join("\r\n")
        .replace("2026-03-04 11:26:49", "04/03/2026 11:26");
    let saved = format!(
        "\u{feff}March\r\n\r\n{}\r\nTotal",
        saved.replace(";1488;", ";1.488,00;")
    );
    assert!(refusal_of(&saved).contains("line 4: Creation Date \"04/03/2026 11:26\""));
    assert!(refusal_of(&saved).contains("--date-order dmy"));

    let mut books = imported(&file);
    let options = ReadOptions {
        date_order: Some(DateOrder::DayMonthYear),
        ..ReadOptions::default()
    };
    books.import(&saved, &options).unwrap();

    assert_eq!((books.lines().len(), books.funds()), (8, 0));
}

#[test]
fn three_decimals_have_one_meaning_only_in_dinars_as_adyen_writes_them() {
    let rows = [
        "Fee,,,,,,KWD,18.600,,,,,",
        "Balancetransfer,,,,,,KWD,,18.600,,,,",
    ];
    let file = report(4, &rows);
    assert_eq!(imported(&file).line_of_type("Fee").fee, 18_600);

    assert!(refusal_of(&file.replace("KWD", "EUR")).contains("--decimal-mark"));
    let saved = file.replace(',', ";");
    assert!(refusal_of(&saved).contains("--decimal-mark"));
    let options = ReadOptions {
        decimal_mark: Some(DecimalMark::Point),
        ..ReadOptions::default()
    };
    assert_eq!(Books::of("adyen").import(saved, &options), Ok(()));
}

#[test]
fn equal_rows_stay_apart_across_the_parts_of_a_large_file() {
    let mut rows = vec![ROWS[4]; 1200];
    rows.push("MerchantPayout,,,,,,EUR,,1752.00,,,,");
    let one = report(4, &rows);
    let file = format!("{one}{}", one.replace("Shop,", "Other,"));

    let books = imported(&file);

    assert_eq!(books.net_of_members("Shop-4-EUR"), -175_200);
    assert_eq!(
        books.net_of_members("Other-4-EUR"),
        books.payout("Other-4-EUR").amount
    );
    assert_eq!(
        books.sub_accounts.iter().counts().values().collect_vec(),
        [&3, &3]
    );
}

#[test]
fn a_file_that_is_not_the_whole_report_is_refused_with_the_cause() {
    let file = usual_report();
    let rounded = (1..=5).map(|n| format!("Settled,88123456789012{n}0,,EUR,,1,EUR,,1,,,,"));
    let rounded = rounded.collect_vec();
    let rounded = report(4, &rounded.iter().map(String::as_str).collect_vec());

    for (damaged, cause) in [
        (
            report(4, &ROWS[..7]),
            "no MerchantPayout, and its rows leave EUR 1076.09",
        ),
        (
            file.repeat(2),
            "line 18: batch 4 has a second MerchantPayout",
        ),
        (
            report(5, &[ROWS[2], "Balancetransfer,,,,,,EUR,,40.00,,,,"]).repeat(2),
            "each row of batch 5 of \"Shop\" is there more than once",
        ),
        (
            file.replace("PAYMENT000000003", "8.81E+15"),
            "line 5: Psp Reference",
        ),
        (rounded, "has lost digits"),
        (
            file.replace("Markup (NC)", "Other"),
            "no column \"Markup (NC)\"",
        ),
        (report(4, &[]), "no rows"),
        (
            "Psp Reference,Record Type\n1,Settled\n".to_owned(),
            "is Adyen's Payment accounting report",
        ),
        (
            "Date,Amount\n1,2\n".to_owned(),
            "is not Adyen's Settlement details report",
        ),
    ] {
        let refusal = refusal_of(&damaged);
        assert!(refusal.contains(cause), "{refusal}");
    }
}
