//! Whether a look-up bears out an event whose signature is too weak to be believed.
//!
//! The look-up is the newer of the two, so it may know more than an honest event, but never other amounts.

use super::event_facts::{EventFacts, Fact};

/// What the event claims and the answer does not bear out, if there is any such thing.
pub fn contradiction(claim: &EventFacts, answer: &EventFacts) -> Option<&'static str> {
    if claim.payment != answer.payment {
        return Some("the payment");
    }
    if claim
        .currency
        .zip(answer.currency)
        .is_some_and(|(claimed, true_one)| claimed != true_one)
    {
        return Some("the currency");
    }
    let unconfirmed = claim
        .facts
        .iter()
        .find(|fact| !is_borne_out(fact, &answer.facts))?;
    Some(match unconfirmed {
        Fact::Reference(_) => "the order reference",
        Fact::Price(_) => "the amount",
        Fact::Authorized | Fact::AttemptFailed | Fact::Canceled => "the status",
        _ => "the money that moved",
    })
}

fn is_borne_out(claimed: &Fact, known: &[Fact]) -> bool {
    match claimed {
        // A hold may have ended since. Its amount is checked as the price.
        Fact::Authorized => known.contains(&Fact::Authorized) || known.contains(&Fact::Canceled),
        // Another version of the API may leave references out altogether.
        Fact::Reference(_) if !known.iter().any(|fact| matches!(fact, Fact::Reference(_))) => true,
        // It claims no money, and is often the very reason for the look-up.
        Fact::Question(_) => true,
        _ => known.iter().any(|fact| says_the_same(claimed, fact)),
    }
}

fn says_the_same(claimed: &Fact, known: &Fact) -> bool {
    match (claimed, known) {
        (Fact::Reference(claimed), Fact::Reference(known)) => claimed.text == known.text,
        (
            Fact::CapturedTotal {
                amount: claimed, ..
            },
            Fact::CapturedTotal { amount: known, .. },
        ) => claimed == known,
        (
            Fact::Item {
                id: claimed_id,
                item: claimed,
                ..
            },
            Fact::Item {
                id: known_id,
                item: known,
                ..
            },
        ) => {
            // A refund can have failed since, but not the other way round.
            let status_fits = known.void || !claimed.void;
            // A dispute can have given back more since, but not less.
            let has_grown =
                known.gives_back && known.stage > claimed.stage && known.amount > claimed.amount;
            claimed_id == known_id && (claimed.amount == known.amount || has_grown) && status_fits
        }
        _ => claimed == known,
    }
}
