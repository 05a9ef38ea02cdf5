//! What one payment has cost, what was left of it, and which payouts have paid that out.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::db::browse::lines::{self, SettlementLine};
use crate::db::browse::payments::Payment;
use crate::db::browse::settlement_status;
use crate::db::{self, Session};
use crate::views::related::LATEST;
use crate::views::{Cell, Field, More, Section, Table, links};

#[derive(Serialize, JsonSchema)]
pub struct Settlement {
    /// Of all its lines, for each currency in which it has settled. Empty while it has no line, and
    /// its fee is not known.
    pub totals: Vec<SettledTotal>,
    /// The latest 200, the latest first.
    pub lines: Vec<SettlementLine>,
    /// Its money has moved, and its account's lines are read, so it is expected to get a line.
    #[serde(skip)]
    expects_line: bool,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct SettledTotal {
    pub currency: String,
    /// Its captures, less its refunds and disputes.
    pub gross: i64,
    /// With the tax on it.
    pub fee: i64,
    pub tax_withheld: i64,
    pub net: i64,
}

impl Settlement {
    pub async fn read(conn: &mut Session, payment: &Payment) -> db::Result<Self> {
        let its_lines = lines::Filter {
            scope: payment.scope(),
            payment: Some(payment.payment_id.clone()),
            ..Default::default()
        };

        let mut totals = BTreeMap::<String, SettledTotal>::new();
        for of_kind in lines::sums(conn, &its_lines).await? {
            let total = totals.entry(of_kind.currency.clone()).or_default();
            total.currency = of_kind.currency;
            total.gross += of_kind.gross;
            total.fee += of_kind.fee;
            total.tax_withheld += of_kind.tax_withheld;
            total.net += of_kind.net;
        }

        let coverage = settlement_status::coverage(conn, &its_lines.scope).await?;
        Ok(Self {
            totals: totals.into_values().collect(),
            lines: lines::list(conn, &its_lines, LATEST).await?,
            expects_line: payment.captured > 0 && !coverage.is_empty(),
        })
    }

    /// Its fee, net and payout, for among the payment's own fields.
    pub fn fields(&self) -> Vec<Field> {
        if self.lines.is_empty() {
            let unknown = "not known, since no line of it has been read";
            return vec![Field::new("Fee", self.expects_line.then_some(unknown))];
        }

        let in_each_currency = |figure: fn(&SettledTotal) -> i64| {
            let amount = |total: &SettledTotal| Cell::money(figure(total), &total.currency);
            Cell::Joined(self.totals.iter().map(amount).collect())
        };
        let has_tax = self.totals.iter().any(|total| total.tax_withheld != 0);
        let tax = has_tax.then(|| in_each_currency(|total| total.tax_withheld));
        vec![
            Field::new("Fee", in_each_currency(|total| total.fee)),
            Field::new("Tax withheld", tax),
            Field::new("Net", in_each_currency(|total| total.net)),
            Field::new("Paid out by", self.payouts()),
        ]
    }

    /// Oldest first. A refund is often in a later payout than its sale.
    fn payouts(&self) -> Cell {
        let mut seen = Vec::new();
        let mut payouts = Vec::new();
        for line in self.lines.iter().rev() {
            if let Some(id) = &line.payout_id
                && !seen.contains(&id)
            {
                seen.push(id);
                payouts.push(links::payout(id, &line.scope()));
            }
        }

        if payouts.is_empty() {
            return Cell::from("no payout names it yet");
        }
        Cell::Joined(payouts)
    }

    pub fn sections(&self, payment: &Payment) -> Vec<Section<'static>> {
        let Some(last_shown) = self.lines.last() else {
            return Vec::new();
        };
        let table = Table::of(&self.lines).without(&["For", "Account"]);
        let mut sections = vec![Section::Heading("Fees and payouts"), Section::Table(table)];

        if self.lines.len() as i64 == LATEST.limit {
            let scope = payment.scope();
            let mut filter = vec![("payment", payment.payment_id.as_str())];
            filter.extend(links::keys_of(&scope));
            let label = "Its older lines".to_owned();
            let more = More::of_list::<SettlementLine>(label, &filter, last_shown.id);
            sections.push(Section::More(more));
        }
        sections
    }
}
