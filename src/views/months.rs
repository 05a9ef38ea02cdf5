//! The list of months, one month, and its days.

use super::{Button, Cell, Column, Field, Row, Section, links};
use crate::domain::accounting::open_item::OpenItem;
use crate::services::months::reading::{
    AccountSum, DayTotals, LateTransfer, ListedMonth, MonthReport,
};
use crate::services::recovery::Action;

const ABOUT_LATE_TRANSFERS: &str = "We learned of this money after its month was closed. It keeps \
                                    its date, and is posted to the first month that was open.";

fn month_link(month: &str) -> Cell {
    Cell::link(format!("/months/{month}"), month)
}

impl Row for ListedMonth {
    const IF_EMPTY: &str = "The journal has no transfers yet.";

    fn columns(&self) -> Vec<Column> {
        vec![
            Column::new("Month", month_link(&self.month)),
            Column::new("Status", &self.status),
            Column::new("Time zone", &self.time_zone),
            Column::new("Ends (UTC)", self.ends_at),
            Column::new("Closed (UTC)", self.closed_at).if_any(),
            Column::new("Why", &self.reason).if_any(),
        ]
    }
}

/// How the month stands, and what is in the way of closing it.
pub fn standing(report: &MonthReport) -> Vec<Section<'_>> {
    let fields = vec![
        Field::new("Status", report.status),
        Field::new("Money", report.mode.into_str()),
        Field::new("Time zone", &report.time_zone),
        Field::new("Book currency", report.currency),
        Field::new("Begins (UTC)", report.starts_at),
        Field::new("Ends (UTC)", report.ends_at),
        Field::new("Closed (UTC)", report.closed_at),
        Field::new("Why", &report.reason),
    ];
    let mut sections = vec![Section::Summary(summary(report)), Section::Fields(fields)];

    let is_closed = report.closed_at.is_some();
    if !report.unexplained.is_empty() {
        let heading = match is_closed {
            true => "Accepted when it was closed",
            false => "Unexplained",
        };
        sections.push(Section::Heading(heading));
        sections.push(Section::table(&report.unexplained));
    }
    if report.has_ended && !is_closed {
        sections.push(Section::Buttons(vec![close_button(report)]));
    }

    if !report.late_transfers.is_empty() {
        sections.push(Section::Heading("Late transfers"));
        sections.push(Section::Summary(ABOUT_LATE_TRANSFERS.to_owned()));
        sections.push(Section::table(&report.late_transfers));
    }
    if report.has_more_late_transfers {
        let rest = "There are more. The CSV export of the month that they are posted to has all.";
        sections.push(Section::Summary(rest.to_owned()));
    }
    sections
}

pub fn sums(report: &MonthReport) -> Vec<Section<'_>> {
    vec![
        Section::Heading("Change in each account"),
        Section::table(&report.sums),
    ]
}

fn summary(report: &MonthReport) -> String {
    let month = report.month;
    if report.closed_at.is_some() {
        return format!("{month} is closed. Its exports will never change.");
    }
    if !report.has_ended {
        return format!("{month} has not ended yet.");
    }
    match report.waits_for {
        Some(first) => format!("{month} is open. Months close in order, and {first} is next."),
        None if report.unexplained.is_empty() => format!("{month} is ready to be closed."),
        None => format!("{month} has ended, and something in it is unexplained."),
    }
}

fn close_button(report: &MonthReport) -> Button {
    let accept = !report.unexplained.is_empty();
    let with_earlier = report.waits_for.is_some();
    let label = match (accept, with_earlier) {
        (false, false) => "Close this month",
        (true, false) => "Accept these, and close this month",
        (false, true) => "Close all months up to this one",
        (true, true) => "Accept these, and close all months up to this one",
    };
    let action = Action::CloseMonth {
        month: report.month,
        accept,
        with_earlier,
    };
    Button::new(label, action)
}

impl Row for OpenItem {
    const IF_EMPTY: &str = "Nothing is unexplained.";

    fn columns(&self) -> Vec<Column> {
        let what = match self.mismatch {
            Some(id) => Cell::link(format!("/mismatches/{id}"), &self.text),
            None => Cell::from(&self.text),
        };
        vec![
            Column::new("Kind", Cell::term(self.kind.into())),
            Column::new("What", what),
        ]
    }
}

impl Row for LateTransfer {
    const IF_EMPTY: &str = "No late transfers.";

    fn columns(&self) -> Vec<Column> {
        let about = self.payment_id.as_ref().or(self.payout_id.as_ref());
        let account = Cell::account(&self.provider, &self.account, &self.mode);
        vec![
            Column::new("Moved (UTC)", self.effective_at),
            Column::new("Posted to", month_link(&self.period)),
            Column::new("Transfer", Cell::term(&self.kind)),
            Column::new("Amount", Cell::money(self.amount, &self.currency)).right(),
            Column::new("Debit", Cell::term(&self.debit_account)),
            Column::new("Credit", Cell::term(&self.credit_account)),
            Column::new("About", about.map(|id| links::search(id))),
            Column::new("Account", account),
        ]
    }
}

impl Row for AccountSum {
    const IF_EMPTY: &str = "No money moved.";

    fn columns(&self) -> Vec<Column> {
        let change = Cell::money(self.amount, &self.currency);
        vec![
            Column::new("Ledger account", Cell::term(&self.ledger_account)),
            Column::new("Debits less credits", change).right(),
        ]
    }
}

impl Row for DayTotals {
    const IF_EMPTY: &str = "No sales, refunds or fees.";

    fn columns(&self) -> Vec<Column> {
        let money = |amount| Cell::money_unless_zero(amount, Some(&self.currency));
        vec![
            Column::new("Day", self.date.to_string()),
            Column::new("Sales", money(self.sales)).right(),
            Column::new("Refunds", money(self.refunds)).right(),
            Column::new("Disputes", money(self.disputes))
                .right()
                .if_any(),
            Column::new("Fees", money(self.fees)).right(),
            Column::new("Net", Cell::money(self.net, &self.currency)).right(),
        ]
    }
}
