//! The pages on which a statement is uploaded, and suggestions are confirmed.

use axum::Form;
use axum::body::Body;
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use maud::{Markup, html};
use multer::{Constraints, Multipart, SizeLimit};
use serde::Deserialize;

use super::action::to_new_preview;
use super::document::{PageResult, alert};
use super::frame::framed;
use super::lists::{self, QueryOf};
use super::preview_page::PreviewQuery;
use super::request::{LoggedIn, PageRequest};
use crate::domain::access::Right;
use crate::http::admin::error::ApiError;
use crate::http::admin::rights::{Browse, Repair};
use crate::http::admin::upload::{FORM_ALLOWANCE, check_declared_size, in_time, receive};
use crate::services::bank::Pair;
use crate::services::bank::upload::{self, BankFile, MAX_FILE_BYTES};
use crate::services::browse::bank::BankImport;
use crate::services::browse::bank_suggestions::Suggestion;
use crate::services::recovery::Action;
use crate::views::{List, read_page};

pub const IMPORTS_PATH: &str = "/bank/imports";
pub const SUGGESTIONS_PATH: &str = "/bank/suggestions";

/// The form's fields beside its file, as they were typed.
#[derive(Default)]
struct UploadForm {
    csrf: String,
    bank_account: String,
    accept_unbalanced: bool,
}

pub async fn imports(request: LoggedIn<Browse>, query: QueryOf<BankImport>) -> PageResult {
    let query = query?;
    let context = &request.admin.context;
    let page =
        read_page::<BankImport>(context, &request.operator(), &query.filter, query.page).await?;

    // The next statement is most likely of the account that had the last.
    let last_used = page.rows.first().map(|import| &import.bank_account);
    let name = last_used.or(context.config.bank_accounts.keys().next());
    let form = UploadForm {
        bank_account: name.cloned().unwrap_or_default(),
        ..UploadForm::default()
    };

    let content = html! {
        @if request.may(Right::Repair) {
            (upload_form(&request, &form))
            h2 { "Imported" }
        }
        (lists::rows(&request, &page))
    };
    Ok(framed(&request, BankImport::TITLE, content))
}

/// They show entries that match no payout, so a viewer has no such page.
pub async fn suggestions(request: LoggedIn<Repair>, query: QueryOf<Suggestion>) -> PageResult {
    let below = html! {
        h2 { "Match another entry" }
        p .hint {
            "Find its number among the " a href="/bank?unmatched=true" { "entries with no payout" } "."
        }
        form .filters method="post" action=(SUGGESTIONS_PATH) {
            (request.csrf_field())
            label {
                "Entry"
                input type="number" name="entry" min="1" required;
            }
            label .wide {
                "The payout's ID"
                input name="payout_id" required;
            }
            button { "Preview" }
        }
    };
    lists::draw::<Suggestion>(&request, query, below).await
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct MatchForm {
    csrf: String,
    entry: i64,
    payout_id: String,
}

/// Leads to the preview of a match that is not among the suggestions.
pub async fn match_by_hand(request: LoggedIn<Repair>, Form(form): Form<MatchForm>) -> PageResult {
    request.check_csrf(&form.csrf)?;
    let pair = Pair {
        entry: form.entry,
        payout_id: form.payout_id.trim().to_owned(),
        provider: None,
        account: None,
    };
    let query = PreviewQuery {
        back: SUGGESTIONS_PATH.to_owned(),
        replaces: None,
    };
    to_new_preview(&request, Action::MatchEntry(pair), &query).await
}

/// Reads the file, and leads to the preview of its import.
pub async fn upload(request: LoggedIn<Repair>, headers: HeaderMap, body: Body) -> PageResult {
    let mut form = UploadForm::default();
    let import = match store(&request, &headers, body, &mut form).await {
        Ok(import) => import,
        Err(refusal @ ApiError::Invalid(_)) => {
            let content = html! {
                (alert(&format!("nothing was imported. {refusal}")))
                (upload_form(&request, &form))
            };
            let page = framed(&request, BankImport::TITLE, content);
            return Ok((refusal.status(), page).into_response());
        }
        Err(failure) => return Err(failure),
    };

    let query = PreviewQuery {
        back: IMPORTS_PATH.to_owned(),
        replaces: None,
    };
    to_new_preview(&request, Action::ImportStatement { import }, &query).await
}

/// Fills in `form`, so that it can be shown again after a refusal.
async fn store(
    request: &PageRequest,
    headers: &HeaderMap,
    body: Body,
    form: &mut UploadForm,
) -> Result<i64, ApiError> {
    let longest_pause = request.admin.context.config.server.read_timeout;
    let mut fields = fields_of(headers, body)?;

    let mut received = None;
    while let Some(field) = in_time(longest_pause, fields.next_field()).await? {
        match field.name() {
            Some("csrf") => form.csrf = in_time(longest_pause, field.text()).await?,
            Some("bank_account") => {
                form.bank_account = in_time(longest_pause, field.text()).await?
            }
            Some("accept_unbalanced") => form.accept_unbalanced = true,
            Some("file") => {
                // A browser sends the fields in the order of the form.
                request.check_csrf(&form.csrf)?;
                let name = field.file_name().unwrap_or_default().to_owned();
                received = Some((name, receive(field, longest_pause).await?));
            }
            _ => {}
        }
    }
    let Some((name, content)) = received else {
        return Err(ApiError::Invalid("The form has no file".into()));
    };

    let file = BankFile {
        content,
        name,
        bank_account: form.bank_account.clone(),
        accept_unbalanced: form.accept_unbalanced,
    };
    let work = async move |context| upload::store(&context, file).await;
    request.admin.run_to_its_end(work).await
}

fn fields_of(headers: &HeaderMap, body: Body) -> Result<Multipart<'static>, ApiError> {
    check_declared_size(&body, FORM_ALLOWANCE)?;
    let content_type = headers.get(header::CONTENT_TYPE);
    let content_type = content_type.and_then(|value| value.to_str().ok());
    let boundary = multer::parse_boundary(content_type.unwrap_or_default())
        .map_err(|_| ApiError::Invalid("The form has no file".into()))?;

    let whole_form = MAX_FILE_BYTES + FORM_ALLOWANCE;
    let limit = SizeLimit::new()
        .whole_stream(whole_form)
        .per_field(FORM_ALLOWANCE)
        .for_field("file", whole_form);
    let constraints = Constraints::new().size_limit(limit);
    Ok(Multipart::with_constraints(
        body.into_data_stream(),
        boundary,
        constraints,
    ))
}

fn upload_form(request: &PageRequest, form: &UploadForm) -> Markup {
    html! {
        p .hint {
            "Upload a statement as your bank gives it: CAMT.053, MT940, OFX, BAI2, or a CSV file \
             whose columns are in the configuration. You see a preview first. Statements may \
             overlap, as long as each account keeps its name."
        }
        form .filters method="post" action=(IMPORTS_PATH) enctype="multipart/form-data" {
            (request.csrf_field())
            label {
                "Bank account, such as main"
                input name="bank_account" value=(form.bank_account) maxlength="200" required;
            }
            label .wide {
                "File, up to " (MAX_FILE_BYTES >> 20) " MiB"
                input type="file" name="file" required;
            }
            label .tick {
                input type="checkbox" name="accept_unbalanced" checked[form.accept_unbalanced];
                "Accept it even if it does not add up"
            }
            button .primary { "Preview" }
        }
    }
}
