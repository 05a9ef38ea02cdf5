//! Refuses, before anything is sent, the terms that would not be booked as the user gave them.

use super::error::Unplayable;
use crate::testkit::provider::batch::StoryBatch;
use crate::testkit::provider::stand_ins::Dialect;
use crate::testkit::provider::stand_ins::common::RenderedStory;
use crate::testkit::provider::story::Price;

/// Checks that the provider takes the chosen price, and that the story can split it.
pub fn check_price(batch: &StoryBatch) -> Result<(), Unplayable> {
    let abilities = batch.dialect.stand_in().abilities();
    let Some(chosen) = batch.terms.price_at(abilities) else {
        return Ok(());
    };
    let provider = batch.dialect.name();
    let currency = chosen.currency.code;

    let accepted = abilities.accepted_currencies;
    if !accepted.is_empty() && !accepted.contains(&currency) {
        return Err(Unplayable::Currency {
            provider,
            currency,
            accepted,
        });
    }

    let Some(amount) = chosen.amount else {
        return Ok(());
    };
    let step = chosen.currency.price_step;
    if amount % step != 0 {
        return Err(Unplayable::Fraction {
            provider,
            currency,
            step,
        });
    }
    let price = Price { amount, step };
    if !price.is_enough_for(batch.story) {
        let least = batch.story.parts() * step;
        return Err(Unplayable::TooSmall { least });
    }
    Ok(())
}

/// Whether a merchant can write to this path of a payment.
pub fn is_merchants_field(dialect: Dialect, path: &str) -> bool {
    let covers = |field: &&str| match field.strip_suffix('*') {
        Some(prefix) => path.starts_with(prefix),
        None => path == *field,
    };
    dialect.stand_in().merchant_fields().iter().any(covers)
}

/// Checks that each payment would be booked with the chosen reference.
pub fn check_reference(batch: &StoryBatch, reference_from: Option<&str>) -> Result<(), Unplayable> {
    let Some(reference) = &batch.terms.reference else {
        return Ok(());
    };
    let dialect = batch.dialect;

    for story in batch.stories() {
        let rendered = batch.render_for_endpoint(&story);
        if rendered.payment_id == *reference {
            check_reference_as_id(batch, reference)?;
        }
        if batch.reference_path.is_some() {
            continue;
        }

        if let Some(path) = reference_from {
            check_path_finds_nothing(dialect, path, &rendered)?;
        }
        // A bank payment that has only begun may have no webhook yet, and then nothing is booked.
        let is_told = !rendered.webhooks.is_empty();
        if is_told && !rendered.has_in_webhooks(reference) {
            return Err(Unplayable::NoFieldForReference {
                provider: dialect.name(),
                suggested: dialect.test_setup().reference_from,
            });
        }
    }
    Ok(())
}

fn check_reference_as_id(batch: &StoryBatch, id: &str) -> Result<(), Unplayable> {
    if batch.count > 1 {
        return Err(Unplayable::id_taken(batch.dialect));
    }
    if matches!(id, "." | "..") {
        return Err(Unplayable::IdOfDots(batch.dialect.name()));
    }
    Ok(())
}

/// The provider's own field gives the reference only if `reference_from` finds no other.
fn check_path_finds_nothing(
    dialect: Dialect,
    path: &str,
    rendered: &RenderedStory,
) -> Result<(), Unplayable> {
    let writable = dialect.stand_in().merchant_fields();
    // Where a merchant has no fields, the service does not use `reference_from` either.
    if writable.is_empty() || !path.split('.').all(|key| rendered.has_key(key)) {
        return Ok(());
    }
    Err(Unplayable::ProvidersField {
        provider: dialect.name(),
        path: path.to_owned(),
        writable,
    })
}
