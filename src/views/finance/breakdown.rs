//! A payout as a sum: from its payments, through all that was taken off, down to its amount.

use strum::VariantArray;

use crate::db::browse::lines::{LineSums, SettlementLine};
use crate::db::browse::payouts::Payout;
use crate::domain::settlement::line::LineKind;
use crate::views::billing_words::money;
use crate::views::{Cell, Column, Row, links};

/// One row of the sum.
#[derive(Clone)]
pub struct Term {
    name: &'static str,
    amount: i64,
    currency: String,
    line_count: Option<i64>,
    /// The list of its lines.
    page: Option<String>,
    /// It is the result of the rows above it.
    is_total: bool,
}

impl Term {
    fn part(name: &'static str, amount: i64, currency: &str) -> Self {
        Self {
            name,
            amount,
            currency: currency.to_owned(),
            line_count: None,
            page: None,
            is_total: false,
        }
    }

    fn total(name: &'static str, amount: i64, currency: &str) -> Self {
        Self {
            is_total: true,
            ..Self::part(name, amount, currency)
        }
    }
}

impl Row for Term {
    const IF_EMPTY: &str = "It has no lines.";

    fn columns(&self) -> Vec<Column> {
        let mut name = match &self.page {
            Some(page) => Cell::link(page.clone(), self.name),
            None => Cell::from(self.name),
        };
        let mut amount = Cell::money(self.amount, &self.currency);
        if self.is_total {
            name = Cell::Strong(Box::new(name));
            amount = Cell::Strong(Box::new(amount));
        }
        vec![
            Column::new("What", name),
            Column::new("Lines", self.line_count).right(),
            Column::new("Amount", amount).right(),
        ]
    }
}

/// Payments of 100.00, a refund of 20.00 and fees of 3.20 are the parts 100.00, -20.00 and -3.20 of
/// a payout of 76.80. Whatever the lines leave over is a part too, so the parts always add up.
pub struct Breakdown<'a> {
    payout: &'a Payout,
    parts: Vec<Term>,
}

impl<'a> Breakdown<'a> {
    /// `own_lines` are those with which the payout has left and come back.
    pub fn of(payout: &'a Payout, sums: &[LineSums], own_lines: &[SettlementLine]) -> Self {
        let currency = &payout.currency;
        let sums: Vec<&LineSums> = sums.iter().filter(|of| of.currency == *currency).collect();
        let sum_of = |figure: fn(&LineSums) -> i64| sums.iter().map(|of| figure(of)).sum::<i64>();

        let mut parts = Vec::new();
        for &kind in LineKind::VARIANTS {
            let of_kind = sums.iter().find(|of| of.kind == kind.into_str());
            // A cost that stands alone has no gross, and is among the fees.
            let with_gross = of_kind.filter(|of| kind != LineKind::Fee || of.gross != 0);
            parts.extend(with_gross.map(|of| gross_of_kind(payout, kind, of)));
        }

        let unnamed = sum_of(|of| of.net - (of.gross - of.fee - of.tax_withheld));
        let deductions = [
            ("Fees", -sum_of(|of| of.fee - of.fee_tax)),
            ("Tax on fees", -sum_of(|of| of.fee_tax)),
            ("Tax withheld", -sum_of(|of| of.tax_withheld)),
            ("Amounts that the provider does not name", unnamed),
            ("Payout fee", -own_fee(payout, own_lines)),
        ];
        for (name, amount) in deductions {
            if amount != 0 {
                parts.push(Term::part(name, amount, currency));
            }
        }

        let explained: i64 = parts.iter().map(|part| part.amount).sum();
        if explained != payout.amount {
            let rest = payout.amount - explained;
            parts.push(Term::part("Money that no line explains", rest, currency));
        }
        Self { payout, parts }
    }

    /// Like `It is $100.00 in payments, less $20.00 in refunds, less $3.20 in fees.`
    pub fn in_words(&self) -> String {
        let currency = self.payout.currency.parse().ok();
        let mut phrases = Vec::new();
        for part in self.parts.iter().filter(|part| part.amount != 0) {
            let name = part.name.to_lowercase();
            let size = money(part.amount.abs(), currency);
            let phrase = if phrases.is_empty() {
                format!("{} in {name}", money(part.amount, currency))
            } else if part.amount < 0 {
                format!("less {size} in {name}")
            } else {
                format!("plus {size} in {name}")
            };
            phrases.push(phrase);
        }

        if phrases.is_empty() {
            return "Its lines cancel each other out.".to_owned();
        }
        format!("It is {}.", phrases.join(", "))
    }

    /// The parts and their total, and below that the way to a deposit of another amount.
    pub fn terms(&self) -> Vec<Term> {
        let payout = self.payout;
        let mut terms = self.parts.clone();
        terms.push(Term::total("Payout", payout.amount, &payout.currency));
        if let Some(deposited) = payout.deposited.filter(|amount| *amount != payout.amount) {
            let difference = deposited - payout.amount;
            terms.extend([
                Term::part("Difference at the bank", difference, &payout.currency),
                Term::total("Deposit", deposited, &payout.currency),
            ]);
        }
        terms
    }
}

fn gross_of_kind(payout: &Payout, kind: LineKind, sums: &LineSums) -> Term {
    let name = match kind {
        LineKind::Capture => "Payments",
        LineKind::Refund => "Refunds",
        LineKind::Dispute => "Disputes",
        LineKind::Fee => "Other costs",
        LineKind::Reserve => "Reserves",
        LineKind::Transfer => "Transfers between accounts",
        LineKind::Adjustment => "Adjustments",
        LineKind::Conversion => "Exchanges of currency",
        LineKind::Payout => "Other payouts",
        LineKind::Unknown => "Lines of an unknown type",
    };

    let scope = payout.scope();
    let mut filter = vec![("payout", &*payout.payout_id), ("kind", kind.into_str())];
    filter.extend(links::keys_of(&scope));
    Term {
        line_count: Some(sums.count),
        page: Some(links::filtered::<SettlementLine>(&filter)),
        ..Term::part(name, sums.gross, &sums.currency)
    }
}

/// What the line with which the payout left has cost, beside its amount.
pub fn own_fee(payout: &Payout, own_lines: &[SettlementLine]) -> i64 {
    let leaving_lines = own_lines.iter().filter(|line| line.gross == -payout.amount);
    leaving_lines.map(|line| line.fee).sum()
}
