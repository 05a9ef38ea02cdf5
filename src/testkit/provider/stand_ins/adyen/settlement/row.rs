//! One row of the Settlement details report.

use chrono::{DateTime, Datelike, FixedOffset, NaiveDate};

use crate::testkit::provider::settlement::{Rate, midnight};
use crate::testkit::provider::stand_ins::common::{decimal, in_zone, instant, major_rate};
use crate::testkit::provider::story::DAY_SECONDS;

pub const HEADINGS: [&str; 30] = [
    "Company Account",
    "Merchant Account",
    "Psp Reference",
    "Merchant Reference",
    "Payment Method",
    "Creation Date",
    "TimeZone",
    "Type",
    "Modification Reference",
    "Gross Currency",
    "Gross Debit (GC)",
    "Gross Credit (GC)",
    "Exchange Rate",
    "Net Currency",
    "Net Debit (NC)",
    "Net Credit (NC)",
    "Commission (NC)",
    "Markup (NC)",
    "Scheme Fees (NC)",
    "Interchange (NC)",
    "Payment Method Variant",
    "Modification Merchant Reference",
    "Batch Number",
    "Reserved4",
    "Reserved5",
    "Reserved6",
    "Reserved7",
    "Reserved8",
    "Reserved9",
    "Reserved10",
];

/// A row that is no payment's has this `Gross Currency`, whatever its net is in.
const STRAY_CURRENCY: &str = "EUR";
/// The clocks change at 01:00 UTC.
const CLOCK_CHANGE_SECONDS: i64 = 3600;

/// Amounts are positive when money comes in, and the fee is when it is charged.
#[derive(Default)]
pub struct Row {
    pub at: i64,
    pub row_type: &'static str,
    pub payment: Option<RowPayment>,
    pub modification_reference: String,
    pub modification_merchant_reference: String,
    pub currency: &'static str,
    /// The fee is already taken from it.
    pub net: i64,
    pub fee: i64,
}

#[derive(Default)]
pub struct RowPayment {
    pub psp_reference: String,
    pub merchant_reference: String,
    pub currency: &'static str,
    pub gross: i64,
    pub rate: Option<Rate>,
}

impl Row {
    /// In the order of [`HEADINGS`].
    pub fn cells(&self, merchant_account: &str, batch_number: usize) -> Vec<String> {
        let (time, zone) = local_time(self.at);
        let of_payment = |cell: fn(&RowPayment) -> &str| {
            let text = self.payment.as_ref().map(cell);
            text.unwrap_or_default().to_owned()
        };

        let mut cells = vec![
            "TestCompany".to_owned(),
            merchant_account.to_owned(),
            of_payment(|payment| &payment.psp_reference),
            of_payment(|payment| &payment.merchant_reference),
            of_payment(|_| "visa"),
            time.naive_local().to_string(),
            zone.to_owned(),
            self.row_type.to_owned(),
            self.modification_reference.clone(),
        ];
        cells.extend(self.gross_cells());
        cells.extend(money_cells(self.currency, self.net));
        cells.extend(self.fee_parts().map(|part| fee_cell(self.currency, part)));
        cells.push(of_payment(|_| "visaclassic"));
        cells.push(self.modification_merchant_reference.clone());
        cells.push(batch_number.to_string());
        cells.resize(HEADINGS.len(), String::new());
        cells
    }

    fn gross_cells(&self) -> [String; 4] {
        let Some(payment) = &self.payment else {
            return [STRAY_CURRENCY, "", "", ""].map(str::to_owned);
        };
        let [currency, debit, credit] = money_cells(payment.currency, payment.gross);
        let rate = major_rate(payment.rate, payment.currency, self.currency);
        [currency, debit, credit, rate]
    }

    /// The commission, the markup, the scheme fees and the interchange. A row has the first, or the
    /// other three.
    fn fee_parts(&self) -> [i64; 4] {
        let payment = self.payment.as_ref();
        let is_domestic = payment.is_some_and(|payment| payment.rate.is_none());
        if self.row_type != "Settled" || !is_domestic {
            return [self.fee, 0, 0, 0];
        }
        let markup = self.fee / 3;
        let scheme_fees = self.fee / 10;
        [0, markup, scheme_fees, self.fee - markup - scheme_fees]
    }
}

/// The currency, the debit and the credit. Neither has a sign.
fn money_cells(currency: &str, amount: i64) -> [String; 3] {
    let unsigned = decimal(currency, amount.abs());
    if amount < 0 {
        [currency.to_owned(), unsigned, String::new()]
    } else {
        [currency.to_owned(), String::new(), unsigned]
    }
}

/// Adyen's own example writes a fee of 7.50 as `7.5`.
fn fee_cell(currency: &str, fee: i64) -> String {
    if fee == 0 {
        return String::new();
    }
    let mut cell = decimal(currency, fee);
    if cell.contains('.') && cell.ends_with('0') {
        cell.pop();
    }
    cell
}

/// The time in Amsterdam, and the name of its zone then.
pub fn local_time(at: i64) -> (DateTime<FixedOffset>, &'static str) {
    let year = instant(at).year();
    let change_on_last_sunday_of = |month| {
        let last_day = NaiveDate::from_ymd_opt(year, month, 31).expect("a long month");
        let days_back = i64::from(last_day.weekday().num_days_from_sunday());
        midnight(last_day) - days_back * DAY_SECONDS + CLOCK_CHANGE_SECONDS
    };
    let summer = change_on_last_sunday_of(3)..change_on_last_sunday_of(10);
    if summer.contains(&at) {
        (in_zone(at, 2), "CEST")
    } else {
        (in_zone(at, 1), "CET")
    }
}
