//! The page on which an admin makes and revokes tokens, and ends sessions.

use axum::Form;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use maud::{Markup, html};
use serde::Deserialize;
use strum::VariantArray;

use super::document::{PageResult, alert};
use super::frame::framed;
use super::request::{LoggedIn, PageRequest};
use super::tables::table_of;
use crate::domain::access::AccessRole;
use crate::http::admin::error::ApiError;
use crate::http::admin::rights::ManageAccess;
use crate::services::access::sessions::OpenSession;
use crate::services::access::tokens::{self, CreatedToken, NewToken, Token};
use crate::services::browse::Page;
use crate::views::{NoFilter, PageOfRows};

pub const TITLE: &str = "Access";
const ROWS: Page = Page::first(1000);

/// The form, as it was typed.
#[derive(Deserialize)]
pub struct TokenForm {
    #[serde(default)]
    csrf: String,
    name: String,
    role: AccessRole,
    expires: String,
}

impl Default for TokenForm {
    fn default() -> Self {
        Self {
            csrf: String::new(),
            name: String::new(),
            role: AccessRole::Viewer,
            expires: "90d".to_owned(),
        }
    }
}

pub async fn page(request: LoggedIn<ManageAccess>) -> PageResult {
    let content = new_token_form(&request, &TokenForm::default());
    with_lists(&request, StatusCode::OK, content).await
}

/// It answers with a page and not a redirect, since the token is stored nowhere. A reload is
/// refused, as the name is then taken.
pub async fn create_token(
    request: LoggedIn<ManageAccess>,
    Form(form): Form<TokenForm>,
) -> PageResult {
    request.check_csrf(&form.csrf)?;
    let asked = NewToken {
        name: form.name.clone(),
        role: form.role,
        expires: Some(form.expires.clone()).filter(|typed| !typed.trim().is_empty()),
    };

    let operator = request.operator();
    match tokens::create(&request.admin.context, &operator, &asked).await {
        Ok(created) => with_lists(&request, StatusCode::OK, new_token(&created)).await,
        Err(error) => {
            let error = ApiError::from(error);
            let content = html! {
                (alert(&error.to_string()))
                (new_token_form(&request, &form))
            };
            with_lists(&request, error.status(), content).await
        }
    }
}

async fn with_lists(request: &PageRequest, status: StatusCode, above: Markup) -> PageResult {
    let context = &request.admin.context;
    let tokens = PageOfRows::<Token>::read(context, &NoFilter {}, ROWS).await?;
    let sessions = PageOfRows::<OpenSession>::read(context, &NoFilter {}, ROWS).await?;

    let content = html! {
        (above)
        h2 { "Tokens" }
        (table_of(request, &tokens.rows))
        (more_hint(tokens.next, "tokens"))
        h2 { "Who is logged in" }
        (table_of(request, &sessions.rows))
        (more_hint(sessions.next, "sessions"))
    };
    Ok((status, framed(request, TITLE, content)).into_response())
}

fn more_hint(next: Option<i64>, command: &str) -> Markup {
    html! {
        @if let Some(cursor) = next {
            p .hint { "For older ones: " code { "hookledger " (command) " list --before " (cursor) } }
        }
    }
}

fn new_token(created: &CreatedToken) -> Markup {
    html! {
        p .notice.good role="status" {
            "Copy the token " strong { (created.name) } " now. It cannot be shown again."
        }
        pre tabindex="0" { (created.token) }
        p { a href="/tokens" { "Make another" } }
    }
}

fn new_token_form(request: &PageRequest, form: &TokenForm) -> Markup {
    html! {
        p .hint {
            "An app reads the feed, orders, payments and subscriptions. A viewer reads every page, \
             but no bodies. An operator also reads bodies, replays and retries. An admin also \
             discards, erases and manages tokens."
        }
        form .filters method="post" action="/tokens" {
            (request.csrf_field())
            label {
                "Name"
                input name="name" value=(form.name) maxlength="64" required;
            }
            label {
                "Role"
                select name="role" {
                    @for role in AccessRole::VARIANTS {
                        option selected[*role == form.role] { (role) }
                    }
                }
            }
            label {
                "Expires after (empty: never)"
                input name="expires" value=(form.expires);
            }
            button .primary { "Make a token" }
        }
    }
}
