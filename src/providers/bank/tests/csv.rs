//! CSV, as banks write it and spreadsheets save it.

use super::samples::{self, AMOUNTS, CSV, with_layout};
use super::{Outcome, assert_refused_with, changed, try_read};

const AMOUNT: &str = "amount = 'Amount'";
const TWO_COLUMNS: &str = "debit = 'Out'\ncredit = 'In'";

#[track_caller]
fn read(file: &str, keys: &str) -> Outcome {
    try_read(file, &with_layout(keys)).unwrap()
}

#[track_caller]
fn assert_refused(file: &str, keys: &str, cause: &str) {
    assert_refused_with(file, &with_layout(keys), cause);
}

fn with_amounts(amounts: &[&str]) -> String {
    let rows = amounts
        .iter()
        .map(|amount| format!("2026-03-02;x;{amount}\n"));
    format!("Date;Text;Amount\n{}", rows.collect::<String>())
}

fn with_dates(dates: &[&str]) -> String {
    let rows = dates.iter().map(|date| format!("{date};x;1\n"));
    format!("Date;Text;Amount\n{}", rows.collect::<String>())
}

#[test]
fn preambles_footers_quotes_and_delimiters_change_nothing() {
    let quoted = format!(
        "\"{}\"",
        CSV.trim().replace(',', "\",\"").replace('\n', "\"\n\"")
    );
    for saved in [
        format!("sep=;\n{}", CSV.replace(',', ";")),
        format!(
            "Date,2026-04-01\nAccount,DE001234\n\n{CSV}\n,,,,\n2 entries\nMade on,2026-04-01,,,\n"
        ),
        format!("{CSV}Total,,,8212.07,\nClosing balance,,,,9212.07\n"),
        changed(
            CSV,
            "2026-03-02",
            "2026-03-01,,Opening balance,,1000.00\n2026-03-02",
        ),
        changed(CSV, "Date,Account,Text", " DATE ,account,Text:"),
        CSV.replace(".07\n", ".07,\n"),
        CSV.replace(',', "\t"),
        CSV.replace("DE001234", "=\"DE001234\""),
        quoted,
    ] {
        let outcome = try_read(&saved, &samples::options()).unwrap();
        let clean = try_read(CSV, &samples::options()).unwrap();
        assert_eq!(outcome.amounts(), AMOUNTS, "{saved}");
        assert_eq!(outcome.summary, clean.summary, "{saved}");
    }
}

#[test]
fn an_amount_is_read_in_any_spelling_with_one_meaning() {
    for cell in [
        "-1234.50",
        "1.234,5-",
        "(1,234.50)",
        "−1\u{a0}234,50",
        "-1'234.50",
        "-€1,234.50",
        "EUR -1234.50",
        "-1.234,50\u{a0}€",
        "1,234.50 Dr",
        "-1.23450E+03",
    ] {
        assert_eq!(
            read(&with_amounts(&[cell]), AMOUNT).amounts(),
            [-123_450],
            "{cell}"
        );
    }
    for (cell, cause) in [
        ("1.23E+07", "a spreadsheet may have dropped digits"),
        ("$12.50", "line 2: the amount \"$12.50\" is not an amount"),
        ("-12.50 DR", "is not an amount"),
        ("0.125", "more decimals than EUR allows"),
        ("", "line 2: the row has no amount"),
    ] {
        assert_refused(&with_amounts(&[cell]), AMOUNT, cause);
    }
}

#[test]
fn an_amount_with_two_meanings_is_settled_by_the_file_or_the_layout() {
    assert_eq!(
        read(&with_amounts(&["1,230", "0.50"]), AMOUNT).amounts(),
        [123_000, 50]
    );
    assert_eq!(
        read(&with_amounts(&["1,230", "0,50"]), AMOUNT).amounts(),
        [123, 50]
    );

    let cause = "line 2: the amount \"1,230\" has two meanings. Set \
                 bank_accounts.NAME.csv.decimal_mark to \"point\" for 1230, or to \"comma\" for 1.230";
    assert_refused(&with_amounts(&["1,230", "7"]), AMOUNT, cause);
    assert_refused(&with_amounts(&["1,230", "0.50", "0,50"]), AMOUNT, cause);

    let keys = "amount = 'Amount'\ndecimal_mark = 'point'";
    assert_eq!(read(&with_amounts(&["1,230"]), keys).amounts(), [123_000]);
    assert_refused(&with_amounts(&["0,50"]), keys, "with a decimal point");
}

#[test]
fn a_date_with_two_meanings_is_settled_by_the_file_or_the_layout() {
    let first_day = |dates: &[&str], keys| read(&with_dates(dates), keys).days().remove(0);
    assert_eq!(
        first_day(&["03/04/2026", "14/04/2026"], AMOUNT),
        "2026-04-03"
    );
    assert_eq!(
        first_day(&["03/04/2026", "3/14/2026"], AMOUNT),
        "2026-03-04"
    );
    for date in [
        "20260403",
        "3.4.2026",
        "3 Apr 2026",
        "2026-04-03T23:30:00-08:00",
    ] {
        assert_eq!(first_day(&[date], AMOUNT), "2026-04-03");
    }

    let cause = "line 2: the date \"03/04/2026\" has more than one meaning. Set \
                 bank_accounts.NAME.csv.date_order to \"dmy\" for 2026-04-03, or to \"mdy\"";
    for others in [
        ["05/04/2026"; 2],
        ["14/04/2026", "04/14/2026"],
        ["14/04/2026", "2026-05-04"],
    ] {
        assert_refused(
            &with_dates(&["03/04/2026", others[0], others[1]]),
            AMOUNT,
            cause,
        );
    }

    let keys = "amount = 'Amount'\ndate_order = 'mdy'";
    assert_eq!(first_day(&["03/04/26"], keys), "2026-03-04");
    assert_refused(
        &with_dates(&["14/04/2026"]),
        keys,
        "is not in the order mdy",
    );
    assert_refused(&with_dates(&["46083"]), keys, "is not a date");
}

#[test]
fn debits_go_out_whichever_sign_they_are_written_with() {
    let file =
        "Date,Text,Out,In\n2026-03-02,a,5.00,\n2026-03-02,b,0.00,7.00\n2026-03-02,c,2.00,-\n";
    assert_eq!(read(file, TWO_COLUMNS).amounts(), [-500, 700, -200]);
    let both_signs = changed(file, "5.00", "-5.00");
    let negative = changed(&both_signs, "2.00", "(2.00)");
    let keys = format!("{TWO_COLUMNS}\ndebit_sign = 'negative'");
    assert_eq!(read(&negative, &keys).amounts(), [-500, 700, -200]);

    assert_refused(&both_signs, TWO_COLUMNS, "csv.debit_sign");
    let keys = format!("{TWO_COLUMNS}\ndebit_sign = 'positive'");
    assert_eq!(read(&both_signs, &keys).amounts(), [500, 700, -200]);
    assert_refused(
        &changed(file, "0.00", "1.00"),
        TWO_COLUMNS,
        "a debit and a credit",
    );
}

#[test]
fn a_debit_with_a_minus_is_refused_until_its_sign_is_settled() {
    let marker = "amount = 'Amount'\nmarker = 'Way'\ndebit_words = 'D'\ncredit_words = 'C'";
    for (file, keys) in [
        ("Date,Text,Out,In\n2026-03-02,fee,-12.50,\n", TWO_COLUMNS),
        ("Date,Text,Way,Amount\n2026-03-02,fee,D,-12.50\n", marker),
    ] {
        assert_refused(file, keys, "line 2: the debit \"-12.50\" has two meanings");
        assert_refused(file, keys, "bank_accounts.NAME.csv.debit_sign");
        let settled = format!("{keys}\ndebit_sign = 'positive'");
        assert_eq!(read(file, &settled).amounts(), [1250]);
    }
}

#[test]
fn the_balances_settle_the_sign_of_a_debit_that_lies_between_two() {
    let keys = format!("{TWO_COLUMNS}\nbalance = 'Balance'");
    let header = "Date,Text,Out,In,Balance\n";
    let deposit = "2026-03-02,a,,100.00,100.00\n";
    let taken_back = "2026-03-03,fee,-12.50,,112.50\n";
    let paid = "2026-03-03,fee,-12.50,,87.50\n";

    let amounts = |row| read(&format!("{header}{deposit}{row}"), &keys).amounts();
    assert_eq!(amounts(taken_back), [10_000, 1250]);
    assert_eq!(amounts(paid), [10_000, -1250]);
    assert_refused(&format!("{header}{taken_back}"), &keys, "csv.debit_sign");
}

#[test]
fn a_marker_gives_the_sign() {
    let keys = "amount = 'Amount'\nmarker = '+/-'\ndebit_words = ['Af', '-']\ncredit_words = '+'";
    let file = "Date,Text,+/-,Amount,\n2026-03-02,a,AF,5,\n2026-03-02,b,+,7,\n2026-03-02,c,-,2,\n";
    assert_eq!(read(file, keys).amounts(), [-500, 700, -200]);
    assert_refused(&changed(file, "AF", "?"), keys, "line 2: the marker \"?\"");
    assert_refused(&changed(file, ",7", ",-7"), keys, "marked as a credit");
}

#[test]
fn a_pending_row_that_returns_booked_is_one_entry() {
    let keys = "amount = 'Amount'\nstatus = 'State'\nbooked_words = 'done'\npending_words = 'held'";
    let file = "Date,Text,Amount,State\n,card,-5.00,Held\n2026-03-04,CARD 77,-5.20,Done\n";
    let outcome = read(file, keys);
    assert_eq!(outcome.amounts(), [-520]);
    assert_eq!(outcome.summary.pending, 1);
    assert_refused(
        &changed(file, "Done", "New"),
        keys,
        "line 3: the status \"New\"",
    );
}

#[test]
fn a_running_balance_is_checked_in_either_order() {
    let keys = "amount = 'Amount'\nbalance = 'Balance'";
    let file = |rows: &[&str]| format!("Date,Text,Amount,Balance\n{}", rows.join("\n"));
    for last_day in ["2026-03-02", "2026-03-09"] {
        let last = format!("{last_day},d,-1,109");
        let mut rows = [
            "2026-03-02,a,5,105",
            "2026-03-02,b,-2,",
            "2026-03-02,c,7,110",
            &last,
        ];
        for _ in 0..2 {
            assert_eq!(
                read(&file(&rows), keys).balances(),
                (Some(10_000), Some(10_900))
            );
            let without_one: Vec<_> = rows.into_iter().filter(|row| !row.contains('b')).collect();
            assert_refused(&file(&without_one), keys, "does not add up");
            rows.reverse();
        }
    }

    let cause = "line 3: the statement does not add up: the rows above lead to the balance 9212.06, \
                 but the row has 9212.07, a difference of 0.01 EUR";
    assert_refused(&changed(CSV, "1200.00", "1200.01"), keys, cause);
    assert_refused(
        &changed(CSV, "9412.07", ""),
        keys,
        "line 2: the row has no amount",
    );
}

#[test]
fn each_account_and_currency_is_a_statement() {
    let keys = "amount = 'Amount'\ncurrency_column = 'Unit'\naccount = 'No'\nbalance = 'Balance'";
    let file = "Date,Text,No,Unit,Amount,Balance\n2026-03-02,a,1,EUR,5,5\n\
                2026-03-02,a,1,jpy,5,5\n2026-03-02,a,2,EUR,5,5\n2026-03-02,a,1,EUR,5,10\n";
    let outcome = read(file, keys);
    assert_eq!(outcome.amounts(), [500, 5, 500, 500]);
    let sums = outcome
        .summary
        .statements
        .iter()
        .map(|statement| statement.sum);
    assert_eq!(Vec::from_iter(sums), [1000, 5, 500]);
}

#[test]
fn a_file_with_no_header_takes_its_headings_from_the_layout() {
    let keys = "amount = 'Amount'\nheader = ['Date', 'Amount', '', 'Text']";
    assert_eq!(read("2026-03-02;1,50;*;a\n", keys).amounts(), [150]);
    assert_refused("Please log in\n", keys, "no row fits");
}

#[test]
fn a_row_that_could_hold_money_is_never_passed_over() {
    let header = "Date,Text,Amount,Note\n2026-03-01,a,1,\n";
    for (row, cause) in [
        ("2026-03-02,b,1,234.50,", "more or fewer cells"),
        ("2026-03-02,b,12", "fewer cells than the header"),
        ("2026-0", "fewer cells than the header"),
        ("2026-03-02;b;1;x", "another delimiter"),
        ("2026-03-02;b;1,50;x", "another delimiter"),
        (
            "2026-03-02,b,1,\"x\n2026-03-03,c,1,\n",
            "a quote that is not closed",
        ),
        (",b,1,", "the date \"\" is not a date"),
        (",2026-03-02,,1", "is not a date"),
        ("Saldo,,1,", "csv.skip_rows"),
    ] {
        assert_refused(&format!("{header}{row}"), AMOUNT, "line 3: ");
        assert_refused(&format!("{header}{row}"), AMOUNT, cause);
    }

    let rows = "2026-03-02,Total,2,\"Flat 1\n2, High St, Leeds, LS1, UK\"\n2026-03-31,Saldo,3,";
    let keys = "amount = 'Amount'\nskip_rows = 'saldo'";
    assert_eq!(read(&format!("{header}{rows}"), keys).amounts(), [100, 200]);
}

#[test]
fn a_column_that_is_missing_or_comes_twice_is_named() {
    assert_refused(CSV, "amount = 'Sum'", "The nearest lacks [\"Sum\"]");
    assert_refused(
        &changed(CSV, "Balance", "Amount"),
        AMOUNT,
        "two columns are named",
    );
}

#[test]
fn a_payers_text_does_not_change_the_format() {
    let file = changed(CSV, "Rent Müller", "\"Rent\n:20:X\n<OFX>\"");
    assert_eq!(read(&file, AMOUNT).amounts(), AMOUNTS);
}
