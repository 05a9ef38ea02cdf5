//! Replaces the IDs in an object by the objects that they name, as `expand[]` asks.

use serde_json::{Value, json};

use crate::testkit::provider::stand_ins::stripe::objects::{
    BalanceTransaction, Charge, ObjectRef, PaymentObjects, Refund,
};
use crate::testkit::provider::stand_ins::stripe::writer::ObjectWriter;

/// A field that names nothing stays as it is.
pub fn write_expanded(writer: ObjectWriter, object: ObjectRef, fields: &[&str]) -> Value {
    let mut written = json!(writer.write(object));
    for &field in fields {
        let holds_id = written[field].is_string();
        let expanded = match field {
            "payment_intent" if holds_id => Some(json!(writer.write(ObjectRef::Intent))),
            "charge" | "latest_charge" if holds_id => {
                Some(json!(writer.write(writer.objects.last_charge())))
            }
            _ => expanded_transaction(writer.objects, object, field),
        };
        if let Some(expanded) = expanded {
            written[field] = expanded;
        }
    }
    written
}

fn expanded_transaction(objects: &PaymentObjects, object: ObjectRef, field: &str) -> Option<Value> {
    match (object, field) {
        (ObjectRef::Charge(index), "balance_transaction") => {
            charge_transaction(objects, &objects.charges[index])
        }
        (ObjectRef::Refund(index), "balance_transaction") => {
            refund_transaction(objects, &objects.refunds[index])
        }
        (ObjectRef::Refund(index), "failure_balance_transaction") => {
            let failure = objects.refunds[index].failure.as_ref()?;
            Some(write_transaction(objects, failure, "refund_failure"))
        }
        _ => None,
    }
}

/// Where a release is a refund, the whole hold is credited and the rest taken back: of a hold of
/// 1000 with 700 captured, the charge brings 1000 and the release takes 300.
fn charge_transaction(objects: &PaymentObjects, charge: &Charge) -> Option<Value> {
    let releases = objects.refunds.iter().filter(|refund| refund.is_release());
    let released: i64 = releases.map(|release| release.amount).sum();
    let transaction = BalanceTransaction {
        id: charge.balance_transaction.clone()?,
        created: charge.captured_at,
        amount: charge.amount_captured + released,
        settled: None,
    };
    Some(write_transaction(objects, &transaction, "charge"))
}

fn refund_transaction(objects: &PaymentObjects, refund: &Refund) -> Option<Value> {
    let transaction = BalanceTransaction {
        id: objects.balance_transaction_of(refund)?,
        created: refund.created,
        amount: -refund.amount,
        settled: None,
    };
    let mut written = write_transaction(objects, &transaction, "refund");
    if refund.is_release() {
        written["reporting_category"] = "partial_capture_reversal".into();
    }
    Some(written)
}

fn write_transaction(
    objects: &PaymentObjects,
    transaction: &BalanceTransaction,
    transaction_type: &str,
) -> Value {
    json!({
        "id": transaction.id,
        "object": "balance_transaction",
        "amount": transaction.amount,
        "available_on": transaction.created,
        "created": transaction.created,
        "currency": objects.currency,
        "fee": 0,
        "fee_details": [],
        "net": transaction.amount,
        "reporting_category": transaction_type,
        "status": "available",
        "type": transaction_type,
    })
}
