//! The requests of a run, and the balances that they must lead to. One lap of stories is rendered
//! beforehand. Each later lap is the same under new IDs, so that a request costs only a copy and a signature.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::LazyLock;

use hookledger::testkit::provider::stripe::{self, ApiVersion};
use hookledger::testkit::provider::{Dialect, Life, LifeName, StoryName};

use crate::client::Requests;
use crate::service::{ENDPOINT, SECRET};

const PAYMENTS_A_LAP: u32 = 1000;
/// A payment's later events, such as its refund, come after this many other payments.
const LATER: u32 = 300;
const DUPLICATE_EVERY: usize = 20;
const MARK_IN_REFERENCE: usize = "order-123".len();
/// How the IDs begin that differ from one lap's subscriptions to the next's.
const ID_PREFIXES: [&str; 7] = ["evt_", "sub_", "cus_", "in_", "inpay_", "pi_", "ch_"];
const DIGITS: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

static STARTED_AT: LazyLock<i64> = LazyLock::new(|| chrono::Utc::now().timestamp());

/// A shop's usual mix of payments, all of one account.
pub static USUAL: LazyLock<Workload> = LazyLock::new(Workload::usual);

/// One renewal of each of a lap's subscriptions, with its invoice and its payment.
pub static RENEWALS: LazyLock<Workload> = LazyLock::new(Workload::renewals);
/// The events that have created those subscriptions.
pub static SUBSCRIPTIONS: LazyLock<Workload> = LazyLock::new(Workload::subscriptions);

/// Debits less credits, by currency and ledger account.
pub type Balances = BTreeMap<(String, String), i64>;

struct Event {
    body: Vec<u8>,
    /// Where the lap's number goes.
    marks: Vec<usize>,
}

impl Event {
    /// The lap's number goes where an ID has its time, which is after its first character.
    fn with_marks_in_ids(body: &[u8]) -> Self {
        let text = String::from_utf8_lossy(body);
        let mut marks = Vec::new();
        for prefix in ID_PREFIXES {
            let opening = format!("\"{prefix}");
            for (at, _) in text.match_indices(&opening) {
                let rest = &text[at + opening.len()..];
                let is_id = rest
                    .bytes()
                    .take(12)
                    .all(|byte| byte.is_ascii_alphanumeric());
                if is_id {
                    marks.push(at + opening.len() + 1);
                }
            }
        }
        Self {
            body: body.to_vec(),
            marks,
        }
    }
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

fn stripe_dialect() -> Dialect {
    Dialect::Stripe(ApiVersion::default())
}

/// It was renewed an hour ago, so it is not overdue before its renewal is booked either.
fn renewed_life(index: u32) -> Life {
    let life = stripe_dialect().life(LifeName::Renewal, 1, index);
    life.expect("Stripe has renewals")
        .ending_at(*STARTED_AT - 3600)
}

impl Workload {
    fn usual() -> Self {
        let (mut workload, mut timed) = (Self::default(), Vec::new());
        for index in 0..PAYMENTS_A_LAP {
            let story = StoryName::Mixed.story(1, index);
            let truth = story.truth();
            workload.add_payment(
                truth.currency,
                [truth.captured, truth.refunded, truth.disputed],
            );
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

    fn renewals() -> Self {
        let mut workload = Self::default();
        let mut timed = Vec::new();
        for index in 0..PAYMENTS_A_LAP {
            let life = renewed_life(index);
            let truth = stripe_dialect().render_life(&life).truth;
            let payment = truth.payments.last().expect("it is paid");
            workload.add_payment(payment.currency, [payment.captured, 0, 0]);

            // An invoice is a draft for an hour, so its payment comes among later renewals.
            let events = stripe::last_renewal(&life, ApiVersion::default());
            let began_at = events[0].created;
            for event in events {
                let delay = if event.created > began_at { LATER } else { 0 };
                timed.push((index + delay, Event::with_marks_in_ids(&event.body)));
            }
        }
        timed.sort_by_key(|(place, _)| *place);
        for (_, event) in timed {
            workload.add_event(event);
        }
        workload
    }

    fn subscriptions() -> Self {
        let mut workload = Self::default();
        for index in 0..PAYMENTS_A_LAP {
            let webhooks = stripe_dialect()
                .render_life(&renewed_life(index).first_steps(1))
                .webhooks;
            for webhook in webhooks {
                let text = String::from_utf8_lossy(&webhook.body);
                if text.contains("\"customer.subscription.") {
                    workload.add_event(Event::with_marks_in_ids(&webhook.body));
                }
            }
        }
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

    fn add_payment(&mut self, currency: &str, [captured, refunded, disputed]: [i64; 3]) {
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

    /// Whether this request of a lap sends an earlier one's event again.
    pub fn is_repeat(&self, number: usize) -> bool {
        self.requests[..number].contains(&self.requests[number])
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
