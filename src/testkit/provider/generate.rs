//! Makes stories from a seed: the named ones, a shop's usual mix, and arbitrary ones.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::story::{Action, Step, Story};

pub(super) type Dice = Xoshiro256PlusPlus;

/// 2026-01-01. A seed also dates its stories, as microseconds after this, so that sending one seed twice
/// gives duplicates and never conflicts.
const FIRST_SECOND: i64 = 1_767_225_600;
const CENTURY_SECONDS: u64 = 100 * 365 * 86_400;
const STORIES_A_SECOND: u32 = 1000;
const OLD_SALE_SECONDS: i64 = 90 * 86_400;

/// Each with the step of its prices, in minor units. Card networks want three-decimal amounts to end in 0.
const CURRENCIES: [(&str, i64); 7] = [
    ("USD", 1),
    ("EUR", 1),
    ("GBP", 1),
    ("JPY", 1),
    ("KWD", 10),
    ("ISK", 1),
    ("IDR", 1_000_000),
];

/// A seed that was not used before, and whose stories end about now.
pub fn fresh_seed() -> u64 {
    chrono::Utc::now()
        .timestamp_micros()
        .abs_diff(FIRST_SECOND * 1_000_000)
}

pub(super) fn dice(seed: u64, stream: u64) -> Dice {
    Dice::seed_from_u64(Dice::seed_from_u64(seed).random::<u64>() ^ stream)
}

pub(super) fn pick<T: Copy>(dice: &mut Dice, choices: &[T]) -> T {
    choices[dice.random_range(0..choices.len())]
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize,
)]
pub enum StoryName {
    /// A card payment succeeds
    Paid,
    /// A card is declined
    Declined,
    /// A card is declined, and a second attempt succeeds
    DeclinedThenPaid,
    /// The amount is put on hold, and not captured
    Authorized,
    /// A hold is released
    Canceled,
    /// 70% of a hold is captured, and the rest released
    PartialCapture,
    /// A hold is captured in three parts
    Multicapture,
    /// A bank debit is pending, then succeeds
    BankDebit,
    /// A payment is refunded in full
    Refunded,
    /// 20% of a payment is refunded, then another 30%
    PartialRefunds,
    /// A refund is made, then fails
    FailedRefund,
    /// A dispute takes the money, which is then returned
    DisputeWon,
    /// A dispute takes the money for good
    DisputeLost,
    /// A shop's usual mix of the above
    Mixed,
    /// Arbitrary valid stories, in several currencies and sub-accounts
    Random,
    /// A card payment succeeds, and none of its webhooks arrives
    LostWebhook,
    /// A payment succeeds, and the bank takes it back
    FailedCapture,
    /// A tenth of a sale from 90 days ago is refunded, and only the refund's webhooks are sent
    OldSaleRefunded,
    /// A bank payment completes five days after it began
    SlowPayment,
    /// A capture fails, and is made again under the same ID
    Recaptured,
    /// A refund fails, and is made again under the same ID
    RefundRetried,
    /// A refund is held back or in progress before it goes through
    SlowRefund,
    /// A gift card or house account pays and is refunded, which moves no money
    StoredValue,
    /// A hold is lowered to 70%, and captured
    AdjustedHold,
    /// A payment that would capture by itself is canceled in time
    CanceledBeforeCapture,
    /// An order waits to be paid in cash on delivery
    CashOnDelivery,
    /// A dispute is won, and its money returns at another exchange rate
    ConvertedDispute,
    /// The provider itself pays for a dispute, and returns the seller's money
    DisputePaidOut,
    /// A method that has no separate capture pays, such as iDEAL
    InstantMethod,
    /// An offer is closed as unpaid, and is paid after all
    ClosedOffer,
    /// A platform's sale also shows in the account that it is transferred to
    DestinationCharge,
    /// A payment's events come through its account's organisation
    OrganizationEvents,
    /// A payment is told of only by its link, invoice or QR code
    PaymentLink,
    /// Part of a payment is a discount, which may be wallet points or a promotion
    WalletPoints,
    /// The provider's simulator makes a payment up, which only a test endpoint books
    Simulated,
    /// A payment is made wholly in a wallet's points
    PaidInPoints,
    /// A chargeback is told as a cancellation
    CanceledByChargeback,
    /// An invoice is lowered by a credit, and the rest is paid
    CreditedInvoice,
}

impl StoryName {
    /// The story at `index` of the series that `seed` gives. No two names, seeds or indexes share IDs.
    pub fn story(self, seed: u64, index: u32) -> Story {
        self.story_in_series(self, seed, index)
    }

    /// The same, with the IDs that it has in another name's series.
    pub(super) fn story_in_series(self, series: Self, seed: u64, index: u32) -> Story {
        let serial = (series as u64) << 32 | u64::from(index);
        let dice = &mut dice(seed, serial);
        let (currency, unit) = match series {
            Self::Random => pick(dice, &CURRENCIES),
            Self::Mixed => pick(dice, &CURRENCIES[..4]),
            _ => CURRENCIES[0],
        };
        let amount = dice.random_range(50..=3000) * 10 * unit;
        let actions = self.actions(dice, amount, unit);
        let end = FIRST_SECOND + (seed / 1_000_000 % CENTURY_SECONDS) as i64;
        let mut story = Story {
            seed,
            serial,
            currency,
            amount,
            reference: format!("order-{}-{index}", dice.random_range(100_000..1_000_000)),
            sub_account: (self == Self::Random && dice.random_bool(0.2))
                .then(|| dice.random_range(0..3)),
            steps: timed(dice, actions, end + i64::from(index / STORIES_A_SECOND)),
            corner: None,
        };
        if self.corner_actions(amount).is_some() {
            return story.in_corner(self);
        }
        if self == Self::OldSaleRefunded {
            story.steps[0].at -= OLD_SALE_SECONDS;
        }
        story
    }

    fn actions(self, dice: &mut Dice, amount: i64, unit: i64) -> Vec<Action> {
        use Action::*;
        let tenth = amount / 10;
        match self {
            Self::Paid | Self::LostWebhook => vec![Pay],
            Self::FailedCapture => vec![Pay, FailCapture],
            Self::OldSaleRefunded => vec![Pay, Refund(tenth)],
            Self::Declined => vec![Decline],
            Self::DeclinedThenPaid => vec![Decline, Pay],
            Self::Authorized => vec![Authorize],
            Self::Canceled => vec![Authorize, Void],
            Self::PartialCapture => vec![Authorize, Capture(7 * tenth)],
            Self::Multicapture => {
                vec![
                    Authorize,
                    CapturePart(2 * tenth),
                    CapturePart(3 * tenth),
                    Capture(5 * tenth),
                ]
            }
            Self::BankDebit => vec![StartDebit, Pay],
            Self::Refunded => vec![Pay, Refund(amount)],
            Self::PartialRefunds => vec![Pay, Refund(2 * tenth), Refund(3 * tenth)],
            Self::FailedRefund => vec![Pay, Refund(7 * tenth), FailRefund(0)],
            Self::DisputeWon => vec![Pay, OpenDispute(amount), WinDispute],
            Self::DisputeLost => vec![Pay, OpenDispute(amount), LoseDispute],
            Self::Mixed => Self::usual(dice).actions(dice, amount, unit),
            Self::Random => Arbitrary {
                dice,
                unit,
                actions: Vec::new(),
            }
            .payment(amount),
            corner => corner
                .corner_actions(amount)
                .expect("every other story is a corner"),
        }
    }

    fn usual(dice: &mut Dice) -> Self {
        match dice.random_range(0..100) {
            0..66 => Self::Paid,
            66..71 => Self::Declined,
            71..77 => Self::DeclinedThenPaid,
            77..79 => Self::Authorized,
            79..81 => Self::Canceled,
            81..84 => Self::PartialCapture,
            84 => Self::Multicapture,
            85..89 => Self::BankDebit,
            89..94 => Self::Refunded,
            94..97 => Self::PartialRefunds,
            97 => Self::FailedRefund,
            98 => Self::DisputeWon,
            _ => Self::DisputeLost,
        }
    }
}

/// Dates the actions backwards from `end`. Some share a second, so that time cannot order them.
fn timed(dice: &mut Dice, actions: Vec<Action>, end: i64) -> Vec<Step> {
    let mut at = end;
    let mut steps: Vec<_> = actions
        .into_iter()
        .map(|action| Step { at, action })
        .collect();
    for step in steps.iter_mut().rev() {
        step.at = at;
        at -= pick(dice, &[0, 1, 40, 900, 7200]);
    }
    steps
}

struct Arbitrary<'a> {
    dice: &'a mut Dice,
    unit: i64,
    actions: Vec<Action>,
}

impl Arbitrary<'_> {
    fn payment(mut self, amount: i64) -> Vec<Action> {
        while self.dice.random_bool(0.25) {
            if self.dice.random_bool(0.2) {
                self.actions.push(Action::StartDebit);
            }
            self.actions.push(Action::Decline);
        }
        let (actions, captured): (&[Action], _) = match self.dice.random_range(0..20) {
            0 => (&[Action::Decline], 0),
            1 => (&[Action::Decline, Action::Void], 0),
            2 => (&[Action::StartDebit], 0),
            3 => (&[Action::Authorize], 0),
            4 => (&[Action::Authorize, Action::Void], 0),
            5..7 => (&[Action::StartDebit, Action::Pay], amount),
            7..14 => (&[Action::Pay], amount),
            _ => (&[], self.captures(amount)),
        };
        self.actions.extend(actions);
        if captured > 0 {
            self.refunds(captured);
            self.disputes(captured);
        }
        self.actions
    }

    /// Returns what can be refunded or disputed, which is nothing while the hold stays open.
    fn captures(&mut self, amount: i64) -> i64 {
        self.actions.push(Action::Authorize);
        let mut held = amount;
        while held > self.unit && self.dice.random_bool(0.35) {
            let part = self.part_of(held - self.unit);
            self.actions.push(Action::CapturePart(part));
            held -= part;
            if self.dice.random_bool(0.1) {
                return 0;
            }
        }
        let last = self.all_or_part_of(held);
        self.actions.push(Action::Capture(last));
        amount - held + last
    }

    fn refunds(&mut self, captured: i64) {
        let mut left = captured;
        let mut made = 0;
        let mut live = Vec::new();
        while self.dice.random_bool(0.6) {
            if !live.is_empty() && self.dice.random_bool(0.35) {
                let (position, amount) = live.swap_remove(self.dice.random_range(0..live.len()));
                self.actions.push(Action::FailRefund(position));
                left += amount;
            } else if left > 0 {
                let amount = self.all_or_part_of(left);
                self.actions.push(Action::Refund(amount));
                live.push((made, amount));
                made += 1;
                left -= amount;
            }
        }
    }

    fn disputes(&mut self, captured: i64) {
        use Action::*;
        while self.dice.random_bool(0.25) {
            let amount = self.all_or_part_of(captured);
            let courses: [&[Action]; 5] = [
                &[OpenInquiry(amount), CloseInquiry],
                &[OpenInquiry(amount), OpenDispute(amount), LoseDispute],
                &[OpenDispute(amount)],
                &[OpenDispute(amount), WinDispute],
                &[OpenDispute(amount), LoseDispute],
            ];
            self.actions.extend(pick(self.dice, &courses));
        }
    }

    fn all_or_part_of(&mut self, amount: i64) -> i64 {
        if self.dice.random_bool(0.4) {
            amount
        } else {
            self.part_of(amount)
        }
    }

    fn part_of(&mut self, amount: i64) -> i64 {
        self.dice.random_range(1..=amount / self.unit) * self.unit
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::StoryName::*;

    #[test]
    fn each_named_story_ends_as_its_name_says() {
        // Captured, refunded and disputed, in tenths of the amount.
        for (name, status, tenths) in [
            (Paid, "captured", [10, 0, 0]),
            (Declined, "failed", [0, 0, 0]),
            (DeclinedThenPaid, "captured", [10, 0, 0]),
            (FailedCapture, "failed", [0, 0, 0]),
            (Authorized, "authorized", [0, 0, 0]),
            (Canceled, "canceled", [0, 0, 0]),
            (PartialCapture, "captured", [7, 0, 0]),
            (Multicapture, "captured", [10, 0, 0]),
            (BankDebit, "captured", [10, 0, 0]),
            (Refunded, "refunded", [10, 10, 0]),
            (PartialRefunds, "partially_refunded", [10, 5, 0]),
            (FailedRefund, "captured", [10, 0, 0]),
            (DisputeWon, "captured", [10, 0, 0]),
            (DisputeLost, "captured", [10, 0, 10]),
        ] {
            let story = name.story(1, 0);
            let truth = story.truth();
            assert_eq!(truth.status.as_str(), status, "{name:?}");
            let expected = tenths.map(|tenths| story.amount / 10 * tenths);
            assert_eq!(
                [truth.captured, truth.refunded, truth.disputed],
                expected,
                "{name:?}"
            );
        }
    }

    #[test]
    fn random_stories_are_possible_and_reach_every_status_and_currency() {
        let (mut statuses, mut currencies) = (HashSet::new(), HashSet::new());
        for story in (0..2000).map(|index| Random.story(7, index)) {
            let truth = story.truth();
            assert!((0..=story.amount).contains(&truth.captured), "{story:?}");
            assert!((0..=truth.captured).contains(&truth.refunded), "{story:?}");
            assert!(story.steps.is_sorted_by_key(|step| step.at), "{story:?}");
            statuses.insert(truth.status);
            currencies.insert(truth.currency);
        }
        assert_eq!(
            (statuses.len(), currencies.len()),
            (7, super::CURRENCIES.len())
        );
    }
}
