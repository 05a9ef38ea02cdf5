//! What a Square payment was paid with, and where a refund goes. That decides whether money moves.

use super::catalog::{CARD_BRANDS, TENDERS, Tender};
use crate::domain::failure::Failure;
use crate::providers::json::{Field, Object};

/// Each tender of a split order is a payment of its own.
pub fn of_payment(payment: &Object) -> Result<Tender, Failure> {
    let brand = payment.at("/card_details/card/card_brand", |brand| brand.text());
    read_tender(payment.get("source_type"), brand.ok())
}

/// A refund names its card only if that is not the one that paid. So a refund to the gift card
/// that paid looks processed, and only its payment shows otherwise.
pub fn of_refund(refund: &Object) -> Result<Tender, Failure> {
    let brand = refund.at(
        "/destination_details/card_details/card/card_brand",
        |brand| brand.text(),
    );
    read_tender(refund.get("destination_type"), brand.ok())
}

fn read_tender(tender_type: Field, card_brand: Option<String>) -> Result<Tender, Failure> {
    if let Some(brand) = card_brand
        && let Some(tender) = CARD_BRANDS.booked(&brand)
    {
        return Ok(tender);
    }

    // Older versions of the API leave the type out.
    if !tender_type.is_present() {
        return Ok(Tender::Processed);
    }
    TENDERS.status(tender_type)
}
