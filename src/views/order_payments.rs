//! The payments that carry an order's reference, each with whether it counts.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Cell, Column, Row, links};
use crate::db::browse::Page;
use crate::db::browse::payments::{self, Payment};
use crate::db::{self, Session};
use crate::domain::order::OrderKey;
use crate::domain::order::state::{OrderPayment, Standing};
use crate::domain::order::terms::Terms;
use crate::domain::payment::state::Amounts;
use crate::providers;

/// How many of an order's payments are shown.
const LATEST: Page = Page::first(50);

#[derive(Serialize, JsonSchema)]
pub struct PaymentOfOrder {
    #[serde(flatten)]
    pub payment: Payment,
    pub standing: Standing,
}

/// Oldest first.
pub async fn read(
    conn: &mut Session,
    key: &OrderKey,
    terms: &Terms,
) -> db::Result<Vec<PaymentOfOrder>> {
    let newest_first = payments::of_order(conn, &key.id, key.account.mode, LATEST).await?;

    let with_standing = newest_first.into_iter().map(|payment| PaymentOfOrder {
        standing: standing(&payment, terms),
        payment,
    });
    Ok(with_standing.rev().collect())
}

/// The cursor of the payments before these, if there may be any.
pub fn cursor_before(oldest_first: &[PaymentOfOrder]) -> Option<i64> {
    let is_full = oldest_first.len() as i64 == LATEST.limit;
    let oldest = oldest_first.first()?;
    is_full.then_some(oldest.payment.id)
}

fn standing(payment: &Payment, terms: &Terms) -> Standing {
    let currency = payment.currency.as_deref().unwrap_or_default();
    let Ok(currency) = currency.parse() else {
        return Standing::NothingCaptured;
    };

    let account = payment.whole_account();
    let of_order = OrderPayment {
        is_at_connected_account: providers::is_connected_account(&account),
        account,
        currency,
        amounts: Amounts {
            captured: payment.captured,
            refunded: payment.refunded,
            disputed: payment.disputed,
        },
        // It has no bearing on whether the payment counts.
        is_history: false,
    };
    of_order.standing(terms)
}

impl Row for PaymentOfOrder {
    const IF_EMPTY: &str = "No payment carries this reference.";

    fn columns(&self) -> Vec<Column> {
        let payment = &self.payment;
        let page = links::row(payment);
        let money = |amount| Cell::money_unless_zero(amount, payment.currency.as_ref());
        let account = Cell::account(&payment.provider, &payment.account, &payment.mode);
        let counts = match self.standing {
            Standing::Counts => "yes",
            Standing::OtherAccount => "no: not one of the order's accounts",
            Standing::NothingCaptured => "no: nothing is captured",
            Standing::OtherCurrency => "no: another currency",
            Standing::GoneBack => "no: all of it has gone back",
        };

        vec![
            Column::new("Payment", Cell::link(page, Cell::code(&payment.payment_id))),
            Column::new("Status", Cell::status(&payment.status)),
            Column::new("Asked", money(payment.amount.unwrap_or(0))).right(),
            Column::new("Captured", money(payment.captured)).right(),
            Column::new("Refunded", money(payment.refunded)).right(),
            Column::new("Disputed", money(payment.disputed))
                .right()
                .if_any(),
            Column::new("Updated (UTC)", payment.updated_at),
            Column::new("Account", account),
            Column::new("Counts", counts),
        ]
    }
}
