//! MT940.

use super::samples::{AMOUNTS, MT940};
use super::{Outcome, assert_refused, changed, read, read_unbalanced};

/// One entry, in a statement whose balances say nothing of it.
fn entry(fields: &str) -> Outcome {
    read_unbalanced(format!(
        ":25:1\n:60F:C260101EUR0,\n{fields}\n:62F:C260101EUR0,\n"
    ))
}

fn reference_of(information: &str) -> String {
    let outcome = entry(&format!(":61:260101C1,NTRFNONREF\n:86:{information}"));
    outcome.references()[0].to_owned()
}

#[test]
fn each_mark_has_its_sign_with_or_without_a_funds_letter() {
    for (written, amount) in [
        ("C300,", 30_000),
        ("CR204,88", 20_488),
        ("D000000204,8", -20_480),
        ("DR204,88", -20_488),
        ("RC204,88", -20_488),
        ("RCR204,88", -20_488),
        ("RD204,88", 20_488),
        ("CD204,88", 20_488),
    ] {
        let outcome = entry(&format!(":61:260101{written}NTRFNONREF"));
        assert_eq!(outcome.amounts(), [amount], "{written}");
    }
}

#[test]
fn the_booking_date_lies_in_the_year_nearest_to_the_value_date() {
    for (dates, day) in [
        ("2601011230", "2025-12-30"),
        ("2512310102", "2026-01-02"),
        ("1602300301", "2016-03-01"),
        ("160230", "2016-02-29"),
        ("260230", "2026-02-28"),
        ("260305    ", "2026-03-05"),
    ] {
        assert_eq!(entry(&format!(":61:{dates}C1,NTRF")).days(), [day]);
    }
}

#[test]
fn blocks_prose_and_control_bytes_around_a_message_are_passed_over() {
    let body = MT940.strip_suffix("-\n").unwrap();
    for (before, after) in [
        ("{1:F01BANK}{2:I940BANK}{4:\n", "-}{5:{CHK:1}}"),
        ("{1:F01BANK}{4:", "-}"),
        (
            "Your statement\n- - -\n:940:\n",
            ":64:C260331EUR1,\n:86:Thanks",
        ),
        ("\u{1}", "-\u{3}\u{1a}"),
    ] {
        let outcome = read(format!("{before}{body}{after}"));
        assert_eq!(outcome.entries.len(), 2);
        assert_eq!(outcome.references()[1], "Rent Müller");
    }
}

#[test]
fn text_is_joined_across_line_ends_and_subfields() {
    let german =
        "166?00GUTSCHRIFT?20EREF+po_1?21Abc?22SVWZ+Why? Pay?2\n3out?32STRIPE PAYM?33ENTS?60s";
    assert_eq!(
        reference_of(german),
        "STRIPE PAYMENTS EREF+po_1Abc SVWZ+Why? Payouts GUTSCHRIFT"
    );
    assert_eq!(reference_of("020~20po_1\n~21Abc"), "po_1Abc");
    assert_eq!(
        reference_of("at 10\n:20:33 paid\n-\n1"),
        "at 10:20:33 paid-1"
    );
    assert_eq!(
        reference_of("STRIPE \nPAYOUT\n:86:next"),
        "STRIPE PAYOUT next"
    );

    let full_line = format!("{} po_1", "x".repeat(60));
    for line_end in ["\n", "     \n", "\n:86:"] {
        let reference = reference_of(&format!("{full_line}{line_end}Abc"));
        assert!(reference.ends_with(" po_1Abc"), "{reference}");
    }
}

#[test]
fn the_references_of_the_entry_itself_are_kept_unless_they_are_nonref() {
    let outcome = entry(":61:260101C1,NTRFours//theirs\nmore\n:61:260101C1,NTRFNONREF//theirs");
    assert_eq!(outcome.references(), ["ours theirs more", "theirs"]);
}

#[test]
fn equal_entries_with_one_bank_reference_stay_two() {
    let outcome = entry(":61:260101C1,NTRFNONREF//7\n:61:260101C1,NTRFNONREF//7");
    assert_eq!(outcome.amounts(), [100, 100]);
}

#[test]
fn pages_and_accounts_are_each_checked() {
    let first_page = changed(MT940, ":62F:", ":62M:");
    let second_page = ":20:MARCH\n:25:DE001234\n:60M:C260331EUR9212,07\n\
                       :61:260331D9213,07NTRF\n:62F:D260331EUR1,\n";
    let other = ":20:MARCH\n:25:JP1\n:60F:C260331JPY0,\n:61:260331C500,NTRF\n:62F:C260331JPY500,";
    let outcome = read(format!("{first_page}{second_page}{other}"));
    assert_eq!(outcome.amounts(), [941_207, -120_000, -921_307, 500]);
    assert_eq!(outcome.summary.statements[1].closing, Some(-100));
    assert_eq!(outcome.entries[3].account.as_deref(), Some("JP1"));

    assert_refused(first_page, "cut off");
}

#[test]
fn a_statement_without_its_closing_balance_is_cut_off() {
    let unclosed = changed(MT940, ":62F:C260331EUR9212,07\n", "");
    assert_refused(
        format!("{unclosed}{MT940}"),
        "the closing balance :62F: is missing",
    );
    assert_eq!(read_unbalanced(unclosed).amounts(), AMOUNTS);
}

#[test]
fn a_field_that_cannot_be_read_is_refused_with_its_line() {
    for (old, new, cause) in [
        ("D1200,N", "D1.200,00N", "line 8: the entry"),
        ("D1200,N", "D1,2E+3N", "line 8: the entry"),
        ("D1200,N", "X1200,N", "none of the marks"),
        ("D1200,N", "D1200,01N", "does not add up"),
        ("260317", "261317", "has no date"),
        ("EUR1000,00", "EUR1.000,00", "line 4: the balance"),
        ("EUR9212", "USD9212", "line 10: the amount is in USD"),
        (":60F:C260301EUR1000,00", ":34F:EUR0,", "MT942"),
        (":60F:C260301EUR1000,00", "", "line 5: no opening balance"),
    ] {
        assert_refused(changed(MT940, old, new), cause);
    }
}
