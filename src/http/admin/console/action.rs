//! An action's way: a button makes a preview, and Confirm carries that out.
//!
//! Each form is answered with a redirect to the preview's own page, which shows how it stands. So a
//! reload and Back only read.

use axum::Form;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use serde::Deserialize;

use super::document::PageResult;
use super::preview_page::{PreviewPage, PreviewQuery};
use super::request::{LoggedIn, PageRequest};
use crate::db;
use crate::http::admin::error::ApiError;
use crate::http::admin::query::read_leniently;
use crate::http::admin::rights::Repair;
use crate::services::previews::{self, Ending, PreviewState};
use crate::services::recovery::Action;
use crate::views::aftermath;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ButtonForm {
    csrf: String,
    /// An [`Action`] as JSON.
    action: String,
    /// The page with the button that was pressed.
    back: String,
}

pub async fn make_preview(request: LoggedIn<Repair>, Form(form): Form<ButtonForm>) -> PageResult {
    request.check_csrf(&form.csrf)?;
    let action: Action =
        serde_json::from_str(&form.action).map_err(|error| ApiError::Invalid(error.to_string()))?;

    let query = PreviewQuery {
        back: form.back,
        replaces: None,
    };
    to_new_preview(&request, action, &query).await
}

pub async fn to_new_preview(
    request: &PageRequest,
    action: Action,
    query: &PreviewQuery,
) -> PageResult {
    let operator = request.operator();
    let work = async move |context| previews::create(&context, &operator, action).await;
    let preview = request.admin.run_to_its_end(work).await?;
    Ok(Redirect::to(&query.url(&preview.id)).into_response())
}

pub async fn show(request: LoggedIn<Repair>, Path(id): Path<String>) -> PageResult {
    PreviewPage::read(&request, &id).await?.draw().await
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ConfirmForm {
    csrf: String,
    reason: String,
}

pub async fn confirm(
    request: LoggedIn<Repair>,
    Path(id): Path<String>,
    Form(form): Form<ConfirmForm>,
) -> PageResult {
    request.check_csrf(&form.csrf)?;
    let context = &request.admin.context;
    let query: PreviewQuery = read_leniently(&request.uri)?;

    let reason = form.reason.trim();
    if reason.is_empty() {
        let page = PreviewPage::read(&request, &id).await?.asking_for_reason();
        return Ok((StatusCode::BAD_REQUEST, page.draw().await?).into_response());
    }

    let operator = request.session.operator(Some(reason.to_owned()));
    let preview = previews::read(context, &operator, &id).await?;
    let confirmer = operator.clone();
    let work = async move |context| previews::confirm(&context, &confirmer, &preview).await;
    let result = request.admin.run_to_its_end(work).await;

    if let Ok(correction) = &result {
        // If this fails, so does the reading below.
        _ = aftermath::wait_for(context, correction).await;
    }
    let preview = match previews::read(context, &operator, &id).await {
        Ok(preview) => preview,
        Err(error) => {
            return Err(unreadable_result(
                result.map(|done| done.summary()),
                error.into(),
            ));
        }
    };

    match (preview.state, result) {
        (PreviewState::Ended(Ending::Outdated(_)), _) => {
            let replaces = Some(id);
            to_new_preview(
                &request,
                preview.action,
                &PreviewQuery { replaces, ..query },
            )
            .await
        }
        (PreviewState::Open, Err(refusal)) => Err(refusal),
        _ => Ok(Redirect::to(&query.url(&id)).into_response()),
    }
}

/// Postgres has gone during Confirm, so this is the only page that can tell what is known.
fn unreadable_result(result: Result<String, ApiError>, outage: ApiError) -> ApiError {
    let ApiError::Database(db::Error::Unavailable(_) | db::Error::MaybeUnavailable(_)) = outage
    else {
        return outage;
    };
    ApiError::Unavailable(match result {
        Ok(summary) => format!("it is done: {summary}. No more can be shown, since {outage}"),
        Err(failure) => format!(
            "{failure}. The action may not have been done. It is safe to load this page again, \
             which does nothing twice"
        ),
    })
}
