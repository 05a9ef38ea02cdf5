//! The short way for nearly all registrations: those that come before any payment of their order.
//!
//! Such an order needs nothing to be read, and sends no message. So one statement stores a whole
//! group of them, as one does for webhooks, where a transaction would take eight round trips.

use std::collections::BTreeMap;

use super::served::ServedAccounts;
use crate::db::orders::UnpaidOrder;
use crate::db::{self, Session};
use crate::domain::Timestamp;
use crate::domain::facts::Facts;
use crate::domain::order::message::OrderSummary;
use crate::domain::order::registration::Request;
use crate::domain::order::{Order, OrderKey};
use crate::providers::arrival::Arrival;

/// Returns the orders that are stored now, by the index of their request. The other requests are
/// left to the [whole transaction](super::transaction).
pub async fn register(
    conn: &mut Session,
    requests: &[(OrderKey, &Request)],
    served: &ServedAccounts,
    now: Timestamp,
) -> db::Result<BTreeMap<usize, OrderSummary>> {
    let mut first_of_each_order = BTreeMap::new();
    for (index, (key, _)) in requests.iter().enumerate() {
        first_of_each_order.entry(key).or_insert(index);
    }

    let mut request_indexes = Vec::new();
    let mut unpaid = Vec::new();
    for (key, index) in first_of_each_order {
        let (_, request) = requests[index];
        let Ok(accounts) = served.accounts_of(request, key.account.mode) else {
            continue;
        };
        let terms = request.terms(accounts);
        request_indexes.push(index);
        unpaid.push(UnpaidOrder {
            key,
            arrival: Arrival::registration(&key.account, request.stored_body(&terms), now),
            order: Order::unpaid(terms.clone(), now),
            facts: Facts::Order(request.registration(terms)),
        });
    }

    let stored = db::orders::register_if_unused(conn, &unpaid).await?;
    let summary_of = |index: usize| {
        let UnpaidOrder { key, order, .. } = &unpaid[index];
        (request_indexes[index], order.summary(key))
    };
    Ok(stored.into_iter().map(summary_of).collect())
}
