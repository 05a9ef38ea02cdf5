//! Reads a balance transaction.

use super::catalog::{CATEGORIES, OTHER_TYPES};
use crate::domain::failure::Failure;
use crate::domain::money::{Currency, Money};
use crate::domain::settlement::line::{Line, LineKind};
use crate::providers::json::Object;
use crate::providers::stripe::amounts::{read_currency, read_signed_money};
use crate::providers::stripe::objects::{
    ObjectKind, comes_from_a_transfer, expanded, linked_id, payment_of,
};

/// The fields that are read. The rest, which can name a customer, is not stored.
#[rustfmt::skip]
pub const FIELDS: &[&str] = &[
    "id", "type", "reporting_category", "balance_type", "created", "currency", "amount", "fee",
    "net", "exchange_rate", "fee_details.type", "fee_details.amount",
    "source.id", "source.object", "source.amount", "source.amount_captured", "source.currency",
    "source.payment_intent", "source.charge", "source.source_transfer",
    "source.source_transfer_reversal",
];

/// `listed_under` is the payout whose list shows it.
pub fn read(object: &Object, listed_under: Option<&str>) -> Result<Line, Failure> {
    let currency = read_currency(object)?;
    let provider_type = object.get("type").id()?;
    let category = object.get("reporting_category").link().unwrap_or_default();
    let kind = CATEGORIES
        .booked(&category)
        .or(OTHER_TYPES.booked(&provider_type))
        .unwrap_or(LineKind::Unknown);

    let net = read_net(object)?;
    let gross = if is_within_reserve(object) {
        Money::zero(currency)
    } else {
        read_signed_money(object.get("amount"), currency)?
    };
    let created = object.get("created").exact_time()?;
    let mut line = Line::new(object.get("id").id()?, kind, provider_type, gross, created);
    line.net = net.amount();
    read_fees(object, &mut line)?;

    match kind {
        LineKind::Capture | LineKind::Refund | LineKind::Dispute => {
            read_payment(object, &mut line)?
        }
        LineKind::Payout => line.about_payout = linked_id(object.get("source"))?,
        LineKind::Fee => {
            let is_tax = category == "tax" || line.provider_type == "tax_fee";
            let cost = if is_tax {
                &mut line.fee_tax
            } else {
                &mut line.fee
            };
            *cost -= line.gross;
            line.gross = 0;
        }
        _ => {}
    }

    // A payout's list has the payout's own line too.
    if line.about_payout.as_deref() != listed_under {
        line.payout_id = listed_under.map(str::to_owned);
    }
    Ok(line)
}

/// What the line adds to the funds that the API's balance shows.
pub fn read_net(object: &Object) -> Result<Money, Failure> {
    let currency = read_currency(object)?;
    if is_within_reserve(object) {
        return Ok(Money::zero(currency));
    }
    read_signed_money(object.get("net"), currency)
}

/// A hold has two lines. One takes the money from the funds, and this one only shows it arriving in
/// the reserve, which the first has posted already.
fn is_within_reserve(object: &Object) -> bool {
    object.get("balance_type").is("risk_reserved")
}

/// `fee` is the sum of `fee_details`, some of which are taxes.
fn read_fees(object: &Object, line: &mut Line) -> Result<(), Failure> {
    let currency = line.currency;
    for detail in object.get("fee_details").any_objects()? {
        let amount = read_signed_money(detail.get("amount"), currency)?.amount();
        if detail.get("type").is("tax") {
            line.fee_tax += amount;
        } else if detail.get("type").is("withheld_tax") {
            line.tax_withheld += amount;
        }
    }

    let with_taxes = read_signed_money(object.get("fee"), currency)?.amount();
    line.fee = with_taxes - line.fee_tax - line.tax_withheld;
    Ok(())
}

/// Ties the line of a charge, refund or dispute to its payment. If the ledger has no payment for
/// that money, the line gets another kind.
fn read_payment(object: &Object, line: &mut Line) -> Result<(), Failure> {
    let source = expanded(object.get("source"));
    let kind_of = |source: &Object| source.get("object").text().ok()?.parse::<ObjectKind>().ok();
    let Some((source_kind, source)) = source.and_then(|source| Some((kind_of(&source)?, source)))
    else {
        line.kind = LineKind::Unknown;
        line.provider_type.push_str(" without a source");
        return Ok(());
    };

    if comes_from_a_transfer(source_kind, &source) {
        line.kind = LineKind::Transfer;
        return Ok(());
    }
    line.payment_id = payment_of(source_kind, &source)?;
    if line.payment_id.is_none() {
        line.kind = LineKind::Adjustment;
        return Ok(());
    }

    let paid_in = read_currency(&source)?;
    if paid_in != line.currency {
        line.set_original(original_amount(object, &source, paid_in)?);
    }
    Ok(())
}

/// What a converted line was in the payment's currency. A charge that was captured in part has a
/// line for that part or, in older accounts, for its whole authorisation. The rate tells which.
fn original_amount(object: &Object, source: &Object, paid_in: Currency) -> Result<Money, Failure> {
    let whole = source.get("amount");
    let captured = source.get("amount_captured");
    if !captured.is_present() || captured.integer()? == whole.integer()? {
        return read_signed_money(whole, paid_in);
    }

    let rate_field = object.get("exchange_rate");
    let Ok(rate) = rate_field.scalar()?.parse::<f64>() else {
        return Err(rate_field.error("is not a number"));
    };
    // The rate relates Stripe's own units. It only chooses between two exact amounts.
    let settled = object.get("amount").integer()?.unsigned_abs() as f64;
    let distance = |units: i64| (units as f64 * rate - settled).abs();
    let is_for_captured_part = distance(captured.integer()?) < distance(whole.integer()?);
    read_signed_money(
        if is_for_captured_part {
            captured
        } else {
            whole
        },
        paid_in,
    )
}
