//! Every action is shown as a dry run first, and done when that is confirmed.

use axum::Form;
use maud::{Markup, html};
use serde::Deserialize;

use super::document::PageResult;
use super::effects::effects;
use super::frame::framed;
use super::request::{PageRequest, Visit, local_path};
use crate::http::admin::error::ApiError;
use crate::http::admin::rights::Act;
use crate::services::recovery::{self, Action};
use crate::views;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ActionForm {
    csrf: String,
    /// An [`Action`] as JSON.
    action: String,
    /// The page with the button that was pressed.
    back: String,
    /// Only the confirming form has this field.
    reason: Option<String>,
}

pub async fn preview_or_perform(request: Visit<Act>, Form(form): Form<ActionForm>) -> PageResult {
    request.check_csrf(&form.csrf)?;
    let action: Action =
        serde_json::from_str(&form.action).map_err(|error| ApiError::Invalid(error.to_string()))?;
    let action_in_words = views::action_words::in_words(&serde_json::json!(action));

    let dry_run = form.reason.is_none();
    let reason = form.reason.clone();
    let operator = request.session.operator(reason);
    let work = async move |context| recovery::perform(&context, &operator, &action, dry_run).await;
    let correction = request.admin.run_to_its_end(work).await?;

    let content = html! {
        p .notice .good[!dry_run && correction.unmended == 0] role="status" {
            strong .sentence { (action_in_words) ": " }
            (correction.summary()) "."
            @if dry_run {
                " This is a preview; nothing has changed yet."
            }
        }
        (effects(&request, &correction))
        @if dry_run {
            (confirming_form(&request, &form))
        } @else {
            p {
                a href=(local_path(&form.back)) autofocus { "Go back" }
            }
        }
    };
    let title = if dry_run {
        "Check before you confirm"
    } else {
        "Done"
    };
    Ok(framed(&request, title, content))
}

fn confirming_form(request: &PageRequest, form: &ActionForm) -> Markup {
    let back = local_path(&form.back);
    html! {
        form .filters method="post" action="/act" {
            (request.csrf_field())
            input type="hidden" name="action" value=(form.action);
            input type="hidden" name="back" value=(back);
            label .wide {
                "Why, for the record"
                input name="reason" maxlength="500" required autofocus;
            }
            button .primary { "Confirm" }
            a href=(back) { "Cancel" }
        }
    }
}
