//! IDs like Stripe's: a time, a part that one account's IDs share, and a tail that looks random. Both
//! parts are one-to-one functions of the seed and of the place in the story, so no two IDs are equal.

use crate::testkit::provider::story::Story;

const BASE62: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const STEP_BITS: u32 = 14;
const SLOT_BITS: u32 = 5;
/// With a story's 40-bit serial, this fills ten base-62 digits.
const TAIL_BITS: u32 = 40 + STEP_BITS + SLOT_BITS;

/// A step sends each type at most once, so a type's position here tells its event from the others.
const EVENT_TYPES: [&str; 22] = [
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
];
const OBJECT_SLOT: u64 = 30;
const RELEASE_SLOT: u64 = 31;

pub(super) struct Ids {
    account: String,
    /// The time and the account.
    stem: String,
    serial: u64,
    step: u64,
}

impl Ids {
    pub fn new(story: &Story, created: i64) -> Self {
        let account = base62(scramble(story.seed, 64), 11);
        let stem = format!("3{}{account}", base62(created.unsigned_abs(), 5));
        Self {
            account,
            stem,
            serial: story.serial,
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

    /// The object of this kind that the current step makes.
    pub fn object(&self, prefix: &str) -> String {
        self.id(prefix, OBJECT_SLOT)
    }

    pub fn release(&self) -> String {
        self.id("re", RELEASE_SLOT)
    }

    pub fn event(&self, kind: &str) -> String {
        let slot = EVENT_TYPES
            .iter()
            .position(|known| *known == kind)
            .expect("a listed event type");
        self.id("evt", slot as u64)
    }

    pub fn connected_account(&self, number: u8) -> String {
        format!(
            "acct_1{}{}",
            base62(scramble(number.into(), 23), 4),
            self.account
        )
    }

    /// The ID and the idempotency key of the request behind the current step.
    pub fn request(&self) -> (String, String) {
        let (a, b) = (scramble(self.place(0), 64), scramble(self.place(1), 64));
        let hex = format!("{a:016x}{b:016x}");
        let key = format!(
            "{}-{}-4{}-a{}-{}",
            &hex[..8],
            &hex[8..12],
            &hex[13..16],
            &hex[17..20],
            &hex[20..]
        );
        (format!("req_{}{}", base62(a ^ b, 10), base62(b, 4)), key)
    }

    fn id(&self, prefix: &str, slot: u64) -> String {
        [
            prefix,
            "_",
            &self.stem,
            &base62(scramble(self.place(slot), TAIL_BITS), 10),
        ]
        .concat()
    }

    fn place(&self, slot: u64) -> u64 {
        (self.serial << STEP_BITS | self.step) << SLOT_BITS | slot
    }
}

/// A permutation of the numbers below 2^bits: each operation can be undone.
fn scramble(mut value: u64, bits: u32) -> u64 {
    for odd in [
        0x9e37_79b9_7f4a_7c15,
        0xbf58_476d_1ce4_e5b9,
        0x94d0_49bb_1331_11eb,
    ] {
        value = value.wrapping_add(odd).wrapping_mul(odd) & (u64::MAX >> (64 - bits));
        value ^= value >> (bits / 2);
    }
    value
}

/// The last `digits` digits, at most 11.
pub(super) fn base62(mut value: u64, digits: usize) -> String {
    let mut text = [0; 11];
    for digit in text[..digits].iter_mut().rev() {
        *digit = BASE62[(value % 62) as usize];
        value /= 62;
    }
    text[..digits].iter().copied().map(char::from).collect()
}
