//! Makes a story from a name and a seed.

use rand::RngExt;

use super::arbitrary::arbitrary_actions;
use super::dates::{DAY_SECONDS, dated_steps};
use super::{Action, ChosenPrice, Currency, Price, ReferencePlace, Story, StoryName};
use crate::testkit::provider::random::{SeededRng, pick, seeded_rng};

const OLD_SALE_SECONDS: i64 = 90 * DAY_SECONDS;
/// How long a bank takes over a slow payment.
const SLOW_PAYMENT_SECONDS: i64 = 5 * DAY_SECONDS;
const SUB_ACCOUNTS: u8 = 3;
const SUB_ACCOUNT_SHARE: f64 = 0.2;

pub const CURRENCIES: [Currency; 7] = [
    Currency::new("USD", 1),
    Currency::new("EUR", 1),
    Currency::new("GBP", 1),
    Currency::new("JPY", 1),
    // Card networks want three-decimal amounts to end in 0.
    Currency::new("KWD", 10),
    Currency::new("ISK", 1),
    Currency::new("IDR", 1_000_000),
];
/// A shop's usual mix has only the first few currencies.
const USUAL_CURRENCIES: usize = 4;

impl StoryName {
    /// The story at `index` among those of this name and seed. No two names, seeds or indexes
    /// share IDs.
    pub fn story(self, seed: u64, index: u32) -> Story {
        self.story_in_place_of(self, seed, index, None)
    }

    /// A story of this name, with the IDs and the amount that `replaced` has at this index.
    pub(super) fn story_in_place_of(
        self,
        replaced: Self,
        seed: u64,
        index: u32,
        chosen: Option<ChosenPrice>,
    ) -> Story {
        let serial = (replaced as u64) << 32 | u64::from(index);
        let rng = &mut seeded_rng(seed, serial);

        let drawn_currency = replaced.draw_currency(rng);
        let currency = chosen.map_or(drawn_currency, |chosen| chosen.currency);
        // A multiple of ten steps, since the named stories move tenths of it.
        let drawn_amount = rng.random_range(50..=3000_i64) * 10 * currency.price_step;
        let chosen_amount = chosen.and_then(|chosen| chosen.amount);
        let price = Price {
            amount: chosen_amount.unwrap_or(drawn_amount),
            step: currency.price_step,
        };

        let actions = self.draw_actions(rng, price);
        let reference = format!("order-{}-{index}", rng.random_range(100_000..1_000_000));
        let sub_account = self.draw_sub_account(rng);

        let mut steps = dated_steps(rng, &actions, seed, index);
        match self {
            Self::SlowPayment => steps[0].at -= SLOW_PAYMENT_SECONDS,
            Self::OldSaleRefunded => steps[0].at -= OLD_SALE_SECONDS,
            _ => {}
        }

        let is_edge_case = self.edge_case_actions(price).is_some();
        Story {
            seed,
            serial,
            currency: currency.code,
            amount: price.amount,
            reference,
            reference_place: ReferencePlace::Usual,
            sub_account,
            steps,
            edge_case: is_edge_case.then_some(self),
            billed: None,
            settled: Vec::new(),
        }
    }

    fn draw_currency(self, rng: &mut SeededRng) -> Currency {
        match self {
            Self::Random => pick(rng, &CURRENCIES),
            Self::Mixed => pick(rng, &CURRENCIES[..USUAL_CURRENCIES]),
            _ => CURRENCIES[0],
        }
    }

    fn draw_sub_account(self, rng: &mut SeededRng) -> Option<u8> {
        if self == Self::Random && rng.random_bool(SUB_ACCOUNT_SHARE) {
            return Some(rng.random_range(0..SUB_ACCOUNTS));
        }
        None
    }

    fn draw_actions(self, rng: &mut SeededRng, price: Price) -> Vec<Action> {
        use Action::*;
        let amount = price.amount;
        let tenths = |count| price.tenths(count);
        match self {
            Self::Paid | Self::LostWebhook => vec![Pay],
            Self::FailedCapture => vec![Pay, FailCapture],
            Self::OldSaleRefunded => vec![Pay, Refund(tenths(1))],
            Self::Declined => vec![Decline],
            Self::DeclinedThenPaid => vec![Decline, Pay],
            Self::Authorized => vec![Authorize],
            Self::Canceled => vec![Authorize, Void],
            Self::PartialCapture => vec![Authorize, Capture(tenths(7))],
            Self::Multicapture => vec![
                Authorize,
                CapturePart(tenths(2)),
                CapturePart(tenths(3)),
                Capture(amount - tenths(2) - tenths(3)),
            ],
            Self::BankDebit => vec![StartDebit, Pay],
            Self::Refunded => vec![Pay, Refund(amount)],
            Self::PartialRefunds => vec![Pay, Refund(tenths(2)), Refund(tenths(3))],
            Self::FailedRefund => vec![Pay, Refund(tenths(7)), FailRefund(0)],
            Self::DisputeWon => vec![Pay, OpenDispute(amount), WinDispute],
            Self::DisputeLost => vec![Pay, OpenDispute(amount), LoseDispute],
            Self::Mixed => match Self::draw_from_usual_mix(rng) {
                drawn if price.is_enough_for(drawn) => drawn.draw_actions(rng, price),
                _ => Self::Paid.draw_actions(rng, price),
            },
            Self::Random => arbitrary_actions(rng, amount, price.step),
            edge_case => edge_case
                .edge_case_actions(price)
                .expect("every other story is an edge case"),
        }
    }

    /// The width of each range is the story's share, in percent.
    fn draw_from_usual_mix(rng: &mut SeededRng) -> Self {
        match rng.random_range(0..100) {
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
