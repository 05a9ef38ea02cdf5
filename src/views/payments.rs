//! The list of payments, and one payment with its history.

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use super::finance::of_payment::Settlement;
use super::refunds::{self, RefundOrDispute};
use super::related::{Entity, OlderRows};
use super::{Button, Cell, Column, Detail, Field, FilterField, HasProviderId, List, Row, Section};
use super::{Table, answers, links, mismatches, timeline};
use crate::config::Config;
use crate::db::browse::deliveries::Delivery;
use crate::db::browse::events::Event;
use crate::db::browse::ledger::Transfer;
use crate::db::browse::mismatches::Mismatch;
use crate::db::browse::payments::{self, Filter, Payment};
use crate::db::browse::{Page, Scope};
use crate::db::{self, Session};
use crate::domain::payment::state::PaymentStatus;
use crate::services::Context;
use crate::services::recovery::{Action, LookUp};

impl List for Payment {
    const NAME: &str = "payments";
    const TITLE: &str = "Payments";
    const SUMMARY: &str = "Payments";

    type Filter = Filter;

    async fn query(conn: &mut Session, filter: &Filter, page: Page) -> db::Result<Vec<Self>> {
        payments::list(conn, filter, page).await
    }

    fn number(&self) -> i64 {
        self.id
    }

    fn filter_form(_: &Config) -> Vec<FilterField> {
        vec![
            FilterField::text("Reference", "reference"),
            FilterField::text("Customer", "customer"),
            FilterField::choice("Status", "status", PaymentStatus::VARIANTS),
            FilterField::choice("Mode", "mode", ["live", "test"]),
        ]
    }

    fn hint(_: &Filter) -> Option<&'static str> {
        Some("Every attempt to pay, newest first. Only what is captured was paid.")
    }

    fn buttons_if_empty(filter: &Filter) -> Vec<Button> {
        let Some(reference) = &filter.reference else {
            return Vec::new();
        };
        let look_up = LookUp::of_order(reference.trim(), filter.scope.clone());
        vec![Button::new(
            "Look up at the provider",
            Action::LookUp(look_up),
        )]
    }
}

impl Row for Payment {
    const IF_EMPTY: &str = "No payments.";
    const IF_EMPTY_IN_CONSOLE: &str = "No payments match.";

    fn columns(&self) -> Vec<Column> {
        let page = links::row(self);
        vec![
            Column::cli("ID", self.id).right(),
            Column::new("Payment", Cell::link(page, Cell::code(&self.payment_id))),
            Column::console("Reference", &self.reference),
            Column::new("Status", Cell::status(&self.status)),
            Column::new("Asked", money(self, self.amount.unwrap_or(0))).right(),
            Column::new("Captured", money(self, self.captured)).right(),
            Column::new("Refunded", money(self, self.refunded)).right(),
            Column::new("Disputed", money(self, self.disputed))
                .right()
                .if_any(),
            Column::new("Updated (UTC)", self.updated_at),
            Column::cli("Reference", &self.reference),
            // The console has no room for these three, and the payment's page has them.
            Column::cli("Customer", &self.customer_id).if_any(),
            Column::cli("Invoice", &self.invoice_id).if_any(),
            Column::cli("Subscription", &self.subscription_id).if_any(),
            Column::new("Account", account(self)),
        ]
    }
}

pub(super) fn money(payment: &Payment, amount: i64) -> Cell {
    Cell::money_unless_zero(amount, payment.currency.as_ref())
}

pub(super) fn account(payment: &Payment) -> Cell {
    Cell::account(&payment.provider, &payment.account, &payment.mode)
}

// Each list holds the latest rows. All but the mismatches are oldest first.
#[derive(Serialize, JsonSchema)]
pub struct PaymentDetail {
    #[serde(flatten)]
    pub payment: Payment,
    /// Its reference is its subscription's, and pays no order.
    pub inherits_reference: bool,
    /// Each refund and dispute once, however many events tell of it.
    pub refunds_and_disputes: Vec<RefundOrDispute>,
    /// Its fee and net, and the lines that name its payouts.
    pub settlement: Settlement,
    pub events: Vec<Event>,
    pub transfers: Vec<Transfer>,
    pub deliveries: Vec<Delivery>,
    pub mismatches: Vec<Mismatch>,
    pub older: OlderRows,
}

impl Detail for PaymentDetail {
    type List = Payment;

    const NOUN: &str = "payment";
    const SUMMARY: &str = "A payment with its events, transfers and deliveries";
    const ID_HELP: Option<&str> =
        Some("The provider's ID of the payment or of its charge, or its number in the list");

    async fn read(context: &Context, number: i64) -> db::Result<Option<Self>> {
        let mut conn = context.db.conn().await?;
        let Some(payment) = payments::get(&mut conn, number).await? else {
            return Ok(None);
        };
        let itself = Entity::of_payment(&payment);
        let events = itself.events(&mut conn).await?;
        let transfers = itself.transfers(&mut conn).await?;
        let deliveries = itself.deliveries(&mut conn).await?;
        Ok(Some(Self {
            inherits_reference: payments::inherits_reference(&mut conn, number).await?,
            refunds_and_disputes: refunds::read(&mut conn, &payment).await?,
            settlement: Settlement::read(&mut conn, &payment).await?,
            mismatches: itself.mismatches(&mut conn).await?,
            older: OlderRows::before(&events, &transfers, &deliveries),
            events,
            transfers,
            deliveries,
            payment,
        }))
    }

    fn sections(&self) -> Vec<Section<'_>> {
        let payment = &self.payment;
        let mut fields = vec![
            Field::new("Payment", &payment.payment_id),
            Field::new("Account", account(payment)),
            Field::new("Reference", &payment.reference),
            Field::new("Status", &payment.status),
        ];
        fields.extend(self.amounts());
        fields.extend(self.settlement.fields());
        fields.extend(self.links());
        fields.push(Field::new("Revision", payment.revision));
        fields.push(Field::new("Updated (UTC)", payment.updated_at));

        self.layout(fields, "Events")
    }

    fn console_sections(&self) -> Vec<Section<'_>> {
        let payment = &self.payment;
        let mut fields = vec![
            Field::new("Status", Cell::status(&payment.status)),
            self.linked_reference(),
        ];
        fields.extend(self.amounts());
        fields.extend(self.settlement.fields());
        fields.extend(self.links());
        fields.push(Field::new("Account", account(payment)));
        fields.push(Field::new("Updated (UTC)", payment.updated_at));

        let mut sections = self.layout(fields, "Timeline");
        sections.extend([
            Section::Heading("For engineers"),
            Section::Fields(vec![
                Field::new("Row number", payment.id),
                Field::new("Revision", payment.revision),
            ]),
            Section::Buttons(self.buttons()),
        ]);
        sections
    }

    fn title(&self, _number: i64) -> String {
        format!("Payment {}", self.payment.payment_id)
    }
}

impl HasProviderId for PaymentDetail {
    type Candidate = Payment;

    async fn find(context: &Context, id: &str, scope: &Scope) -> db::Result<Vec<Payment>> {
        context.find_payments(id, scope).await
    }

    /// A program cannot see that it has got another payment than it meant. So digits that are one
    /// payment's ID and another's number name both, unless the query names the provider.
    async fn find_for_api(context: &Context, id: &str, scope: &Scope) -> db::Result<Vec<Payment>> {
        let mut found = context.find_payments(id, scope).await?;
        if scope.provider.is_none() {
            let by_number = context.find_payments(&format!("row:{id}"), scope).await?;
            let is_new = |row: &Payment| found.iter().all(|known| known.id != row.id);
            let other = by_number.into_iter().find(is_new);
            found.extend(other);
        }
        Ok(found)
    }
}

impl PaymentDetail {
    /// The sections that both surfaces have.
    fn layout(&self, fields: Vec<Field>, timeline_heading: &'static str) -> Vec<Section<'_>> {
        let itself = Entity::of_payment(&self.payment);
        let transfers = Table::of(&self.transfers).without(&["Payment", "Account"]);

        let mut sections = vec![Section::Summary(answers::of_payment(&self.payment))];
        sections.extend(answers::caveat(&self.events).map(Section::Problem));
        sections.extend(mismatches::advice_on_open(&self.mismatches));
        sections.push(Section::Fields(fields));
        if !self.refunds_and_disputes.is_empty() {
            sections.push(Section::Heading("Refunds and disputes"));
            sections.push(Section::table(&self.refunds_and_disputes));
        }
        sections.extend(self.settlement.sections(&self.payment));
        if !self.mismatches.is_empty() {
            sections.push(Section::Heading("Mismatches"));
            sections.push(Section::table(&self.mismatches));
        }

        sections.push(Section::Heading(timeline_heading));
        sections.push(Section::Timeline(timeline::of(
            &self.events,
            &self.transfers,
        )));
        sections.extend(itself.older(&self.events).map(Section::More));
        sections.extend([Section::Heading("Transfers"), Section::Table(transfers)]);
        sections.extend(itself.older(&self.transfers).map(Section::More));
        sections.push(Section::Heading("Deliveries"));
        sections.push(Section::table(&self.deliveries));
        sections.extend(itself.older(&self.deliveries).map(Section::More));
        sections
    }

    fn amounts(&self) -> [Field; 4] {
        let payment = &self.payment;
        [
            Field::new("Asked", money(payment, payment.amount.unwrap_or(0))),
            Field::new("Captured", money(payment, payment.captured)),
            Field::new("Refunded", money(payment, payment.refunded)),
            Field::new("Disputed", money(payment, payment.disputed)),
        ]
    }

    fn linked_reference(&self) -> Field {
        let reference = self.payment.reference.as_deref();
        if self.inherits_reference {
            let subscriptions = reference.map(links::subscriptions_with);
            return Field::new("Subscription's reference", subscriptions);
        }
        Field::new("Order", reference.map(links::search))
    }

    fn links(&self) -> [Field; 3] {
        let payment = &self.payment;
        let scope = payment.scope();
        [
            Field::new("Customer", links::customer(&payment.customer_id, &scope)),
            Field::new("Invoice", links::invoice(&payment.invoice_id, &scope)),
            Field::new(
                "Subscription",
                links::subscription(&payment.subscription_id, &scope),
            ),
        ]
    }

    fn buttons(&self) -> Vec<Button> {
        let Entity { scope, id } = Entity::of_payment(&self.payment);
        let look_up = LookUp::within(&id, scope);
        let rebuild = Action::Rebuild {
            payment_id: Some(self.payment.payment_id.clone()),
            subscription_id: None,
            invoice_id: None,
            order: None,
            announce_sales: false,
        };
        let erase = Action::ErasePayment {
            payment: self.payment.id,
        };
        vec![
            Button::new("Look up", Action::LookUp(look_up)),
            Button::new("Derive again", rebuild),
            Button::new("Erase the bodies", erase),
        ]
    }
}
