//! The requests of a run, and the balances that they must lead to. One lap of stories is rendered
//! beforehand. Each later lap is the same under new IDs, so that a request costs only a copy and a signature.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::LazyLock;

use hookledger::testkit::provider::stripe::{self, ApiVersion};
use hookledger::testkit::provider::{StoryName, Truth};

use crate::client::Requests;
use crate::service::{ENDPOINT, SECRET};

const PAYMENTS_A_LAP: u32 = 1000;
/// A payment's later events, such as its refund, come after this many other payments.
const LATER: u32 = 300;
const DUPLICATE_EVERY: usize = 20;
const MARK_IN_REFERENCE: usize = "order-123".len();
const DIGITS: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// A shop's usual mix of payments, all of one account.
pub static USUAL: LazyLock<Workload> = LazyLock::new(Workload::usual);

/// Debits less credits, by currency and ledger account.
pub type Balances = BTreeMap<(String, String), i64>;

struct Event {
    body: Vec<u8>,
    /// Where the lap's number goes.
    marks: Vec<usize>,
}

/// One lap.
#[derive(Default)]
pub struct Workload {
    events: Vec<Event>,
    /// Indexes of events, duplicates included.
    requests: Vec<usize>,
    pub payments: usize,
    /// What each payment was to pay.
    pub orders: Vec<Order>,
    pub balances: Balances,
}

pub struct Order {
    pub reference: String,
    pub currency: &'static str,
    pub amount: i64,
}

/// What stands in a lap's IDs and references, and sets them apart from those of other laps.
fn mark_of(lap: usize) -> [u8; 3] {
    [lap / 62 / 62, lap / 62 % 62, lap % 62].map(|digit| DIGITS[digit])
}

pub fn reference_in_lap(reference: &str, lap: usize) -> String {
    let mut bytes = reference.as_bytes().to_vec();
    let mark = mark_of(lap);
    bytes[MARK_IN_REFERENCE..][..mark.len()].copy_from_slice(&mark);
    String::from_utf8(bytes).expect("both are ASCII")
}

impl Workload {
    fn usual() -> Self {
        let (mut workload, mut timed) = (Self::default(), Vec::new());
        for index in 0..PAYMENTS_A_LAP {
            let story = StoryName::Mixed.story(1, index);
            workload.add_payment(story.truth());
            workload.orders.push(Order {
                reference: story.reference.clone(),
                currency: story.truth().currency,
                amount: story.amount,
            });
            let rendered = stripe::render(&story, ApiVersion::default());
            // In an ID, this comes after five characters of time.
            let account = rendered.payment_id["pi_3".len() + 5..][..11].to_owned();
            for (step, events) in (0..).zip(rendered.events.chunk_by(|a, b| a.created == b.created))
            {
                timed.extend(events.iter().map(|event| {
                    let text = String::from_utf8_lossy(&event.body);
                    let ids = text.match_indices(&account).map(|(at, _)| at - 5);
                    let orders = text
                        .match_indices(&story.reference)
                        .map(|(at, _)| at + MARK_IN_REFERENCE);
                    (
                        index + step * LATER,
                        Event {
                            body: event.body.to_vec(),
                            marks: ids.chain(orders).collect(),
                        },
                    )
                }));
            }
        }
        timed.sort_by_key(|(place, _)| *place);
        timed
            .into_iter()
            .for_each(|(_, event)| workload.add_event(event));
        workload
    }

    /// Good for one lap only.
    pub fn of(bodies: impl IntoIterator<Item = String>) -> Self {
        let mut workload = Self::default();
        bodies.into_iter().for_each(|body| {
            workload.add_event(Event {
                body: body.into(),
                marks: Vec::new(),
            })
        });
        workload
    }

    fn add_payment(
        &mut self,
        Truth {
            currency,
            captured,
            refunded,
            disputed,
            ..
        }: Truth,
    ) {
        self.payments += 1;
        for (account, change) in [
            ("provider_balance", captured - refunded - disputed),
            ("sales", -captured),
            ("refunds", refunded),
            ("disputes", disputed),
        ] {
            *self
                .balances
                .entry((currency.into(), account.into()))
                .or_default() += change;
        }
    }

    fn add_event(&mut self, event: Event) {
        self.requests.push(self.events.len());
        self.events.push(event);
        if (self.requests.len() + 1).is_multiple_of(DUPLICATE_EVERY) {
            // A prime stride spreads the repeats from requests still in flight to ones long booked.
            self.requests
                .push(self.requests.len() * 7919 % self.events.len());
        }
    }

    pub fn events(&self) -> usize {
        self.events.len()
    }

    pub fn requests(&self) -> usize {
        self.requests.len()
    }

    pub fn laps_for(&self, events: usize) -> usize {
        events.div_ceil(self.events())
    }

    pub fn mean_body(&self) -> f64 {
        self.events
            .iter()
            .map(|event| event.body.len())
            .sum::<usize>() as f64
            / self.events() as f64
    }
}

/// The numbers count through all laps.
impl Requests for Workload {
    fn request(&self, number: usize) -> Vec<u8> {
        let (lap, event) = (
            number / self.requests(),
            &self.events[self.requests[number % self.requests()]],
        );
        let mark = mark_of(lap);
        let mut body = event.body.clone();
        event
            .marks
            .iter()
            .for_each(|at| body[*at..][..mark.len()].copy_from_slice(&mark));
        let mut request = Vec::with_capacity(body.len() + 256);
        _ = write!(
            request,
            "POST /webhooks/{ENDPOINT} HTTP/1.1\r\nhost: localhost\r\n\
             content-type: application/json; charset=utf-8\r\ncontent-length: {}\r\n{}: {}\r\n\r\n",
            body.len(),
            stripe::SIGNATURE_HEADER,
            stripe::sign(SECRET, chrono::Utc::now().timestamp(), &body),
        );
        request.extend(body);
        request
    }
}
