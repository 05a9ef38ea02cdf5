//! OFX 1 and 2.

use super::samples::{AMOUNTS, OFX};
use super::{assert_refused, changed, read, try_read};
use crate::providers::bank::Options;
use crate::providers::csv_file::DecimalMark;

const XML_HEADER: &str = "<?xml version=\"1.0\"?>\n<?OFX OFXHEADER=\"200\" VERSION=\"203\"?>";

/// A statement with these amounts and no balance.
fn with_amounts(currency: &str, amounts: &[&str]) -> String {
    let entry = |amount: &&str| format!("<STMTTRN><DTPOSTED>20260302<TRNAMT>{amount}</STMTTRN>\n");
    let entries: String = amounts.iter().map(entry).collect();
    format!("<OFX><STMTRS><CURDEF>{currency}\n{entries}</STMTRS></OFX>")
}

#[test]
fn tags_can_be_closed_unclosed_or_empty_under_either_header() {
    let unclosed = changed(OFX, "OFXHEADER:100\nCHARSET:1252", XML_HEADER);
    assert_eq!(read(&unclosed).amounts(), AMOUNTS);

    let closed = "<NAME><![CDATA[<Rent> ]]></NAME><MEMO/><REFNUM></REFNUM><!-- <MEMO>no -->";
    let outcome = read(changed(&unclosed, "<NAME>Rent Müller", closed));
    assert_eq!(outcome.references()[1], "<Rent>");

    assert_eq!(read(OFX.replace("</STMTTRN>", "")).amounts(), AMOUNTS);
    assert_eq!(read(OFX.to_lowercase()).amounts(), AMOUNTS);
}

#[test]
fn text_keeps_its_ampersands_and_brackets() {
    let file = changed(OFX, "Rent", "AT&T &amp; 1 < 2 <a@b.example> &#233;");
    assert_eq!(
        read(file).references()[1],
        "AT&T & 1 < 2 <a@b.example> é Müller"
    );
}

#[test]
fn a_purchase_and_its_fee_with_one_fitid_are_two_entries() {
    assert_eq!(
        read(changed(OFX, "<FITID>2", "<FITID>1")).amounts(),
        AMOUNTS
    );
}

#[test]
fn the_type_gives_no_sign() {
    assert_eq!(read(changed(OFX, ">CREDIT", ">DEBIT")).amounts(), AMOUNTS);
}

#[test]
fn a_card_has_its_own_account_and_a_transfer_does_not_change_it() {
    let card = OFX
        .replace("STMTRS>", "CCSTMTRS>")
        .replace("BANKACCT", "CCACCT");
    let outcome = read(changed(
        &card,
        "<NAME>",
        "<BANKACCTTO><ACCTID>9</BANKACCTTO><NAME>",
    ));
    assert_eq!(outcome.entries[1].account.as_deref(), Some("DE001234"));
    assert_eq!(outcome.balances(), (None, Some(921_207)));
}

#[test]
fn the_day_is_taken_as_it_is_written() {
    let late = changed(OFX, "20260302", "20260302232017.000[-5:EST]");
    assert_eq!(read(late).days()[0], "2026-03-02");

    let outcome = read(changed(OFX, "20260301", "00000000"));
    assert_eq!(
        outcome.summary.statements[0].first_day,
        "2026-03-02".parse().ok()
    );
}

#[test]
fn a_balance_of_a_later_day_is_held_against_nothing_and_covers_no_day() {
    let later = changed(OFX, "9212.07<DTASOF>20260331", "55.00<DTASOF>20260420");
    let outcome = read(later);
    assert_eq!(outcome.amounts(), AMOUNTS);
    assert_eq!(outcome.balances(), (None, Some(5500)));
    let statement = &outcome.summary.statements[0];
    assert_eq!(statement.last_day, "2026-03-31".parse().ok());
}

#[test]
fn an_amount_with_two_meanings_is_settled_by_the_file_or_the_option() {
    assert_eq!(
        read(with_amounts("BRL", &["1.500", "-530,86"])).amounts(),
        [150_000, -53_086]
    );
    assert_eq!(
        read(with_amounts("USD", &["1.500", "+.5"])).amounts(),
        [150, 50]
    );
    assert_eq!(read(with_amounts("KWD", &["18.600"])).amounts(), [18_600]);

    let unsettled = with_amounts("USD", &["7", "1,500"]);
    assert_refused(&unsettled, "line 3: the amount \"1,500\" has two meanings");
    assert_refused(&unsettled, "bank_accounts.NAME.decimal_mark");
    let options = Options {
        decimal_mark: Some(DecimalMark::Point),
        ..Options::default()
    };
    assert_eq!(
        try_read(unsettled, &options).unwrap().amounts(),
        [700, 150_000]
    );
}

#[test]
fn pending_entries_are_left_out() {
    let listed = "</BANKTRANLIST><BANKTRANLISTP><STMTTRNP><TRNAMT>-1</STMTTRNP></BANKTRANLISTP>";
    let outcome = read(changed(
        &changed(OFX, "</BANKTRANLIST>", listed),
        ">DEBIT",
        ">HOLD",
    ));
    assert_eq!(outcome.amounts(), [941_207]);
    assert_eq!(outcome.summary.pending, 2);
}

#[test]
fn an_amount_that_was_converted_is_read_and_one_that_was_not_is_refused() {
    let converted = changed(
        OFX,
        "<NAME>",
        "<ORIGCURRENCY><CURSYM>USD</ORIGCURRENCY><NAME>",
    );
    assert_eq!(read(&converted).amounts(), AMOUNTS);
    assert_refused(
        converted.replace("ORIG", ""),
        "line 7: the currency \"USD\"",
    );
}

#[test]
fn what_cannot_be_read_is_refused_with_its_line() {
    for (old, new, cause) in [
        ("<TRNAMT>-1200.00", "<TRNAMT>", "line 8: the amount \"\""),
        ("<TRNAMT>-1200.00", "", "line 8: the entry has no <TRNAMT>"),
        ("20260317", "17032026", "line 8: the date"),
        ("<CURDEF>EUR", "<CURDEF>", "line 4: <CURDEF>"),
        ("</STMTTRN>\n<STMTTRN>", "\n", "a second <DTPOSTED>"),
        ("<STMTTRN>", "", "line 7: the amount is in no <STMTTRN>"),
        (
            "<FITID>2",
            "<CORRECTACTION>DELETE",
            "corrects an earlier one",
        ),
        ("<STMTRS>", "<INVSTMTRS>", "investment account"),
        (
            "<STMTRS>",
            "<SEVERITY>ERROR<STMTRS>",
            "the bank reports an error",
        ),
    ] {
        assert_refused(changed(OFX, old, new), cause);
    }
}
