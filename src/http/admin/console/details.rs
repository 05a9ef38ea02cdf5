//! The pages about one thing.

use axum::extract::Path;
use maud::html;

use super::parts::{
    account, badge, body, code, event_link, facts, link, maybe, money, payment_link, table, text,
    time,
};
use super::rows::amount_of;
use super::visit::{Shown, Visit};
use crate::http::admin::ApiError;
use crate::services::browse::{ConflictDetail, DeliveryDetail, EventDetail, PaymentDetail};
use crate::services::recovery::Action;

fn found<T>(detail: Option<T>, noun: &str, id: i64) -> Result<T, ApiError> {
    detail.ok_or_else(|| ApiError::NotFound(format!("{noun} {id}")))
}

pub async fn event(visit: Visit, Path(id): Path<i64>) -> Shown {
    let EventDetail {
        event,
        body: original,
    } = found(visit.admin.context.event_detail(id).await?, "event", id)?;
    let status = event.status.as_str();
    let is_unapplied =
        event.evidence.is_none() && matches!(status, "processing" | "retrying" | "failed");
    let content = html! {
        @if let Some(error) = event.last_error.as_ref().filter(|_| status != "discarded") { p .notice.bad.sentence { (error) } }
        (facts(vec![
            ("Status", badge(status)),
            ("Type", maybe(&event.event_type)),
            ("Result", html! { @if event.outcome.is_some() || status == "discarded" { (event.result()) } }),
            ("Proves", text(event.proves())),
            ("Payment", payment_link(&event.payment_id)),
            ("Provider's ID", code(&event.event_id)),
            ("Account", account(&event.provider, &event.account, &event.mode)),
            ("Source", text(format!("{} at {}", event.source, event.endpoint))),
            ("Key", code(event.key_id.as_deref().unwrap_or_default())),
            ("API version", maybe(&event.schema_version)),
            ("Occurred (UTC)", time(event.occurred_at)),
            ("Received (UTC)", time(event.received_at)),
            ("Attempts", text(event.attempts)),
        ]))
        div .actions {
            @if matches!(status, "failed" | "retrying") { (visit.button("Replay", Action::Replay { event: id })) }
            @if is_unapplied { (visit.button("Hold", Action::Hold { event: id })) }
            @if status == "held" { (visit.button("Release", Action::Release { event: id })) }
            @if status != "discarded" { (visit.button("Discard", Action::Discard { event: id })) }
            @if original.is_some() && !is_unapplied && status != "held" { (visit.button("Erase the body", Action::EraseEvent { event: id })) }
        }
        h2 { "Body" }
        (body(&original))
    };
    visit.show(&format!("Event {id}"), content)
}

pub async fn payment(visit: Visit, Path(id): Path<i64>) -> Shown {
    let PaymentDetail {
        payment,
        events,
        transfers,
        deliveries,
        mismatches,
    } = found(visit.admin.context.payment_detail(id).await?, "payment", id)?;
    let content = html! {
        (facts(vec![
            ("Status", badge(&payment.status)),
            ("Order", maybe(&payment.reference)),
            ("Amount", amount_of(&payment, payment.amount.unwrap_or(0))),
            ("Captured", amount_of(&payment, payment.captured)),
            ("Refunded", amount_of(&payment, payment.refunded)),
            ("Disputed", amount_of(&payment, payment.disputed)),
            ("Account", account(&payment.provider, &payment.account, &payment.mode)),
        ]))
        @if !mismatches.is_empty() { h2 { "Mismatches" } (table(&visit, &mismatches)) }
        h2 { "Timeline" }
        ol .timeline {
            @for event in &events {
                @let booked: Vec<_> = transfers.iter().filter(|transfer| transfer.inbox_id == event.id).collect();
                li .moved[!booked.is_empty()] .broken[event.status == "failed"] {
                    div {
                        strong { (link(format!("/events/{}", event.id), event.event_type.as_deref().unwrap_or("unreadable"))) }
                        @if event.status != "succeeded" { " " (badge(&event.status)) }
                        @for transfer in booked { " " span .badge.good { (transfer.kind.replace('_', " ")) " " (money(transfer.amount, Some(&transfer.currency))) } }
                    }
                    div { @if event.evidence.is_some() { "Proves: " (event.proves()) ". " } span .sentence { (event.result()) "." } }
                    div .hint { (time(event.received_at)) " UTC · " (event.source) @if let Some(key) = &event.key_id { " · " (code(key)) } }
                }
            }
        }
        h2 { "Transfers" }
        (table(&visit, &transfers))
        h2 { "Deliveries" }
        (table(&visit, &deliveries))
        div .actions {
            (visit.button("Derive again", Action::Rebuild { payment_id: Some(payment.payment_id.clone()), announce_sales: false }))
            (visit.button("Erase the bodies", Action::ErasePayment { payment: id }))
        }
    };
    visit.show(&format!("Payment {}", payment.payment_id), content)
}

pub async fn conflict(visit: Visit, Path(id): Path<i64>) -> Shown {
    let ConflictDetail {
        conflict,
        differences,
        first,
        other,
    } = found(visit.admin.context.conflict(id).await?, "conflict", id)?;
    let content = html! {
        (facts(vec![
            ("Resolution", badge(conflict.resolution.as_deref().unwrap_or("open"))),
            ("Event", event_link(conflict.inbox_id)),
            ("Type", maybe(&conflict.event_type)),
            ("Payment", payment_link(&conflict.payment_id)),
            ("Received (UTC)", time(conflict.received_at)),
            ("Key", code(conflict.key_id.as_deref().unwrap_or_default())),
        ]))
        h2 { "What differs" }
        (table(&visit, &differences))
        @if conflict.resolved_at.is_none() {
            div .actions {
                (visit.button("Keep the first", Action::KeepFirst { conflict: id }))
                (visit.button("Take the other", Action::TakeOther { conflict: id }))
            }
        }
        details { summary { "The first body" } (body(&first)) }
        details { summary { "The other body" } (body(&other)) }
    };
    visit.show(&format!("Conflict {id}"), content)
}

pub async fn delivery(visit: Visit, Path(id): Path<i64>) -> Shown {
    let DeliveryDetail {
        delivery,
        history,
        message,
    } = found(visit.admin.context.delivery(id).await?, "delivery", id)?;
    let is_blocked = delivery.status == "pending" && delivery.due_at.is_none();
    let content = html! {
        (facts(vec![
            ("Status", badge(&delivery.status)),
            ("To", text(&delivery.destination)),
            ("Type", text(&delivery.kind)),
            ("Payment", payment_link(&delivery.payment_id)),
            ("Event", event_link(delivery.inbox_id)),
            ("Message ID", code(&delivery.message_id)),
            ("Next attempt (UTC)", if is_blocked { text("after an earlier message of its payment") } else { time(delivery.due_at) }),
        ]))
        div .actions { (visit.button("Send again", Action::RetryDelivery { delivery: id })) }
        h2 { "Attempts" }
        (table(&visit, &history))
        h2 { "Message" }
        (body(&message))
    };
    visit.show(&format!("Delivery {id}"), content)
}
