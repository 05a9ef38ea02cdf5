//! Every action is shown as a dry run first, and done when that is confirmed.

use axum::Form;
use maud::{Markup, html};
use serde::Deserialize;

use super::parts::{money, table};
use super::visit::{Shown, Visit, local_path};
use crate::http::admin::ApiError;
use crate::services::derive::correction::Correction;
use crate::services::explain::action_in_words;
use crate::services::recovery::Operator;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Submitted {
    csrf: String,
    action: String,
    back: String,
    /// Only the confirming form has this field.
    reason: Option<String>,
}

pub async fn act(visit: Visit, Form(form): Form<Submitted>) -> Shown {
    visit.check_csrf(&form.csrf)?;
    let action =
        serde_json::from_str(&form.action).map_err(|error| ApiError::Invalid(error.to_string()))?;
    let (what, dry_run, back) = (
        action_in_words(&serde_json::json!(action)),
        form.reason.is_none(),
        local_path(&form.back),
    );
    let operator = Operator {
        name: visit.session.name.clone(),
        via: "console",
        reason: form.reason.filter(|reason| !reason.trim().is_empty()),
    };
    let correction = visit.admin.perform(operator, action, dry_run).await?;

    let content = html! {
        p .notice .good[!dry_run && correction.unmended == 0] role="status" {
            strong .sentence { (what) ": " }
            (correction.summary()) "."
            @if dry_run { " This is a preview; nothing has changed yet." }
        }
        (effects(&visit, &correction))
        @if dry_run {
            form .filters method="post" action="/act" {
                (visit.csrf_field())
                input type="hidden" name="action" value=(form.action);
                input type="hidden" name="back" value=(back);
                label .wide { "Why, for the record" input name="reason" maxlength="500" required autofocus; }
                button .primary { "Confirm" }
                a href=(back) { "Cancel" }
            }
        } @else {
            p { a href=(back) autofocus { "Go back" } }
        }
    };
    visit.show(
        if dry_run {
            "Check before you confirm"
        } else {
            "Done"
        },
        content,
    )
}

fn effects(visit: &Visit, correction: &Correction) -> Markup {
    html! {
        @for problem in &correction.problems { p .notice.bad.sentence { (problem) } }
        @if !correction.transfers.is_empty() {
            h2 { "Money" }
            (table(visit, &correction.transfers))
            p { "In all:" @for (kind, sums) in &correction.totals { @for (currency, sum) in sums { " " (kind.replace('_', " ")) " " (money(*sum, Some(currency))) "." } } }
        }
        @if !correction.messages.is_empty() { h2 { "Messages to your app" } (table(visit, &correction.messages)) }
    }
}
