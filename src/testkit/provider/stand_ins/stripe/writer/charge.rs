//! Writes a Charge.

use super::{DECLINE_MESSAGE, ObjectWriter, failure_code};
use crate::testkit::provider::stand_ins::stripe::json::Json::{self, Null};
use crate::testkit::provider::stand_ins::stripe::json::{object, only_if};
use crate::testkit::provider::stand_ins::stripe::objects::Charge;
use crate::testkit::provider::stand_ins::stripe::version::ApiVersion;

impl<'a> ObjectWriter<'a> {
    pub(super) fn charge(self, charge: &'a Charge) -> Json<'a> {
        let intent = &self.objects.intent;
        let customer = &self.objects.customer;
        let failed = charge.status == "failed";
        let paid = charge.status == "succeeded";
        let refunds = if paid { &self.objects.refunds[..] } else { &[] };
        let refunds_url = || format!("/v1/charges/{}/refunds", charge.id);

        object! {
            "id": &charge.id,
            "object": "charge",
            "amount": intent.amount,
            "amount_captured": only_if(self.version.has_amount_captured(), charge.amount_captured),
            "amount_refunded": charge.amount_refunded,
            "application": Null,
            "application_fee": Null,
            "application_fee_amount": Null,
            "balance_transaction": charge.balance_transaction.as_ref(),
            "billing_details": self.billing_details(),
            "calculated_statement_descriptor": "HOOKLEDGER TEST SHOP",
            "captured": charge.captured,
            "created": charge.created,
            "currency": &self.objects.currency,
            "customer": &customer.id,
            "description": &customer.purchase,
            "destination": Null,
            "dispute": Null,
            "disputed": paid && !self.objects.disputes.is_empty(),
            "failure_balance_transaction": Null,
            "failure_code": failed.then(|| failure_code(charge)),
            "failure_message": failed.then_some(DECLINE_MESSAGE),
            "fraud_details": object! {},
            "invoice": only_if(self.version < ApiVersion::Basil, self.objects.invoice_id()),
            "livemode": false,
            "metadata": self.metadata(),
            "on_behalf_of": Null,
            "order": Null,
            "outcome": if failed { self.declined_outcome() } else { self.approved_outcome() },
            "paid": paid,
            "payment_intent": &intent.id,
            "payment_method": &charge.payment_method,
            "payment_method_details": self.payment_method_details(charge),
            "radar_options": object! {},
            "receipt_email": &customer.email,
            "receipt_number": Null,
            "receipt_url": paid.then(|| self.receipt_url()),
            "refunded": self.is_fully_refunded(charge),
            "refunds": self.embedded_list(refunds, refunds_url, Self::refund),
            "review": Null,
            "shipping": customer.shipping(),
            "source": Null,
            "source_transfer": Null,
            "statement_descriptor": Null,
            "statement_descriptor_suffix": Null,
            "status": charge.status,
            "transfer_data": self.transfer_data(),
            "transfer_group": Null,
        }
    }

    /// What a connected account sees of a sale that is transferred to it.
    pub(super) fn transfer_charge(self) -> Json<'a> {
        let intent = &self.objects.intent;
        object! {
            "id": self.objects.transfer_charge_id(),
            "object": "charge",
            "amount": intent.amount,
            "amount_captured": only_if(self.version.has_amount_captured(), intent.amount),
            "amount_refunded": 0_i64,
            "captured": true,
            "created": self.objects.now,
            "currency": &self.objects.currency,
            "disputed": false,
            "livemode": false,
            "metadata": object! {},
            "paid": true,
            "payment_intent": Null,
            "payment_method_details": object! {
                "stripe_account": object! {},
                "type": "stripe_account",
            },
            "refunded": false,
            "source_transfer": intent.id.replacen("pi", "tr", 1),
            "status": "succeeded",
        }
    }

    /// Where a release is a refund, it takes the whole hold to refund a charge in full.
    fn is_fully_refunded(self, charge: &Charge) -> bool {
        let refundable = if self.objects.version.shows_release_as_refund() {
            self.objects.intent.amount
        } else {
            charge.amount_captured
        };
        charge.amount_refunded > 0 && charge.amount_refunded == refundable
    }

    fn receipt_url(self) -> String {
        let token = &self.objects.customer.receipt_token;
        format!("https://pay.stripe.com/receipts/payment/{token}")
    }

    fn billing_details(self) -> Json<'a> {
        let customer = &self.objects.customer;
        object! {
            "address": customer.address(),
            "email": &customer.email,
            "name": &customer.name,
            "phone": &customer.phone,
            "tax_id": only_if(self.version >= ApiVersion::Basil, Null),
        }
    }

    fn approved_outcome(self) -> Json<'a> {
        object! {
            "advice_code": Null,
            "network_advice_code": Null,
            "network_decline_code": Null,
            "network_status": "approved_by_network",
            "reason": Null,
            "risk_level": "normal",
            "risk_score": self.objects.customer.risk_score,
            "seller_message": "Payment complete.",
            "type": "authorized",
        }
    }

    fn declined_outcome(self) -> Json<'a> {
        object! {
            "advice_code": "try_again_later",
            "network_advice_code": Null,
            "network_decline_code": "51",
            "network_status": "declined_by_network",
            "reason": "insufficient_funds",
            "risk_level": "normal",
            "risk_score": self.objects.customer.risk_score,
            "seller_message": "The bank declined the payment.",
            "type": "issuer_declined",
        }
    }

    fn payment_method_details(self, charge: &Charge) -> Json<'a> {
        if charge.bank_debit {
            object! { "sepa_debit": self.debit_details(charge), "type": "sepa_debit" }
        } else {
            object! { "card": self.card_details(charge), "type": "card" }
        }
    }

    fn debit_details(self, charge: &Charge) -> Json<'a> {
        let customer = &self.objects.customer;
        object! {
            "bank_code": "37040044",
            "branch_code": Null,
            "country": customer.town.country,
            "fingerprint": &customer.fingerprint,
            "last4": "3000",
            "mandate": charge.payment_method.replacen("pm", "mandate", 1),
        }
    }

    fn card_details(self, charge: &Charge) -> Json<'a> {
        let intent = &self.objects.intent;
        let customer = &self.objects.customer;
        let approved = charge.status == "succeeded";
        let authorization_code = approved.then_some(&customer.authorization_code);
        let multicapture = if intent.multicapture {
            "available"
        } else {
            "unavailable"
        };
        let since_2024 = self.version >= ApiVersion::V2024;

        object! {
            "amount_authorized": only_if(since_2024, approved.then_some(intent.amount)),
            "authorization_code": only_if(since_2024, authorization_code),
            "brand": customer.card.brand,
            "checks": object! {
                "address_line1_check": "pass",
                "address_postal_code_check": "pass",
                "cvc_check": "pass",
            },
            "country": customer.town.country,
            "exp_month": customer.exp_month,
            "exp_year": customer.exp_year,
            "extended_authorization": only_if(since_2024, object! { "status": "disabled" }),
            "fingerprint": &customer.fingerprint,
            "funding": "credit",
            "incremental_authorization": only_if(since_2024, object! { "status": "unavailable" }),
            "installments": Null,
            "last4": customer.card.last4,
            "mandate": Null,
            "multicapture": only_if(since_2024, object! { "status": multicapture }),
            "network": customer.card.brand,
            "network_token": only_if(since_2024, object! { "used": false }),
            "network_transaction_id": only_if(since_2024, &customer.network_transaction_id),
            "overcapture": only_if(since_2024, object! {
                "maximum_amount_capturable": intent.amount,
                "status": "unavailable",
            }),
            "regulated_status": only_if(since_2024, "unregulated"),
            "three_d_secure": Null,
            "wallet": Null,
        }
    }
}
