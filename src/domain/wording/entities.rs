//! The words for a message about a payment, order, subscription, invoice, payout or provider's event.

use url::Url;

use super::Wording;
use super::data::Data;

pub fn describe(message_type: &str, data: &Data, console: Option<&Url>) -> Wording {
    let (subject, change) = message_type.split_once('.').unwrap_or((message_type, ""));
    let (mut wording, id_key) = match subject {
        "payment" => (payment(change, data), "payment_id"),
        "order" => (order(change, data), "reference"),
        "subscription" => (subscription(change, data), "subscription_id"),
        "invoice" => (invoice(change, data), "invoice_id"),
        "payout" => (payout(change, data), "payout_id"),
        provider => (forwarded_event(provider, change, data), "event_id"),
    };

    wording.add("Account", account(data));
    wording.advice = advice(message_type).map(str::to_owned);
    wording.link = console.and_then(|console| search_link(console, subject, id_key, data));
    wording
}

fn payment(change: &str, data: &Data) -> Wording {
    // A message has the totals so far, and not the amount of the one refund or dispute.
    let (headline, amount_key) = match change {
        "captured" => ("Payment captured", Some("captured")),
        "refunded" => ("Payment refunded", Some("refunded")),
        "disputed" => ("Payment disputed", Some("disputed")),
        "authorized" => ("Payment authorized", Some("amount")),
        "failed" => ("Payment failed", Some("amount")),
        "canceled" => ("Payment canceled", Some("amount")),
        "capture_reversed" => ("A payment's capture was reversed", None),
        "refund_reversed" => ("A refund was reversed", None),
        "dispute_reversed" => ("Disputed money came back", None),
        _ => ("Payment updated", None),
    };
    let amount = amount_key.and_then(|key| data.money(key));

    let mut wording = with_amount(headline, amount);
    wording.add("Payment", data.text("payment_id"));
    wording.add("Order", data.text("reference"));
    wording.add("Status", data.words("status"));
    add_totals(&mut wording, data);
    wording.add("Customer", data.text("customer_id"));
    wording.add("Invoice", data.text("invoice_id"));
    wording.add("Subscription", data.text("subscription_id"));
    wording
}

fn order(change: &str, data: &Data) -> Wording {
    let mut wording = match change {
        "paid" => with_amount("Order paid", data.money("captured")),
        "refunded" => with_amount("Order refunded", data.money("refunded")),
        "unpaid" => with_amount("Order no longer paid", data.money("amount")),
        _ => Wording::titled("Order updated"),
    };
    wording.add("Order", data.text("reference"));
    wording.add("Status", data.words("status"));
    add_totals(&mut wording, data);
    wording
}

fn add_totals(wording: &mut Wording, data: &Data) {
    wording.add("Price", data.money("amount"));
    wording.add("Captured in all", data.money_unless_zero("captured"));
    wording.add("Refunded in all", data.money_unless_zero("refunded"));
    wording.add("Disputed in all", data.money_unless_zero("disputed"));
}

fn subscription(change: &str, data: &Data) -> Wording {
    let mut wording = Wording::titled(&format!("Subscription {}", change.replace('_', " ")));
    wording.add("Subscription", data.text("subscription_id"));
    wording.add("Reference", data.text("reference"));
    wording.add("Customer", data.text("customer_id"));
    wording.add("Status", data.words("status"));
    wording.add("Period ends", data.time("current_period_end"));
    wording.add("Trial ends", data.time("trial_end"));
    wording.add("Cancellation", data.time("cancel_at"));
    wording
}

fn invoice(change: &str, data: &Data) -> Wording {
    let headline = format!("Invoice {}", change.replace('_', " "));

    let mut wording = with_amount(&headline, data.money("total"));
    wording.add("Invoice", data.text("invoice_id"));
    wording.add("Customer", data.text("customer_id"));
    wording.add("Subscription", data.text("subscription_id"));
    wording.add("Status", data.words("status"));
    wording.add("Paid", data.money("amount_paid"));
    wording
}

fn payout(change: &str, data: &Data) -> Wording {
    let headline = match change {
        "failed" => "Payout failed",
        "deposited" => "Payout arrived at the bank",
        _ => "Payout sent to the bank",
    };

    let mut wording = with_amount(headline, data.money("amount"));
    wording.add("Payout", data.text("payout_id"));
    wording.add("Due at the bank", data.text("arrival_date"));
    wording
}

fn forwarded_event(provider: &str, event_type: &str, data: &Data) -> Wording {
    let mut wording = Wording::titled(&format!("Event from {provider}: {event_type}"));
    wording.add("Event", data.text("event_id"));
    wording
}

fn with_amount(headline: &str, amount: Option<String>) -> Wording {
    match amount {
        Some(amount) => Wording::titled(&format!("{headline}: {amount}")),
        None => Wording::titled(headline),
    }
}

fn account(data: &Data) -> Option<String> {
    let provider = data.text("provider")?;
    let account = data.text("account")?;
    Some(format!("{provider}, {account}"))
}

fn advice(message_type: &str) -> Option<&'static str> {
    Some(match message_type {
        "payment.disputed" => {
            "Accept or contest the dispute at the provider, before its deadline. Hold back what \
             has not been shipped."
        }
        "payment.capture_reversed" | "order.unpaid" => {
            "Money that had been counted is gone. Hold back what has not been shipped, and find \
             out why."
        }
        "payment.refund_reversed" => {
            "The customer has not got this refund. Find out why at the provider, and refund them \
             another way if it is still owed."
        }
        "subscription.past_due" | "invoice.payment_failed" => {
            "If the provider's own retries fail, ask the customer for another way to pay."
        }
        "payout.failed" => {
            "The money has not reached your bank. Check the bank details at the provider, which \
             may hold further payouts until they are right."
        }
        _ => return None,
    })
}

/// The console's search leads to the page of the one thing that it finds.
fn search_link(console: &Url, subject: &str, id_key: &str, data: &Data) -> Option<Url> {
    let mut query = vec![("q", data.raw(id_key)?)];
    // These can have the ID of their payment.
    if matches!(subject, "subscription" | "invoice" | "payout") {
        query.push(("kind", subject));
    }
    for key in ["provider", "account", "mode"] {
        query.extend(data.raw(key).map(|value| (key, value)));
    }

    let mut link = console.join("/search").ok()?;
    link.query_pairs_mut().extend_pairs(query);
    Some(link)
}
