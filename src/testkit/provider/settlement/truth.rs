//! What a ledger must arrive at, once it has all webhooks, the lines since the start, and the bank
//! statements up to now.

use std::collections::BTreeMap;

use chrono::NaiveDate;

use super::books::Books;
use super::habits::PayoutsShown;
use super::line::{Line, LineKind, PaymentPart};
use super::payout::{Payout, PayoutMethod, PayoutStatus};

/// What truly happened. A ledger can know all of it, unless a fault hides something: it cannot book
/// a missing line, nor match the deposits of two equal payouts without a person.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SettlementTruth {
    /// By account and currency, with debits positive. Those of zero are left out.
    pub balances: BTreeMap<(&'static str, &'static str), i64>,
    /// Oldest first.
    pub payouts: Vec<PayoutTruth>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PayoutTruth {
    pub id: String,
    pub method: PayoutMethod,
    pub status: PayoutStatus,
    pub currency: &'static str,
    pub amount: i64,
    pub arrival_date: NaiveDate,
    /// The numbers of its lines, of which some may be from before the start.
    pub lines: Vec<usize>,
    /// `None` for a manual or instant payout, or a withdrawal, which has no lines.
    pub lines_net: Option<i64>,
    /// What the bank has booked for it. `None` while it has not arrived.
    pub deposit: Option<i64>,
    /// Whether the bank has taken the deposit back.
    pub is_returned: bool,
}

impl Books {
    pub fn truth(&self) -> SettlementTruth {
        let mut truth = SettlementTruth::default();
        for story in self.stories() {
            let totals = story.truth();
            truth.post(
                "provider_balance",
                "sales",
                totals.currency,
                totals.captured,
            );
            truth.post(
                "refunds",
                "provider_balance",
                totals.currency,
                totals.refunded,
            );
            truth.post(
                "disputes",
                "provider_balance",
                totals.currency,
                totals.disputed,
            );
        }
        let start = self.period().start;
        for line in self.lines() {
            if line.at < start && self.habits().tells_balance {
                truth.post_before_start(line);
            } else {
                truth.post_line(line);
            }
        }
        // Until its line shows, money from before the start is taken to have settled by then.
        for line in self.hidden_lines().filter(|line| line.at < start) {
            truth.post_as_settled_earlier(line);
        }
        for entry in self.bank_entries().filter(|entry| entry.payout.is_some()) {
            truth.post("bank", "in_transit", entry.currency, entry.amount);
        }
        truth.balances.retain(|_, balance| *balance != 0);

        let payouts = self.payouts().iter();
        let known = payouts.filter(|payout| self.shows(payout.own_line));
        truth.payouts = known.map(|payout| self.truth_of(payout)).collect();
        truth
    }

    fn shows(&self, line: usize) -> bool {
        self.line(line).shown_at <= self.now()
    }

    fn known_status(&self, payout: &Payout) -> PayoutStatus {
        if self.habits().payouts_shown == PayoutsShown::WithStatus {
            payout.status_at(self.now())
        } else if payout.failure_line.is_some_and(|line| self.shows(line)) {
            PayoutStatus::Failed
        } else {
            PayoutStatus::Paid
        }
    }

    fn truth_of(&self, payout: &Payout) -> PayoutTruth {
        let number = Some(payout.key.number);
        let entries = || self.bank_entries().filter(|entry| entry.payout == number);
        let deposit = entries().find(|entry| !entry.is_return);
        let has_lines = payout.method == PayoutMethod::Automatic
            && self.habits().payouts_shown != PayoutsShown::AsWithdrawal;
        let lines: &[usize] = if has_lines { &payout.lines } else { &[] };
        let nets = lines.iter().map(|line| self.line(*line).net());
        PayoutTruth {
            id: payout.id.clone(),
            method: payout.method,
            status: self.known_status(payout),
            currency: payout.currency,
            amount: payout.amount,
            arrival_date: payout.arrival_date,
            lines: lines.to_vec(),
            lines_net: has_lines.then(|| nets.sum()),
            deposit: deposit.map(|entry| entry.amount),
            is_returned: entries().any(|entry| entry.is_return),
        }
    }
}

impl SettlementTruth {
    /// Debits are positive.
    pub fn balance(&self, account: &str, currency: &str) -> i64 {
        let mut balances = self.balances.iter();
        let found = balances.find(|(key, _)| **key == (account, currency));
        found.map_or(0, |(_, balance)| *balance)
    }

    /// The account, the currency and the balance, as a query of `journal_balances` gives them.
    pub fn rows(&self) -> Vec<(String, String, i64)> {
        let mut rows = Vec::new();
        for (&(account, currency), &balance) in &self.balances {
            rows.push((account.to_owned(), currency.to_owned(), balance));
        }
        rows
    }

    /// A negative amount swaps the sides.
    fn post(
        &mut self,
        debit: &'static str,
        credit: &'static str,
        currency: &'static str,
        amount: i64,
    ) {
        *self.balances.entry((debit, currency)).or_default() += amount;
        *self.balances.entry((credit, currency)).or_default() -= amount;
    }

    /// A capture of 100 with a fee of 3 leaves 97 at the provider, and the fee in `opening`.
    fn post_before_start(&mut self, line: &Line) {
        self.post("provider_funds", "opening", line.currency, line.net());
        self.post_as_settled_earlier(line);
    }

    fn post_as_settled_earlier(&mut self, line: &Line) {
        if let Some(part) = line.payment {
            self.post("opening", "provider_balance", part.currency, part.amount);
        }
    }

    fn post_line(&mut self, line: &Line) {
        let source = match line.payment {
            Some(part) if part.rate.is_some() => self.convert(part),
            _ => account_of(line.kind),
        };
        self.post("provider_funds", source, line.currency, line.gross);

        let fees = line.fees;
        let costs = [
            ("fees", fees.provider + fees.application),
            ("fee_tax", fees.tax),
            ("tax_withheld", fees.withheld_tax),
        ];
        for (account, cost) in costs {
            self.post(account, "provider_funds", line.currency, cost);
        }
    }

    /// Posts the payment's own side of a conversion. Returns the account of the other side.
    fn convert(&mut self, part: PaymentPart) -> &'static str {
        self.post("conversion", "provider_balance", part.currency, part.amount);
        "conversion"
    }
}

/// The account against which a line's gross moves the provider's funds.
fn account_of(kind: LineKind) -> &'static str {
    match kind {
        LineKind::Payment(_) => "provider_balance",
        LineKind::Fee => "fees",
        LineKind::FeeTax => "fee_tax",
        LineKind::ReserveHold | LineKind::ReserveRelease => "reserve",
        LineKind::Transfer | LineKind::TransferReversal => "transfers",
        LineKind::ApplicationFee | LineKind::ApplicationFeeRefund => "adjustments",
        LineKind::Payout(_) | LineKind::PayoutFailure(_) => "in_transit",
        LineKind::Conversion { .. } => "conversion",
        LineKind::DeficitCarried | LineKind::DeficitBrought => "transfers",
        LineKind::Unknown => "suspense",
    }
}
