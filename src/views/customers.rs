//! One customer: their subscriptions, invoices and payments, with the events on one timeline.
//!
//! A customer has no row and so no number, which is why this is no [`Detail`](super::Detail).

use schemars::JsonSchema;
use serde::Serialize;

use super::billing_parts::{NEWEST, Owner, Story};
use super::related::LATEST;
use super::{Button, Cell, Column, Field, Row, Section, answers, links};
use crate::db;
use crate::db::browse::customers::Customer;
use crate::db::browse::invoices::{self, Invoice};
use crate::db::browse::mismatches::{self, Mismatch};
use crate::db::browse::payments::{self, Payment};
use crate::db::browse::subscriptions::{self, Subscription};
use crate::services::Context;
use crate::services::recovery::Action;

impl Row for Customer {
    const IF_EMPTY: &str = "No customers.";

    fn columns(&self) -> Vec<Column> {
        let id = Some(self.customer_id.clone());
        vec![
            Column::new("Customer", links::customer(&id, &self.scope())),
            Column::new("Account", account(self)),
        ]
    }
}

fn account(customer: &Customer) -> Cell {
    Cell::account(&customer.provider, &customer.account, &customer.mode)
}

#[derive(Serialize, JsonSchema)]
pub struct CustomerDetail {
    #[serde(flatten)]
    pub customer: Customer,
    /// The newest 50, newest first.
    pub subscriptions: Vec<Subscription>,
    /// The newest 50, newest first.
    pub invoices: Vec<Invoice>,
    /// The newest 50, newest first.
    pub payments: Vec<Payment>,
    #[serde(flatten)]
    pub story: Story,
    /// The open mismatches of those three lists.
    pub mismatches: Vec<Mismatch>,
}

impl CustomerDetail {
    pub async fn read(context: &Context, customer: Customer) -> db::Result<Self> {
        let mut conn = context.db.conn().await?;
        let scope = customer.scope();
        let id = Some(customer.customer_id.clone());

        let their_subscriptions = subscriptions::Filter {
            scope: scope.clone(),
            customer: id.clone(),
            ..Default::default()
        };
        let subscriptions = subscriptions::list(&mut conn, &their_subscriptions, NEWEST).await?;
        let their_invoices = invoices::Filter {
            scope: scope.clone(),
            customer: id.clone(),
            ..Default::default()
        };
        let invoices = invoices::list(&mut conn, &their_invoices, NEWEST).await?;
        let their_payments = payments::Filter {
            scope: scope.clone(),
            customer: id,
            ..Default::default()
        };
        let payments = payments::list(&mut conn, &their_payments, NEWEST).await?;

        let mut ids = Vec::new();
        ids.extend(subscriptions.iter().map(|row| row.subscription_id.as_str()));
        ids.extend(invoices.iter().map(|row| row.invoice_id.as_str()));
        ids.extend(payments.iter().map(|row| row.payment_id.as_str()));

        Ok(Self {
            story: Story::read(&mut conn, &ids, &scope).await?,
            mismatches: mismatches::open_of_entities(&mut conn, &ids, &scope, LATEST).await?,
            customer,
            subscriptions,
            invoices,
            payments,
        })
    }

    /// What is shown, from top to bottom.
    pub fn sections(&self) -> Vec<Section<'_>> {
        let customer = &self.customer;
        let owner = Owner {
            key: "customer",
            id: &customer.customer_id,
            scope: customer.scope(),
            repeated: &["Customer", "Account"],
        };

        let mut sections = Vec::new();
        if let Some(latest) = self.payments.first() {
            let answer = answers::of_payment(latest);
            sections.push(Section::Summary(format!("Their latest payment — {answer}")));
        }
        sections.push(Section::Fields(vec![
            Field::new("Customer", Cell::code(&customer.customer_id)),
            Field::new("Account", account(customer)),
        ]));
        let erase = Action::erase_customer(customer.customer_id.clone(), customer.scope());
        let buttons = vec![Button::new("Erase this customer", erase)];
        sections.push(Section::Buttons(buttons));
        if !self.mismatches.is_empty() {
            sections.push(Section::Heading("Open mismatches"));
            sections.push(Section::table(&self.mismatches));
        }
        sections.extend(owner.list(&self.subscriptions));
        sections.extend(owner.list(&self.invoices));
        sections.extend(owner.list(&self.payments));
        sections.extend(self.story.sections());
        sections
    }
}
