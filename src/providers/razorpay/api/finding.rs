//! Finds the payments of a Razorpay order, by its ID or by its receipt.

use super::client::{get, get_page};
use crate::domain::failure::Failure;
use crate::providers::api::{ApiSession, IdShape, LookupTarget, QueryParams, no_payment, query};
use crate::providers::json::Object;

const PAYMENT_PREFIX: &str = "pay_";
const ORDER_PREFIX: &str = "order_";
/// After the prefix. This tells Razorpay's order from a merchant's `order_1042`.
const ID_LENGTH: usize = 14;

pub fn id_shape(id: &str) -> IdShape {
    IdShape::own_if(is_prefixed(id, PAYMENT_PREFIX) || is_order(id))
}

fn is_order(id: &str) -> bool {
    is_prefixed(id, ORDER_PREFIX)
}

/// Whether the ID is `prefix`, and then as many letters and digits as Razorpay gives.
fn is_prefixed(id: &str, prefix: &str) -> bool {
    let Some(rest) = id.strip_prefix(prefix) else {
        return false;
    };
    rest.len() == ID_LENGTH && rest.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

pub async fn targets_of(session: &ApiSession<'_>, id: &str) -> Result<Vec<LookupTarget>, Failure> {
    if !is_order(id) {
        return Ok(vec![LookupTarget::payment(id)]);
    }

    let targets = payments_of_order(session, id).await?;
    if targets.is_empty() {
        return Err(no_payment("the order has no payment yet"));
    }
    Ok(targets)
}

pub async fn search(session: &ApiSession<'_>, receipt: &str) -> Result<Vec<LookupTarget>, Failure> {
    let orders = get_page(session, &["orders"], query([("receipt", &receipt)]), None).await?;

    let mut targets = Vec::new();
    for raw_order in &orders.objects {
        let order = Object::of(raw_order)?;
        // The filter is documented to give the orders whose receipts contain the text.
        if order.get("receipt").is(receipt) {
            targets.extend(payments_of_order(session, &order.get("id").id()?).await?);
        }
    }
    if targets.is_empty() {
        return Err(no_payment("no order with this receipt has a payment"));
    }
    Ok(targets)
}

/// Each attempt to pay an order is a payment of its own.
async fn payments_of_order(
    session: &ApiSession<'_>,
    order_id: &str,
) -> Result<Vec<LookupTarget>, Failure> {
    let path = ["orders", order_id, "payments"];
    let answer = get(session, &path, QueryParams::new()).await?;

    let mut targets = Vec::new();
    for payment in Object::of(&answer)?.get("items").objects()? {
        targets.push(LookupTarget::payment(&payment.get("id").id()?));
    }
    Ok(targets)
}
