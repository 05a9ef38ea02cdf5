//! `erase`: removing every stored copy of some events' bodies.

use crate::db::{self, retention};
use crate::domain::InboxId;
use crate::domain::account::APP;
use crate::domain::billing::state::BillingKind;
use crate::services::browse::events::{self, Event, Filter};
use crate::services::browse::{Page, Scope, billing_totals};
use crate::services::correction::Correction;
use crate::services::run::Run;
use crate::services::{Context, Error};

/// Erases the events of the payment with this row number.
pub async fn erase_payment_by_row(
    context: &Context,
    row: i64,
    run: &Run,
) -> Result<Correction, Error> {
    let Some(payment) = context.payment(row).await? else {
        return Err(Error::NotFound(format!("payment {row}")));
    };
    let scope = Scope::of(&payment.provider, &payment.account, &payment.mode);
    erase_payment(context, &payment.payment_id, scope, run).await
}

/// Erases the events that are filed under a payment, and those that only name it.
pub async fn erase_payment(
    context: &Context,
    payment_id: &str,
    scope: Scope,
    run: &Run,
) -> Result<Correction, Error> {
    // The unfiled events come first, so that none is missed which a worker files meanwhile.
    let mut search = context.db.begin_long().await?;
    let names = retention::names_of(&mut search, payment_id, &scope).await?;
    let unfiled = retention::unfiled_events_naming(&mut search, &names, &scope).await?;
    search.commit().await?;

    let filter = Filter {
        scope,
        payment: Some(payment_id.to_owned()),
        ..Filter::default()
    };
    let mut events = context.events(&filter, Page::first(i64::MAX)).await?;
    // The ID may be an order's reference. To erase only its registration would pass for having
    // erased its customer's data.
    events.retain(|event| event.provider != APP);
    for id in unfiled {
        events.extend(context.event(id).await?);
    }

    if events.is_empty() {
        return Err(Error::NotFound(format!("payment {payment_id}")));
    }
    erase_events(context, events, run).await
}

/// Erases the events that are filed under a subscription or invoice, those that also tell of it,
/// and those that only name it.
pub async fn erase_billing(
    context: &Context,
    kind: BillingKind,
    id: &str,
    scope: &Scope,
    run: &Run,
) -> Result<Correction, Error> {
    let mut search = context.db.begin_long().await?;
    if billing_totals::upgrade(&mut search).await?.is_some() {
        return Err(Error::Refused(format!(
            "the upgrade is still reading stored events, so some of this {kind}'s could be \
             missed. Run this again once `hookledger status` no longer shows it"
        )));
    }

    // With no holder at all, it may be one whose events were never applied.
    let holders = retention::kinds_with_id(&mut search, id, scope).await?;
    let accounts = holders.iter().filter(|of| *of == kind.into_str()).count();
    if accounts == 0 && !holders.is_empty() {
        return Err(Error::NotFound(format!("{kind} {id}")));
    }
    if accounts > 1 {
        return Err(Error::Refused(format!(
            "{id} names several {kind}s. Choose one by its provider, account or mode"
        )));
    }

    // The unfiled events come first, so that none is missed which a worker files meanwhile.
    let unfiled = retention::unfiled_events_naming(&mut search, &[id.to_owned()], scope).await?;
    search.commit().await?;

    let mut conn = context.db.conn().await?;
    let mut events = events::of_entities(&mut conn, &[id], scope, Page::first(i64::MAX)).await?;
    events.retain(|event| event.provider != APP);
    for id in unfiled {
        events.extend(events::get(&mut conn, id).await?);
    }
    drop(conn);

    if events.is_empty() {
        return Err(Error::NotFound(format!("{kind} {id}")));
    }
    erase_events(context, events, run).await
}

/// Erases the events' bodies, and the destinations' answers that may quote them.
pub async fn erase_events(
    context: &Context,
    mut events: Vec<Event>,
    run: &Run,
) -> Result<Correction, Error> {
    // A batch has one body, so the events that came in the same request lose theirs too.
    let mut search = context.db.snapshot().await?;
    let of_same_requests = retention::others_in_same_batch(&mut search, &ids_of(&events)).await?;
    search.commit().await?;
    for id in of_same_requests {
        events.extend(context.event(id).await?);
    }

    for event in &events {
        require_applied(event)?;
        // To leave it out would pass for having erased everything.
        if !run.covers_row(event.id) {
            return Err(Error::Outdated);
        }
    }
    let dry_run = run.is_dry();

    // A sender records an answer under its destination's lock. So it has either done that by now,
    // or will see that the event is erased, and keep none.
    let ids = ids_of(&events);
    let mut tx = context.db.begin().await?;
    db::destinations::lock_all(&mut tx).await?;
    let bodies_removed = retention::erase(&mut tx, &ids).await?;
    tx.commit_unless_dry_run(dry_run).await?;

    let mut long_tx = context.db.begin_long().await?;
    retention::erase_answers(&mut long_tx, &ids).await?;
    long_tx.commit_unless_dry_run(dry_run).await?;

    Ok(Correction {
        bodies_removed,
        ..Correction::new(dry_run)
    })
}

fn ids_of(events: &[Event]) -> Vec<InboxId> {
    events.iter().map(|event| event.id).collect()
}

/// An event that has not been applied has nothing but its body. To erase that would lose its money.
fn require_applied(event: &Event) -> Result<(), Error> {
    let Event { id, status, .. } = event;
    let has_given_facts = event.evidence.is_some();
    if has_given_facts || matches!(status.as_str(), "succeeded" | "discarded") {
        return Ok(());
    }

    let remedy = match status.as_str() {
        "processing" | "waiting" => "Run this again once a worker has applied it",
        _ => "Replay or discard it first",
    };
    let at_stake = match event.billing_kind {
        Some(_) => "what it tells",
        None => "its money",
    };
    Err(Error::Refused(format!(
        "event {id} is {status}, and {at_stake} would be lost. {remedy}"
    )))
}
