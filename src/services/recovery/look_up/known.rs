//! What we already know under the ID, before any provider is asked.

use super::orders::RegisteredOrders;
use super::request::LookUp;
use crate::db;
use crate::db::browse::payments::{self, Payment};
use crate::db::browse::{Page, Scope};
use crate::domain::account::Mode;
use crate::providers::endpoint::Endpoint;
use crate::services::Context;

/// The newest payments of a reference that are read. No more could be asked about in time.
const PAYMENTS_OF_A_REFERENCE: Page = Page::first(100);

pub struct Known {
    /// The payments that have the ID or the reference.
    pub payments: Vec<Payment>,
    /// The orders that have it as their reference.
    pub orders: RegisteredOrders,
    /// Some payment has it as its ID, or as an alias.
    pub is_payment: bool,
    /// It is an order's reference. At PortOne, it is both.
    pub is_reference: bool,
}

impl Known {
    /// `endpoint` is the one that the request names.
    pub async fn read(
        context: &Context,
        request: &LookUp,
        endpoint: Option<&Endpoint>,
    ) -> db::Result<Self> {
        let mut conn = context.db.conn().await?;
        let mode = request
            .mode
            .or(endpoint.map(|endpoint| endpoint.account.mode));
        let orders = RegisteredOrders::read(&mut conn, &request.id, mode).await?;

        let is_wanted = |payment: &Payment| {
            let account = payment.whole_account();
            request.covers(&account)
                && orders.admit(&account)
                && endpoint.is_none_or(|endpoint| endpoint.serves(&account))
        };

        let mut with_id = Vec::new();
        if !request.order {
            with_id = payments::with_id(&mut conn, &request.id, &Scope::default()).await?;
            with_id.retain(is_wanted);
        }

        let mut with_reference = Vec::new();
        for mode in [Mode::Live, Mode::Test] {
            let of_order =
                payments::of_order(&mut conn, &request.id, mode, PAYMENTS_OF_A_REFERENCE);
            with_reference.extend(of_order.await?);
        }
        with_reference.retain(is_wanted);

        let is_reference = request.order || !orders.is_empty() || !with_reference.is_empty();
        with_reference.retain(|payment| !with_id.iter().any(|same| same.id == payment.id));
        Ok(Self {
            is_payment: !with_id.is_empty(),
            is_reference,
            orders,
            payments: [with_id, with_reference].concat(),
        })
    }
}
