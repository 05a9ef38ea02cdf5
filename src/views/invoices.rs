//! The list of invoices, and one invoice with its payments.

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use super::billing_parts::{self, NEWEST, Notices, Owner, Story};
use super::billing_words::invoice_in_words;
use super::related::Entity;
use super::{Cell, Column, Detail, Field, FilterField, HasProviderId, List, Row, Section, links};
use crate::config::Config;
use crate::db::browse::invoices::{self, Filter, Invoice};
use crate::db::browse::payments::{self, Payment};
use crate::db::browse::{Page, Scope};
use crate::db::{self, Session};
use crate::domain::billing::state::{BillingKind, InvoiceStatus};
use crate::services::Context;

const KIND: BillingKind = BillingKind::Invoice;

impl List for Invoice {
    const NAME: &str = "invoices";
    const TITLE: &str = "Invoices";
    const SUMMARY: &str = "Invoices";

    type Filter = Filter;

    async fn query(conn: &mut Session, filter: &Filter, page: Page) -> db::Result<Vec<Self>> {
        invoices::list(conn, filter, page).await
    }

    fn number(&self) -> i64 {
        self.id
    }

    fn filter_form(_: &Config) -> Vec<FilterField> {
        vec![
            FilterField::text("Subscription", "subscription"),
            FilterField::text("Customer", "customer"),
            FilterField::choice("Status", "status", InvoiceStatus::VARIANTS),
            FilterField::choice("Mode", "mode", ["live", "test"]),
        ]
    }
}

impl Row for Invoice {
    const IF_EMPTY: &str = "No invoices.";

    fn columns(&self) -> Vec<Column> {
        let page = links::row(self);
        let scope = self.scope();
        vec![
            Column::cli("ID", self.id).right(),
            Column::new("Invoice", Cell::link(page, Cell::code(&self.invoice_id))),
            Column::new("Status", Cell::BillingStatus(self.status.clone())),
            Column::new("Total", total(self)).right(),
            Column::new("Paid", paid(self)).right(),
            Column::new(
                "Subscription",
                links::subscription(&self.subscription_id, &scope),
            ),
            Column::new("Customer", links::customer(&self.customer_id, &scope)),
            Column::new("Account", account(self)),
        ]
    }
}

/// Zero is shown, since a trial's invoice has that total.
fn total(invoice: &Invoice) -> Option<Cell> {
    Some(Cell::Money {
        amount: invoice.total?,
        currency: invoice.currency.clone(),
    })
}

fn paid(invoice: &Invoice) -> Cell {
    Cell::money_unless_zero(invoice.amount_paid, invoice.currency.as_ref())
}

fn account(invoice: &Invoice) -> Cell {
    Cell::account(&invoice.provider, &invoice.account, &invoice.mode)
}

#[derive(Serialize, JsonSchema)]
pub struct InvoiceDetail {
    #[serde(flatten)]
    pub invoice: Invoice,
    /// The newest 50 that pay it or have tried to, newest first.
    pub payments: Vec<Payment>,
    #[serde(flatten)]
    pub story: Story,
    #[serde(flatten)]
    pub notices: Notices,
}

impl Detail for InvoiceDetail {
    type List = Invoice;

    const NOUN: &str = "invoice";
    const SUMMARY: &str = "An invoice with its payments, events and messages";
    const ID_HELP: Option<&str> =
        Some("The provider's ID of the invoice, or its number in the list");

    async fn read(context: &Context, number: i64) -> db::Result<Option<Self>> {
        let mut conn = context.db.conn().await?;
        let Some(invoice) = invoices::get(&mut conn, number).await? else {
            return Ok(None);
        };
        let itself = Entity {
            scope: invoice.scope(),
            id: invoice.invoice_id.clone(),
        };

        let its_payments = payments::Filter {
            scope: itself.scope.clone(),
            invoice: Some(itself.id.clone()),
            ..Default::default()
        };
        let payments = payments::list(&mut conn, &its_payments, NEWEST).await?;

        let mut ids = vec![itself.id.as_str()];
        ids.extend(payments.iter().map(|payment| payment.payment_id.as_str()));

        Ok(Some(Self {
            story: Story::read(&mut conn, &ids, &itself.scope).await?,
            notices: Notices::read(&mut conn, KIND, &itself).await?,
            invoice,
            payments,
        }))
    }

    fn sections(&self) -> Vec<Section<'_>> {
        let invoice = &self.invoice;
        let owner = Owner {
            key: "invoice",
            id: &invoice.invoice_id,
            scope: invoice.scope(),
            repeated: &[
                "Invoice",
                "Subscription",
                "Customer",
                "Reference",
                "Account",
            ],
        };

        let mut sections: Vec<Section> = self.notices.problems().collect();
        sections.extend([
            Section::Summary(invoice_in_words(invoice, !self.payments.is_empty())),
            Section::Fields(self.fields()),
            billing_parts::buttons(KIND, &invoice.invoice_id, invoice.scope()),
        ]);
        sections.extend(owner.list(&self.payments));
        sections.extend(self.story.sections());
        sections.extend(self.notices.sections());
        sections
    }

    fn title(&self, _number: i64) -> String {
        format!("Invoice {}", self.invoice.invoice_id)
    }
}

impl HasProviderId for InvoiceDetail {
    type Candidate = Invoice;

    async fn find(context: &Context, id: &str, scope: &Scope) -> db::Result<Vec<Invoice>> {
        context.find_invoices(id, scope).await
    }
}

impl InvoiceDetail {
    fn fields(&self) -> Vec<Field> {
        let invoice = &self.invoice;
        let scope = invoice.scope();
        vec![
            Field::new("Invoice", Cell::code(&invoice.invoice_id)),
            Field::new("Status", Cell::BillingStatus(invoice.status.clone())),
            Field::new("Total", total(invoice)),
            Field::new("Paid", paid(invoice)),
            Field::new(
                "Subscription",
                links::subscription(&invoice.subscription_id, &scope),
            ),
            Field::new("Customer", links::customer(&invoice.customer_id, &scope)),
            Field::new("Account", account(invoice)),
            Field::new("Revision", invoice.revision),
            Field::new("Updated (UTC)", invoice.updated_at),
        ]
    }
}
