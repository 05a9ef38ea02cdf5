//! The days that a statement covers, where only its balances are dated.

use super::samples::{CAMT, MT940};
use super::{changed, read};

fn period(file: &str) -> String {
    let outcome = read(file);
    let statement = &outcome.summary.statements[0];
    let (first, last) = (statement.first_day.unwrap(), statement.last_day.unwrap());
    format!("{first} to {last}")
}

#[test]
fn the_day_of_the_opening_balance_is_covered_only_if_it_has_an_entry() {
    for (opening_day, expected) in [
        ("02-27", "2026-02-28 to 2026-03-31"),
        ("03-02", "2026-03-02 to 2026-03-31"),
    ] {
        let mt940 = changed(MT940, "0301", &opening_day.replace('-', ""));
        let camt = changed(CAMT, "03-01", opening_day);
        assert_eq!(period(&mt940), expected);
        assert_eq!(period(&camt), expected);
        assert_eq!(period(&changed(&camt, "OPBD", "PRCD")), expected);
    }
}

#[test]
fn one_day_with_no_entries_is_covered_however_its_opening_balance_is_dated() {
    let (balances, _) = CAMT.split_once("<Ntry>").unwrap();
    let camt = changed(balances, "9212.07", "1000.00") + "</Stmt></BkToCstmrStmt></Document>";
    for day in [30, 31] {
        let mt940 = format!(":25:1\n:60F:C2603{day}EUR1,\n:62F:C260331EUR1,\n");
        let camt = changed(&camt, "03-01", &format!("03-{day}"));
        assert_eq!(period(&mt940), "2026-03-31 to 2026-03-31");
        assert_eq!(period(&camt), "2026-03-31 to 2026-03-31");
    }
}
