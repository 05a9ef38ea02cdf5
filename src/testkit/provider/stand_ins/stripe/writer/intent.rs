//! Writes a PaymentIntent.

use super::{DECLINE_MESSAGE, ObjectWriter, failure_code};
use crate::testkit::provider::stand_ins::stripe::json::Json::{self, Null};
use crate::testkit::provider::stand_ins::stripe::json::{object, only_if};
use crate::testkit::provider::stand_ins::stripe::objects::Charge;
use crate::testkit::provider::stand_ins::stripe::version::ApiVersion;

impl<'a> ObjectWriter<'a> {
    pub(super) fn intent(self) -> Json<'a> {
        let intent = &self.objects.intent;
        let customer = &self.objects.customer;
        let latest_charge = self.objects.charges.last();
        let latest_charge_id = latest_charge.map(|charge| &charge.id);
        let charges_url = || format!("/v1/charges?payment_intent={}", intent.id);

        // A failure detaches the payment method, and a cancellation clears the failure.
        let mut last_payment_error = Null;
        let mut payment_method = None;
        if let Some(charge) = latest_charge {
            if charge.status == "failed" && intent.canceled_at.is_none() {
                last_payment_error = payment_error(charge);
            } else {
                payment_method = Some(&charge.payment_method);
            }
        }

        object! {
            "id": &intent.id,
            "object": "payment_intent",
            "amount": intent.amount,
            "amount_capturable": intent.capturable,
            "amount_details": object! { "tip": object! {} },
            "amount_received": intent.received,
            "application": Null,
            "application_fee_amount": Null,
            "automatic_payment_methods": object! { "allow_redirects": "always", "enabled": true },
            "canceled_at": intent.canceled_at,
            "cancellation_reason": intent.canceled_at.map(|_| "requested_by_customer"),
            "capture_method": self.capture_method(),
            "charges": self.embedded_list(&self.objects.charges, charges_url, Self::charge),
            "client_secret": format!("{}_secret_{}", intent.id, customer.client_token),
            "confirmation_method": "automatic",
            "created": intent.created,
            "currency": &self.objects.currency,
            "customer": &customer.id,
            "description": &customer.purchase,
            "invoice": only_if(self.version < ApiVersion::Basil, self.objects.invoice_id()),
            "last_payment_error": last_payment_error,
            "latest_charge": only_if(!self.version.embeds_lists(), latest_charge_id),
            "livemode": false,
            "metadata": self.metadata(),
            "next_action": Null,
            "on_behalf_of": Null,
            "payment_method": payment_method,
            "payment_method_configuration_details": Null,
            "payment_method_options": self.payment_method_options(),
            "payment_method_types": vec!["card".into(), "link".into(), "sepa_debit".into()],
            "processing": Null,
            "receipt_email": &customer.email,
            "review": Null,
            "setup_future_usage": Null,
            "shipping": customer.shipping(),
            "source": Null,
            "statement_descriptor": Null,
            "statement_descriptor_suffix": Null,
            "status": intent.status,
            "transfer_data": self.transfer_data(),
            "transfer_group": Null,
        }
    }

    fn capture_method(self) -> &'static str {
        if self.objects.intent.manual_capture {
            "manual"
        } else if self.version.captures_asynchronously() {
            "automatic_async"
        } else {
            "automatic"
        }
    }

    fn payment_method_options(self) -> Json<'a> {
        object! {
            "card": object! {
                "installments": Null,
                "mandate_options": Null,
                "network": Null,
                "request_multicapture": only_if(self.objects.intent.multicapture, "if_available"),
                "request_three_d_secure": "automatic",
            },
            "link": object! { "persistent_token": Null },
            "sepa_debit": object! {},
        }
    }
}

fn payment_error(charge: &Charge) -> Json<'_> {
    object! {
        "charge": &charge.id,
        "code": failure_code(charge),
        "decline_code": "insufficient_funds",
        "doc_url": "https://stripe.com/docs/error-codes/card-declined",
        "message": DECLINE_MESSAGE,
        "type": "card_error",
    }
}
