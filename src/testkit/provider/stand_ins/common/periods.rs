//! What the stand-ins share in telling of a simulated period.

use rust_decimal::Decimal;

use super::formats::hex_id;
use crate::testkit::provider::settlement::{Books, Line, PayoutKey, Rate};
use crate::testkit::provider::story::{PaymentState, Story};

impl PayoutKey {
    /// Twenty hex digits that name one thing of this payout, such as an event.
    pub(in crate::testkit::provider) fn id(self, thing: &str) -> String {
        hex_id(&format!("payout {} {} {thing}", self.seed, self.number))
    }

    /// The same as a number with this many digits, up to 18.
    pub(in crate::testkit::provider) fn digits(self, thing: &str, count: u32) -> u64 {
        let drawn = u64::from_str_radix(&self.id(thing)[..16], 16).expect("an ID is hex");
        let smallest = 10_u64.pow(count - 1);
        smallest + drawn % (9 * smallest)
    }
}

impl Books {
    /// Twenty hex digits that name one thing of this period, such as its ninth line.
    pub(in crate::testkit::provider) fn id(&self, thing: &str, number: i64) -> String {
        hex_id(&format!("period {} {thing} {number}", self.period().seed))
    }

    pub(in crate::testkit::provider) fn id_of_line(&self, line: &Line) -> String {
        self.id("line", line.number as i64)
    }

    /// The payment that a line settles, as it stood after the line's step.
    pub(in crate::testkit::provider) fn step_of(
        &self,
        line: &Line,
    ) -> Option<(&Story, PaymentState)> {
        let story = self.story_of(line)?;
        let state = story.states().swap_remove(line.payment?.step_index);
        Some((story, state))
    }
}

/// A rate between major units. If a yen is 0.67 cents, that from JPY to USD is `0.0067`.
pub fn major_rate(rate: Option<Rate>, from: &str, to: &str) -> String {
    let Some(rate) = rate else {
        return "1".to_owned();
    };
    let places = |code| {
        let currency = iso_currency::Currency::from_code(code).expect("an ISO 4217 code");
        u32::from(currency.exponent().unwrap_or(0))
    };
    let exact = Decimal::new(rate.millionths, 6 + places(to) - places(from));
    exact.normalize().to_string()
}

pub fn csv_text(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut file = csv::Writer::from_writer(Vec::new());
    file.write_record(headings).expect("it is in memory");
    for row in rows {
        file.write_record(row).expect("it fits the headings");
    }
    let bytes = file.into_inner().expect("it is in memory");
    String::from_utf8(bytes).expect("every cell is text")
}
