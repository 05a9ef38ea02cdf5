//! Everything that an operator can change. The command line, the API and the console all come
//! through [`perform`], which records who did what and why.

mod action;
mod conflicts;
mod customer;
mod deliveries;
mod erasure;
mod evidence;
mod holds;
mod leak;
mod look_up;
mod replay;
pub mod retention;
mod rights;
mod settings;
mod wrong_mode;

use std::collections::BTreeSet;

pub use action::Action;
pub use look_up::{BillingLookUp, LookUp};

use super::access::{refuse_token_in, sessions, tokens};
use super::browse::Scope;
use super::browse::events::Event;
use super::correction::Correction;
use super::delivery::Routes;
use super::derive::audit::only_entity;
use super::derive::discard::{MOST_NAMED_EVENTS, discard_account, discard_events};
use super::derive::rebuild::rebuild;
use super::months::close;
use super::record::{Operator, run_recorded};
use super::run::Run;
use super::{Context, Error, bank};
use crate::config::Config;
use crate::db;
use crate::domain::InboxId;
use crate::domain::account::{Account, Mode};
use crate::domain::billing::state::BillingKind;
use leak::Leak;

/// Carries out an action, and records it. A dry run changes nothing, and is not recorded.
pub async fn perform(
    context: &Context,
    operator: &Operator,
    action: &Action,
    run: &Run,
) -> Result<Correction, Error> {
    check_request(&context.config, operator, action)?;

    let reason = operator.reason.as_deref();
    let work = Box::pin(carry_out_and_route(context, action, reason, run));
    if run.is_dry() {
        return work.await;
    }

    // A name that nobody has may be a secret that was given in its place, so that is not recorded.
    if matches!(
        action,
        Action::RevokeToken { .. } | Action::EndSessions { .. }
    ) {
        Box::pin(carry_out(context, action, reason, &Run::dry())).await?;
    }

    let mut details = serde_json::json!(action);
    if let Action::EraseCustomer { customer_id, .. } = action {
        details["customer_id"] = customer::recordable_id(customer_id).into();
    }
    run_recorded(context, operator, &details, work, Correction::summary).await
}

/// Refuses what must not even reach the record.
pub fn check_request(config: &Config, operator: &Operator, action: &Action) -> Result<(), Error> {
    operator.require(action.right())?;

    let reason = operator.reason.as_deref();
    if reason.is_some_and(|reason| reason.trim().is_empty()) {
        let problem = "the reason is blank. Say why, or leave it out";
        return Err(Error::Invalid(problem.into()));
    }

    let claimed_name = operator.claimed_name.as_deref();
    let typed = [reason, claimed_name].map(Option::unwrap_or_default);
    if typed.iter().any(|text| text.contains('\0')) {
        return Err(Error::Invalid("the reason or the name holds a NUL".into()));
    }
    refuse_token_in(config, &serde_json::json!([typed, action]).to_string())?;

    match action {
        Action::Backfill(request) => request.selection().map(drop),
        Action::RetryDeliveries { filter, .. } => deliveries::check_filter(filter),
        _ => Ok(()),
    }
}

/// Carries out an action, and says where each of its messages goes.
async fn carry_out_and_route(
    context: &Context,
    action: &Action,
    reason: Option<&str>,
    run: &Run,
) -> Result<Correction, Error> {
    // Read first, so that an error seldom follows work that is committed.
    let routes = Routes::read(context).await?;

    let result = Box::pin(carry_out(context, action, reason, run)).await;
    let mut correction = result.map_err(|error| run.with_progress(error))?;
    for message in &mut correction.messages {
        let destinations = routes
            .destinations_of(&context.db, &message.heading, message.data.as_deref())
            .await
            .map_err(|error| run.with_progress(error.into()))?;
        message.destinations = destinations.into_iter().map(str::to_owned).collect();
    }
    Ok(correction)
}

async fn carry_out(
    context: &Context,
    action: &Action,
    reason: Option<&str>,
    run: &Run,
) -> Result<Correction, Error> {
    // What cannot book money and has no filter only needs to know whether to commit.
    let dry_run = run.is_dry();
    match action {
        Action::Replay { event } => {
            let event = existing_event(context, *event).await?;
            replay::replay(context, &[vec![event.id]], run).await
        }
        Action::ReplayMatching { filter } => {
            let batches = replay::matching_dead_letters(context, filter, run).await?;
            replay::replay(context, &batches, run).await
        }
        Action::Hold { event } => {
            let event = existing_event(context, *event).await?;
            holds::hold(context, event.id, dry_run).await
        }
        Action::Release { event } => {
            let event = existing_event(context, *event).await?;
            holds::release(context, event.id, run).await
        }

        Action::Discard { event } => {
            let event = existing_event(context, *event).await?;
            discard_events(context, &[event.id], reason, run).await
        }
        Action::DiscardEvents { events } => {
            let ids = existing_events(context, events).await?;
            discard_events(context, &ids, reason, run).await
        }
        Action::DiscardByKey {
            key_id,
            since,
            no_lookup,
            report,
        } => {
            let leak = Leak {
                key_id,
                since: since.at,
                no_lookup: *no_lookup,
                report: report.as_ref(),
            };
            leak::discard(context, &leak, reason, run).await
        }
        Action::DiscardAccount {
            provider,
            account,
            mode,
            until,
        } => {
            let account = Account {
                provider: provider.clone(),
                name: account.clone(),
                mode: *mode,
            };
            let until = until.as_ref().map(|until| until.at);
            discard_account(context, &account, until, reason, run).await
        }

        Action::LookUp(request) => look_up::look_up(context, request, run).await,
        Action::LookUpSubscription(request) => {
            look_up::look_up_billing(context, BillingKind::Subscription, request, run).await
        }
        Action::LookUpInvoice(request) => {
            look_up::look_up_billing(context, BillingKind::Invoice, request, run).await
        }

        Action::KeepFirst { conflict } => conflicts::keep_first(context, *conflict, dry_run).await,
        Action::TakeOther { conflict } => conflicts::take_other(context, *conflict, run).await,
        Action::CloseMismatch { mismatch } => close_mismatch(context, *mismatch, dry_run).await,
        Action::CloseMonth {
            month,
            accept,
            with_earlier,
        } => {
            let request = close::Request {
                month: *month,
                accepts_unexplained: *accept,
                with_earlier: *with_earlier,
                reason,
            };
            close::close(context, &request, run).await
        }
        Action::Rebuild {
            payment_id,
            subscription_id,
            invoice_id,
            order,
            announce_sales,
        } => {
            let id = at_most_one_id([payment_id, subscription_id, invoice_id])?;
            let only = only_entity(id, order.clone())?;
            rebuild(context, only, *announce_sales, run).await
        }
        Action::ApplySettings {
            endpoint,
            since,
            until,
        } => {
            let until = until.as_ref().map(|until| until.at);
            settings::apply(context, endpoint, since.at, until, run).await
        }

        Action::ImportStatement { import } => bank::import(context, *import, run).await,
        Action::TakeBackImport { import } => bank::take_back(context, *import, run).await,
        Action::MatchEntry(pair) => bank::confirm(context, pair, run).await,
        Action::UnmatchEntry { entry } => bank::unmatch(context, *entry, run).await,
        Action::RejectSuggestion(pair) => bank::reject(context, pair, run).await,

        Action::RetryDelivery { delivery, new_ids } => {
            deliveries::retry(context, *delivery, *new_ids, dry_run).await
        }
        Action::RetryDeliveries { filter, new_ids } => {
            deliveries::retry_matching(context, filter, *new_ids, run).await
        }
        Action::Backfill(request) => deliveries::backfill(context, request, run).await,
        Action::Pause { destination } => {
            deliveries::pause(context, destination, reason, dry_run).await
        }
        Action::Resume { destination } => deliveries::resume(context, destination, dry_run).await,
        Action::SendNow { destination } => {
            deliveries::send_now(context, destination, dry_run).await
        }
        Action::ForgetDestination { destination } => {
            deliveries::forget_destination(context, destination, dry_run).await
        }

        Action::RevokeToken { name } => tokens::revoke(context, name, dry_run).await,
        Action::EndSessions { actor } => sessions::end_all_of(context, actor, dry_run).await,

        Action::Prune {} => Ok(retention::prune(context, dry_run, || ()).await?),
        Action::EraseEvent { event } => {
            let event = existing_event(context, *event).await?;
            erasure::erase_events(context, vec![event], run).await
        }
        Action::ErasePayment { payment } => {
            erasure::erase_payment_by_row(context, *payment, run).await
        }
        Action::ErasePaymentById {
            payment_id,
            provider,
            account,
            mode,
        } => {
            let scope = scope_of(provider, account, *mode);
            erasure::erase_payment(context, payment_id, scope, run).await
        }
        Action::EraseSubscription {
            subscription_id: id,
            provider,
            account,
            mode,
        } => {
            let scope = scope_of(provider, account, *mode);
            erasure::erase_billing(context, BillingKind::Subscription, id, &scope, run).await
        }
        Action::EraseInvoice {
            invoice_id: id,
            provider,
            account,
            mode,
        } => {
            let scope = scope_of(provider, account, *mode);
            erasure::erase_billing(context, BillingKind::Invoice, id, &scope, run).await
        }
        Action::EraseCustomer {
            customer_id,
            provider,
            account,
            mode,
        } => {
            let scope = scope_of(provider, account, *mode);
            Box::pin(customer::erase(context, customer_id, &scope, run)).await
        }
    }
}

fn scope_of(provider: &Option<String>, account: &Option<String>, mode: Option<Mode>) -> Scope {
    Scope {
        provider: provider.clone(),
        account: account.clone(),
        mode,
    }
}

/// To the engine, a payment, a subscription and an invoice are all IDs in a provider's account.
fn at_most_one_id(ids: [&Option<String>; 3]) -> Result<Option<String>, Error> {
    let mut given = ids.into_iter().flatten();
    let first = given.next();
    if given.next().is_some() {
        let problem = "name only one payment, subscription or invoice";
        return Err(Error::Invalid(problem.into()));
    }
    Ok(first.cloned())
}

async fn existing_event(context: &Context, id: InboxId) -> Result<Event, Error> {
    let event = context.event(id).await?;
    event.ok_or_else(|| Error::NotFound(format!("event {id}")))
}

/// Each of these events once.
async fn existing_events(context: &Context, ids: &[InboxId]) -> Result<Vec<InboxId>, Error> {
    if ids.is_empty() || ids.len() > MOST_NAMED_EVENTS {
        let problem = format!("name from 1 to {MOST_NAMED_EVENTS} events");
        return Err(Error::Invalid(problem));
    }

    let mut existing = Vec::new();
    for &id in BTreeSet::from_iter(ids) {
        existing.push(existing_event(context, id).await?.id);
    }
    Ok(existing)
}

async fn close_mismatch(context: &Context, id: i64, dry_run: bool) -> Result<Correction, Error> {
    let mut tx = context.db.begin().await?;
    let was_open = db::mismatches::dismiss(&mut tx, id).await?;
    tx.commit_unless_dry_run(dry_run).await?;

    if !was_open {
        return Err(Error::NotFound(format!("open mismatch {id}")));
    }
    Ok(Correction {
        resolved: 1,
        ..Correction::new(dry_run)
    })
}
