//! What each reason of a dead letter means, and what to do about it.

use super::Advice;
use crate::domain::failure::Reason;

/// `reason` is as it is stored.
pub fn advice(reason: &str) -> Advice {
    match reason.parse() {
        Ok(known) => of_reason(known),
        Err(_) => Advice::new(
            "A later release could not apply this event, for a reason that this one does not \
             know.",
            "Open it with that release.",
        ),
    }
}

fn of_reason(reason: Reason) -> Advice {
    match reason {
        Reason::Unreadable => Advice::new(
            "The event's signature was right, but it has no usable ID or type.",
            "Compare it with the provider's dashboard. Reconcile to book any money that it stands \
             for, and then discard it.",
        ),
        Reason::Format => Advice::new(
            "An amount in the event is missing, negative or inexact, or its currency is unknown.",
            "Upgrade Hookledger and replay it, or report it as a bug. Meanwhile, reconciling may \
             book the payment from the provider's API.",
        ),
        Reason::UnknownStatus => Advice::new(
            "The event has a status that this release does not know, so it may have moved money \
             that is not booked.",
            "Upgrade Hookledger and replay it, or report it as a bug. Meanwhile, reconciling may \
             book the payment from the provider's API.",
        ),
        Reason::CurrencyMismatch => Advice::new(
            "The event has money in another currency than its payment. The first currency stands.",
            "Compare the payment with the provider's dashboard, and discard whichever event is \
             wrong.",
        ),
        Reason::WrongMode => Advice::new(
            "The event may be live money, but it contradicts the mode of the endpoint that \
             received it.",
            "If the endpoint's `mode` or secret is wrong, correct it and replay the event. If \
             they are right, reconcile to book the payment, and discard the event.",
        ),
        Reason::Unconfirmed => Advice::new(
            "The provider's API contradicts this event, so it may be forged. What the API says is \
             booked.",
            "Replay it, in case the API was only behind. If it fails again, discard it, and find \
             out who could have seen the webhook.",
        ),
        Reason::MissingPayment => Advice::new(
            "It is a refund or dispute of a payment whose capture never came.",
            "Run `hookledger reconcile` from a time before the payment. The dead letter then \
             closes by itself.",
        ),
        Reason::Permission => Advice::new(
            "The event needed a look-up, and the provider refused the API key, or there is none.",
            "Fix the API key, which `hookledger doctor` tries for you. Then replay the event.",
        ),
        Reason::NotFound => Advice::new(
            "The event needed a look-up, and the provider's API does not know what it names.",
            "Check that the API key is of the right account and mode. `hookledger doctor` tries \
             it for you. Then replay the event.",
        ),
        Reason::Rejected => Advice::new(
            "Postgres refused the event's data, or the provider's API refused the request.",
            "Fix what the error names, and replay the event.",
        ),
        Reason::RetriesExhausted => Advice::new(
            "Postgres or the provider's API kept failing, until the event had no retry left.",
            "Fix what the error names, and replay the event.",
        ),
        Reason::Crashed => Advice::new(
            "Applying the event made Hookledger panic, or stopped its process three times.",
            "Keep the replica's log, and report it as a bug. Replay the event after an upgrade. \
             Meanwhile, reconciling may book the payment.",
        ),
    }
}
