//! Reads how much a payment took, and how much of that went back.

use super::catalog::{
    CANCELLATION_STATUSES, CANCELLATION_TRIGGERS, CancellationStatus, Discount, PAYMENT_METHODS,
    PaymentStatus,
};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Currency;
use crate::providers::json::Object;

/// Whether the payment took money, even if all of it has gone back since.
pub fn was_paid(payment: &Object, status: PaymentStatus) -> bool {
    match status {
        PaymentStatus::Paid | PaymentStatus::PartlyCancelled => true,
        PaymentStatus::Cancelled => payment.get("paidAt").is_present(),
        PaymentStatus::Started | PaymentStatus::AwaitsDeposit | PaymentStatus::Failed => false,
    }
}

/// A refund or chargeback, whole or partial.
pub struct Cancellation {
    pub id: String,
    pub status: CancellationStatus,
    pub movement: Movement,
    /// 0 until the cancellation has succeeded.
    pub amount: i64,
    /// The wallet points that it gave back, also 0 until it has succeeded.
    pub points: i64,
    pub at: Option<Timestamp>,
}

impl Cancellation {
    pub fn all_of(payment: &Object) -> Result<Vec<Self>, Failure> {
        let currency = payment.get("currency").currency()?;
        let listed = payment.get("cancellations").any_objects()?;
        listed
            .iter()
            .map(|cancellation| Self::read(cancellation, currency))
            .collect()
    }

    fn read(cancellation: &Object, currency: Currency) -> Result<Self, Failure> {
        let status = CANCELLATION_STATUSES.status(cancellation.get("status"))?;
        let trigger = cancellation.get("trigger").text().unwrap_or_default();
        let movement = CANCELLATION_TRIGGERS
            .booked(&trigger)
            .unwrap_or(Movement::Refund);
        let id = cancellation.get("id").id()?;

        let mut amount = 0;
        let mut points = 0;
        if status == CancellationStatus::Succeeded {
            amount = cancellation.get("totalAmount").minor_units(currency)?;
            points = amount_or_zero(cancellation, "easyPayDiscountAmount", currency)?;
        }

        let cancelled_at = cancellation.get("cancelledAt").time();
        let requested_at = cancellation.get("requestedAt").time();
        Ok(Self {
            id,
            status,
            movement,
            amount,
            points,
            at: cancelled_at.or(requested_at),
        })
    }
}

/// The money of a payment that was paid.
///
/// Of a total of 10000, a buyer paid 7000 through a wallet, and 3000 are `discount`. If a
/// cancellation has given 1000 points back, that much of the discount was points: 8000 are
/// captured, and the other 2000 are unexplained.
pub struct Sale {
    pub captured: i64,
    /// The part of `captured` that was paid in wallet points.
    pub points: i64,
    /// The part of the discount that may be points too, or a lower price.
    pub unexplained: i64,
}

impl Sale {
    pub fn read(payment: &Object, cancellations: &[Cancellation]) -> Result<Self, Failure> {
        let currency = payment.get("currency").currency()?;
        let amounts = payment.get("amount").object()?;
        let discount = amount_or_zero(&amounts, "discount", currency)?;
        let paid = paid_before_refunds(&amounts, discount, currency)?;

        let method = payment.at("/method/type", |method| method.text());
        let kind_of_discount = PAYMENT_METHODS.booked(&method.unwrap_or_default());

        // A card's issuer gives no discount where no card was charged.
        let is_all_points = kind_of_discount == Some(Discount::MayBePoints)
            && paid == 0
            && !payment.get("promotionId").is_present();
        let points = if is_all_points {
            discount
        } else {
            points_returned(cancellations).min(discount)
        };

        let unexplained = match kind_of_discount {
            Some(Discount::LowerPrice) => 0,
            Some(Discount::MayBePoints) | None => discount - points,
        };
        Ok(Self {
            captured: paid.saturating_add(points),
            points,
            unexplained,
        })
    }
}

/// `paid` may have fallen with the refunds. With a total of 10000, a discount of 1000 and 4000
/// cancelled, it may say 5000, and 9000 were paid.
fn paid_before_refunds(
    amounts: &Object,
    discount: i64,
    currency: Currency,
) -> Result<i64, Failure> {
    let paid = amounts.get("paid").minor_units(currency)?;
    let has_refunds = amount_or_zero(amounts, "cancelled", currency)? > 0;
    if !has_refunds {
        return Ok(paid);
    }
    let total = amounts.get("total").minor_units(currency)?;
    Ok(paid.max(total - discount))
}

fn points_returned(cancellations: &[Cancellation]) -> i64 {
    cancellations
        .iter()
        .map(|cancellation| cancellation.points)
        .fold(0, i64::saturating_add)
}

fn amount_or_zero(object: &Object, name: &str, currency: Currency) -> Result<i64, Failure> {
    let amount = object
        .get(name)
        .optional(|field| field.minor_units(currency))?;
    Ok(amount.unwrap_or(0))
}
