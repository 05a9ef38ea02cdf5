//! Plays a whole period: the sales, their lines, the payouts and the bank's entries.

use chrono::Datelike;

use super::abilities::{CurrencyRoute, Feature, LinesShown, SettlementAbilities};
use super::bank::{BankEntry, bank_entries};
use super::calendar::{HOUR_SECONDS, day_of, midnight};
use super::faults::{Fault, Impossible};
use super::habits::Habits;
use super::line::{Line, LineKind, NEVER};
use super::other_lines::other_lines;
use super::payment::Payment;
use super::payout::Payout;
use super::period::Period;
use super::pricing::{available_at, exchange_of, lines_of, priced};
use super::rates::usual_worth;
use super::sales::{Sale, Shop};
use super::sweeps::pay_out;
use crate::testkit::provider::story::{Abilities, DAY_SECONDS};

const LATE_REFUND_AMOUNT: i64 = 4_250;
/// Leaves time for a payout to hold the late refund, over a weekend too.
const LATE_REFUND_DAYS_BEFORE_END: i64 = 4;
/// By how much the large refund exceeds what else its payout holds.
const OVERDRAFT: i64 = 12_345;

/// All that happens in a period, whenever it does.
pub struct Simulation {
    /// With the provider's currencies filled in, and only the features that it has.
    pub period: Period,
    pub habits: Habits,
    pub payments: Vec<Payment>,
    pub lines: Vec<Line>,
    /// The numbers of the few lines that have an `undoes_at`.
    pub undoing_lines: Vec<usize>,
    pub payouts: Vec<Payout>,
    pub bank_entries: Vec<BankEntry>,
}

impl Simulation {
    pub fn run(
        asked: &Period,
        stories: Abilities,
        provider: &SettlementAbilities,
    ) -> Result<Self, Impossible> {
        let period = fitted(asked, provider)?;
        let schedule = period.schedule.unwrap_or(provider.schedule);
        let payout_times = schedule.times(period.start, period.end);
        let mut shop = Shop::new(&period, stories, provider.habits);
        let mut simulation = Self {
            period: period.clone(),
            habits: provider.habits,
            payments: Vec::new(),
            lines: Vec::new(),
            undoing_lines: Vec::new(),
            payouts: Vec::new(),
            bank_entries: Vec::new(),
        };

        for sale in shop.sales().ok_or(Impossible::Story)? {
            simulation.add_payment(sale, None, provider);
        }
        if period.faults.contains(&Fault::LateRefund) {
            simulation.add_late_refund(&mut shop, provider);
        }
        let unrelated = other_lines(&period, provider.habits, &simulation.lines);
        simulation.lines.extend(unrelated);
        let overdrawn_at = simulation.add_large_refund(&mut shop, &payout_times, provider);

        let calm_until = overdrawn_at.unwrap_or(period.start);
        let lines = &mut simulation.lines;
        simulation.payouts = pay_out(&period, provider, &payout_times, calm_until, lines);
        simulation.number_lines();
        simulation.delay_lines(provider.lines_shown);
        simulation.bank_entries = bank_entries(&period, &simulation.payouts, provider.name_at_bank);
        Ok(simulation)
    }

    fn add_payment(
        &mut self,
        mut sale: Sale,
        told_at: Option<i64>,
        provider: &SettlementAbilities,
    ) {
        let route = sale.route;
        if self.habits.converts_in_own_lines {
            sale.route = CurrencyRoute::own(route.paid_in);
        }
        let payment = Payment {
            story: priced(sale, provider),
            last_step_told_at: told_at,
        };

        for line in lines_of(self.payments.len(), &payment, self.habits.locations) {
            let exchange = if self.habits.converts_in_own_lines {
                exchange_of(&line, route, self.period.seed)
            } else {
                None
            };
            self.lines.push(line);
            self.lines.extend(exchange.into_iter().flatten());
        }
        self.payments.push(payment);
    }

    /// Adds nothing if the period does not reach some days into the month before.
    fn add_late_refund(&mut self, shop: &mut Shop, provider: &SettlementAbilities) {
        let told_at = self.period.end - LATE_REFUND_DAYS_BEFORE_END * DAY_SECONDS;
        let first_of_month = day_of(told_at).with_day(1).expect("each month has one");
        // It is of the month before in every time zone.
        let refunded_at = midnight(first_of_month) - 36 * HOUR_SECONDS;
        let paid_at = refunded_at - DAY_SECONDS;
        if paid_at >= self.period.start
            && let Some(sale) = shop.refunded_sale(LATE_REFUND_AMOUNT, paid_at, refunded_at)
        {
            self.add_payment(sale, Some(told_at), provider);
        }
    }

    /// Adds a sale that one payout holds, and whose refund turns the next one negative. Returns the
    /// time of that next one.
    fn add_large_refund(
        &mut self,
        shop: &mut Shop,
        payout_times: &[i64],
        provider: &SettlementAbilities,
    ) -> Option<i64> {
        if !self.period.has(Feature::NegativePayout) {
            return None;
        }
        let paid_at = self.period.start + HOUR_SECONDS;
        let sale_is_due_at = available_at(paid_at, provider);
        let mut later_times = payout_times.iter().filter(|at| **at >= sale_is_due_at);
        let sale_paid_out_at = *later_times.next()?;
        let overdrawn_at = *later_times.next()?;

        let is_in_payout = |line: &&Line| {
            line.currency == self.period.home_currency()
                && (sale_paid_out_at + 1..=overdrawn_at).contains(&line.available_at)
        };
        let usual: i64 = self.lines.iter().filter(is_in_payout).map(Line::net).sum();
        // A provider may return part of its fees and taxes with a refund.
        let amount = usual.max(0) * 3 / 2 + OVERDRAFT;
        let sale = shop.refunded_sale(amount, paid_at, overdrawn_at - 12 * HOUR_SECONDS)?;
        self.add_payment(sale, None, provider);
        Some(overdrawn_at)
    }

    /// Puts the lines in order, and has each payout name its own.
    fn number_lines(&mut self) {
        self.lines.sort_by_cached_key(|line| line.at);
        for (number, line) in self.lines.iter_mut().enumerate() {
            line.number = number;
            if let Some(holder) = line.paid_out_in {
                self.payouts[holder].lines.push(number);
            }
            if line.undoes_at.is_some() {
                self.undoing_lines.push(number);
            }
            match line.kind {
                LineKind::Payout(payout) => self.payouts[payout].own_line = number,
                LineKind::PayoutFailure(payout) => self.payouts[payout].failure_line = Some(number),
                _ => {}
            }
        }
    }

    fn delay_lines(&mut self, shown: LinesShown) {
        for line in &mut self.lines {
            line.shown_at = match (shown, line.kind, line.paid_out_in) {
                (LinesShown::After(seconds), _, _) => line.shown_at + seconds,
                (LinesShown::PaymentsAtOnce, LineKind::Payment(_), _) => line.shown_at,
                (_, LineKind::Payout(_) | LineKind::PayoutFailure(_), _) => line.at,
                (_, _, Some(holder)) => self.payouts[holder].key.created_at,
                (_, _, None) => line.carried_at.unwrap_or(NEVER),
            };
        }
    }
}

/// The period as it can happen at the provider.
fn fitted(asked: &Period, provider: &SettlementAbilities) -> Result<Period, Impossible> {
    if asked.end <= asked.start || !(asked.start..=asked.end).contains(&asked.sales_until) {
        return Err(Impossible::NoTime);
    }

    if asked.faults.contains(&Fault::UnknownLine) && !provider.habits.has_line_types {
        return Err(Impossible::Fault(Fault::UnknownLine));
    }

    let mut period = asked.clone();
    period
        .features
        .retain(|feature| provider.features.contains(feature));
    if period.currencies.is_empty() {
        period.currencies = provider.currencies.to_vec();
    }
    for route in period
        .currencies
        .iter()
        .filter(|route| route.is_converted())
    {
        for currency in [route.paid_in, route.settled_in] {
            usual_worth(currency).ok_or(Impossible::Currency(currency))?;
        }
    }
    Ok(period)
}
