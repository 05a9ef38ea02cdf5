//! Writes an Invoice, and the Invoice Payment that joins it to its PaymentIntent.

use super::objects::payment_status_word;
use super::writer::{BillingWriter, empty_list};
use crate::testkit::provider::life::{Invoice, InvoiceReason, InvoiceStatus};
use crate::testkit::provider::stand_ins::stripe::json::Json::{self, Null};
use crate::testkit::provider::stand_ins::stripe::json::{object, only_if};
use crate::testkit::provider::stand_ins::stripe::version::ApiVersion;
use crate::testkit::provider::story::DAY_SECONDS;

const RETRY_SECONDS: i64 = 3 * DAY_SECONDS;

impl<'a> BillingWriter<'a> {
    /// Without an `id`, it is the preview of an upcoming invoice.
    pub(super) fn invoice(self, invoice: &Invoice, id: Option<String>) -> Json<'a> {
        let objects = self.objects;
        let customer = &objects.customer;
        let total = objects.units(invoice.total);
        let amount_paid = objects.units(invoice.amount_paid());
        let is_issued = invoice.status != InvoiceStatus::Draft;
        let issued_at = is_issued.then_some(invoice.issued_at);
        let has_payment = is_issued && total > 0;
        let intent_id = has_payment.then(|| objects.payment_id(invoice, "pi"));
        let page = id.as_ref().filter(|_| is_issued).map(|id| self.page(id));
        let has_details = self.version >= ApiVersion::V2024;
        let billing_reason = match id {
            Some(_) => billing_reason(invoice),
            None => "upcoming",
        };

        object! {
            "id": only_if(id.is_some(), id.clone()),
            "object": "invoice",
            "account_country": "US",
            "account_name": "Hookledger Test Shop",
            "account_tax_ids": Null,
            "amount_due": total,
            "amount_overpaid": self.since_basil(0_i64),
            "amount_paid": amount_paid,
            "amount_remaining": total - amount_paid,
            "amount_shipping": 0_i64,
            "application": Null,
            "attempt_count": invoice.attempts as i64,
            "attempted": invoice.attempts > 0 || invoice.is_paid(),
            "auto_advance": invoice.closed_at.is_none(),
            "automatic_tax": object! { "enabled": false, "liability": Null, "status": Null },
            "billing_reason": billing_reason,
            "charge": self.until_basil(objects.latest_charge_id(invoice)),
            "collection_method": "charge_automatically",
            "created": invoice.period.start,
            "currency": &objects.currency,
            "custom_fields": Null,
            "customer": &customer.id,
            "customer_address": customer.address(),
            "customer_email": &customer.email,
            "customer_name": &customer.name,
            "customer_phone": &customer.phone,
            "customer_shipping": Null,
            "customer_tax_exempt": "none",
            "customer_tax_ids": empty_list(),
            "default_payment_method": Null,
            "default_source": Null,
            "default_tax_rates": empty_list(),
            "description": Null,
            "discounts": empty_list(),
            "due_date": Null,
            "effective_at": issued_at,
            "ending_balance": is_issued.then_some(0_i64),
            "footer": Null,
            "from_invoice": Null,
            "hosted_invoice_url": page.clone(),
            "invoice_pdf": page.map(|page| page + "/pdf"),
            "issuer": object! { "type": "self" },
            "last_finalization_error": Null,
            "latest_revision": Null,
            "lines": self.lines(invoice, id.as_deref()),
            "livemode": false,
            "metadata": object! {},
            "next_payment_attempt": next_attempt(invoice),
            "number": is_issued.then(|| self.number(invoice)),
            "on_behalf_of": Null,
            "paid": self.until_basil(invoice.is_paid()),
            "paid_out_of_band": self.until_basil(false),
            "parent": self.since_basil(self.parent()),
            "payment_intent": self.until_basil(intent_id),
            "payment_settings": object! {
                "default_mandate": Null,
                "payment_method_options": Null,
                "payment_method_types": Null,
            },
            // These two look back, and are not the period that is paid for.
            "period_end": invoice.period.start,
            "period_start": self.previous_period_start(invoice),
            "post_payment_credit_notes_amount": 0_i64,
            "pre_payment_credit_notes_amount": 0_i64,
            "receipt_number": Null,
            "rendering": Null,
            "shipping_cost": Null,
            "shipping_details": Null,
            "starting_balance": 0_i64,
            "statement_descriptor": Null,
            "status": invoice.status.as_str(),
            "status_transitions": object! {
                "finalized_at": issued_at,
                "marked_uncollectible_at": closed_as(invoice, InvoiceStatus::Uncollectible),
                "paid_at": invoice.paid_at(),
                "voided_at": closed_as(invoice, InvoiceStatus::Void),
            },
            "subscription": self.until_basil(&objects.subscription_id),
            "subscription_details": self.until_basil(only_if(has_details, object! {
                "metadata": self.metadata(),
            })),
            "subtotal": total,
            "subtotal_excluding_tax": total,
            "tax": self.until_basil(Null),
            "test_clock": Null,
            "total": total,
            "total_discount_amounts": empty_list(),
            "total_excluding_tax": total,
            "total_tax_amounts": self.until_basil(empty_list()),
            "total_taxes": self.since_basil(empty_list()),
            "webhooks_delivered_at": is_issued.then_some(invoice.period.start),
        }
    }

    pub(super) fn invoice_payment(self, invoice: &Invoice) -> Json<'a> {
        let objects = self.objects;
        let total = objects.units(invoice.total);
        object! {
            "id": objects.payment_id(invoice, "inpay"),
            "object": "invoice_payment",
            "amount_paid": invoice.is_paid().then_some(total),
            "amount_requested": total,
            "created": invoice.issued_at,
            "currency": &objects.currency,
            "invoice": objects.invoice_id(invoice),
            "is_default": true,
            "livemode": false,
            "payment": object! {
                "payment_intent": objects.payment_id(invoice, "pi"),
                "type": "payment_intent",
            },
            "status": payment_status_word(invoice),
            "status_transitions": object! {
                "canceled_at": closed_as(invoice, InvoiceStatus::Void),
                "paid_at": invoice.paid_at(),
            },
        }
    }

    fn parent(self) -> Json<'a> {
        object! {
            "quote_details": Null,
            "subscription_details": object! {
                "metadata": self.metadata(),
                "subscription": &self.objects.subscription_id,
            },
            "type": "subscription_details",
        }
    }

    fn number(self, invoice: &Invoice) -> String {
        let prefix = self.objects.customer.cart[..8].to_uppercase();
        format!("{prefix}-{:04}", invoice.serial())
    }

    fn page(self, id: &str) -> String {
        let token = &self.objects.customer.receipt_token;
        format!("https://invoice.stripe.com/i/{id}/test_{token}")
    }

    fn previous_period_start(self, invoice: &Invoice) -> i64 {
        match invoice.reason {
            InvoiceReason::Renewal => self.objects.invoices[invoice.position - 1].period.start,
            _ => invoice.period.start,
        }
    }
}

fn billing_reason(invoice: &Invoice) -> &'static str {
    match invoice.reason {
        InvoiceReason::Trial | InvoiceReason::FirstPeriod => "subscription_create",
        InvoiceReason::Renewal => "subscription_cycle",
        InvoiceReason::Restart | InvoiceReason::Upgrade { .. } => "subscription_update",
    }
}

/// Stripe does not retry a subscription's first invoice.
fn next_attempt(invoice: &Invoice) -> Option<i64> {
    let is_retried = invoice.position > 0 && invoice.closed_at.is_none();
    is_retried.then(|| invoice.issued_at + invoice.attempts as i64 * RETRY_SECONDS)
}

fn closed_as(invoice: &Invoice, status: InvoiceStatus) -> Option<i64> {
    invoice.closed_at.filter(|_| invoice.status == status)
}
