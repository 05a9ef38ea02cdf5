//! A bank's own CSV: ISO dates, signed amounts with a decimal point, and the balance after each row.

use super::Statement;

const COLUMNS: [&str; 7] = [
    "Date",
    "Counterparty",
    "Description",
    "Reference",
    "Amount",
    "Currency",
    "Balance",
];

pub fn write(statement: &Statement) -> String {
    let mut file = csv::Writer::from_writer(Vec::new());
    file.write_record(COLUMNS).expect("memory takes any row");

    let mut balance = statement.opening;
    for entry in &statement.entries {
        balance += entry.amount;
        let row: [&str; 7] = [
            &entry.booked_on().to_string(),
            entry.counterparty,
            entry.purpose,
            entry.reference.as_deref().unwrap_or_default(),
            &statement.decimal(entry.amount),
            statement.currency,
            &statement.decimal(balance),
        ];
        file.write_record(row).expect("memory takes any row");
    }
    let bytes = file.into_inner().expect("memory takes any row");
    String::from_utf8(bytes).expect("the rows are text")
}
