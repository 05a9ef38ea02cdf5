//! Payouts and bank statements, written out. Days are those of January 2026, whose 5th is a Monday.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::App;
use super::stripe::{CREATED, event};

const DAY: i64 = 24 * 60 * 60;

/// The booking day, the amount in cents, and the text.
pub type Entry<'a> = (u32, i64, &'a str);

/// The event of a payout in USD that arrives on this day.
pub fn payout_event(id: &str, status: &str, amount: i64, day: u32) -> Value {
    let arrives_at = CREATED + i64::from(day - 1) * DAY;
    let payout = json!({
        "id": id, "object": "payout", "status": status, "currency": "usd", "amount": amount,
        "created": arrives_at - DAY, "arrival_date": arrives_at, "automatic": false,
    });
    event(&format!("payout.{status}"), payout)
}

pub fn payout(id: &str, amount: i64, day: u32) -> Value {
    payout_event(id, "paid", amount, day)
}

pub fn decimal(cents: i64, mark: char) -> String {
    format!("{}{mark}{:02}", cents.abs() / 100, cents.abs() % 100)
}

/// The statement of the account 1234, which opens with nothing.
pub fn mt940(days: RangeInclusive<u32>, entries: &[Entry]) -> String {
    let signed = |cents: i64| (if cents < 0 { 'D' } else { 'C' }, decimal(cents, ','));
    let mut text = format!(
        ":20:1\n:25:1234\n:28C:1\n:60F:C2601{:02}USD0,\n",
        days.start()
    );
    for (day, cents, reference) in entries {
        let (mark, amount) = signed(*cents);
        text += &format!(":61:2601{day:02}{mark}{amount}NTRFNONREF\n:86:{reference}\n");
    }
    let (mark, amount) = signed(entries.iter().map(|entry| entry.1).sum());
    text + &format!(":62F:{mark}2601{:02}USD{amount}\n-\n", days.end())
}

pub fn january(entries: &[Entry]) -> String {
    mt940(1..=31, entries)
}

impl App {
    /// Gives the account a start, as a first `settlement sync` does.
    pub async fn start_settlement(&self, day: &str) {
        let insert = "INSERT INTO hookledger.settlement_accounts (provider, account, mode, start_at, has_opening_balance)";
        let values = format!("VALUES ('stripe', 'default', 'test', '{day} 00:00Z', true)");
        self.db.execute(&format!("{insert} {values}")).await;
    }

    /// Delivers the events of payouts, and waits for the matcher.
    pub async fn pay_out(&self, events: impl IntoIterator<Item = Value>) {
        self.deliver(events).await;
        let queued = "settlement_work WHERE kind = 'match'";
        self.db.wait_for_count(queued, 0).await;
    }

    /// Imports a statement of the bank account `main`, and gives the result.
    pub async fn import(&self, statement: &str) -> Value {
        self.write("statement.txt", statement);
        self.json(&["bank", "import", "statement.txt", "--bank-account=main"])
            .await
    }
}
