//! An action in words.

use serde::Serialize;
use serde_json::{Value, json};

use crate::db;
use crate::db::browse::{conflicts, deliveries, mismatches};
use crate::domain::InboxId;
use crate::domain::words::count;
use crate::services::Context;
use crate::services::browse::TimeArgument;
use crate::services::delivery::Backfill;
use crate::services::recovery::Action;

/// More events than this are only counted.
const MOST_EVENTS_SPELLED_OUT: usize = 3;

/// An action with its target as people know it, like `Replay charge.succeeded evt_1 of pi_1`. A
/// target that does not exist keeps its number.
pub async fn describe(context: &Context, action: &Action) -> db::Result<String> {
    let words = match action {
        Action::Replay { event } => format!("Replay {}", event_name(context, *event).await?),
        Action::ReplayMatching { filter } => format!("Replay the dead letters{}", limits(filter)),
        Action::Hold { event } => format!("Hold {}", event_name(context, *event).await?),
        Action::Release { event } => format!("Release {}", event_name(context, *event).await?),

        Action::Discard { event } => format!("Discard {}", event_name(context, *event).await?),
        Action::DiscardEvents { events } => {
            format!("Discard {}", event_names(context, events).await?)
        }
        Action::DiscardByKey {
            key_id,
            since,
            no_lookup,
            ..
        } => {
            let unasked = if *no_lookup {
                ", without asking the provider"
            } else {
                ""
            };
            format!(
                "Discard what {key_id} verified since {}{unasked}",
                time(since)
            )
        }
        Action::DiscardAccount {
            provider,
            account,
            mode,
            until,
        } => {
            let mode = mode.into_str();
            format!(
                "Discard all money of {provider}:{account}:{mode}{}",
                end(until)
            )
        }

        Action::LookUp(request) => format!("Look up {} at the provider", request.id),
        Action::LookUpSubscription(request) => {
            format!("Look up subscription {} at the provider", request.id)
        }
        Action::LookUpInvoice(request) => format!("Look up invoice {} at the provider", request.id),

        Action::KeepFirst { conflict } => {
            format!(
                "Keep the first body of {}",
                conflict_name(context, *conflict).await?
            )
        }
        Action::TakeOther { conflict } => {
            format!(
                "Take the other body of {}",
                conflict_name(context, *conflict).await?
            )
        }
        Action::CloseMismatch { mismatch } => {
            format!("Close {}", mismatch_name(context, *mismatch).await?)
        }
        Action::CloseMonth {
            month,
            with_earlier,
            ..
        } => match with_earlier {
            true => format!("Close all months up to {month}"),
            false => format!("Close the month {month}"),
        },
        Action::Rebuild {
            payment_id,
            subscription_id,
            invoice_id,
            order,
            announce_sales,
        } => {
            let target = first_named([
                ("payment", payment_id),
                ("subscription", subscription_id),
                ("invoice", invoice_id),
                ("order", order),
            ]);
            let announcing = if *announce_sales {
                ", and announce old sales"
            } else {
                ""
            };
            format!("Derive {target} again{announcing}")
        }
        Action::ApplySettings {
            endpoint,
            since,
            until,
        } => {
            let span = format!("since {}{}", time(since), end(until));
            format!("Apply today's settings to what {endpoint} received {span}")
        }

        Action::ImportStatement { import } => {
            format!("Import {}", import_name(context, *import).await?)
        }
        Action::TakeBackImport { import } => {
            format!("Take back {}", import_name(context, *import).await?)
        }
        Action::MatchEntry(pair) => {
            format!("Match bank entry {} with {}", pair.entry, pair.payout_id)
        }
        Action::UnmatchEntry { entry } => format!("Unmatch bank entry {entry}"),
        Action::RejectSuggestion(pair) => {
            format!("Reject bank entry {} for {}", pair.entry, pair.payout_id)
        }

        Action::RetryDelivery { delivery, new_ids } => {
            let name = delivery_name(context, *delivery).await?;
            let new_id = if *new_ids { ", under a new ID" } else { "" };
            format!("Send {name} again{new_id}")
        }
        Action::RetryDeliveries { filter, new_ids } => {
            let new_ids = if *new_ids { ", under new IDs" } else { "" };
            format!("Retry the deliveries{}{new_ids}", limits(filter))
        }
        Action::Backfill(request) => backfill_in_words(request),
        Action::Pause { destination } => format!("Pause {destination}"),
        Action::Resume { destination } => format!("Resume {destination}"),
        Action::SendNow { destination } => format!("Send all that waits for {destination} now"),
        Action::ForgetDestination { destination } => format!("Forget {destination}"),

        Action::RevokeToken { name } => format!("Revoke the token {name}"),
        Action::EndSessions { actor } => format!("Log {actor} out everywhere"),

        Action::Prune {} => "Remove old bodies and messages".to_owned(),
        Action::EraseEvent { event } => {
            format!("Erase the body of {}", event_name(context, *event).await?)
        }
        Action::ErasePayment { payment } => {
            let found = context.payment(*payment).await?;
            let id = found.map_or_else(|| payment.to_string(), |found| found.payment_id);
            format!("Erase the bodies of payment {id}")
        }
        Action::ErasePaymentById { payment_id, .. } => {
            format!("Erase the bodies of payment {payment_id}")
        }
        Action::EraseSubscription {
            subscription_id, ..
        } => {
            format!("Erase the bodies of subscription {subscription_id}")
        }
        Action::EraseInvoice { invoice_id, .. } => {
            format!("Erase the bodies of invoice {invoice_id}")
        }
        Action::EraseCustomer { customer_id, .. } => format!("Erase customer {customer_id}"),
    };
    Ok(words)
}

/// Like `charge.succeeded evt_1 of pi_1`.
async fn event_name(context: &Context, id: InboxId) -> db::Result<String> {
    let Some(event) = context.event(id).await? else {
        return Ok(format!("event {id}"));
    };
    let event_type = event.event_type.as_deref().unwrap_or("event");
    let owner = owner(&event.payment_id);
    Ok(format!("{event_type} {}{owner}", event.event_id))
}

async fn event_names(context: &Context, ids: &[InboxId]) -> db::Result<String> {
    let mut names = Vec::new();
    for &id in ids.iter().take(MOST_EVENTS_SPELLED_OUT) {
        names.push(event_name(context, id).await?);
    }

    let unnamed = ids.len() - names.len();
    if unnamed > 0 {
        names.push(format!("and {}", count(unnamed as u64, "more event")));
    }
    Ok(names.join(", "))
}

async fn conflict_name(context: &Context, id: i64) -> db::Result<String> {
    let found = conflicts::get(&mut *context.db.conn().await?, id).await?;
    match found {
        Some(conflict) => event_name(context, conflict.inbox_id).await,
        None => Ok(format!("conflict {id}")),
    }
}

/// Like `the mismatch "wrong amount" of pi_1`.
async fn mismatch_name(context: &Context, id: i64) -> db::Result<String> {
    let Some(mismatch) = mismatches::get(&mut *context.db.conn().await?, id).await? else {
        return Ok(format!("mismatch {id}"));
    };
    let kind = mismatch.kind.replace('_', " ");
    Ok(format!(
        "the mismatch \"{kind}\" of {}",
        mismatch.payment_id
    ))
}

/// Like `january.xml (main)`.
async fn import_name(context: &Context, id: i64) -> db::Result<String> {
    let Some(import) = db::bank::imports::get(&mut *context.db.conn().await?, id).await? else {
        return Ok(format!("bank file {id}"));
    };
    Ok(format!("{} ({})", import.file_name, import.bank_account))
}

/// Like `payment.captured of pi_1 to app`.
async fn delivery_name(context: &Context, id: i64) -> db::Result<String> {
    let Some(delivery) = deliveries::get(&mut *context.db.conn().await?, id).await? else {
        return Ok(format!("delivery {id}"));
    };
    let owner = owner(&delivery.payment_id);
    Ok(format!(
        "{}{owner} to {}",
        delivery.kind, delivery.destination
    ))
}

/// Like `Send app the payment.refunded messages of pi_1 again, under new IDs`.
fn backfill_in_words(request: &Backfill) -> String {
    let mut words = format!("Send {} the", request.destination);
    if let Some(types) = &request.types {
        words += &format!(" {types}");
    }
    words += &format!(" messages{}", owner(&request.payment));
    if let Some(since) = &request.since {
        words += &format!(" since {}", time(since));
    }
    words += &end(&request.until);

    if request.repeats() {
        words += " again";
    }
    if request.new_ids {
        words += ", under new IDs";
    }
    words
}

/// Like ` of pi_1`, or nothing.
fn owner(entity_id: &Option<String>) -> String {
    let words = entity_id.as_ref().map(|id| format!(" of {id}"));
    words.unwrap_or_default()
}

/// Like `payment pi_1`, or `everything` if no ID is given.
fn first_named(ids: [(&str, &Option<String>); 4]) -> String {
    for (noun, id) in ids {
        if let Some(id) = id {
            return format!("{noun} {id}");
        }
    }
    "everything".to_owned()
}

/// Like ` (reason format)`, or nothing for a filter that lets all through.
fn limits(filter: &impl Serialize) -> String {
    let arguments = given_arguments(&json!(filter));
    if arguments.is_empty() {
        return String::new();
    }

    // A flag reads better as `failed` than as `failed true`.
    let words = arguments
        .iter()
        .map(|argument| argument.trim_end_matches(" true"));
    format!(" ({})", Vec::from_iter(words).join(", "))
}

fn time(argument: &TimeArgument) -> String {
    argument.at.format("%Y-%m-%d %H:%M:%S UTC").to_string()
}

/// Like ` until 2026-01-31 00:00:00 UTC`, or nothing.
fn end(until: &Option<TimeArgument>) -> String {
    let words = until
        .as_ref()
        .map(|until| format!(" until {}", time(until)));
    words.unwrap_or_default()
}

/// An action in its JSON form, for the record, in words like `replay (event 42)`.
pub fn in_words(action: &Value) -> String {
    let name = action["action"].as_str().unwrap_or_default();
    let name = name.replace('_', " ");

    let mut arguments = given_arguments(action);
    arguments.extend(given_arguments(&action["filter"]));
    if arguments.is_empty() {
        return name;
    }
    format!("{name} ({})", arguments.join(", "))
}

/// The object's members that are set, each like `event 42`.
fn given_arguments(object: &Value) -> Vec<String> {
    let Some(members) = object.as_object() else {
        return Vec::new();
    };

    let mut arguments = Vec::new();
    for (name, value) in members {
        if name == "action" {
            continue;
        }
        let value = match value {
            Value::Null | Value::Bool(false) | Value::Object(_) => continue,
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        arguments.push(format!("{} {value}", name.replace('_', " ")));
    }
    arguments
}
