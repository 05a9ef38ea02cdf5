//! What an event proved, in words.

use crate::domain::ledger::Movement;
use crate::domain::money::Currency;
use crate::domain::payment::event_facts::{EventFacts, Fact, Release};
use crate::domain::payment::item::Item;

const MOST_PHRASES: usize = 12;

/// Its money and status. Only an event without either is described by its price and order.
pub fn in_words(event_facts: &EventFacts) -> String {
    let phrases: Vec<Phrase> = event_facts
        .facts
        .iter()
        .map(|fact| phrase(fact, event_facts))
        .collect();
    let has_news = phrases
        .iter()
        .any(|phrase| matches!(phrase, Phrase::News(_) | Phrase::OfItem { .. }));

    let mut shown: Vec<&Phrase> = Vec::new();
    for phrase in &phrases {
        let is_wanted = !has_news || !matches!(phrase, Phrase::Background(_));
        if is_wanted && shown.len() <= MOST_PHRASES && !shown.contains(&phrase) {
            shown.push(phrase);
        }
    }

    let mut words: Vec<&str> = shown.iter().map(|phrase| phrase.words()).collect();
    if words.is_empty() {
        return "that the payment exists".to_owned();
    }
    if words.len() > MOST_PHRASES {
        words[MOST_PHRASES] = "and more";
    }
    words.join("; ")
}

#[derive(PartialEq)]
enum Phrase<'a> {
    News(String),
    /// Two refunds of one amount are both shown.
    OfItem {
        id: &'a str,
        words: String,
    },
    Background(String),
}

impl Phrase<'_> {
    fn words(&self) -> &str {
        let (Self::News(words) | Self::OfItem { words, .. } | Self::Background(words)) = self;
        words
    }
}

fn phrase<'a>(fact: &'a Fact, event_facts: &EventFacts) -> Phrase<'a> {
    use Phrase::{Background, News};
    let money = |amount: &i64| money(*amount, event_facts.currency);
    match fact {
        Fact::Price(price) => Background(format!(
            "a price of {}",
            price.currency.pretty(price.amount)
        )),
        Fact::Reference(reference) => Background(format!("its order is {}", reference.text)),
        Fact::Fixed { what, value, .. } => Background(format!("its {what} is {value}")),
        Fact::Authorized => News("authorized".into()),
        Fact::AttemptFailed => News("an attempt failed".into()),
        Fact::Canceled => News("canceled".into()),
        Fact::Lapsed => News("nobody had paid by then".into()),
        Fact::Adjusted(adjustment) => News(format!(
            "the hold was adjusted to {}",
            money(&adjustment.amount)
        )),
        Fact::NoNewMoney => News("it brings no new money".into()),
        Fact::CapturedTotal { amount, .. } | Fact::CapturedAtMost { amount, .. } => {
            News(format!("captured {}", money(amount)))
        }
        Fact::CapturePresumed { amount, .. } => {
            News(format!("captured {} automatically", money(amount)))
        }
        Fact::RefundedTotal { amount, .. } => News(format!("refunded {} in all", money(amount))),
        Fact::Item {
            movement: Movement::Capture,
            id,
            item,
            ..
        } => capture(id, item, event_facts),
        Fact::Item {
            movement, id, item, ..
        } => Phrase::OfItem {
            id,
            words: refund_or_dispute(*movement, item, &money(&item.amount)),
        },
        Fact::Release(Release::Uncaptured(amount)) => {
            News(format!("{} left uncaptured", money(amount)))
        }
        Fact::Release(Release::Absent | Release::Confirmed(0)) => {
            Background("no refund is a released hold".into())
        }
        Fact::Release(Release::Implied(amount) | Release::Confirmed(amount)) => News(format!(
            "{} of the refunds is the released hold",
            money(amount)
        )),
        Fact::RefundsListed(_) => Background("there are no other refunds".into()),
        Fact::Unordered {
            movement,
            stands: true,
            ..
        } => Background(format!("the {movement} stands")),
        Fact::Unordered {
            movement,
            stands: false,
            ..
        } => News(does_not_stand(*movement)),
        Fact::OrderSettled(_) => Background("this is its latest state".into()),
        Fact::Question(question) => News(format!("in question: {}", question.cause)),
    }
}

fn money(amount: i64, currency: Option<Currency>) -> String {
    currency.map_or(amount.to_string(), |currency| currency.pretty(amount))
}

/// It fits both money that has gone back and money that has not come yet, which some events do not tell apart.
fn does_not_stand(movement: Movement) -> String {
    format!("no {movement} stands")
}

fn capture<'a>(id: &'a str, item: &Item, event_facts: &EventFacts) -> Phrase<'a> {
    let amount = money(item.amount, event_facts.currency);
    if item.void && item.amount == 0 {
        let has_failed = event_facts.facts.contains(&Fact::AttemptFailed);
        let words = if has_failed {
            "an attempt failed".into()
        } else {
            does_not_stand(Movement::Capture)
        };
        return Phrase::News(words);
    }
    if item.void || item.gives_back {
        return Phrase::OfItem {
            id,
            words: format!("the capture of {amount} does not stand"),
        };
    }

    let words = format!("captured {amount}");
    let is_total = |fact: &Fact| {
        matches!(
            fact,
            Fact::CapturedTotal { .. } | Fact::CapturedAtMost { .. }
        )
    };
    // Beside a total, it is the same money once more.
    if event_facts.facts.iter().any(is_total) {
        Phrase::News(words)
    } else {
        Phrase::OfItem { id, words }
    }
}

fn refund_or_dispute(movement: Movement, item: &Item, amount: &str) -> String {
    let withdrawn = item
        .entries
        .as_ref()
        .map(|entries| entries.values().copied().fold(0, i64::saturating_add));
    let what_became_of_it = match withdrawn {
        Some(1..) => ", money withdrawn",
        Some(..0) => ", money returned",
        Some(0) => ", which holds no money",
        None if item.void && item.gives_back => ", money not returned after all",
        None if item.void => ", which holds no money",
        None if item.gives_back => ", money returned",
        None => "",
    };
    format!("{movement} of {amount}{what_became_of_it}")
}
