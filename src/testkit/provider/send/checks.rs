//! Refuses, before anything is sent, the terms that would not be booked as the user gave them.

use super::error::Unplayable;
use crate::testkit::provider::batch::{LifeBatch, StoryBatch};
use crate::testkit::provider::life::LifeName;
use crate::testkit::provider::stand_ins::Dialect;
use crate::testkit::provider::stand_ins::common::RenderedStory;
use crate::testkit::provider::terms::Terms;

/// Checks that the provider takes the chosen price, and that it can be split into `parts`.
pub fn check_price(dialect: Dialect, terms: &Terms, parts: i64) -> Result<(), Unplayable> {
    let abilities = dialect.stand_in().abilities();
    let Some(chosen) = terms.price_at(abilities) else {
        return Ok(());
    };
    let provider = dialect.name();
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
    let least = parts * step;
    if amount < least {
        return Err(Unplayable::TooSmall { least });
    }
    Ok(())
}

/// Whether this path is one of a merchant's fields.
pub fn is_among(fields: &[&str], path: &str) -> bool {
    let covers = |field: &&str| match field.strip_suffix('*') {
        Some(prefix) => path.starts_with(prefix),
        None => path == *field,
    };
    fields.iter().any(covers)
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
            let writable = dialect.stand_in().merchant_fields();
            check_path_finds_nothing(dialect, writable, path, &rendered)?;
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

/// Checks that each subscription would be booked with the chosen reference. `writable` are the
/// merchant's fields of a subscription.
pub fn check_subscriptions_reference(
    batch: &LifeBatch,
    writable: &'static [&'static str],
    reference_from: Option<&str>,
) -> Result<(), Unplayable> {
    if batch.terms.reference.is_none() || batch.reference_path.is_some() {
        return Ok(());
    }
    let dialect = batch.dialect;
    if writable.is_empty() {
        return Err(Unplayable::NoSubscriptionField(dialect.name()));
    }

    // Any life that is paid shows whether the provider has a field of its own.
    let life = batch.life_at(LifeName::Renewal, 0);
    let rendered = dialect.render_life(&life.expect("every subscription can be renewed"));
    if rendered.truth.subscription.reference.is_none() {
        return Err(Unplayable::NoFieldForReference {
            provider: dialect.name(),
            suggested: dialect.test_setup().reference_from,
        });
    }

    // A field of the merchant's that only payments have is empty here.
    let payments_fields = dialect.stand_in().merchant_fields();
    let Some(path) = reference_from.filter(|path| !is_among(payments_fields, path)) else {
        return Ok(());
    };
    let sent = RenderedStory {
        webhooks: rendered.webhooks,
        ..RenderedStory::default()
    };
    check_path_finds_nothing(dialect, writable, path, &sent)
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
    writable: &'static [&'static str],
    path: &str,
    rendered: &RenderedStory,
) -> Result<(), Unplayable> {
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
