//! Makes a period's stories, and spreads their steps over its days.

use rand::RngExt;

use super::abilities::{CurrencyRoute, Feature};
use super::calendar::HOUR_SECONDS;
use super::habits::Habits;
use super::period::Period;
use crate::testkit::provider::random::{SeededRng, pick, seeded_rng};
use crate::testkit::provider::story::{
    Abilities, Action, ChosenPrice, Currency, DAY_SECONDS, Story, StoryName,
};

/// Keeps these draws apart from those of the stories, whose streams are below 2^40.
const SALES_STREAM: u64 = 1 << 51;
/// How long before the start the payments of an opening balance begin.
const OPENING_SECONDS: i64 = 3 * DAY_SECONDS;
const LONGEST_WAIT_SECONDS: i64 = 10 * DAY_SECONDS;
/// The share of the payments that take the first route, beyond their even share.
const MAIN_ROUTE_SHARE: f64 = 0.5;

/// A mixed period has each of these in each currency, however few its payments.
const ONE_OF_EACH: [StoryName; 7] = [
    StoryName::Paid,
    StoryName::Refunded,
    StoryName::DisputeWon,
    StoryName::DisputeLost,
    StoryName::PartialCapture,
    StoryName::FailedRefund,
    StoryName::PartialRefunds,
];

/// A story, and the balance that its money joins.
pub struct Sale {
    pub story: Story,
    pub route: CurrencyRoute,
}

pub struct Shop<'a> {
    period: &'a Period,
    abilities: Abilities,
    habits: Habits,
    rng: SeededRng,
    /// The index of the next story.
    sales_made: u32,
}

impl<'a> Shop<'a> {
    pub fn new(period: &'a Period, abilities: Abilities, habits: Habits) -> Self {
        Self {
            period,
            abilities,
            habits,
            rng: seeded_rng(period.seed, SALES_STREAM),
            sales_made: 0,
        }
    }

    /// The period's payments. `None` if its story cannot happen at the provider.
    pub fn sales(&mut self) -> Option<Vec<Sale>> {
        let count = self.period.payments as usize;
        let mut sales = Vec::with_capacity(count);
        if self.period.story == StoryName::Mixed {
            sales.extend(self.one_of_each());
            sales.extend(self.sales_across_the_start());
            sales.truncate(count);
        }

        let first = if self.period.has(Feature::OpeningBalance) {
            self.period.start - OPENING_SECONDS
        } else {
            self.period.start
        };
        while sales.len() < count {
            let begins_at = self.rng.random_range(first..=self.period.sales_until);
            let route = self.draw_route();
            let sale = self.sale(self.period.story, route, begins_at)?;
            if can_be_told(&sale) {
                sales.push(sale);
            } else {
                sales.push(self.sale(StoryName::Paid, route, begins_at)?);
            }
        }
        Some(sales)
    }

    /// A payment in the main balance's own currency, which is refunded in full.
    pub fn refunded_sale(&mut self, amount: i64, paid_at: i64, refunded_at: i64) -> Option<Sale> {
        let route = CurrencyRoute::own(self.period.home_currency());
        let mut story = self.story(StoryName::Refunded, route, Some(amount))?;
        story.steps[0].at = paid_at;
        story.steps[1].at = refunded_at;
        Some(Sale { story, route })
    }

    /// They begin early, so that they also end within the period.
    fn one_of_each(&mut self) -> Vec<Sale> {
        let period = self.period;
        let latest = period.after_percent(25).min(period.sales_until);
        let mut sales = Vec::new();
        for name in ONE_OF_EACH {
            for &route in &period.currencies {
                let begins_at = self.rng.random_range(period.start..=latest);
                sales.extend(self.sale(name, route, begins_at));
            }
        }
        sales
    }

    /// In each currency, a payment and a refund before the start, and a second refund after it.
    fn sales_across_the_start(&mut self) -> Vec<Sale> {
        let period = self.period;
        if !period.has(Feature::OpeningBalance) {
            return Vec::new();
        }
        let paid_at = period.start - OPENING_SECONDS;
        let mut sales = Vec::new();
        for &route in &period.currencies {
            if let Some(mut sale) = self.sale(StoryName::PartialRefunds, route, paid_at) {
                sale.story.steps[1].at = paid_at + DAY_SECONDS;
                sale.story.steps[2].at = period.after_percent(10);
                sales.push(sale);
            }
        }
        sales
    }

    fn sale(&mut self, name: StoryName, route: CurrencyRoute, begins_at: i64) -> Option<Sale> {
        let mut story = self.story(name, route, None)?;
        story.steps[0].at = begins_at;
        for index in 1..story.steps.len() {
            let earlier = story.steps[index - 1];
            let wait = self.draw_wait(earlier.action, story.steps[index].action);
            story.steps[index].at = earlier.at + wait;
        }
        Some(Sale { story, route })
    }

    fn story(
        &mut self,
        name: StoryName,
        route: CurrencyRoute,
        amount: Option<i64>,
    ) -> Option<Story> {
        let price = ChosenPrice {
            currency: Currency::new(route.paid_in, 1),
            amount,
        };
        let index = self.sales_made;
        self.sales_made += 1;
        let mut story = self
            .abilities
            .story(name, self.period.seed, index, Some(price))?;
        story.sub_account = self.period.sub_account;
        Some(story)
    }

    fn draw_route(&mut self) -> CurrencyRoute {
        if self.rng.random_bool(MAIN_ROUTE_SHARE) {
            return self.period.currencies[0];
        }
        pick(&mut self.rng, &self.period.currencies)
    }

    /// The seconds between two steps of a story.
    fn draw_wait(&mut self, earlier: Action, later: Action) -> i64 {
        match (earlier, later) {
            // A hold shows from its start whether it is captured in parts. So no books may have
            // the hold without its first part.
            (Action::Authorize, Action::CapturePart(_)) => 0,
            (_, Action::FailRefund(_)) if !self.habits.refunds_come_back => 0,
            (Action::Decline, _) => self.rng.random_range(20..600),
            _ => {
                let fifth = self.period.after_percent(20) - self.period.start;
                let longest = fifth.clamp(HOUR_SECONDS, LONGEST_WAIT_SECONDS);
                self.rng.random_range(longest / 2..=longest)
            }
        }
    }
}

/// No provider says how much of a converted payment each of its several captures took.
fn can_be_told(sale: &Sale) -> bool {
    let is_part = |action| matches!(action, Action::CapturePart(_));
    !(sale.route.is_converted() && sale.story.has_action(is_part))
}
