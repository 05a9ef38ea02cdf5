//! `/api/v1`.

mod description;
mod messages;

use axum::extract::State;
use axum::extract::rejection::JsonRejection;
use axum::http::Uri;
use axum::routing::{get, post};
use axum::{Json, Router, middleware};

use super::query::Nothing;
use super::{Admin, ApiError, Port, auth};
use crate::db;
use crate::services::browse::{
    Scope, conflicts, dead_letters, deliveries, events, ledger, mismatches, operations, payments,
};
use crate::services::derive::correction::Correction;
use crate::services::recovery::{Action, Operator};
use crate::services::{doctor, status};
use description::Api;

pub fn routes(port: &Port) -> Router<Port> {
    let (router, document) = Api::new()
        .read(
            "status",
            "What needs attention, open work, destinations, and each key's last use",
            |a, Nothing {}| async move { Ok(status::status(&a.context, &a.keys).await?) },
        )
        .read(
            "doctor",
            "Checks secrets, the database and API keys",
            |a, Nothing {}| async move {
                Ok(doctor::secrets(&a.context.config)
                    .into_iter()
                    .chain(doctor::connections(&a.context).await)
                    .collect::<Vec<_>>())
            },
        )
        .read(
            "traffic",
            "The last hour, by the minute",
            |a, Nothing {}| async move { Ok(a.context.traffic(1).await?) },
        )
        .read(
            "messages",
            "The feed of messages, oldest first",
            messages::pull,
        )
        .list(
            "events",
            "The inbox",
            |e: &events::Event| e.id,
            |a, f, p| async move { a.context.events(&f, p).await },
        )
        .show_by_any_id(
            "events",
            "An event with its body",
            find_events,
            |a, id| async move { a.context.event_detail(id).await },
        )
        .list(
            "payments",
            "Payments",
            |p: &payments::Payment| p.id,
            |a, f, p| async move { a.context.payments(&f, p).await },
        )
        .show_by_any_id(
            "payments",
            "A payment with its events, transfers and deliveries",
            find_payments,
            |a, id| async move { a.context.payment_detail(id).await },
        )
        .list(
            "transfers",
            "The ledger",
            |t: &ledger::Transfer| t.id,
            |a, f, p| async move { a.context.transfers(&f, p).await },
        )
        .show("transfers", "A transfer", |a, id| async move {
            a.context.transfer(id).await
        })
        .read(
            "balances",
            "Each ledger account's balance",
            |a, scope: Scope| async move { Ok(a.context.balances(&scope).await?) },
        )
        .list(
            "dead-letters",
            "Open dead letters",
            |d: &dead_letters::DeadLetter| d.inbox_id,
            |a, f, p| async move { a.context.dead_letters(&f, p).await },
        )
        .read(
            "dead-letters/causes",
            "Open dead letters by cause",
            |a, Nothing {}| async move { Ok(a.context.dead_letter_causes().await?) },
        )
        .show_by_any_id(
            "dead-letters",
            "A dead letter with its body",
            find_events,
            |a, id| async move { a.context.dead_letter(id).await },
        )
        .list(
            "conflicts",
            "Conflicts",
            |c: &conflicts::Conflict| c.id,
            |a, f, p| async move { a.context.conflicts(&f, p).await },
        )
        .show(
            "conflicts",
            "A conflict, field by field",
            |a, id| async move { a.context.conflict(id).await },
        )
        .list(
            "mismatches",
            "Mismatches",
            |m: &mismatches::Mismatch| m.id,
            |a, f, p| async move { a.context.mismatches(&f, p).await },
        )
        .show("mismatches", "A mismatch", |a, id| async move {
            a.context.mismatch(id).await
        })
        .list(
            "deliveries",
            "Deliveries",
            |d: &deliveries::Delivery| d.id,
            |a, f, p| async move { a.context.deliveries(&f, p).await },
        )
        .show(
            "deliveries",
            "A delivery with its attempts",
            |a, id| async move { a.context.delivery(id).await },
        )
        .list(
            "refusals",
            "Refused requests by hour and cause",
            |r: &operations::Refusal| r.id,
            |a, Nothing {}, p| async move { a.context.refusals(p).await },
        )
        .list(
            "actions",
            "What operators have done",
            |r: &operations::RecordedAction| r.id,
            |a, Nothing {}, p| async move { a.context.actions(p).await },
        )
        .post::<Action, ActionOptions, Correction>(
            "actions",
            "Performs an action, or previews it",
            post(act),
        )
        .finish();
    let router = router.route_layer(middleware::from_fn_with_state(
        port.clone(),
        auth::require_token,
    ));
    router.route("/api/v1/openapi.json", get(Json(document)))
}

async fn find_events(admin: Admin, id: String, scope: Scope) -> db::Result<Vec<i64>> {
    Ok(admin
        .context
        .find_events(&id, &scope)
        .await?
        .iter()
        .map(|event| event.id)
        .collect())
}

/// A number is a row's, as in the other routes, unless there is no such row or the query names a provider.
async fn find_payments(admin: Admin, id: String, scope: Scope) -> db::Result<Vec<i64>> {
    if let Ok(number) = id.parse()
        && scope.provider.is_none()
        && admin.context.payment(number).await?.is_some()
    {
        return Ok(vec![number]);
    }
    Ok(admin
        .context
        .find_payments(&id, &scope)
        .await?
        .iter()
        .map(|payment| payment.id)
        .collect())
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct ActionOptions {
    /// Show what would result, and change nothing
    #[serde(default)]
    dry_run: bool,
    /// Who does it, for the record
    actor: Option<String>,
    /// Why
    reason: Option<String>,
}

async fn act(
    State(admin): State<Admin>,
    uri: Uri,
    action: Result<Json<Action>, JsonRejection>,
) -> Result<Json<Correction>, ApiError> {
    let Json(action) = action.map_err(|rejection| ApiError::Invalid(rejection.body_text()))?;
    // Not by `query`, for which `dry_run=` would mean a real run.
    let options = serde_urlencoded::from_str(uri.query().unwrap_or_default());
    let ActionOptions {
        dry_run,
        actor,
        reason,
    } = options.map_err(|error| ApiError::Invalid(format!("the query is wrong: {error}")))?;
    let operator = Operator {
        name: actor.unwrap_or_else(|| "admin token".into()),
        via: "api",
        reason,
    };
    admin.perform(operator, action, dry_run).await.map(Json)
}
