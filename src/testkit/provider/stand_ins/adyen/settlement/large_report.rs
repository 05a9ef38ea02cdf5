//! A report of any length, which is written row by row with no period behind it.

use std::io::{self, Write};

use super::batch::payout_text;
use super::row::{HEADINGS, Row, RowPayment};
use super::{capture_fee, transfer_reference};
use crate::testkit::provider::settlement::PayoutKey;
use crate::testkit::provider::stand_ins::adyen::changes::merchant_account_of;
use crate::testkit::provider::story::DAY_SECONDS;

const CURRENCY: &str = "EUR";

/// One batch of Adyen's: a day of captures in EUR, and their payout.
#[derive(Clone, Copy, Debug)]
pub struct LargeReport {
    /// Reports with different numbers share no payment.
    pub batch_number: usize,
    /// A Unix time. The captures are of the day before it.
    pub closed_at: i64,
    /// The payout is one more row.
    pub captures: u32,
}

impl LargeReport {
    /// Holds one row in memory at a time. Returns the amount of the payout.
    pub fn write_to(self, out: impl Write) -> io::Result<i64> {
        let account = merchant_account_of(None);
        let mut file = csv::Writer::from_writer(out);
        file.write_record(HEADINGS)?;

        let mut paid_out = 0;
        for index in 0..i64::from(self.captures) {
            let row = self.capture(index);
            paid_out += row.net;
            file.write_record(row.cells(&account, self.batch_number))?;
        }

        let payout = self.payout(paid_out, &account);
        file.write_record(payout.cells(&account, self.batch_number))?;
        file.flush()?;
        Ok(paid_out)
    }

    fn capture(self, index: i64) -> Row {
        // A prime step spreads the amounts from 5.00 to 300.00.
        let gross = 500 + index * 7919 % 29_501;
        let fee = capture_fee(gross);
        let serial = format!("{:05}{index:010}", self.batch_number);
        Row {
            at: self.closed_at - DAY_SECONDS + index * DAY_SECONDS / i64::from(self.captures),
            row_type: "Settled",
            payment: Some(RowPayment {
                psp_reference: format!("P{serial}"),
                merchant_reference: format!("order-{}-{index}", self.batch_number),
                currency: CURRENCY,
                gross,
                rate: None,
            }),
            modification_reference: format!("C{serial}"),
            currency: CURRENCY,
            net: gross - fee,
            fee,
            ..Row::default()
        }
    }

    fn payout(self, amount: i64, merchant_account: &str) -> Row {
        let reference = transfer_reference(PayoutKey {
            seed: 0,
            number: self.batch_number,
            created_at: self.closed_at,
        });
        Row {
            at: self.closed_at,
            row_type: "MerchantPayout",
            modification_reference: payout_text(&reference, merchant_account, self.batch_number),
            currency: CURRENCY,
            net: -amount,
            ..Row::default()
        }
    }
}
