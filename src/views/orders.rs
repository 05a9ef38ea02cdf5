//! The list of orders, and one order with its payments on one timeline.

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use super::order_payments::{self, PaymentOfOrder};
use super::related::Entity;
use super::{Button, Cell, Column, Detail, Field, FilterField, List, Row, Section};
use super::{links, timeline};
use crate::config::Config;
use crate::db::browse::deliveries::Delivery;
use crate::db::browse::events::Event;
use crate::db::browse::ledger::Transfer;
use crate::db::browse::mismatches::Mismatch;
use crate::db::browse::orders::{self, Filter, Order};
use crate::db::browse::{Page, Scope};
use crate::db::{self, Session};
use crate::domain::order::state::OrderStatus;
use crate::services::Context;
use crate::services::recovery::{Action, LookUp};

impl List for Order {
    const NAME: &str = "orders";
    const TITLE: &str = "Orders";
    const SUMMARY: &str = "Orders";

    type Filter = Filter;

    async fn query(conn: &mut Session, filter: &Filter, page: Page) -> db::Result<Vec<Self>> {
        orders::list(conn, filter, page).await
    }

    fn number(&self) -> i64 {
        self.id
    }

    fn filter_form(_: &Config) -> Vec<FilterField> {
        vec![
            FilterField::text("Order", "reference"),
            FilterField::choice("Status", "status", OrderStatus::VARIANTS),
            FilterField::choice("Mode", "mode", ["live", "test"]),
        ]
    }

    fn hint(_: &Filter) -> Option<&'static str> {
        Some("The orders that your app has registered, with what their payments add up to.")
    }
}

impl Row for Order {
    const IF_EMPTY: &str = "No orders.";
    const IF_EMPTY_IN_CONSOLE: &str = "No orders match.";

    fn columns(&self) -> Vec<Column> {
        let page = links::row(self);
        vec![
            Column::new("Order", Cell::link(page, Cell::code(&self.reference))),
            Column::new("Status", Cell::OrderStatus(self.status.clone())),
            Column::new("Expected", money(self, self.amount)).right(),
            Column::new("Captured", money(self, self.captured)).right(),
            Column::new("Refunded", money(self, self.refunded)).right(),
            Column::new("Disputed", money(self, self.disputed)).right(),
            Column::new("Mode", Cell::status(&self.mode)),
            Column::new("Updated (UTC)", self.updated_at),
        ]
    }
}

fn money(order: &Order, amount: i64) -> Cell {
    Cell::money_unless_zero(amount, Some(&order.currency))
}

// Each list holds the latest rows. All but the mismatches are oldest first.
#[derive(Serialize, JsonSchema)]
pub struct OrderDetail {
    #[serde(flatten)]
    pub order: Order,
    /// Old sales pay it, so the app got no `order.paid`.
    pub paid_in_silence: bool,
    pub payments: Vec<PaymentOfOrder>,
    /// Its registrations, and the events of its payments.
    pub events: Vec<Event>,
    pub transfers: Vec<Transfer>,
    pub deliveries: Vec<Delivery>,
    pub mismatches: Vec<Mismatch>,
}

impl Detail for OrderDetail {
    type List = Order;

    const NOUN: &str = "order";
    const SUMMARY: &str = "An order with its payments, events and deliveries";

    async fn read(context: &Context, number: i64) -> db::Result<Option<Self>> {
        let mut conn = context.db.conn().await?;
        let Some(order) = orders::get(&mut conn, number).await? else {
            return Ok(None);
        };
        let mode = order.mode.parse().unwrap_or_default();
        let key = crate::domain::order::key(mode, &order.reference);
        let Some(stored) = db::orders::get(&mut conn, &key).await? else {
            return Ok(None);
        };
        let itself = Entity {
            scope: Scope::of_account(&key.account),
            id: key.id.clone(),
        };

        let payments = order_payments::read(&mut conn, &key, &stored.terms).await?;
        let mut events = itself.events(&mut conn).await?;
        let mut transfers = Vec::new();
        for of_order in &payments {
            let payment = Entity::of_payment(&of_order.payment);
            events.extend(payment.events(&mut conn).await?);
            transfers.extend(payment.transfers(&mut conn).await?);
        }
        events.sort_by_key(|event| event.id);
        transfers.sort_by_key(|transfer| transfer.id);

        Ok(Some(Self {
            deliveries: itself.deliveries(&mut conn).await?,
            mismatches: itself.mismatches(&mut conn).await?,
            paid_in_silence: stored.is_paid_in_silence(),
            order,
            payments,
            events,
            transfers,
        }))
    }

    fn sections(&self) -> Vec<Section<'_>> {
        let mut sections: Vec<Section> = self.remedies().map(Section::Problem).collect();
        sections.extend([
            Section::Fields(self.fields()),
            Section::Heading("Payments"),
            Section::table(&self.payments),
            Section::Buttons(self.buttons()),
            Section::Heading("Timeline"),
            Section::Timeline(timeline::of_several_payments(&self.events, &self.transfers)),
        ]);
        if !self.mismatches.is_empty() {
            sections.push(Section::Heading("Mismatches"));
            sections.push(Section::table(&self.mismatches));
        }
        sections.extend([
            Section::Heading("Deliveries"),
            Section::table(&self.deliveries),
        ]);
        sections
    }

    fn title(&self, _number: i64) -> String {
        format!("Order {}", self.order.reference)
    }
}

impl OrderDetail {
    /// What to do about each of its open mismatches.
    fn remedies(&self) -> impl Iterator<Item = String> {
        self.mismatches
            .iter()
            .filter(|mismatch| mismatch.resolved_at.is_none())
            .filter_map(|mismatch| mismatch.theirs.as_ref()?["cause"].as_str())
            .map(|remedy| format!("{remedy}."))
    }

    fn fields(&self) -> Vec<Field> {
        let order = &self.order;
        let accounts = order.accounts.as_ref().map(|names| names.join(", "));
        let silence = "no order.paid was sent, since its sale was booked in silence";
        vec![
            Field::new("Order", &order.reference),
            Field::new("Status", Cell::OrderStatus(order.status.clone())),
            Field::new("Note", self.paid_in_silence.then_some(silence)),
            Field::new("Expected", money(order, order.amount)),
            Field::new("Captured", money(order, order.captured)),
            Field::new("Refunded", money(order, order.refunded)),
            Field::new("Disputed", money(order, order.disputed)),
            Field::new("Mode", Cell::status(&order.mode)),
            Field::new("Accounts", accounts),
            Field::new("Updated (UTC)", order.updated_at),
        ]
    }

    fn buttons(&self) -> Vec<Button> {
        let in_its_mode = Scope {
            mode: self.order.mode.parse().ok(),
            ..Scope::default()
        };
        let look_up = LookUp::of_order(&self.order.reference, in_its_mode);
        let rebuild = Action::Rebuild {
            payment_id: None,
            subscription_id: None,
            invoice_id: None,
            order: Some(self.order.reference.clone()),
            announce_sales: false,
        };
        vec![
            Button::new("Look up", Action::LookUp(look_up)),
            Button::new("Derive again", rebuild),
        ]
    }
}
