//! CSV that repeats its header, on each printed page or where files were joined.

use super::samples::with_layout;
use super::{assert_refused_with, try_read};

const AMOUNT: &str = "amount = 'Amount'";
const BALANCE: &str = "amount = 'Amount'\nbalance = 'Balance'";

/// The day of March, the amount and the balance.
type Row = (u32, i64, i64);

fn file(parts: &[&[Row]]) -> String {
    let mut text = String::new();
    for rows in parts {
        text += "Date,Text,Amount,Balance\n";
        for (day, amount, balance) in *rows {
            text += &format!("2026-03-{day:02},x,{amount},{balance}\n");
        }
    }
    text
}

/// How many entries each statement has.
#[track_caller]
fn statements(parts: &[&[Row]], keys: &str) -> Vec<u64> {
    let outcome = try_read(file(parts), &with_layout(keys)).unwrap();
    let statements = outcome.summary.statements.iter();
    statements.map(|statement| statement.entries).collect()
}

#[test]
fn rows_that_go_back_over_the_same_days_begin_a_statement() {
    let early = [(1, 5, 5), (10, 7, 12), (15, 2, 14)];
    let late = [(10, 7, 12), (15, 2, 14), (15, 1, 15), (31, 3, 18)];
    for keys in [AMOUNT, BALANCE] {
        assert_eq!(statements(&[&early, &late], keys), [3, 4]);
        assert_eq!(statements(&[&late, &early], keys), [4, 3]);
    }
}

#[test]
fn other_rows_of_the_day_show_that_a_header_begins_a_page() {
    let pages: [&[Row]; 2] = [&[(6, 1, 1), (6, 5, 6)], &[(6, 5, 11), (6, 2, 13)]];
    assert_eq!(statements(&pages, AMOUNT), [4]);
}

#[test]
fn a_day_that_is_equal_on_both_sides_is_settled_by_the_balances_or_the_layout() {
    let pages: [&[Row]; 2] = [&[(5, 1, 1), (6, 5, 6)], &[(6, 5, 11), (7, 2, 13)]];
    let files: [&[Row]; 2] = [&[(5, 1, 1), (6, 5, 6)], &[(6, 5, 6), (7, 2, 8)]];
    assert_eq!(statements(&pages, BALANCE), [4]);
    assert_eq!(statements(&files, BALANCE), [2, 2]);

    let cause = "line 5: the header above it has two meanings, with equal rows on both sides. \
                 Set bank_accounts.NAME.csv.repeated_header";
    assert_refused_with(file(&pages), &with_layout(AMOUNT), cause);
    let settled = |word| format!("{AMOUNT}\nrepeated_header = '{word}'");
    assert_eq!(statements(&pages, &settled("page")), [4]);
    assert_eq!(statements(&pages, &settled("file")), [2, 2]);
}

#[test]
fn the_balances_show_a_lost_page() {
    let pages = file(&[&[(5, 1, 1), (6, 5, 6)], &[(8, 5, 20), (9, 2, 22)]]);
    assert_refused_with(pages, &with_layout(BALANCE), "a difference of 9.00 EUR");
}
