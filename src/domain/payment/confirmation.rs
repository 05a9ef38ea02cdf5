//! Whether a look-up bears out an event whose signature is too weak to be believed.
//!
//! The look-up is the newer of the two. It may know more than an honest event, but it never has
//! other amounts.

use super::event_facts::{EventFacts, Fact};
use super::item::Item;

/// Names what the event claims and the answer does not bear out, if there is any such thing.
pub fn contradiction(claim: &EventFacts, answer: &EventFacts) -> Option<&'static str> {
    if claim.payment != answer.payment {
        return Some("the payment");
    }
    if let (Some(claimed), Some(answered)) = (claim.currency, answer.currency)
        && claimed != answered
    {
        return Some("the currency");
    }

    let unconfirmed = claim
        .facts
        .iter()
        .find(|fact| !is_borne_out(fact, &answer.facts))?;
    let what = match unconfirmed {
        Fact::Reference(_) => "the order reference",
        Fact::Price(_) => "the amount",
        Fact::Authorized | Fact::AttemptFailed | Fact::Canceled => "the status",
        Fact::Link(_) => "the link",
        _ => "the money that moved",
    };
    Some(what)
}

fn is_borne_out(claimed: &Fact, answer: &[Fact]) -> bool {
    let is_reference = |fact: &Fact| matches!(fact, Fact::Reference(_));
    let is_link = |fact: &Fact| matches!(fact, Fact::Link(_));
    match claimed {
        // A hold may have ended since. Its amount is checked as the price.
        Fact::Authorized => answer.contains(&Fact::Authorized) || answer.contains(&Fact::Canceled),
        // Another version of the API may leave references or links out altogether.
        Fact::Reference(_) if !answer.iter().any(is_reference) => true,
        Fact::Link(_) if !answer.iter().any(is_link) => true,
        // A question claims no money, and is often the very reason for the look-up.
        Fact::Question(_) => true,
        _ => answer.iter().any(|fact| says_the_same(claimed, fact)),
    }
}

fn says_the_same(claimed: &Fact, answered: &Fact) -> bool {
    match (claimed, answered) {
        (Fact::Reference(claimed), Fact::Reference(answered)) => claimed.text == answered.text,
        (Fact::CapturedTotal { amount, .. }, Fact::CapturedTotal { amount: total, .. }) => {
            amount == total
        }
        (
            Fact::Item { id, item, .. },
            Fact::Item {
                id: answered_id,
                item: answered_item,
                ..
            },
        ) => id == answered_id && can_have_become(item, answered_item),
        _ => claimed == answered,
    }
}

fn can_have_become(earlier: &Item, later: &Item) -> bool {
    // A refund can have failed since, but a failed one cannot have succeeded.
    if earlier.void && !later.void {
        return false;
    }
    // A dispute can have given back more since, but not less.
    let has_grown =
        later.gives_back && later.stage > earlier.stage && later.amount > earlier.amount;
    later.amount == earlier.amount || has_grown
}
