//! A payment's refunds and disputes, each once. Its events cannot show that: several tell of one
//! refund, and one that comes out of order books only what a total has left over.

use schemars::JsonSchema;
use serde::Serialize;

use super::event_words::what_became_of;
use super::{Cell, Column, Row};
use crate::db::browse::items::{self, KeyedItem};
use crate::db::browse::payments::Payment;
use crate::db::{self, Session};
use crate::domain::ledger::Movement;

#[derive(Serialize, JsonSchema)]
pub struct RefundOrDispute {
    /// `refund` or `dispute`.
    pub kind: &'static str,
    /// The provider's ID. Null for refunds that it has reported only as a total.
    pub id: Option<String>,
    pub amount: i64,
    pub currency: Option<String>,
    /// Why its amount is not simply money that has gone back.
    pub note: Option<&'static str>,
}

pub async fn read(conn: &mut Session, payment: &Payment) -> db::Result<Vec<RefundOrDispute>> {
    let items = items::of_payment(conn, payment.id).await?;
    let listed: i128 = of_kind(&items, Movement::Refund)
        .map(|(_, keyed)| keyed.item.live())
        .sum();
    let booked = i128::from(payment.refunded);

    let mut rows = Vec::new();
    for movement in Movement::AFTER_CAPTURE {
        let may_be_unbooked = movement == Movement::Refund && listed > booked;
        let if_unbooked = may_be_unbooked.then_some("the refunds add up to more than is booked");
        for (id, keyed) in of_kind(&items, movement) {
            rows.push(RefundOrDispute {
                kind: movement.into_str(),
                id: Some(id.to_owned()),
                amount: keyed.item.amount,
                currency: payment.currency.clone(),
                note: what_became_of(&keyed.item).or(if_unbooked),
            });
        }
    }

    // Of $30 refunded, with one refund of $20 listed, $10 are known only from a total.
    if let Ok(unlisted @ 1..) = i64::try_from(booked - listed) {
        rows.push(RefundOrDispute {
            kind: Movement::Refund.into_str(),
            id: None,
            amount: unlisted,
            currency: payment.currency.clone(),
            note: Some("one or more refunds, known only as a total"),
        });
    }
    Ok(rows)
}

/// The items of this kind, each with the provider's ID for it.
fn of_kind(items: &[KeyedItem], movement: Movement) -> impl Iterator<Item = (&str, &KeyedItem)> {
    items.iter().filter_map(move |keyed| {
        let (kind, id) = keyed.key.split_once(':')?;
        (kind == movement.into_str()).then_some((id, keyed))
    })
}

impl Row for RefundOrDispute {
    const IF_EMPTY: &str = "No refunds or disputes.";

    fn columns(&self) -> Vec<Column> {
        let amount = Cell::money_unless_zero(self.amount, self.currency.as_ref());
        vec![
            Column::new("Kind", self.kind),
            Column::new("Amount", amount).right(),
            Column::new("Provider's ID", Cell::optional_code(&self.id)),
            Column::new("Note", self.note).if_any(),
        ]
    }
}
