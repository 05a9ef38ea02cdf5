//! The tables of what a look-up has found.

use super::{Cell, Column, Row, Section, links};
use crate::domain::order::message::OrderSummary;
use crate::services::findings::{Findings, FoundPayment, Note};

/// What the command line and the console show above what was booked.
pub fn sections(findings: &Findings) -> Vec<Section<'static>> {
    let mut sections = Vec::new();
    if !findings.orders.is_empty() {
        sections.push(Section::Heading("Orders"));
        sections.push(Section::table(&findings.orders));
    }
    sections.push(Section::Heading("Payments"));
    sections.push(Section::table(&findings.payments));
    if !findings.notes.is_empty() {
        sections.push(Section::Heading("Notes"));
        sections.push(Section::table(&findings.notes));
    }
    sections
}

impl Row for OrderSummary {
    const IF_EMPTY: &str = "No order is registered for it.";

    fn columns(&self) -> Vec<Column> {
        let money = |amount| Cell::money_unless_zero(amount, Some(&self.currency));
        vec![
            Column::new("Order", links::search(&self.reference)),
            Column::new("Status", Cell::OrderStatus(self.status.to_string())),
            Column::new("Expected", money(self.amount)).right(),
            Column::new("Captured", money(self.captured)).right(),
            Column::new("Refunded", money(self.refunded)).right(),
            Column::new("Disputed", money(self.disputed)).right(),
            Column::new("Mode", Cell::status(self.mode.into_str())),
        ]
    }
}

impl Row for FoundPayment {
    const IF_EMPTY: &str = "No payment was found.";

    fn columns(&self) -> Vec<Column> {
        let payment = &self.payment;
        let money = |amount| super::payments::money(payment, amount);
        vec![
            // By its ID, since a payment that only a preview has booked has no page.
            Column::new("Payment", links::search(&payment.payment_id)),
            Column::new("Order", &payment.reference),
            Column::new("Status", Cell::status(&payment.status)),
            Column::new("Amount", money(payment.amount.unwrap_or(0))).right(),
            Column::new("Captured", money(payment.captured)).right(),
            Column::new("Refunded", money(payment.refunded)).right(),
            Column::new("Disputed", money(payment.disputed)).right(),
            Column::new("Account", super::payments::account(payment)),
            Column::new("Confirmed", if self.confirmed { "yes" } else { "no" }),
        ]
    }
}

impl Row for Note {
    const IF_EMPTY: &str = "Every account has answered.";

    fn columns(&self) -> Vec<Column> {
        vec![
            Column::new("Account", &self.account),
            Column::new("Result", Cell::term(self.kind.into_str())),
            Column::new("Why", &self.detail),
        ]
    }
}
