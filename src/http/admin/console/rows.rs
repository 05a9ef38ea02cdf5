//! How each kind of row looks in a table.

use maud::{Markup, html};

use super::parts::{
    Row, account, badge, code, event_link, link, maybe, money, payment_link, text, time, url,
};
use super::visit::Visit;
use crate::services::browse::conflicts::Conflict;
use crate::services::browse::dead_letters::{self, Cause, DeadLetter};
use crate::services::browse::deliveries::{Delivery, DeliveryAttempt, Destination};
use crate::services::browse::events::Event;
use crate::services::browse::ledger::{Balance, Transfer};
use crate::services::browse::mismatches::Mismatch;
use crate::services::browse::operations::{Coverage, KeyUse, RecordedAction, Refusal};
use crate::services::browse::payments::Payment;
use crate::services::derive::correction::{NewMessage, NewTransfer};
use crate::services::explain::{Difference, figures};
use crate::services::recovery::Action;
use crate::services::status::Replica;

macro_rules! rows {
    ($($kind:ty, $none:literal, |$row:ident, $visit:pat_param| { $($heading:literal => $cell:expr),+ $(,)? })+) => {$(
        impl Row for $kind {
            const HEADINGS: &'static [&'static str] = &[$($heading),+];
            const NONE: &'static str = $none;

            fn cells(&self, $visit: &Visit) -> Vec<Markup> {
                let $row = self;
                vec![$($cell),+]
            }
        }
    )+};
}

pub fn amount_of(payment: &Payment, amount: i64) -> Markup {
    html! { @if amount != 0 { (money(amount, payment.currency.as_deref())) } }
}

fn optional_code(value: &Option<String>) -> Markup {
    code(value.as_deref().unwrap_or_default())
}

rows! {
    Event, "No events match.", |e, _| {
        "Event" => event_link(e.id),
        "Received (UTC)" => time(e.received_at),
        "Type" => maybe(&e.event_type),
        "Status" => badge(&e.status),
        "Result" => text(e.result()),
        "Payment" => payment_link(&e.payment_id),
    }
    Payment, "No payments match.", |p, _| {
        "Payment" => link(format!("/payments/{}", p.id), code(&p.payment_id)),
        "Order" => maybe(&p.reference),
        "Status" => badge(&p.status),
        ">Captured" => amount_of(p, p.captured),
        ">Refunded" => amount_of(p, p.refunded),
        ">Disputed" => amount_of(p, p.disputed),
        "Account" => account(&p.provider, &p.account, &p.mode),
    }
    Transfer, "No money has moved.", |t, _| {
        "Effective (UTC)" => time(t.effective_at),
        "Kind" => text(t.kind.replace('_', " ")),
        ">Amount" => money(t.amount, Some(&t.currency)),
        "Debit" => code(&t.debit_account),
        "Credit" => code(&t.credit_account),
        "Event" => event_link(t.inbox_id),
    }
    Cause, "There are no dead letters.", |c, visit| {
        "Reason" => link(url("/dead-letters", &[("reason", &c.reason), ("event_type", c.event_type.as_deref().unwrap_or_default())]), c.reason.replace('_', " ")),
        "Type" => maybe(&c.event_type),
        ">Events" => text(c.count),
        "Oldest (UTC)" => time(c.oldest_at),
        "For example" => maybe(&c.example),
        ">" => visit.button("Replay these", Action::ReplayMatching {
            filter: dead_letters::Filter { reason: c.reason.parse().ok(), event_type: c.event_type.clone(), ..Default::default() },
        }),
    }
    DeadLetter, "No dead letters match.", |d, visit| {
        "Event" => event_link(d.inbox_id),
        "Failed (UTC)" => time(d.failed_at),
        "Type" => maybe(&d.event_type),
        "Error" => maybe(&d.last_error),
        ">Attempts" => text(d.attempts),
        "Payment" => html! {
            @if d.payment_id.is_some() { (payment_link(&d.payment_id)) } @else { (maybe(&d.subject)) }
            @if let Some(status) = &d.payment_status { " " (badge(status)) }
        },
        ">" => visit.button("Replay", Action::Replay { event: d.inbox_id }),
    }
    Conflict, "No conflicts match.", |c, _| {
        "Conflict" => link(format!("/conflicts/{}", c.id), c.id),
        "Received (UTC)" => time(c.received_at),
        "Type" => maybe(&c.event_type),
        "Event" => event_link(c.inbox_id),
        "Payment" => payment_link(&c.payment_id),
        "Resolution" => badge(c.resolution.as_deref().unwrap_or("open")),
    }
    Difference, "The bodies cannot be compared field by field.", |d, _| {
        "Field" => code(&d.field),
        "First" => html! { del { (optional_code(&d.first)) } },
        "Other" => html! { ins { (optional_code(&d.other)) } },
    }
    Mismatch, "No mismatches match.", |m, visit| {
        "Found (UTC)" => time(m.found_at),
        "Kind" => text(m.kind.replace('_', " ")),
        "Payment" => payment_link(&Some(m.payment_id.clone())),
        "Ours" => text(figures(&m.ours)),
        "Theirs" => text(figures(&m.theirs)),
        ">" => m.resolution.as_deref().map_or_else(|| visit.button("Close", Action::CloseMismatch { mismatch: m.id }), badge),
    }
    Delivery, "No deliveries.", |d, _| {
        "Delivery" => link(format!("/deliveries/{}", d.id), d.id),
        "Created (UTC)" => time(d.created_at),
        "To" => text(&d.destination),
        "Message" => text(&d.kind),
        "Status" => badge(&d.status),
        ">Attempts" => text(d.attempts),
        "Last error" => maybe(&d.last_error),
        "Payment" => payment_link(&d.payment_id),
    }
    DeliveryAttempt, "No attempts yet.", |a, _| {
        "Attempt" => text(a.attempt),
        "Sent (UTC)" => time(a.sent_at),
        ">Took" => text(format!("{} ms", a.duration_ms)),
        "Result" => text(a.error.clone().or(a.http_status.map(|status| format!("answered {status}"))).unwrap_or_default()),
        "Answer" => optional_code(&a.answer),
    }
    Destination, "No destination is configured.", |d, visit| {
        "Destination" => link(url("/deliveries", &[("destination", &d.name)]), &d.name),
        "State" => match (&d.paused, d.failures) {
            (Some(reason), _) => html! { (badge("paused")) " " (reason) },
            (None, _) if d.has_sender == Some(false) => html! { (badge("waiting")) " no replica sends to it" },
            (None, 0) => badge("ok"),
            (None, failures) => html! { (badge("failing")) " " (failures) " in a row" },
        },
        ">Pending" => text(d.pending),
        ">Failed" => text(d.failed),
        "Oldest pending (UTC)" => time(d.oldest_pending_at),
        ">" => html! {
            @let destination = d.name.clone();
            @if d.failed > 0 {
                @let filter = crate::services::browse::deliveries::Filter { destination: Some(d.name.clone()), failed: true, ..Default::default() };
                (visit.button("Retry failed", Action::RetryDeliveries { filter }))
            }
            @if d.has_sender == Some(false) { (visit.button("Forget", Action::ForgetDestination { destination: d.name.clone() })) }
            @if d.paused.is_some() { (visit.button("Resume", Action::Resume { destination })) } @else { (visit.button("Pause", Action::Pause { destination })) }
        },
    }
    Replica, "No replica is running.", |r, _| {
        "Replica" => code(&r.name),
        "Role" => text(r.role.into_str()),
        "Version" => text(&r.version),
        "Loops" => html! {
            @if r.stalled.is_empty() { (badge("ok")) } @else { (badge("failing")) " " (r.stalled_names()) }
        },
        "Configured (UTC)" => time(r.configured_at),
    }
    Refusal, "No request was refused in the last week.", |r, _| {
        "Last (UTC)" => time(r.last_at),
        "Endpoint" => text(&r.endpoint),
        "Cause" => text(r.cause.replace('_', " ")),
        ">In that hour" => text(r.count),
        "Detail" => text(&r.detail),
    }
    RecordedAction, "No operator has done anything yet.", |a, _| {
        "When (UTC)" => time(a.done_at),
        "Who" => html! { (a.actor) " " (badge(&a.via)) },
        "What" => text(a.what()),
        "Why" => maybe(&a.reason),
        "Result" => text(a.result.as_deref().unwrap_or("running, or cut off")),
    }
    KeyUse, "No keys.", |k, _| {
        "Endpoint" => link(url("/events", &[("endpoint", &k.endpoint)]), &k.endpoint),
        "Key" => code(&k.key_id),
        "Last used (UTC)" => if k.last_used_at.is_some() { time(k.last_used_at) } else { text("never") },
        "Ends" => if k.is_unloaded() { badge("not loaded here") } else { time(k.until) },
    }
    Coverage, "No account has been reconciled.", |c, _| {
        "Account" => account(&c.provider, &c.account, &c.mode),
        "Complete until (UTC)" => time(c.complete_until),
        "Stopped by" => maybe(&c.last_error),
    }
    &[Balance], "Nothing is booked yet.", |b, _| {
        "Account" => account(&b[0].provider, &b[0].account, &b[0].mode),
        ">Sales" => balance(b, "sales", -1),
        ">Refunds" => balance(b, "refunds", 1),
        ">Disputes" => balance(b, "disputes", 1),
        ">Net, before fees" => html! { strong { (balance(b, "provider_balance", 1)) } },
    }
    NewTransfer, "No money moves.", |t, _| {
        "Transfer" => text(t.kind.replace('_', " ")),
        ">Amount" => money(t.amount, Some(t.currency)),
        "Payment" => code(&t.payment_id),
    }
    NewMessage, "Your app is told nothing.", |m, _| {
        "Message" => text(&m.kind),
        "Payment" => optional_code(&m.payment_id),
    }
}

/// One ledger account among the balances of one account and currency.
fn balance(balances: &[Balance], ledger_account: &str, sign: i64) -> Markup {
    let found = balances
        .iter()
        .find(|balance| balance.ledger_account == ledger_account);
    money(
        found.map_or(0, |found| sign * found.balance),
        Some(&balances[0].currency),
    )
}
