//! Stripe's objects as JSON, in one API version.

use super::objects::{Charge, Dispute, Movement, Objects, Refund, Subject};
use super::version::ApiVersion;
use crate::testkit::provider::json::Json::{self, Null};
use crate::testkit::provider::json::{object, only_if};

/// An embedded list shows only its newest items.
const EMBEDDED_ITEMS: usize = 10;
const DISPUTE_FEE: i64 = 1500;
const WEEK: i64 = 7 * 86_400;
const DECLINE_MESSAGE: &str = "Your card has insufficient funds.";

#[derive(Clone, Copy)]
pub(super) struct Shapes<'a> {
    pub objects: &'a Objects<'a>,
    pub version: ApiVersion,
}

impl<'a> Shapes<'a> {
    pub fn of(self, subject: Subject) -> Json<'a> {
        match subject {
            Subject::Intent => self.intent(),
            Subject::Charge(index) => self.charge(&self.objects.charges[index]),
            Subject::Refund(index) => self.refund(&self.objects.refunds[index]),
            Subject::Dispute(index) => self.dispute(&self.objects.disputes[index]),
            Subject::TransferCharge => self.transfer_charge(),
        }
    }

    fn intent(self) -> Json<'a> {
        let Objects {
            intent,
            customer,
            charges,
            currency,
            ..
        } = self.objects;
        let latest = charges.last();
        let failed =
            latest.filter(|charge| charge.status == "failed" && intent.canceled_at.is_none());
        let capture_method = match intent.manual_capture {
            true => "manual",
            false if self.version >= ApiVersion::V2024 => "automatic_async",
            false => "automatic",
        };
        let url = || format!("/v1/charges?payment_intent={}", intent.id);
        object! {
            "id": &intent.id, "object": "payment_intent", "amount": intent.amount,
            "amount_capturable": intent.capturable, "amount_details": object! { "tip": object! {} },
            "amount_received": intent.received, "application": Null, "application_fee_amount": Null,
            "automatic_payment_methods": object! { "allow_redirects": "always", "enabled": true },
            "canceled_at": intent.canceled_at,
            "cancellation_reason": intent.canceled_at.map(|_| "requested_by_customer"),
            "capture_method": capture_method,
            "charges": self.embedded(charges, url, Self::charge),
            "client_secret": format!("{}_secret_{}", intent.id, customer.client_token),
            "confirmation_method": "automatic", "created": intent.created, "currency": currency,
            "customer": &customer.id, "description": &customer.purchase,
            "invoice": only_if(self.version < ApiVersion::Basil, Null),
            "last_payment_error": failed.map(|charge| object! {
                "charge": &charge.id, "code": failure_code(charge), "decline_code": "insufficient_funds",
                "doc_url": "https://stripe.com/docs/error-codes/card-declined",
                "message": DECLINE_MESSAGE, "type": "card_error",
            }),
            "latest_charge": only_if(!self.version.embeds_lists(), latest.map(|charge| &charge.id)),
            "livemode": false, "metadata": self.metadata(), "next_action": Null, "on_behalf_of": Null,
            "payment_method": latest.filter(|_| failed.is_none()).map(|charge| &charge.payment_method),
            "payment_method_configuration_details": Null,
            "payment_method_options": object! {
                "card": object! {
                    "installments": Null, "mandate_options": Null, "network": Null,
                    "request_multicapture": only_if(intent.multicapture, "if_available"),
                    "request_three_d_secure": "automatic",
                },
                "link": object! { "persistent_token": Null },
                "sepa_debit": object! {},
            },
            "payment_method_types": vec!["card".into(), "link".into(), "sepa_debit".into()],
            "processing": Null, "receipt_email": &customer.email, "review": Null,
            "setup_future_usage": Null, "shipping": customer.shipping(), "source": Null,
            "statement_descriptor": Null, "statement_descriptor_suffix": Null, "status": intent.status,
            "transfer_data": self.transfer_data(), "transfer_group": Null,
        }
    }

    fn charge(self, charge: &'a Charge) -> Json<'a> {
        let Objects {
            intent,
            customer,
            currency,
            refunds,
            disputes,
            ..
        } = self.objects;
        let (failed, paid) = (charge.status == "failed", charge.status == "succeeded");
        let refundable = match self.objects.version.shows_release_as_refund() {
            true => intent.amount,
            false => charge.amount_captured,
        };
        let url = || format!("/v1/charges/{}/refunds", charge.id);
        let receipt = || {
            format!(
                "https://pay.stripe.com/receipts/payment/{}",
                customer.receipt_token
            )
        };
        object! {
            "id": &charge.id, "object": "charge", "amount": intent.amount,
            "amount_captured": only_if(self.version.has_amount_captured(), charge.amount_captured),
            "amount_refunded": charge.amount_refunded, "application": Null, "application_fee": Null,
            "application_fee_amount": Null, "balance_transaction": charge.balance_transaction.as_ref(),
            "billing_details": object! {
                "address": customer.address(), "email": &customer.email, "name": &customer.name,
                "phone": &customer.phone, "tax_id": only_if(self.version >= ApiVersion::Basil, Null),
            },
            "calculated_statement_descriptor": "HOOKLEDGER TEST SHOP", "captured": charge.captured,
            "created": charge.created, "currency": currency, "customer": &customer.id,
            "description": &customer.purchase, "destination": Null, "dispute": Null,
            "disputed": paid && !disputes.is_empty(), "failure_balance_transaction": Null,
            "failure_code": failed.then(|| failure_code(charge)),
            "failure_message": failed.then_some(DECLINE_MESSAGE), "fraud_details": object! {},
            "invoice": only_if(self.version < ApiVersion::Basil, Null),
            "livemode": false, "metadata": self.metadata(), "on_behalf_of": Null, "order": Null,
            "outcome": object! {
                "advice_code": failed.then_some("try_again_later"), "network_advice_code": Null,
                "network_decline_code": failed.then_some("51"),
                "network_status": if failed { "declined_by_network" } else { "approved_by_network" },
                "reason": failed.then_some("insufficient_funds"), "risk_level": "normal",
                "risk_score": customer.risk_score,
                "seller_message": if failed { "The bank declined the payment." } else { "Payment complete." },
                "type": if failed { "issuer_declined" } else { "authorized" },
            },
            "paid": paid, "payment_intent": &intent.id, "payment_method": &charge.payment_method,
            "payment_method_details": self.payment_method_details(charge), "radar_options": object! {},
            "receipt_email": &customer.email, "receipt_number": Null, "receipt_url": paid.then(receipt),
            "refunded": charge.amount_refunded > 0 && charge.amount_refunded == refundable,
            "refunds": self.embedded(if paid { refunds } else { &[] }, url, Self::refund),
            "review": Null, "shipping": customer.shipping(), "source": Null, "source_transfer": Null,
            "statement_descriptor": Null, "statement_descriptor_suffix": Null, "status": charge.status,
            "transfer_data": self.transfer_data(), "transfer_group": Null,
        }
    }

    fn transfer_data(self) -> Option<Json<'a>> {
        self.objects
            .destination()
            .map(|account| object! { "amount": Null, "destination": account })
    }

    fn transfer_charge(self) -> Json<'a> {
        let Objects {
            intent,
            currency,
            now,
            ..
        } = self.objects;
        object! {
            "id": self.objects.transfer_charge_id(), "object": "charge", "amount": intent.amount,
            "amount_captured": only_if(self.version.has_amount_captured(), intent.amount),
            "amount_refunded": 0_i64, "captured": true, "created": *now, "currency": currency,
            "disputed": false, "livemode": false, "metadata": object! {}, "paid": true, "payment_intent": Null,
            "payment_method_details": object! { "stripe_account": object! {}, "type": "stripe_account" },
            "refunded": false, "source_transfer": intent.id.replacen("pi", "tr", 1), "status": "succeeded",
        }
    }

    fn payment_method_details(self, charge: &Charge) -> Json<'a> {
        let Objects {
            intent, customer, ..
        } = self.objects;
        if charge.bank_debit {
            let debit = object! {
                "bank_code": "37040044", "branch_code": Null, "country": customer.country,
                "fingerprint": &customer.fingerprint, "last4": "3000",
                "mandate": charge.payment_method.replacen("pm", "mandate", 1),
            };
            return object! { "sepa_debit": debit, "type": "sepa_debit" };
        }
        let approved = charge.status == "succeeded";
        let recent = |value: Json<'a>| only_if(self.version >= ApiVersion::V2024, value);
        let multicapture = if intent.multicapture {
            "available"
        } else {
            "unavailable"
        };
        let card = object! {
            "amount_authorized": recent(approved.then_some(intent.amount).into()),
            "authorization_code": recent(approved.then_some(&customer.authorization_code).into()),
            "brand": customer.brand,
            "checks": object! {
                "address_line1_check": "pass", "address_postal_code_check": "pass", "cvc_check": "pass",
            },
            "country": customer.country, "exp_month": customer.exp_month, "exp_year": customer.exp_year,
            "extended_authorization": recent(object! { "status": "disabled" }),
            "fingerprint": &customer.fingerprint, "funding": "credit",
            "incremental_authorization": recent(object! { "status": "unavailable" }),
            "installments": Null, "last4": customer.last4, "mandate": Null,
            "multicapture": recent(object! { "status": multicapture }), "network": customer.brand,
            "network_token": recent(object! { "used": false }),
            "network_transaction_id": recent((&customer.network_transaction_id).into()),
            "overcapture": recent(object! {
                "maximum_amount_capturable": intent.amount, "status": "unavailable",
            }),
            "regulated_status": recent("unregulated".into()), "three_d_secure": Null, "wallet": Null,
        };
        object! { "card": card, "type": "card" }
    }

    fn refund(self, refund: &'a Refund) -> Json<'a> {
        let failed = refund.failure.is_some();
        // The rest of a partial capture is taken back from the balance. A void never reached it.
        let release =
            || (self.objects.intent.received > 0).then(|| refund.id.replacen("re", "txn", 1));
        let transaction = refund
            .balance_transaction
            .clone()
            .or_else(release)
            .filter(|_| !refund.is_held);
        let status = match (failed, refund.is_held) {
            (true, _) => "failed",
            (false, true) => "pending",
            (false, false) => "succeeded",
        };
        object! {
            "id": &refund.id, "object": "refund", "amount": refund.amount,
            "balance_transaction": transaction, "charge": self.charge_id(),
            "created": refund.created, "currency": &self.objects.currency,
            "failure_balance_transaction": only_if(failed, refund.failure.as_ref()),
            "failure_reason": only_if(failed, "expired_or_canceled_card"), "metadata": object! {},
            "payment_intent": self.intent_id(), "reason": Null, "receipt_number": Null,
            "source_transfer_reversal": Null, "status": status,
            "pending_reason": only_if(refund.is_held, "insufficient_funds"),
            "transfer_reversal": Null,
        }
    }

    fn dispute(self, dispute: &'a Dispute) -> Json<'a> {
        let customer = &self.objects.customer;
        let answered = dispute.status == "won";
        let movements = dispute
            .movements
            .iter()
            .map(|movement| self.movement(dispute, movement));
        object! {
            "id": &dispute.id, "object": "dispute", "amount": dispute.amount,
            "balance_transaction": dispute.movements.first().map(|movement| &movement.id),
            "balance_transactions": movements.collect::<Vec<_>>(), "charge": self.charge_id(),
            "created": dispute.created, "currency": &self.objects.currency,
            "evidence": object! {
                "access_activity_log": Null, "billing_address": &customer.postal_code,
                "cancellation_policy": Null, "cancellation_policy_disclosure": Null,
                "cancellation_rebuttal": Null, "customer_communication": Null,
                "customer_email_address": &customer.email, "customer_name": &customer.name,
                "customer_purchase_ip": Null, "customer_signature": Null,
                "duplicate_charge_documentation": Null, "duplicate_charge_explanation": Null,
                "duplicate_charge_id": Null, "product_description": &customer.purchase, "receipt": Null,
                "refund_policy": Null, "refund_policy_disclosure": Null, "refund_refusal_explanation": Null,
                "service_date": Null, "service_documentation": Null, "shipping_address": Null,
                "shipping_carrier": Null, "shipping_date": Null, "shipping_documentation": Null,
                "shipping_tracking_number": Null, "uncategorized_file": Null, "uncategorized_text": Null,
            },
            "evidence_details": object! {
                "due_by": dispute.created + WEEK, "has_evidence": answered, "past_due": false,
                "submission_count": i64::from(answered),
            },
            "is_charge_refundable": dispute.status.starts_with("warning") || answered, "livemode": false,
            "metadata": object! {}, "payment_intent": self.intent_id(), "reason": "product_not_received",
            "status": dispute.status,
        }
    }

    fn movement(self, dispute: &'a Dispute, movement: &'a Movement) -> Json<'a> {
        let (amount, currency) = self.objects.settled(movement.amount);
        let (fee, category, what) = match amount < 0 {
            true => (DISPUTE_FEE, "dispute", "withdrawal"),
            false => (0, "dispute_reversal", "reversal"),
        };
        let fee_detail = (fee > 0).then(|| {
            object! {
                "amount": fee, "application": Null, "currency": currency, "description": "Dispute fee",
                "type": "stripe_fee",
            }
        });
        object! {
            "id": &movement.id, "object": "balance_transaction", "amount": amount,
            "available_on": movement.created + WEEK, "created": movement.created, "currency": currency,
            "description": format!("Chargeback {what} for {}", self.charge_id()), "exchange_rate": Null,
            "fee": fee, "fee_details": Vec::from_iter(fee_detail), "net": amount - fee,
            "reporting_category": category, "source": &dispute.id, "status": "pending", "type": "adjustment",
        }
    }

    fn embedded<T>(
        self,
        items: &'a [T],
        url: impl FnOnce() -> String,
        shape: fn(Self, &'a T) -> Json<'a>,
    ) -> Json<'a> {
        if !self.version.embeds_lists() {
            return Json::Absent;
        }
        let newest: Vec<_> = items
            .iter()
            .rev()
            .take(EMBEDDED_ITEMS)
            .map(|item| shape(self, item))
            .collect();
        object! {
            "object": "list", "data": newest, "has_more": items.len() > EMBEDDED_ITEMS,
            "total_count": items.len() as i64, "url": url(),
        }
    }

    fn metadata(self) -> Json<'a> {
        let Objects {
            story, customer, ..
        } = self.objects;
        object! { "order_id": &story.reference, "cart_token": &customer.cart, "sales_channel": "online_store" }
    }

    fn intent_id(self) -> Json<'a> {
        only_if(
            self.version.names_the_intent_everywhere(),
            &self.objects.intent.id,
        )
    }

    fn charge_id(self) -> &'a str {
        &self
            .objects
            .charges
            .last()
            .expect("refunds and disputes follow a charge")
            .id
    }
}

fn failure_code(charge: &Charge) -> &'static str {
    if charge.bank_debit {
        "insufficient_funds"
    } else {
        "card_declined"
    }
}
