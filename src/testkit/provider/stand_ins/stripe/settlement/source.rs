//! The object that causes a line, which is its `source`.

use serde_json::{Value, json};

use super::ids::{connected_account, ids_of, line_id};
use super::payout::write_payout;
use crate::testkit::provider::settlement::{Books, Line, LineKind, Movement};
use crate::testkit::provider::stand_ins::stripe::ids::catalog_id;
use crate::testkit::provider::stand_ins::stripe::objects::{ObjectRef, PaymentObjects, Refund};
use crate::testkit::provider::stand_ins::stripe::version::ApiVersion;
use crate::testkit::provider::stand_ins::stripe::writer::ObjectWriter;

/// The number of the connected account with which the platform does its business.
const SELLER: u8 = 1;

/// Finds the sources of one account's lines.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub books: &'a Books,
    /// The merchant's API version, in which its payments were made.
    pub version: ApiVersion,
}

impl Source<'_> {
    /// `None` for a line that has no source.
    pub fn id(self, line: &Line) -> Option<String> {
        let of_payment = self.with_payment(line, |objects, object| match object {
            ObjectRef::Refund(index) => objects.refunds[index].id.clone(),
            ObjectRef::Dispute(index) => objects.disputes[index].id.clone(),
            _ => charge_id(objects),
        });
        of_payment.or_else(|| Some(self.other_object(line)["id"].as_str()?.to_owned()))
    }

    /// The source as it stands now, or null. `write` writes one that is a payment's.
    pub fn object(
        self,
        line: &Line,
        version: ApiVersion,
        write: impl Fn(ObjectWriter, ObjectRef) -> Value,
    ) -> Value {
        let of_payment = self.with_payment(line, |objects, object| {
            write(ObjectWriter { objects, version }, object)
        });
        of_payment.unwrap_or_else(|| self.other_object(line))
    }

    fn with_payment<T>(
        self,
        line: &Line,
        read: impl Fn(&PaymentObjects, ObjectRef) -> T,
    ) -> Option<T> {
        let payment = &self.books.payments()[line.payment?.number];
        let story = payment.story_by(self.books.now())?;
        let mut objects = PaymentObjects::new(&story, self.version);
        objects.play(|_, _| {});

        let id = line_id(self.books, line);
        let object = match line.kind {
            LineKind::Payment(Movement::Capture) => Some(objects.last_charge()),
            LineKind::Payment(Movement::Dispute | Movement::DisputeReversal) => {
                dispute_with(&objects, &id)
            }
            _ => refund_with(&objects, &id),
        };
        Some(read(
            &objects,
            object.expect("a story's objects name each of its lines"),
        ))
    }

    fn other_object(self, line: &Line) -> Value {
        let books = self.books;
        match line.kind {
            LineKind::Payout(number) | LineKind::PayoutFailure(number) => {
                json!(write_payout(books, &books.payouts()[number], books.now()))
            }
            LineKind::Transfer | LineKind::TransferReversal => self.transfer(line),
            LineKind::ApplicationFee => self.application_fee(line),
            LineKind::ApplicationFeeRefund => self.application_fee_refund(line),
            _ => Value::Null,
        }
    }

    /// The line of a reversal has the transfer itself for its source.
    fn transfer(self, line: &Line) -> Value {
        let created = line.undoes_at.unwrap_or(line.at);
        let ids = ids_of(self.books.period().seed, LineKind::Transfer, created);
        let amount = line.gross.abs();
        let is_reversed = self.is_undone(LineKind::TransferReversal, created);
        json!({
            "id": ids.object("tr"),
            "object": "transfer",
            "amount": amount,
            "amount_reversed": if is_reversed { amount } else { 0 },
            "balance_transaction": ids.object("txn"),
            "created": created,
            "currency": line.currency.to_lowercase(),
            "description": null,
            "destination": connected_account(self.books, SELLER),
            "destination_payment": ids.object("py"),
            "livemode": false,
            "metadata": {},
            "reversed": is_reversed,
            "source_transaction": null,
            "source_type": "card",
            "transfer_group": null,
        })
    }

    /// Its charge is the connected account's, and no payment of the platform.
    fn application_fee(self, line: &Line) -> Value {
        let ids = ids_of(self.books.period().seed, line.kind, line.at);
        let is_refunded = self.is_undone(LineKind::ApplicationFeeRefund, line.at);
        json!({
            "id": ids.object("fee"),
            "object": "application_fee",
            "account": connected_account(self.books, SELLER),
            "amount": line.gross,
            "amount_refunded": if is_refunded { line.gross } else { 0 },
            "application": catalog_id("ca", "platform"),
            "balance_transaction": ids.object("txn"),
            "charge": ids.object("ch"),
            "created": line.at,
            "currency": line.currency.to_lowercase(),
            "fee_source": { "charge": ids.object("ch"), "type": "charge" },
            "livemode": false,
            "originating_transaction": null,
            "refunded": is_refunded,
        })
    }

    fn application_fee_refund(self, line: &Line) -> Value {
        let seed = self.books.period().seed;
        let ids = ids_of(seed, line.kind, line.at);
        let earned_at = line.undoes_at.expect("a refund undoes its fee");
        json!({
            "id": ids.object("fr"),
            "object": "fee_refund",
            "amount": -line.gross,
            "balance_transaction": ids.object("txn"),
            "created": line.at,
            "currency": line.currency.to_lowercase(),
            "fee": ids_of(seed, LineKind::ApplicationFee, earned_at).object("fee"),
            "metadata": {},
        })
    }

    fn is_undone(self, by: LineKind, happened_at: i64) -> bool {
        let mut undoing = self.books.undoing_lines();
        undoing.any(|line| line.kind == by && line.undoes_at == Some(happened_at))
    }
}

fn charge_id(objects: &PaymentObjects) -> String {
    let charge = objects.charges.last();
    charge.expect("money moves only after a charge").id.clone()
}

fn refund_with(objects: &PaymentObjects, line_id: &str) -> Option<ObjectRef> {
    let names_it = |refund: &Refund| {
        let failure_id = refund.failure.as_ref().map(|failure| failure.id.as_str());
        objects.balance_transaction_of(refund).as_deref() == Some(line_id)
            || failure_id == Some(line_id)
    };
    objects
        .refunds
        .iter()
        .position(names_it)
        .map(ObjectRef::Refund)
}

fn dispute_with(objects: &PaymentObjects, line_id: &str) -> Option<ObjectRef> {
    let index = objects.disputes.iter().position(|dispute| {
        let mut transactions = dispute.balance_transactions.iter();
        transactions.any(|transaction| transaction.id == line_id)
    });
    index.map(ObjectRef::Dispute)
}
