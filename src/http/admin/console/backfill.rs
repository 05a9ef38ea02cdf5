//! The form that sends a destination earlier messages, or sends them again.

use axum::Form;
use axum::response::IntoResponse;
use maud::{Markup, html};
use serde::Deserialize;

use super::action::to_new_preview;
use super::document::{PageResult, alert};
use super::frame::framed;
use super::preview_page::PreviewQuery;
use super::request::{LoggedIn, PageRequest};
use crate::domain::access::Right;
use crate::http::admin::error::ApiError;
use crate::http::admin::rights::Repair;
use crate::services::browse::TimeArgument;
use crate::services::browse::deliveries::Destination;
use crate::services::delivery::Backfill;
use crate::services::recovery::Action;

pub const PATH: &str = "/deliveries";
const TITLE: &str = "Send earlier messages, or send them again";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BackfillForm {
    csrf: String,
    destination: String,
    since: String,
    until: String,
    #[serde(rename = "type")]
    types: String,
    payment: String,
    again: bool,
    new_ids: bool,
}

impl BackfillForm {
    fn backfill(&self) -> Result<Backfill, ApiError> {
        let backfill = Backfill {
            destination: self.destination.clone(),
            since: time_in("since", &self.since)?,
            until: time_in("until", &self.until)?,
            types: filled_in(&self.types),
            payment: filled_in(&self.payment),
            again: self.again,
            new_ids: self.new_ids,
        };
        backfill.selection()?;
        Ok(backfill)
    }
}

fn filled_in(field: &str) -> Option<String> {
    let text = field.trim();
    (!text.is_empty()).then(|| text.to_owned())
}

fn time_in(key: &str, field: &str) -> Result<Option<TimeArgument>, ApiError> {
    let time = filled_in(field).map(TimeArgument::try_from).transpose();
    time.map_err(|expected| ApiError::Invalid(format!("`{key}` is not a time: {expected}")))
}

/// Leads to the preview, or shows the form again with what is wrong.
pub async fn preview(request: LoggedIn<Repair>, Form(form): Form<BackfillForm>) -> PageResult {
    request.check_csrf(&form.csrf)?;
    let backfill = match form.backfill() {
        Ok(backfill) => backfill,
        Err(mistake) => {
            let destinations = request.admin.context.destinations().await?;
            let content = html! {
                (alert(&mistake.to_string()))
                (draw(&request, &destinations, &form))
            };
            return Ok((mistake.status(), framed(&request, TITLE, content)).into_response());
        }
    };

    let query = PreviewQuery {
        back: PATH.to_owned(),
        replaces: None,
    };
    to_new_preview(&request, Action::Backfill(backfill), &query).await
}

/// The empty form, folded away, for those who may use it.
pub fn folded(request: &PageRequest, destinations: &[Destination]) -> Markup {
    html! {
        @if request.may(Right::Repair) && !destinations.is_empty() {
            details {
                summary { (TITLE) }
                (draw(request, destinations, &BackfillForm::default()))
            }
        }
    }
}

fn draw(request: &PageRequest, destinations: &[Destination], form: &BackfillForm) -> Markup {
    html! {
        p .hint {
            "Give a start, or one payment. A date means its midnight in UTC, so for one day, give \
             the next as the end. You see a preview with the count first."
        }
        form .filters method="post" action=(PATH) {
            (request.csrf_field())
            label {
                "Send to"
                select name="destination" {
                    @for Destination { name, .. } in destinations {
                        option value=(name) selected[*name == form.destination] { (name) }
                    }
                }
            }
            label {
                "Written since"
                input name="since" value=(form.since) placeholder="2026-01-27, or 2h";
            }
            label {
                "Until"
                input name="until" value=(form.until) placeholder="now";
            }
            label {
                "Types"
                input name="type" value=(form.types) placeholder="order.*";
            }
            label {
                "Payment or order"
                input name="payment" value=(form.payment);
            }
            label .tick {
                input type="checkbox" name="again" value="true" checked[form.again];
                "Also those that the destination has had"
            }
            label .tick {
                input type="checkbox" name="new_ids" value="true" checked[form.new_ids];
                "All of them, under new IDs that your app does not drop as repeats"
            }
            button .primary { "Preview" }
        }
    }
}
