//! Writes the completed Checkout Session that began a subscription.

use super::writer::{BillingWriter, empty_list};
use crate::testkit::provider::stand_ins::stripe::json::Json::{self, Null};
use crate::testkit::provider::stand_ins::stripe::json::object;
use crate::testkit::provider::story::DAY_SECONDS;

impl<'a> BillingWriter<'a> {
    pub(super) fn checkout_session(self) -> Json<'a> {
        let objects = self.objects;
        let customer = &objects.customer;
        let first_invoice = &objects.invoices[0];
        let total = objects.units(first_invoice.total);
        let created = objects.life.began_at();
        object! {
            "id": objects.session_id(),
            "object": "checkout.session",
            "after_expiration": Null,
            "allow_promotion_codes": Null,
            "amount_subtotal": total,
            "amount_total": total,
            "automatic_tax": object! { "enabled": false, "liability": Null, "status": Null },
            "billing_address_collection": Null,
            "cancel_url": "https://example.com/pricing",
            "client_reference_id": &objects.life.reference,
            "consent": Null,
            "consent_collection": Null,
            "created": created,
            "currency": &objects.currency,
            "custom_fields": empty_list(),
            "customer": &customer.id,
            "customer_creation": "always",
            "customer_details": object! {
                "address": customer.address(),
                "email": &customer.email,
                "name": &customer.name,
                "phone": Null,
                "tax_exempt": "none",
                "tax_ids": empty_list(),
            },
            "customer_email": Null,
            "expires_at": created + DAY_SECONDS,
            "invoice": objects.invoice_id(first_invoice),
            "invoice_creation": Null,
            "livemode": false,
            "locale": Null,
            "metadata": object! {},
            "mode": "subscription",
            "payment_intent": Null,
            "payment_link": Null,
            "payment_method_collection": "if_required",
            "payment_method_types": vec![Json::from("card")],
            "payment_status": "paid",
            "recovered_from": Null,
            "setup_intent": Null,
            "shipping_options": empty_list(),
            "status": "complete",
            "subscription": &objects.subscription_id,
            "success_url": "https://example.com/welcome",
            "total_details": object! {
                "amount_discount": 0_i64,
                "amount_shipping": 0_i64,
                "amount_tax": 0_i64,
            },
            "url": Null,
        }
    }
}
