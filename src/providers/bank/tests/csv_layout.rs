//! The keys of `[bank_accounts.NAME.csv]`.

use super::samples::with_layout;
use super::try_read;
use crate::providers::bank::CsvLayout;

#[test]
fn keys_that_contradict_each_other_are_named() {
    for (keys, cause) in [
        ("", "either `amount`"),
        ("debit = 'Out'", "either `amount`"),
        ("debit = 'A'\ncredit = 'a'", "one column"),
        ("amount = ''", "is empty"),
        ("amount = 'A'\nmarker = 'M'", "`debit_words`"),
        ("amount = 'A'\nstatus = 'S'", "`booked_words`"),
        ("amount = 'A'\npending_words = 'P'", "goes with `status`"),
        ("amount = 'A'\ndebit_sign = 'negative'", "goes with `debit`"),
        ("amount = 'A'\ndelimiter = '§'", "`delimiter`"),
        ("amount = 'A'\nskip_rows = ''", "`skip_rows`"),
        ("amount = 'A'\nheader = ['Date', 'Text']", "no column \"A\""),
        (
            "currency = 'EUR'\ncurrency_column = 'C'",
            "either `currency`",
        ),
        (
            "amount = 'A'\nmarker = 'M'\ndebit_words = 'x'\ncredit_words = 'X'",
            "two meanings",
        ),
    ] {
        let refusal = with_layout(keys).csv.unwrap().check().unwrap_err();
        assert!(refusal.contains(cause), "{keys}: {refusal}");
    }
}

#[test]
fn an_unknown_key_or_word_is_refused() {
    for keys in [
        "amout = 'A'",
        "encoding = 'ansi'",
        "date_order = 'dym'",
        "reference = 1",
    ] {
        assert!(toml::from_str::<CsvLayout>(keys).is_err(), "{keys}");
    }
}

#[test]
fn the_layout_can_name_the_encoding_and_the_delimiter() {
    let keys = "amount = '金額'\ncurrency = 'JPY'\nencoding = 'shift_jis'\ndelimiter = '^'";
    let (file, ..) = encoding_rs::SHIFT_JIS.encode("Date^Text^金額\n2026/03/02^振込^1500\n");
    let outcome = try_read(file, &with_layout(keys)).unwrap();
    assert_eq!(outcome.amounts(), [1500]);
    assert_eq!(outcome.references(), ["振込"]);
}
