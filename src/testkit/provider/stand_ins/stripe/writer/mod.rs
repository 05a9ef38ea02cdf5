//! Writes Stripe's objects as JSON, in one API version.

mod charge;
mod checkout;
mod dispute;
mod intent;
mod refund;

use super::json::Json::{self, Null};
use super::json::{object, only_if};
use super::objects::{Charge, ObjectRef, PaymentObjects};
use super::version::ApiVersion;
use crate::testkit::provider::story::ReferencePlace;

/// An embedded list shows only its newest items.
const EMBEDDED_ITEMS: usize = 10;
const DECLINE_MESSAGE: &str = "Your card has insufficient funds.";

#[derive(Clone, Copy)]
pub struct ObjectWriter<'a> {
    pub objects: &'a PaymentObjects<'a>,
    /// The version to write in. A request to the API may ask for another than the merchant's own.
    pub version: ApiVersion,
}

impl<'a> ObjectWriter<'a> {
    pub fn write(self, object: ObjectRef) -> Json<'a> {
        match object {
            ObjectRef::Intent => self.intent(),
            ObjectRef::Charge(index) => self.charge(&self.objects.charges[index]),
            ObjectRef::Refund(index) => self.refund(&self.objects.refunds[index]),
            ObjectRef::Dispute(index) => self.dispute(&self.objects.disputes[index]),
            ObjectRef::TransferCharge => self.transfer_charge(),
            ObjectRef::CheckoutSession => self.checkout_session(),
        }
    }

    /// A list inside an object, which only old versions have.
    fn embedded_list<T>(
        self,
        items: &'a [T],
        url: impl FnOnce() -> String,
        write_item: fn(Self, &'a T) -> Json<'a>,
    ) -> Json<'a> {
        if !self.version.embeds_lists() {
            return Json::Absent;
        }
        let newest = items.iter().rev().take(EMBEDDED_ITEMS);
        let data: Vec<_> = newest.map(|item| write_item(self, item)).collect();
        object! {
            "object": "list",
            "data": data,
            "has_more": items.len() > EMBEDDED_ITEMS,
            "total_count": items.len() as i64,
            "url": url(),
        }
    }

    fn metadata(self) -> Json<'a> {
        let story = self.objects.story;
        match &story.reference_place {
            ReferencePlace::Usual => object! {
                "order_id": &story.reference,
                "cart_token": &self.objects.customer.cart,
                "sales_channel": "online_store",
            },
            ReferencePlace::OwnField | ReferencePlace::Nowhere => object! {},
            ReferencePlace::At(path) => match path.strip_prefix("metadata.") {
                Some(key) => Json::Object(vec![(key, Json::from(&story.reference))]),
                None => object! {},
            },
        }
    }

    fn transfer_data(self) -> Json<'a> {
        match self.objects.destination() {
            Some(account) => object! { "amount": Null, "destination": account },
            None => Null,
        }
    }

    /// The `payment_intent` of a refund or a dispute.
    fn intent_id(self) -> Json<'a> {
        let is_named = self.version.names_the_intent_everywhere();
        only_if(is_named, &self.objects.intent.id)
    }

    /// The `charge` of a refund or a dispute.
    fn charge_id(self) -> &'a str {
        let charge = self.objects.charges.last();
        &charge.expect("refunds and disputes follow a charge").id
    }
}

fn failure_code(charge: &Charge) -> &'static str {
    if charge.bank_debit {
        "insufficient_funds"
    } else {
        "card_declined"
    }
}
