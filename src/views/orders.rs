//! The list of orders, and one order with its payments on one timeline.

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use super::list::cursor_after;
use super::order_payments::{self, PaymentOfOrder};
use super::related::{Entity, LATEST};
use super::{Button, Cell, Column, Detail, Field, FilterField, List, Row, Section};
use super::{More, answers, links, mismatches, timeline};
use crate::config::Config;
use crate::db::browse::deliveries::Delivery;
use crate::db::browse::events::Event;
use crate::db::browse::ledger::Transfer;
use crate::db::browse::mismatches::Mismatch;
use crate::db::browse::orders::{self, Filter, Order};
use crate::db::browse::payments::Payment;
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
            Column::new("Disputed", money(self, self.disputed))
                .right()
                .if_any(),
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
    /// It or one of its payments may have older events. `/events?search=` with its reference
    /// pages through them all.
    pub has_older_events: bool,
    #[serde(skip)]
    older_deliveries: Option<More>,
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
        let mut has_older_events = cursor_after(&events, LATEST).is_some();
        let mut transfers = Vec::new();
        for of_order in &payments {
            let payment = Entity::of_payment(&of_order.payment);
            let its_events = payment.events(&mut conn).await?;
            has_older_events |= cursor_after(&its_events, LATEST).is_some();
            events.extend(its_events);
            transfers.extend(payment.transfers(&mut conn).await?);
        }
        events.sort_by_key(|event| event.id);
        transfers.sort_by_key(|transfer| transfer.id);

        let deliveries = itself.deliveries(&mut conn).await?;
        Ok(Some(Self {
            older_deliveries: itself.older(&deliveries),
            deliveries,
            mismatches: itself.mismatches(&mut conn).await?,
            paid_in_silence: stored.is_paid_in_silence(),
            has_older_events,
            order,
            payments,
            events,
            transfers,
        }))
    }

    fn sections(&self) -> Vec<Section<'_>> {
        let mut sections = vec![Section::Summary(answers::of_order(&self.order))];
        sections.extend(answers::caveat(&self.events).map(Section::Problem));
        sections.extend(mismatches::advice_on_open(&self.mismatches));
        sections.extend([
            Section::Fields(self.fields()),
            Section::Heading("Payments"),
            Section::table(&self.payments),
        ]);
        sections.extend(self.older_payments());
        sections.extend([
            Section::Buttons(self.buttons()),
            Section::Heading("Timeline"),
            Section::Timeline(timeline::of_several_payments(&self.events, &self.transfers)),
        ]);
        sections.extend(self.all_events());
        if !self.mismatches.is_empty() {
            sections.push(Section::Heading("Mismatches"));
            sections.push(Section::table(&self.mismatches));
        }
        sections.extend([
            Section::Heading("Deliveries"),
            Section::table(&self.deliveries),
        ]);
        sections.extend(self.older_deliveries.clone().map(Section::More));
        sections
    }

    fn title(&self, _number: i64) -> String {
        format!("Order {}", self.order.reference)
    }
}

impl OrderDetail {
    fn older_payments(&self) -> Option<Section<'static>> {
        let Order {
            reference, mode, ..
        } = &self.order;
        let cursor = order_payments::cursor_before(&self.payments)?;
        let filter = [("reference", reference.as_str()), ("mode", mode)];
        let more = More::of_list::<Payment>("Older payments".to_owned(), &filter, cursor);
        Some(Section::More(more))
    }

    /// Each payment is cut off at its own place, so this starts again from the newest event.
    fn all_events(&self) -> Option<Section<'static>> {
        if !self.has_older_events {
            return None;
        }
        let Order {
            reference, mode, ..
        } = &self.order;
        let newest = self.events.last()?;
        let filter = [("search", reference.as_str()), ("mode", mode)];
        let label = "Older events are left out. See them all".to_owned();
        Some(Section::More(More::of_list::<Event>(
            label,
            &filter,
            newest.id + 1,
        )))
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
