//! Pays the balances out, one scheduled time after another.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::abilities::{Feature, SettlementAbilities, share};
use super::calendar::{HOUR_SECONDS, banking_days_after, day_of, midnight};
use super::faults::Fault;
use super::line::{Line, LineKind};
use super::payout::{Payout, PayoutKey, PayoutMethod};
use super::period::Period;

/// The hour of its arrival date at which a payout is called paid.
const PAID_HOUR: i64 = 9;
const INSTANT_SECONDS: i64 = 600;
const INSTANT_FEE_BASIS_POINTS: i64 = 100;
/// The banking days after which a bank returns a deposit.
const DAYS_TO_RETURN: u32 = 2;
/// Less than this is too little to split between payouts.
const SMALLEST_SUM_TO_SPLIT: i64 = 1000;

/// What happens once in a period, each at a scheduled time of its own.
#[derive(Clone, Copy, PartialEq)]
enum Rarity {
    EqualPayouts,
    InstantPayout,
    FailedPayout,
}

/// The lines of one currency and location that are in no payout yet.
struct Balance {
    currency: &'static str,
    location: usize,
    /// The `available_at` and the position of each line that is not due yet, the earliest first.
    pending: BinaryHeap<Reverse<(i64, usize)>>,
    due: Vec<usize>,
    due_net: i64,
}

impl Balance {
    fn of(currency: &'static str, location: usize, lines: &[Line]) -> Self {
        let own_lines = lines
            .iter()
            .enumerate()
            .filter(|(_, line)| line.currency == currency && line.location == location);
        let pending = own_lines.map(|(position, line)| Reverse((line.available_at, position)));
        Self {
            currency,
            location,
            pending: pending.collect(),
            due: Vec::new(),
            due_net: 0,
        }
    }

    fn advance_to(&mut self, now: i64, lines: &[Line]) {
        while let Some(&Reverse((available_at, position))) = self.pending.peek()
            && available_at <= now
        {
            self.pending.pop();
            self.due.push(position);
            self.due_net += lines[position].net();
        }
    }

    /// Adds a line that a later automatic payout is to hold.
    fn add(&mut self, line: Line, lines: &mut Vec<Line>) {
        self.pending.push(Reverse((line.available_at, lines.len())));
        lines.push(line);
    }

    fn line(&self, kind: LineKind, at: i64, gross: i64) -> Line {
        Line {
            location: self.location,
            ..Line::new(kind, at, self.currency, gross)
        }
    }

    /// Closes a batch that is below zero. One of -40 ends with a line of 40, and the next begins
    /// with one of -40.
    fn carry_deficit(&mut self, at: i64, lines: &mut Vec<Line>) {
        let net = std::mem::take(&mut self.due_net);
        self.due.push(lines.len());
        lines.push(self.line(LineKind::DeficitCarried, at, -net));
        for position in self.due.drain(..) {
            lines[position].carried_at = Some(at);
        }
        self.add(self.line(LineKind::DeficitBrought, at + 1, net), lines);
    }
}

struct Sweeper<'a> {
    period: &'a Period,
    provider: &'a SettlementAbilities,
    lines: &'a mut Vec<Line>,
    payouts: Vec<Payout>,
}

/// Makes the payouts, adds their lines, and marks each line with the payout that holds it. The
/// payouts do not name their lines yet. Nothing rare happens up to the time `calm_until`.
pub fn pay_out(
    period: &Period,
    provider: &SettlementAbilities,
    times: &[i64],
    calm_until: i64,
    lines: &mut Vec<Line>,
) -> Vec<Payout> {
    let mut balances = Vec::new();
    for currency in period.balance_currencies() {
        for location in 0..provider.habits.locations {
            balances.push(Balance::of(currency, location, lines));
        }
    }
    let mut rarities = rarities_of(period);
    let mut sweeper = Sweeper {
        period,
        provider,
        lines,
        payouts: Vec::new(),
    };

    for &at in times {
        for balance in &mut balances {
            balance.advance_to(at, sweeper.lines);
            let has_room = balance.currency == period.home_currency()
                && balance.due_net >= SMALLEST_SUM_TO_SPLIT
                && balance.location == 0
                && at > calm_until;
            let rarity = if has_room { rarities.pop_front() } else { None };
            sweeper.sweep(balance, at, rarity);
        }
    }
    sweeper.payouts
}

fn rarities_of(period: &Period) -> VecDeque<Rarity> {
    let mut rarities = VecDeque::new();
    if period.faults.contains(&Fault::EqualPayouts) && period.has(Feature::ManualPayout) {
        rarities.push_back(Rarity::EqualPayouts);
    }
    if period.has(Feature::FailedPayout) {
        rarities.push_back(Rarity::FailedPayout);
    }
    if period.has(Feature::InstantPayout) {
        rarities.push_back(Rarity::InstantPayout);
    }
    rarities
}

impl Sweeper<'_> {
    fn sweep(&mut self, balance: &mut Balance, at: i64, rarity: Option<Rarity>) {
        let quarter = balance.due_net / 4;
        if rarity == Some(Rarity::InstantPayout) {
            self.pay_on_request(balance, PayoutMethod::Instant, at - 60, quarter);
        }
        if rarity == Some(Rarity::EqualPayouts) {
            self.pay_on_request(balance, PayoutMethod::Manual, at - 60, quarter);
            self.pay_on_request(balance, PayoutMethod::Manual, at - 30, quarter);
        }
        balance.advance_to(at, self.lines);

        if balance.due_net < 0 && self.provider.habits.carries_deficits {
            balance.carry_deficit(at, self.lines);
            return;
        }
        let can_be_taken = balance.due_net < 0 && self.period.has(Feature::NegativePayout);
        if balance.due_net <= 0 && !can_be_taken {
            return;
        }
        let number = self.payouts.len();
        for position in balance.due.drain(..) {
            self.lines[position].paid_out_in = Some(number);
        }
        let amount = std::mem::take(&mut balance.due_net);
        let own_line = self.new_payout(PayoutMethod::Automatic, at, balance, amount);
        self.lines.push(own_line);

        if rarity == Some(Rarity::FailedPayout) {
            self.fail(balance, number);
        }
    }

    /// Such a payout takes no lines, so its own line lowers the next automatic one.
    fn pay_on_request(
        &mut self,
        balance: &mut Balance,
        method: PayoutMethod,
        at: i64,
        amount: i64,
    ) {
        let mut own_line = self.new_payout(method, at, balance, amount);
        if method == PayoutMethod::Instant {
            own_line.fees.provider = share(amount, INSTANT_FEE_BASIS_POINTS);
        }
        balance.add(own_line, self.lines);
    }

    fn fail(&mut self, balance: &mut Balance, number: usize) {
        let payout = &mut self.payouts[number];
        let returned_on = banking_days_after(payout.arrival_date, DAYS_TO_RETURN);
        let failed_at = midnight(returned_on) + PAID_HOUR * HOUR_SECONDS;
        payout.failed_at = Some(failed_at);

        let kind = LineKind::PayoutFailure(number);
        let line = balance.line(kind, failed_at, payout.amount);
        balance.add(line, self.lines);
    }

    /// Returns the line by which it leaves the balance.
    fn new_payout(
        &mut self,
        method: PayoutMethod,
        at: i64,
        balance: &Balance,
        amount: i64,
    ) -> Line {
        let key = PayoutKey {
            seed: self.period.seed,
            number: self.payouts.len(),
            created_at: at,
        };
        let paid_at = match method {
            PayoutMethod::Instant => at + INSTANT_SECONDS,
            PayoutMethod::Automatic | PayoutMethod::Manual => {
                let arrival = banking_days_after(day_of(at), self.provider.days_in_transit);
                midnight(arrival) + PAID_HOUR * HOUR_SECONDS
            }
        };
        self.payouts.push(Payout {
            key,
            id: (self.provider.payout_id)(key),
            bank_reference: (self.provider.bank_reference)(key),
            method,
            currency: balance.currency,
            location: balance.location,
            amount,
            arrival_date: day_of(paid_at),
            paid_at,
            failed_at: None,
            lines: Vec::new(),
            own_line: 0,
            failure_line: None,
        });
        balance.line(LineKind::Payout(key.number), at, -amount)
    }
}
