//! All that has one text as its ID or reference. Our own row numbers are not looked at, since an
//! order can be called `123`.

use serde::Deserialize;

use super::billing_words::{invoice_in_words, subscription_in_words};
use super::event_words::status_in_words;
use super::finance::{self, payout_words};
use super::{Cell, Column, Row, answers, links};
use crate::db::browse::customers::{self, Customer};
use crate::db::browse::events::{self, Event};
use crate::db::browse::invoices::{self, Invoice};
use crate::db::browse::lines::{self, SettlementLine};
use crate::db::browse::orders::{self, Order};
use crate::db::browse::payments::{self, Payment};
use crate::db::browse::payouts::{self, Payout};
use crate::db::browse::subscriptions::{self, Subscription};
use crate::db::browse::{Page, Scope};
use crate::db::{self, Session};
use crate::domain::billing::state::BillingKind;
use crate::services::Context;

/// How many matches of each kind are read.
const OF_EACH_KIND: Page = Page::first(50);

/// What a link can ask for, where things of several kinds may have one ID.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Subscription,
    Invoice,
    Payout,
    Line,
}

/// One thing that was found.
pub struct Match {
    /// The console's page of it.
    pub page: String,
    /// Like `Order 1042`.
    name: String,
    /// How it stands, in a sentence.
    standing: String,
    /// An order is at no one account.
    account: Option<Scope>,
}

pub struct Matches {
    pub all: Vec<Match>,
    /// The answer for all of them together, if they are the payments of one order.
    pub answer: Option<String>,
    /// There may be more payments with this reference than were read.
    pub is_cut_off: bool,
}

impl Matches {
    /// What another match's page shows anyway is left out: an order's payments, or the invoice
    /// or line that has its payment's ID.
    pub async fn of_any_kind(context: &Context, text: &str, scope: &Scope) -> db::Result<Self> {
        let conn = &mut context.db.conn().await?;
        let id = text.trim();

        let of_reference = orders::Filter {
            reference: Some(text.to_owned()),
            mode: scope.mode,
            status: None,
        };
        let orders = orders::list(conn, &of_reference, OF_EACH_KIND).await?;

        let mut payments = payments::with_own_reference(conn, text, scope, OF_EACH_KIND).await?;
        payments.retain(|payment| !orders.iter().any(|order| is_for(payment, order)));
        let is_cut_off = payments.len() as i64 == OF_EACH_KIND.limit;
        for payment in payments::with_id(conn, id, scope).await? {
            let is_listed = payments.iter().any(|listed| listed.id == payment.id);
            if !is_listed && !orders.iter().any(|order| is_for(&payment, order)) {
                payments.push(payment);
            }
        }

        let mut all: Vec<Match> = orders.iter().map(Match::order).collect();
        all.extend(payments.iter().map(Match::payment));
        all.extend(billing_entities(conn, BillingKind::Subscription, id, scope).await?);
        if payments.iter().all(|payment| payment.payment_id != id) {
            all.extend(billing_entities(conn, BillingKind::Invoice, id, scope).await?);
        }
        all.extend(subscriptions_with_reference(conn, text, scope).await?);
        let customers = customers::find(conn, id, scope).await?;
        all.extend(customers.iter().map(Match::customer));
        all.extend(payouts_with_id(conn, id, scope).await?);
        if all.is_empty() {
            all.extend(lines_with_id(conn, id, scope).await?);
        }
        let mut events = events::with_id(conn, id, scope).await?;
        if !all.is_empty() {
            // An event can have its payment's ID, and is then on that payment's page.
            events.retain(|event| event.payment_id.as_deref() != Some(id));
        }
        all.extend(events.iter().map(Match::event));

        let are_all_the_payments = all.len() == payments.len() && !is_cut_off;
        let answer = answers::of_attempts(&payments).filter(|_| are_all_the_payments);
        Ok(Self {
            all,
            answer,
            is_cut_off,
        })
    }

    pub async fn of_kind(
        context: &Context,
        kind: Kind,
        id: &str,
        scope: &Scope,
    ) -> db::Result<Self> {
        let conn = &mut context.db.conn().await?;
        let id = id.trim();
        let all = match kind {
            Kind::Subscription => {
                billing_entities(conn, BillingKind::Subscription, id, scope).await?
            }
            Kind::Invoice => billing_entities(conn, BillingKind::Invoice, id, scope).await?,
            Kind::Payout => payouts_with_id(conn, id, scope).await?,
            Kind::Line => lines_with_id(conn, id, scope).await?,
        };
        Ok(Self {
            all,
            answer: None,
            is_cut_off: false,
        })
    }
}

fn is_for(payment: &Payment, order: &Order) -> bool {
    payment.reference.as_ref() == Some(&order.reference) && payment.mode == order.mode
}

async fn billing_entities(
    conn: &mut Session,
    kind: BillingKind,
    id: &str,
    scope: &Scope,
) -> db::Result<Vec<Match>> {
    let (id, scope) = (Some(id.to_owned()), scope.clone());
    match kind {
        BillingKind::Subscription => {
            let filter = subscriptions::Filter {
                scope,
                subscription: id,
                ..Default::default()
            };
            let found = subscriptions::list(conn, &filter, OF_EACH_KIND).await?;
            Ok(found.iter().map(Match::subscription).collect())
        }
        BillingKind::Invoice => {
            let filter = invoices::Filter {
                scope,
                invoice: id,
                ..Default::default()
            };
            let found = invoices::list(conn, &filter, OF_EACH_KIND).await?;
            Ok(found.iter().map(Match::invoice).collect())
        }
    }
}

async fn subscriptions_with_reference(
    conn: &mut Session,
    text: &str,
    scope: &Scope,
) -> db::Result<Vec<Match>> {
    let filter = subscriptions::Filter {
        scope: scope.clone(),
        reference: Some(text.to_owned()),
        ..Default::default()
    };
    let found = subscriptions::list(conn, &filter, OF_EACH_KIND).await?;
    Ok(found.iter().map(Match::subscription).collect())
}

async fn payouts_with_id(conn: &mut Session, id: &str, scope: &Scope) -> db::Result<Vec<Match>> {
    let filter = payouts::Filter {
        scope: scope.clone(),
        payout: Some(id.to_owned()),
        ..Default::default()
    };
    let found = payouts::list(conn, &filter, OF_EACH_KIND).await?;
    Ok(found.iter().map(Match::payout).collect())
}

async fn lines_with_id(conn: &mut Session, id: &str, scope: &Scope) -> db::Result<Vec<Match>> {
    let filter = lines::Filter {
        scope: scope.clone(),
        line: Some(id.to_owned()),
        ..Default::default()
    };
    let found = lines::list(conn, &filter, OF_EACH_KIND).await?;
    Ok(found.iter().map(Match::line).collect())
}

impl Match {
    fn order(order: &Order) -> Self {
        Self {
            page: links::row(order),
            name: format!("Order {}", order.reference),
            standing: answers::of_order(order),
            account: None,
        }
    }

    fn payment(payment: &Payment) -> Self {
        let name = match &payment.reference {
            Some(reference) => format!("Payment {} for {reference}", payment.payment_id),
            None => format!("Payment {}", payment.payment_id),
        };
        Self {
            page: links::row(payment),
            name,
            standing: answers::of_payment(payment),
            account: Some(payment.scope()),
        }
    }

    fn subscription(row: &Subscription) -> Self {
        Self {
            page: links::row(row),
            name: format!("Subscription {}", row.subscription_id),
            standing: subscription_in_words(row),
            account: Some(row.scope()),
        }
    }

    fn invoice(invoice: &Invoice) -> Self {
        // Its own page says whether its payments are known.
        let has_payments = true;
        Self {
            page: links::row(invoice),
            name: format!("Invoice {}", invoice.invoice_id),
            standing: invoice_in_words(invoice, has_payments),
            account: Some(invoice.scope()),
        }
    }

    fn customer(customer: &Customer) -> Self {
        Self {
            page: links::customer_page(&customer.customer_id, &customer.scope()),
            name: format!("Customer {}", customer.customer_id),
            standing: String::new(),
            account: Some(customer.scope()),
        }
    }

    fn payout(payout: &Payout) -> Self {
        Self {
            page: links::row(payout),
            name: format!("Payout {}", payout.payout_id),
            standing: payout_words::standing(payout),
            account: Some(payout.scope()),
        }
    }

    fn line(line: &SettlementLine) -> Self {
        Self {
            page: links::row(line),
            name: format!("Line {}", line.line_id),
            standing: finance::lines::in_words(line),
            account: Some(line.scope()),
        }
    }

    fn event(event: &Event) -> Self {
        Self {
            page: links::row(event),
            name: format!("Event {}", event.event_id),
            standing: format!("Its status is {}.", status_in_words(&event.status)),
            account: Some(Scope::of(&event.provider, &event.account, &event.mode)),
        }
    }
}

impl Row for Match {
    const IF_EMPTY: &str = "Nothing has this ID.";

    fn columns(&self) -> Vec<Column> {
        vec![
            Column::new("Match", Cell::link(self.page.clone(), &self.name)),
            Column::new("How it stands", &self.standing),
            Column::new("Account", self.account.as_ref().and_then(account)).if_any(),
        ]
    }
}

fn account(scope: &Scope) -> Option<Cell> {
    let provider = scope.provider.as_deref()?;
    let name = scope.account.as_deref()?;
    Some(Cell::account(provider, name, scope.mode?.into_str()))
}
