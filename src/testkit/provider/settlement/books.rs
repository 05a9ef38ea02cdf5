//! A simulated period, as it stands at one time.

use std::sync::Arc;

use super::abilities::SettlementAbilities;
use super::bank::BankEntry;
use super::faults::{Fault, Impossible, Planted};
use super::habits::Habits;
use super::line::{Line, LineKind};
use super::payment::Payment;
use super::payout::Payout;
use super::period::Period;
use super::planting::plant_faults;
use super::simulation::Simulation;
use crate::testkit::provider::story::{Abilities, Story};

/// What the provider and the bank have of a period by some time. It is cheap to clone.
#[derive(Clone)]
pub struct Books {
    simulation: Arc<Simulation>,
    planted: Vec<Planted>,
    now: i64,
}

impl Books {
    /// The books at the period's end.
    pub(in crate::testkit::provider) fn simulate(
        period: &Period,
        stories: Abilities,
        provider: SettlementAbilities,
    ) -> Result<Self, Impossible> {
        let mut simulation = Simulation::run(period, stories, &provider)?;
        let planted = plant_faults(&mut simulation)?;
        Ok(Self {
            simulation: Arc::new(simulation),
            planted,
            now: period.end,
        })
    }

    /// The same period at another time, which is no later than its end.
    pub fn at(&self, now: i64) -> Self {
        assert!(now <= self.period().end, "nothing is known after the end");
        Self {
            now,
            ..self.clone()
        }
    }

    pub fn now(&self) -> i64 {
        self.now
    }

    /// With the provider's currencies filled in, and only the features that it has.
    pub fn period(&self) -> &Period {
        &self.simulation.period
    }

    pub(super) fn habits(&self) -> Habits {
        self.simulation.habits
    }

    /// The currency of each balance and bank account, the main one first.
    pub fn currencies(&self) -> Vec<&'static str> {
        self.period().balance_currencies()
    }

    /// All payments of the period, also those that are still to come.
    pub fn payments(&self) -> &[Payment] {
        &self.simulation.payments
    }

    /// The payments so far, each as far as it has come.
    pub fn stories(&self) -> impl Iterator<Item = Story> {
        let payments = self.payments().iter();
        payments.filter_map(|payment| payment.story_by(self.now))
    }

    /// The lines so far, oldest first, with those before the start and a planted missing one.
    pub fn lines(&self) -> impl DoubleEndedIterator<Item = &Line> {
        let lines = self.simulation.lines.iter();
        lines.filter(|line| line.shown_at <= self.now)
    }

    /// The lines that have happened, and that the merchant cannot read yet.
    pub(super) fn hidden_lines(&self) -> impl Iterator<Item = &Line> {
        let lines = self.simulation.lines.iter();
        lines.filter(|line| line.at <= self.now && self.now < line.shown_at)
    }

    /// The lines that an API lists: all but a planted missing one.
    pub fn listed_lines(&self) -> impl DoubleEndedIterator<Item = &Line> {
        self.lines().filter(|line| !line.is_missing)
    }

    /// The lines so far that have an `undoes_at`.
    pub fn undoing_lines(&self) -> impl Iterator<Item = &Line> {
        let lines = self
            .simulation
            .undoing_lines
            .iter()
            .map(|number| self.line(*number));
        lines.filter(|line| line.shown_at <= self.now)
    }

    pub fn line(&self, number: usize) -> &Line {
        &self.simulation.lines[number]
    }

    /// The whole story of the payment that a line settles.
    pub fn story_of(&self, line: &Line) -> Option<&Story> {
        Some(&self.payments()[line.payment?.number].story)
    }

    /// The payouts so far. A payout's number is its position.
    pub fn payouts(&self) -> &[Payout] {
        let payouts = &self.simulation.payouts;
        let count = payouts.partition_point(|payout| payout.key.created_at <= self.now);
        &payouts[..count]
    }

    /// The automatic payout that holds a line, if that has been made.
    pub fn payout_holding(&self, line: &Line) -> Option<&Payout> {
        self.payouts().get(line.paid_out_in?)
    }

    /// The payout of which this is the own line, if it is one's.
    pub fn payout_leaving_by(&self, line: &Line) -> Option<&Payout> {
        match line.kind {
            LineKind::Payout(number) => self.payouts().get(number),
            _ => None,
        }
    }

    /// What the provider holds in this currency, whether or not it can be paid out yet.
    pub fn balance(&self, currency: &str) -> i64 {
        let in_currency = self.lines().filter(|line| line.currency == currency);
        in_currency.map(Line::net).sum()
    }

    /// The entries of all bank accounts so far, oldest first.
    pub fn bank_entries(&self) -> impl Iterator<Item = &BankEntry> {
        let entries = self.simulation.bank_entries.iter();
        entries.filter(|entry| entry.booked_at <= self.now)
    }

    /// The faults of the whole period.
    pub fn all_planted(&self) -> &[Planted] {
        &self.planted
    }

    /// # Panics
    /// If the period did not ask for this fault.
    pub fn planted(&self, fault: Fault) -> &Planted {
        let found = self.planted.iter().find(|planted| planted.fault == fault);
        found.expect("the period asked for this fault")
    }
}
