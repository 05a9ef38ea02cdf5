//! Reads how much a payment took, and how much of that went back.

use super::catalog::{
    CANCELLATION_STATUSES, CANCELLATION_TRIGGERS, CancellationStatus, Discount, METHODS, Status,
};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Currency;
use crate::providers::json::Object;

pub fn was_paid(payment: &Object, status: Status) -> bool {
    match status {
        Status::Paid | Status::PartlyCancelled => true,
        Status::Cancelled => payment.get("paidAt").is_present(),
        Status::Started | Status::AwaitsDeposit | Status::Failed => false,
    }
}

pub struct Cancellation {
    pub id: String,
    pub status: CancellationStatus,
    pub movement: Movement,
    /// This and `points` are 0 until it has succeeded.
    pub amount: i64,
    /// The wallet points that it gave back.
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
        let mut read = Self {
            id: cancellation.get("id").id()?,
            status,
            movement: CANCELLATION_TRIGGERS
                .booked(&trigger)
                .unwrap_or(Movement::Refund),
            amount: 0,
            points: 0,
            at: cancellation
                .get("cancelledAt")
                .time()
                .or(cancellation.get("requestedAt").time()),
        };
        if status == CancellationStatus::Succeeded {
            read.amount = cancellation.get("totalAmount").minor_units(currency)?;
            read.points = amount_or_zero(cancellation, "easyPayDiscountAmount", currency)?;
        }
        Ok(read)
    }
}

/// The money of a payment that was paid.
///
/// Of a total of 10000, a buyer paid 7000 through a wallet, and 3000 are `discount`. If a cancellation has given
/// 1000 points back, those were points: 8000 are captured, and the other 2000 are unexplained.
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

        let mut paid = amounts.get("paid").minor_units(currency)?;
        if amount_or_zero(&amounts, "cancelled", currency)? > 0 {
            // `paid` may have fallen with the refunds.
            paid = paid.max(amounts.get("total").minor_units(currency)? - discount);
        }

        let method = payment
            .at("/method/type", |method| method.text())
            .unwrap_or_default();
        let kind_of_discount = METHODS.booked(&method);
        // A card's issuer gives no discount where no card was charged.
        let is_all_points = kind_of_discount == Some(Discount::MayBePoints)
            && paid == 0
            && !payment.get("promotionId").is_present();
        let points_returned = cancellations
            .iter()
            .map(|cancellation| cancellation.points)
            .fold(0, i64::saturating_add);
        let points = if is_all_points {
            discount
        } else {
            points_returned.min(discount)
        };

        let unexplained = if kind_of_discount == Some(Discount::LowerPrice) {
            0
        } else {
            discount - points
        };
        Ok(Self {
            captured: paid.saturating_add(points),
            points,
            unexplained,
        })
    }
}

fn amount_or_zero(object: &Object, name: &str, currency: Currency) -> Result<i64, Failure> {
    let amount = object
        .get(name)
        .optional(|field| field.minor_units(currency))?;
    Ok(amount.unwrap_or(0))
}
