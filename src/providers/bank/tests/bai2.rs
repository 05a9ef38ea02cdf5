//! BAI2.

use super::samples::{AMOUNTS, BAI2};
use super::{Outcome, assert_refused, changed, read, read_unbalanced};

/// One account, whose `records` hold amounts with this `total`.
fn account(records: &str, total: i64) -> Outcome {
    let lines = records.lines().count() + 1;
    let (group_lines, file_lines) = (lines + 2, lines + 4);
    read(format!(
        "01,B,S,260401,0800,1,,,2/\n02,S,B,1,260302,2400,,/\n{records}\n\
         49,{total},{lines}/\n98,{total},1,{group_lines}/\n99,{total},1,{file_lines}/"
    ))
}

#[test]
fn a_continuation_after_a_type_code_is_its_amount() {
    let outcome = account("03,1,,010,+4626045,,,015/\n88,4626045,,/", 2 * 4_626_045);
    assert_eq!(outcome.balances(), (Some(4_626_045), Some(4_626_045)));
    account("03,1,,045/\n88,4626045,,/", 4_626_045);
}

#[test]
fn spare_empty_fields_shift_no_balance() {
    let outcome = account("03,1,,,,,,010,-5,,,/\n88,015,-5,,/,,,", -10);
    assert_eq!(outcome.balances(), (Some(-5), Some(-5)));
}

#[test]
fn the_currency_is_the_accounts_or_the_groups_or_dollars() {
    let currency_of = |outcome: Outcome| outcome.summary.statements[0].currency.code();
    assert_eq!(currency_of(read(BAI2)), "EUR");
    assert_eq!(
        currency_of(read(changed(BAI2, "DE001234,,", "1,JPY,"))),
        "JPY"
    );
    assert_eq!(currency_of(account("03,1,/", 0)), "USD");
}

#[test]
fn the_type_code_gives_the_sign_and_a_remark_carries_no_money() {
    let entries = "03,1,/\n16,100,1,,/\n16,399,2,,/\n16,400,3,,/\n16,699,4/\n16,890,,,,,Notice\n\
                   16,920,5,,/\n16,960,6,,/";
    assert_eq!(account(entries, 21).amounts(), [1, 2, -3, -4, 5, -6]);
}

#[test]
fn the_fields_that_a_funds_type_adds_are_no_references_and_in_no_total() {
    for funds in ["Z", "V,260303,0800", "S,1,2,4", "D,2,0,3,1,4"] {
        let records = format!("03,1,,100,7,1,{funds},015,9,,/\n16,195,7,{funds},bank,ours,text/");
        let outcome = account(&records, 23);
        assert_eq!(outcome.references(), ["text ours bank"], "{funds}");
        assert_eq!(outcome.balances(), (None, Some(9)), "{funds}");
    }
}

#[test]
fn text_keeps_its_commas_and_slashes_across_continuations() {
    let outcome = account(
        "03,1,/\n16,195,7,,,/\n88,a, b/c po_\n88,1Abc\n88,EREF: 9/",
        7,
    );
    assert_eq!(outcome.references(), ["a, b/c po_1Abc EREF: 9"]);
}

#[test]
fn each_figure_of_each_trailer_is_checked() {
    for (old, new, cause) in [
        (
            "49,2082414,4",
            "49,1,4",
            "line 6: the trailer 49 gives the control total as 1, but it is 2082414",
        ),
        ("49,2082414,4", "49,2082414,3", "the number of records as 3"),
        (
            "98,2082414,1",
            "98,2082414,2",
            "the number of accounts as 2",
        ),
        ("99,4164828,2", "99,4164828,1", "the number of groups as 1"),
        (
            "99,4164828,2,13/",
            "99,4164828",
            "lacks the number of groups",
        ),
        ("99,4164828,2,13/", "", "trailer 99 is missing"),
    ] {
        let file = changed(BAI2, old, new);
        assert_refused(&file, cause);
        assert_eq!(read_unbalanced(file).amounts(), AMOUNTS);
    }
}

#[test]
fn a_credit_coded_as_a_debit_passes_the_trailers_and_fails_the_balances() {
    assert_refused(
        changed(BAI2, "16,195", "16,495"),
        "line 3: the statement does not add up",
    );
}

#[test]
fn an_interim_report_of_the_same_day_is_pending() {
    let outcome = read(changed(BAI2, "260317,,EUR,2", "260317,,EUR,3"));
    assert_eq!(outcome.amounts(), [941_207]);
    assert_eq!(outcome.summary.pending, 1);
    assert_eq!(outcome.summary.statements[1].last_day, None);
}

#[test]
fn what_cannot_be_read_is_refused_with_its_line() {
    for (old, new, cause) in [
        (
            "BANK,1,260302",
            "BANK,2,260302",
            "line 2: the group status \"2\"",
        ),
        (
            "BANK,1,260302",
            "BANK,3,260302",
            "line 2: the group status \"3\"",
        ),
        ("260302", "20260302", "line 2: the date"),
        (",941207,", ",9412.07,", "line 4: the amount \"9412.07\""),
        (",941207,", ",9.41E+05,", "line 4: the amount"),
        (
            ",941207,",
            ",-941207,",
            "line 4: the amount is missing, negative",
        ),
        ("16,195", "16,720", "neither a credit nor a debit"),
        ("88,bc", "bc", "line 5: the line \"bc\" has no record code"),
        (
            "98,2082414,1,6/",
            "16,195,1,,/",
            "line 7: a record 16 cannot stand here",
        ),
    ] {
        assert_refused(changed(BAI2, old, new), cause);
    }
}
