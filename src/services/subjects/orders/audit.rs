//! Compares stored orders with what their registrations and their payments give.
//!
//! It takes the payments as they are stored, since those have been audited before it.

use std::collections::{BTreeMap, BTreeSet};

use crate::db::{self, Tx};
use crate::domain::facts::Facts;
use crate::domain::order::{Order, OrderKey};
use crate::services::subjects::differences::field_differences;
use crate::services::subjects::{CheckedEntities, Problem};
use crate::services::translation::RereadEvent;

type Orders = BTreeMap<OrderKey, Order>;

pub async fn check(
    tx: &mut Tx,
    references: &[String],
    events: &[RereadEvent],
    checked: &mut CheckedEntities,
) -> db::Result<()> {
    let stored = stored_orders(tx, references).await?;
    let mut derived = registered_orders(events);

    let payments = db::orders::payments_of(tx, &Vec::from_iter(derived.keys())).await?;
    for (key, order) in &mut derived {
        let payments = payments.get(key).map(Vec::as_slice).unwrap_or_default();
        order.follow(payments);
    }

    checked.counts.orders += stored.len() as u64;
    let keys: BTreeSet<&OrderKey> = stored.keys().chain(derived.keys()).collect();
    for key in keys {
        if let Some(text) = difference(stored.get(key), derived.get(key)) {
            checked.problems.push(Problem::mendable(key.clone(), text));
        }
    }
    Ok(())
}

/// A row that cannot be read counts as missing, so that a rebuild replaces it.
async fn stored_orders(tx: &mut Tx, references: &[String]) -> db::Result<Orders> {
    let mut stored = Orders::new();
    for row in db::orders::read(tx, references).await? {
        let key = row.key();
        if let Ok(order) = row.into_order()
            && order.is_registered()
        {
            stored.insert(key, order);
        }
    }
    Ok(stored)
}

fn registered_orders(events: &[RereadEvent]) -> Orders {
    let mut orders = Orders::new();
    for event in events {
        let Some(Facts::Order(registration)) = &event.facts else {
            continue;
        };
        let terms = &registration.terms;
        orders
            .entry(event.account.entity(&registration.reference))
            .or_insert_with(|| Order::new(terms.clone(), event.id()))
            .register(terms, event.id());
    }
    orders
}

fn difference(stored: Option<&Order>, derived: Option<&Order>) -> Option<String> {
    let (stored, derived) = match (stored, derived) {
        (None, None) => return None,
        (None, Some(_)) => return Some("its events give an order that is not stored".into()),
        (Some(_), None) => return Some("no event registers this order".into()),
        (Some(stored), Some(derived)) => (stored, derived),
    };

    if stored.terms != derived.terms {
        return Some(field_differences(&stored.terms, &derived.terms));
    }
    if stored.state != derived.state {
        return Some(field_differences(&stored.state, &derived.state));
    }
    if stored.registered_by != derived.registered_by {
        return Some("it names another registration than its newest".into());
    }
    if stored.record.discrepancies != derived.record.discrepancies {
        return Some("its mismatches are not those that its events give".into());
    }
    None
}
