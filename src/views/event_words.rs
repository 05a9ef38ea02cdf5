//! What an event proved and what it did, in words.

use super::{billing_words, settlement_words};
use crate::db::browse::events::Event;
use crate::domain::billing::links::Link;
use crate::domain::facts::Facts;
use crate::domain::ledger::Movement;
use crate::domain::order::terms::Terms;
use crate::domain::payment::event_facts::{EventFacts, Fact, Release};
use crate::domain::payment::item::Item;

const MOST_PHRASES: usize = 12;
const ATTEMPT_FAILED: &str = "an attempt failed";

/// What the event proves, such as `captured $12.50`. Empty if it gave no facts.
pub fn facts_in_words(event: &Event) -> String {
    let Some(stored) = &event.evidence else {
        return String::new();
    };
    let Ok(facts) = Facts::from_json(&stored.to_string()) else {
        return String::new();
    };

    let mut parts = match &facts {
        Facts::Payment(facts) => vec![in_words(facts)],
        Facts::Order(registration) => vec![terms_in_words(&registration.terms)],
        Facts::Settlement { settlement } => vec![settlement_words::facts_in_words(settlement)],
        Facts::Billing { .. } => Vec::new(),
    };
    for billing in facts.of_billing() {
        parts.push(billing_words::facts_in_words(
            billing,
            event.payment_id.as_deref(),
        ));
    }
    parts.join("; ")
}

/// An event's status as people are shown it. `succeeded` would read as "paid", even beside a
/// payment that failed.
pub fn status_in_words(status: &str) -> &str {
    match status {
        "succeeded" => "processed",
        other => other,
    }
}

/// What the event did, or why it did nothing.
pub fn result_in_words(event: &Event) -> &str {
    let is_about_settlement = settlement_words::is_about_settlement(event);
    match event.outcome.as_deref() {
        Some("booked") => "booked",
        Some("updated") if is_about_settlement => "updated lines or payouts",
        Some("no_change") if is_about_settlement => "told nothing newer",
        Some("updated") => what_was_updated(event),
        Some("no_change") if event.billing_kind.is_some() => "told nothing newer",
        Some("no_change") => "changed no amount or status",
        Some("no_payment") => "not about a payment",
        Some("unbooked") => "not booked: it opened a mismatch",
        Some("wrong_mode") => "ignored: not of this endpoint's mode",
        Some("awaits_capture") => "waits for the capture",
        Some("awaits_lookup") => "waits for a look-up",
        Some("looked_up") => "prompted a look-up",
        Some("applied_late") => "came early, and was applied later",
        Some("registered") => "registered the order",
        _ => event
            .last_error
            .as_deref()
            .unwrap_or(status_in_words(&event.status)),
    }
}

fn what_was_updated(event: &Event) -> &'static str {
    let billing_facts = event
        .evidence
        .as_ref()
        .and_then(|facts| facts.get("billing"));
    match event.billing_kind.as_deref() {
        Some("subscription") => "updated the subscription",
        Some(_) => "updated the invoice",
        None if billing_facts.is_some() => "updated the payment or what it pays for",
        None => "updated the payment",
    }
}

/// Like `the app expects $12.50, at eu or us`.
fn terms_in_words(terms: &Terms) -> String {
    let expected = format!("the app expects {}", terms.currency.pretty(terms.amount));
    match terms.accounts.named() {
        Some(names) => {
            let names = Vec::from_iter(names.iter().map(String::as_str));
            format!("{expected}, at {}", names.join(" or "))
        }
        None => expected,
    }
}

/// The event's money and status. Only an event without either is described by its price and order.
fn in_words(event: &EventFacts) -> String {
    let mut phrases: Vec<Phrase> = event.facts.iter().map(|fact| phrase(fact, event)).collect();
    if phrases.is_empty() {
        return "that the payment exists".to_owned();
    }
    if phrases.iter().any(Phrase::is_news) {
        phrases.retain(Phrase::is_news);
    }

    let mut shown: Vec<&Phrase> = Vec::new();
    let mut words = Vec::new();
    for phrase in &phrases {
        if shown.contains(&phrase) {
            continue;
        }
        if shown.len() == MOST_PHRASES {
            words.push("and more");
            break;
        }
        shown.push(phrase);
        words.push(phrase.words());
    }
    words.join("; ")
}

/// One fact in words. Equal phrases are shown once.
#[derive(PartialEq)]
enum Phrase<'a> {
    /// About the payment's money or status.
    News(String),
    /// News of one capture, refund or dispute. The ID keeps two refunds of one amount apart.
    ItemNews { id: &'a str, words: String },
    /// Shown only if the event has no news.
    Background(String),
}

impl Phrase<'_> {
    fn is_news(&self) -> bool {
        !matches!(self, Self::Background(_))
    }

    fn words(&self) -> &str {
        match self {
            Self::News(words) | Self::ItemNews { words, .. } | Self::Background(words) => words,
        }
    }
}

fn phrase<'a>(fact: &'a Fact, event: &EventFacts) -> Phrase<'a> {
    use Phrase::{Background, News};

    match fact {
        Fact::Price(price) => {
            let price = price.currency.pretty(price.amount);
            Background(format!("a price of {price}"))
        }
        Fact::Reference(reference) => Background(format!("its order is {}", reference.text)),
        Fact::Link(Link::Customer(id)) => Background(format!("its customer is {id}")),
        Fact::Link(Link::Invoice(id)) => Background(format!("its invoice is {id}")),
        Fact::Link(Link::Subscription(id)) => Background(format!("its subscription is {id}")),
        Fact::Link(Link::ProviderOrder(id)) => Background(format!("the provider's order is {id}")),
        Fact::Fixed { what, value, .. } => Background(format!("its {what} is {value}")),
        Fact::Authorized => News("authorized".into()),
        Fact::AttemptFailed => News(ATTEMPT_FAILED.into()),
        Fact::Canceled => News("canceled".into()),
        Fact::Lapsed => News("nobody had paid by then".into()),
        Fact::Adjusted(adjustment) => {
            let hold = money(adjustment.amount, event);
            News(format!("the hold was adjusted to {hold}"))
        }
        Fact::NoNewMoney => News("it brings no new money".into()),
        Fact::CapturedTotal { amount, .. } | Fact::CapturedAtMost { amount, .. } => {
            News(format!("captured {}", money(*amount, event)))
        }
        Fact::CapturePresumed { amount, .. } => {
            News(format!("captured {} automatically", money(*amount, event)))
        }
        Fact::RefundedTotal { amount, .. } => {
            News(format!("refunded {} in all", money(*amount, event)))
        }
        Fact::Item {
            movement, id, item, ..
        } => match movement {
            Movement::Capture => capture(id, item, event),
            _ => refund_or_dispute(*movement, id, item, event),
        },
        Fact::Release(release) => released_hold(release, event),
        Fact::RefundsListed(_) => Background("there are no other refunds".into()),
        Fact::Unordered {
            movement, stands, ..
        } => {
            if *stands {
                Background(format!("the {movement} stands"))
            } else {
                News(does_not_stand(*movement))
            }
        }
        Fact::OrderSettled(_) => Background("this is its latest state".into()),
        Fact::Question(question) => News(format!("in question: {}", question.cause)),
    }
}

/// An amount in the event's currency, or in bare minor units if it names none.
fn money(amount: i64, event: &EventFacts) -> String {
    billing_words::money(amount, event.currency)
}

/// These words fit both money that has gone back and money that has not come yet, which some
/// events do not tell apart.
fn does_not_stand(movement: Movement) -> String {
    format!("no {movement} stands")
}

fn released_hold(release: &Release, event: &EventFacts) -> Phrase<'static> {
    match release {
        Release::Uncaptured(amount) => {
            Phrase::News(format!("{} left uncaptured", money(*amount, event)))
        }
        Release::Absent | Release::Confirmed(0) => {
            Phrase::Background("no refund is a released hold".into())
        }
        Release::Implied(amount) | Release::Confirmed(amount) => {
            let amount = money(*amount, event);
            Phrase::News(format!("{amount} of the refunds is the released hold"))
        }
    }
}

fn capture<'a>(id: &'a str, item: &Item, event: &EventFacts) -> Phrase<'a> {
    if item.void && item.amount == 0 {
        if event.facts.contains(&Fact::AttemptFailed) {
            return Phrase::News(ATTEMPT_FAILED.into());
        }
        return Phrase::News(does_not_stand(Movement::Capture));
    }

    let amount = money(item.amount, event);
    if item.void || item.gives_back {
        let words = format!("the capture of {amount} does not stand");
        return Phrase::ItemNews { id, words };
    }

    // Beside a total, the item is the same money once more, so the two must be equal phrases.
    let words = format!("captured {amount}");
    if event.facts.iter().any(is_captured_total) {
        Phrase::News(words)
    } else {
        Phrase::ItemNews { id, words }
    }
}

fn is_captured_total(fact: &Fact) -> bool {
    matches!(
        fact,
        Fact::CapturedTotal { .. } | Fact::CapturedAtMost { .. }
    )
}

fn refund_or_dispute<'a>(
    movement: Movement,
    id: &'a str,
    item: &Item,
    event: &EventFacts,
) -> Phrase<'a> {
    // The ID shows that two events tell of one refund.
    let mut words = format!("{movement} of {} ({id})", money(item.amount, event));
    if let Some(fate) = what_became_of(item) {
        words += &format!(", {fate}");
    }
    Phrase::ItemNews { id, words }
}

/// `None` for a refund or dispute that simply stands.
pub(super) fn what_became_of(item: &Item) -> Option<&'static str> {
    let withdrawn = item
        .entries
        .as_ref()
        .map(|entries| entries.values().copied().fold(0, i64::saturating_add));
    match withdrawn {
        Some(1..) => Some("money withdrawn"),
        Some(..0) => Some("money returned"),
        Some(0) => Some("holds no money"),
        None if item.void && item.gives_back => Some("money not returned after all"),
        None if item.void => Some("holds no money"),
        None if item.gives_back => Some("money returned"),
        None => None,
    }
}
