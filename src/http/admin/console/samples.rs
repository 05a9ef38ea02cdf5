//! The form that sends a destination a sample, and the page with its answer.

use axum::Form;
use maud::{Markup, html};
use serde::Deserialize;

use super::details::sections;
use super::document::PageResult;
use super::frame::framed;
use super::request::{LoggedIn, PageRequest};
use crate::domain::access::Right;
use crate::domain::sample::own_types;
use crate::http::admin::rights::Repair;
use crate::services::samples::send_sample;
use crate::views::samples;

pub const PATH: &str = "/samples";

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct SampleForm {
    csrf: String,
    destination: String,
    /// Empty for one that the destination takes.
    #[serde(rename = "type")]
    kind: String,
}

/// It answers with a page and not a redirect, since the answer is stored nowhere.
pub async fn send(request: LoggedIn<Repair>, Form(form): Form<SampleForm>) -> PageResult {
    request.check_csrf(&form.csrf)?;

    let keys = request.admin.keys.clone();
    let operator = request.operator();
    let asked = form.clone();
    let work = async move |context| {
        let message_type = Some(asked.kind.as_str()).filter(|kind| !kind.is_empty());
        send_sample(&context, &keys, &operator, &asked.destination, message_type).await
    };
    let result = request.admin.run_to_its_end(work).await?;

    let content = html! {
        (sections(&request, &samples::sections(&result)))
        h2 { "Send another" }
        (filled_form(&request, &form))
        p { a href="/deliveries" { "Back to the deliveries" } }
    };
    Ok(framed(&request, "Sample", content))
}

/// For the page of deliveries. It is empty if there is nothing that this role could test.
pub fn offer(request: &PageRequest) -> Markup {
    let has_destinations = !request.admin.context.config.destinations.is_empty();
    html! {
        @if has_destinations && request.may(Right::Repair) {
            details {
                summary { "Test a destination" }
                (filled_form(request, &SampleForm::default()))
            }
        }
    }
}

fn filled_form(request: &PageRequest, form: &SampleForm) -> Markup {
    let names = request.admin.context.config.destinations.keys();
    html! {
        form .filters method="post" action=(PATH) {
            (request.csrf_field())
            label {
                "Send to"
                select name="destination" {
                    @for name in names {
                        option selected[*name == form.destination] { (name) }
                    }
                }
            }
            label {
                "A sample of"
                select name="type" {
                    option value="" { "a type that it takes" }
                    @for kind in own_types() {
                        option selected[kind == form.kind] { (kind) }
                    }
                }
            }
            button { "Send a sample" }
        }
    }
}
