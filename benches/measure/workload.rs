//! The requests of one run, made beforehand, and the balances that they must lead to.

use std::collections::BTreeMap;

use bytes::Bytes;
use hookledger::test_provider::stripe::{self, ApiVersion};
use hookledger::test_provider::{StoryName, Truth};

use crate::service::{ENDPOINT, SECRET};

const SEED: u64 = 1;
const DUPLICATE_EVERY: usize = 20;
/// A duplicate repeats one of this many latest requests.
const DUPLICATE_WINDOW: usize = 5000;

/// Debits less credits, by currency and ledger account, without the zeros.
pub type Balances = BTreeMap<(String, String), i64>;

#[derive(Default)]
pub struct Workload {
    /// Whole HTTP requests, duplicates included.
    pub requests: Vec<Bytes>,
    pub events: usize,
    pub payments: u32,
    pub body_bytes: usize,
    pub balances: Balances,
}

impl Workload {
    /// Whole stories, until there are at least this many distinct events.
    pub fn render(events: usize) -> Self {
        let mut workload = Self::default();
        let now = chrono::Utc::now().timestamp();
        while workload.events < events {
            let story = StoryName::Mixed.story(SEED, workload.payments);
            workload.add_payment(story.truth());
            for event in stripe::render(&story, ApiVersion::default()).events {
                workload.add_event(&event.body, now);
            }
        }
        workload.balances.retain(|_, balance| *balance != 0);
        workload
    }

    fn add_payment(&mut self, Truth { currency, captured, refunded, disputed, .. }: Truth) {
        self.payments += 1;
        for (account, change) in [
            ("provider_balance", captured - refunded - disputed),
            ("sales", -captured),
            ("refunds", refunded),
            ("disputes", disputed),
        ] {
            *self.balances.entry((currency.into(), account.into())).or_default() += change;
        }
    }

    pub fn add_event(&mut self, body: &[u8], now: i64) {
        let head = format!(
            "POST /webhooks/{ENDPOINT} HTTP/1.1\r\nhost: localhost\r\n\
             content-type: application/json; charset=utf-8\r\ncontent-length: {}\r\n{}: {}\r\n\r\n",
            body.len(),
            stripe::SIGNATURE_HEADER,
            stripe::sign(SECRET, now, body),
        );
        self.requests.push([head.as_bytes(), body].concat().into());
        self.events += 1;
        self.body_bytes += body.len();

        let count = self.requests.len();
        if (count + 1).is_multiple_of(DUPLICATE_EVERY) {
            // A prime stride spreads the repeats from requests still in flight to ones long booked.
            let back = self.events * 7919 % count.min(DUPLICATE_WINDOW);
            self.requests.push(self.requests[count - 1 - back].clone());
        }
    }
}
