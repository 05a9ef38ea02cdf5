//! A subscription, its invoices, and their orders and payments.

use serde_json::{Value, json};

use crate::testkit::provider::life::{
    Change, INCOMPLETE_SECONDS, Invoice, InvoiceStatus, Life, SubscriptionStatus as Status, Tier,
    Try,
};
use crate::testkit::provider::stand_ins::common::{as_uuid, instant, utc};
use crate::testkit::provider::stand_ins::square::LOCATIONS;
use crate::testkit::provider::story::DAY_SECONDS;

const TIME_ZONE: &str = "UTC";

pub fn subscription_id(life: &Life) -> String {
    as_uuid(&life.id("subscription", 0))
}

pub fn customer_id(life: &Life) -> String {
    life.customers_id("customer").to_uppercase()
}

pub fn plan_variation_id(life: &Life, tier: Tier) -> String {
    life.price_id(tier).to_uppercase()
}

pub fn invoice_id(life: &Life, invoice: &Invoice) -> String {
    format!("inv:0-{}", life.id("invoice", invoice.position))
}

pub fn payment_id(life: &Life, tried: &Try) -> String {
    life.id("payment", tried.position)
}

pub fn location_id(life: &Life) -> &'static str {
    LOCATIONS[life.seed as usize % LOCATIONS.len()]
}

fn order_id(life: &Life, invoice: &Invoice) -> String {
    life.id("order", invoice.position)
}

pub fn status_word(status: Status) -> &'static str {
    match status {
        Status::Incomplete => "PENDING",
        Status::Trialing | Status::Active | Status::PastDue => "ACTIVE",
        Status::Unpaid => "DEACTIVATED",
        Status::Paused => "PAUSED",
        Status::Canceled => "CANCELED",
        Status::Expired => "COMPLETED",
    }
}

/// The subscription as it stands at the end of `life`, which may be the first steps of a longer one.
pub fn subscription(life: &Life) -> Value {
    let subscription = life.final_state().subscription;
    let starts_at = match life.steps[0].change {
        Change::Wait => life.began_at() + INCOMPLETE_SECONDS,
        _ => life.began_at(),
    };
    // Only the seller's own changes raise the version, so two states can share one.
    let is_sellers = |change| matches!(change, Change::ScheduleCancel | Change::WithdrawCancel);
    let edits = life.steps.iter().filter(|step| is_sellers(step.change));

    let mut body = json!({
        "id": subscription_id(life),
        "location_id": location_id(life),
        "plan_variation_id": plan_variation_id(life, subscription.item.tier),
        "customer_id": customer_id(life),
        "start_date": date(starts_at),
        "status": status_word(subscription.status),
        "version": life.began_at() * 1000 + edits.count() as i64,
        "created_at": utc(life.began_at()),
        "card_id": format!("ccof:{}", life.customers_id("card")),
        "timezone": TIME_ZONE,
        "source": { "name": "Hookledger Test Shop" },
    });
    // Square leaves out what is empty.
    if let Some(end) = subscription.period_end() {
        // It is the period's last day, and the next period begins on the day after.
        body["charged_through_date"] = date(end - DAY_SECONDS).into();
        let invoices = life.invoices();
        let newest_first = invoices.iter().rev();
        body["invoice_ids"] = newest_first
            .map(|billed| invoice_id(life, billed))
            .collect();
    }
    if let Some(at) = subscription.cancel_at {
        body["canceled_date"] = date(at).into();
    }
    body
}

pub fn invoice(life: &Life, invoice: &Invoice, updated_at: i64) -> Value {
    let (status, version) = match invoice.status {
        InvoiceStatus::Draft => ("DRAFT", 0),
        InvoiceStatus::Paid => ("PAID", invoice.attempts + 1),
        _ => ("UNPAID", invoice.attempts + 1),
    };
    let mut body = json!({
        "id": invoice_id(life, invoice),
        "version": version,
        "location_id": location_id(life),
        "order_id": order_id(life, invoice),
        "subscription_id": subscription_id(life),
        "primary_recipient": {
            "customer_id": customer_id(life),
            "given_name": "Test",
            "family_name": "Customer",
            "email_address": life.email(),
        },
        "payment_requests": [{
            "uid": as_uuid(&life.id("request", invoice.position)),
            "request_type": "BALANCE",
            "due_date": date(invoice.period.start),
            "tipping_enabled": false,
            "automatic_payment_source": "CARD_ON_FILE",
            "card_id": format!("ccof:{}", life.customers_id("card")),
            "computed_amount_money": money(life, invoice.total),
            "total_completed_amount_money": money(life, invoice.amount_paid()),
        }],
        "delivery_method": "EMAIL",
        "invoice_number": format!("{:06}", (life.seed % 100_000) * 10 + invoice.serial()),
        "title": invoice.item.tier.name(),
        "status": status,
        "timezone": TIME_ZONE,
        "accepted_payment_methods": {
            "card": true,
            "square_gift_card": false,
            "bank_account": false,
            "buy_now_pay_later": false,
            "cash_app_pay": false,
        },
        "store_payment_method_enabled": false,
        "created_at": utc(invoice.period.start),
        "updated_at": utc(updated_at),
    });
    if !invoice.is_paid() {
        body["next_payment_amount_money"] = money(life, invoice.total);
    }
    body
}

pub fn payment(life: &Life, tried: &Try, status: &str) -> Value {
    let amount = money(life, tried.invoice.total);
    let (card_status, timeline) = match status {
        "APPROVED" => ("AUTHORIZED", json!({ "authorized_at": utc(tried.at) })),
        "COMPLETED" => (
            "CAPTURED",
            json!({ "authorized_at": utc(tried.at), "captured_at": utc(tried.at) }),
        ),
        _ => ("FAILED", json!({})),
    };
    json!({
        "id": payment_id(life, tried),
        "created_at": utc(tried.at),
        "updated_at": utc(tried.at),
        "status": status,
        "amount_money": amount,
        "total_money": amount,
        "approved_money": if status == "FAILED" { money(life, 0) } else { amount.clone() },
        "source_type": "CARD",
        "card_details": {
            "status": card_status,
            "card": {
                "card_brand": "VISA",
                "last_4": "1111",
                "exp_month": 12,
                "exp_year": 2035,
                "fingerprint": format!("sq-1-{}", life.customers_id("fingerprint")),
                "card_type": "CREDIT",
                "prepaid_type": "NOT_PREPAID",
                "bin": "411111",
            },
            "entry_method": "ON_FILE",
            "cvv_status": "CVV_NOT_CHECKED",
            "avs_status": "AVS_ACCEPTED",
            "statement_description": "SQ *HOOKLEDGER TEST SHOP",
            "card_payment_timeline": timeline,
        },
        "location_id": location_id(life),
        "order_id": order_id(life, &tried.invoice),
        "customer_id": customer_id(life),
        "buyer_email_address": life.email(),
        "application_details": { "square_product": "INVOICES" },
    })
}

/// The invoice's order, just after this attempt.
pub fn order(life: &Life, tried: &Try) -> Value {
    let invoice = &tried.invoice;
    let mut order = json!({
        "id": order_id(life, invoice),
        "location_id": location_id(life),
        "customer_id": customer_id(life),
        "state": if invoice.is_paid() { "COMPLETED" } else { "OPEN" },
        "total_money": money(life, invoice.total),
    });
    if invoice.is_paid() {
        let id = payment_id(life, tried);
        order["tenders"] = json!([{ "id": id, "payment_id": id }]);
    }
    order
}

fn money(life: &Life, amount: i64) -> Value {
    json!({ "amount": amount, "currency": life.currency })
}

fn date(at: i64) -> String {
    instant(at).date_naive().to_string()
}
