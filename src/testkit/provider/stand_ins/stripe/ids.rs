//! IDs like Stripe's: a time, a part that one account's IDs share, and a tail that looks random.
//!
//! The account's part is a one-to-one function of the seed. The tail is one of the story, the step
//! and a slot within the step. So no two IDs are equal.

use crate::testkit::provider::story::Story;

const BASE62: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
/// As many as a `u64` can fill.
const MOST_BASE62_DIGITS: usize = 11;

const SERIAL_BITS: u32 = 40;
const STEP_BITS: u32 = 14;
const SLOT_BITS: u32 = 5;
const TAIL_BITS: u32 = SERIAL_BITS + STEP_BITS + SLOT_BITS;
/// Enough for `TAIL_BITS`.
const TAIL_DIGITS: usize = 10;

const SESSION_PREFIX: &str = "cs_test_";
const INTENT_PREFIX: &str = "pi_";

/// A step sends each type at most once, so a type's position here is the slot of its event.
const EVENT_TYPES: [&str; 24] = [
    "payment_intent.created",
    "payment_intent.processing",
    "payment_intent.payment_failed",
    "payment_intent.amount_capturable_updated",
    "payment_intent.succeeded",
    "payment_intent.canceled",
    "charge.pending",
    "charge.failed",
    "charge.succeeded",
    "charge.captured",
    "charge.updated",
    "charge.refunded",
    "charge.refund.updated",
    "refund.created",
    "refund.updated",
    "refund.failed",
    "charge.dispute.created",
    "charge.dispute.updated",
    "charge.dispute.funds_withdrawn",
    "charge.dispute.funds_reinstated",
    "charge.dispute.closed",
    "payment.created",
    "checkout.session.completed",
    "checkout.session.expired",
];
const OBJECT_SLOT: u64 = 30;
const RELEASE_SLOT: u64 = 31;

/// Makes the IDs of one story, step by step.
pub struct Ids {
    account: String,
    /// The time and the account.
    stem: String,
    serial: u64,
    step: u64,
}

/// The merchant's request that caused a step.
pub struct RequestIds {
    pub id: String,
    pub idempotency_key: String,
}

impl Ids {
    pub fn new(story: &Story, created: i64) -> Self {
        Self::of(story.seed, story.serial, created)
    }

    pub fn of(seed: u64, serial: u64, created: i64) -> Self {
        let account = base62(scramble(seed, u64::BITS), MOST_BASE62_DIGITS);
        let time = base62(created.unsigned_abs(), 5);
        Self {
            stem: format!("3{time}{account}"),
            account,
            serial,
            step: 0,
        }
    }

    pub fn next_step(&mut self) {
        self.step += 1;
        assert!(
            self.step < 1 << STEP_BITS,
            "a story has fewer than 2^{STEP_BITS} steps"
        );
    }

    /// The position of the current step in its story.
    pub fn step_index(&self) -> usize {
        self.step as usize - 1
    }

    /// The IDs as they are made during the step at this position.
    pub fn during_step(mut self, step_index: usize) -> Self {
        self.step = step_index as u64 + 1;
        self
    }

    /// The object of this kind that the current step makes.
    pub fn object(&self, prefix: &str) -> String {
        self.id(prefix, OBJECT_SLOT)
    }

    /// The refund as which the current step releases a hold.
    pub fn release(&self) -> String {
        self.id("re", RELEASE_SLOT)
    }

    /// The current step's event of this type.
    pub fn event(&self, event_type: &str) -> String {
        let slot = EVENT_TYPES
            .iter()
            .position(|known| *known == event_type)
            .expect("a listed event type");
        self.id("evt", slot as u64)
    }

    pub fn connected_account(&self, number: u8) -> String {
        // 23 bits fit in four digits.
        let own_part = base62(scramble(number.into(), 23), 4);
        format!("acct_1{own_part}{}", self.account)
    }

    /// The request behind the current step.
    pub fn request(&self) -> RequestIds {
        let high = scramble(self.slot_number(0), u64::BITS);
        let low = scramble(self.slot_number(1), u64::BITS);
        let hex = format!("{high:016x}{low:016x}");
        // In the form of a version 4 UUID.
        let idempotency_key = format!(
            "{}-{}-4{}-a{}-{}",
            &hex[..8],
            &hex[8..12],
            &hex[13..16],
            &hex[17..20],
            &hex[20..]
        );
        RequestIds {
            id: format!("req_{}{}", base62(high ^ low, 10), base62(low, 4)),
            idempotency_key,
        }
    }

    fn id(&self, prefix: &str, slot: u64) -> String {
        let tail = base62(scramble(self.slot_number(slot), TAIL_BITS), TAIL_DIGITS);
        [prefix, "_", &self.stem, &tail].concat()
    }

    /// A number that only this slot of this step of this story has.
    fn slot_number(&self, slot: u64) -> u64 {
        let step_number = self.serial << STEP_BITS | self.step;
        step_number << SLOT_BITS | slot
    }
}

/// A permutation of the numbers below 2^bits: each operation can be undone.
fn scramble(mut value: u64, bits: u32) -> u64 {
    const ODD_FACTORS: [u64; 3] = [
        0x9e37_79b9_7f4a_7c15,
        0xbf58_476d_1ce4_e5b9,
        0x94d0_49bb_1331_11eb,
    ];
    let mask = u64::MAX >> (u64::BITS - bits);
    for factor in ODD_FACTORS {
        value = value.wrapping_add(factor).wrapping_mul(factor) & mask;
        value ^= value >> (bits / 2);
    }
    value
}

/// The last `digits` digits of the value, at most 11.
pub fn base62(mut value: u64, digits: usize) -> String {
    let mut text = [0; MOST_BASE62_DIGITS];
    for digit in text[..digits].iter_mut().rev() {
        *digit = BASE62[(value % 62) as usize];
        value /= 62;
    }
    text[..digits].iter().copied().map(char::from).collect()
}

/// An invoice has the seed and the serial of its payment's story.
pub fn invoice_id(seed: u64, serial: u64, created: i64) -> String {
    Ids::of(seed, serial, created).object("in")
}

/// The ID of a product or a price, which is the same for every subscriber.
pub fn catalog_id(prefix: &str, name: &str) -> String {
    let hash = scramble(crc32fast::hash(name.as_bytes()).into(), u64::BITS);
    format!("{prefix}_1Qc{}", base62(hash, MOST_BASE62_DIGITS))
}

/// A Checkout Session is named after its PaymentIntent, so that each ID leads to the other.
pub fn session_id_of(intent_id: &str) -> String {
    intent_id.replacen(INTENT_PREFIX, SESSION_PREFIX, 1)
}

pub fn intent_id_of(session_id: &str) -> Option<String> {
    let own_part = session_id.strip_prefix(SESSION_PREFIX)?;
    Some(format!("{INTENT_PREFIX}{own_part}"))
}
