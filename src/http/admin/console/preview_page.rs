//! A preview's page: what would happen, and once it is confirmed, what did.

use maud::{Markup, html};
use serde::Deserialize;

use super::buttons::buttons_from;
use super::document::{PageResult, alert};
use super::effects::{effects, warnings};
use super::frame::framed;
use super::request::{PageRequest, local_path};
use super::tables::table_of;
use crate::http::admin::error::ApiError;
use crate::http::admin::query::read_leniently;
use crate::services::correction::{Correction, Verdict};
use crate::services::previews::{self, Ending, Preview, PreviewState};
use crate::views::aftermath::Aftermath;
use crate::views::{Button, action_words, links};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PreviewQuery {
    /// The page with the button that was pressed.
    pub back: String,
    /// The preview that was confirmed before this one, and was out of date.
    pub replaces: Option<String>,
}

impl PreviewQuery {
    pub fn url(&self, id: &str) -> String {
        let mut query = vec![("back", self.back())];
        query.extend(self.replaces.as_deref().map(|old| ("replaces", old)));
        links::url(&format!("/previews/{id}"), &query)
    }

    fn back(&self) -> &str {
        local_path(&self.back)
    }
}

pub struct PreviewPage<'a> {
    request: &'a PageRequest,
    query: PreviewQuery,
    preview: Preview,
    action_in_words: String,
    /// Why the form is shown again.
    warning: Option<String>,
}

impl<'a> PreviewPage<'a> {
    pub async fn read(request: &'a PageRequest, id: &str) -> Result<Self, ApiError> {
        let context = &request.admin.context;
        let operator = request.operator();
        let query: PreviewQuery = read_leniently(&request.uri)?;
        let preview = previews::read(context, &operator, id).await?;

        let mut warning = None;
        if let Some(old_id) = &query.replaces
            && let Ok(old) = previews::read(context, &operator, old_id).await
            && let PreviewState::Ended(Ending::Outdated(cause)) = old.state
        {
            warning = Some(format!("{cause}. This is a new preview"));
        }
        Ok(Self {
            request,
            query,
            action_in_words: action_words::describe(context, &preview.action).await?,
            preview,
            warning,
        })
    }

    pub fn asking_for_reason(mut self) -> Self {
        self.warning = Some("nothing was done, since the reason is blank. Say why".to_owned());
        self
    }

    pub async fn draw(&self) -> PageResult {
        let (title, content) = match &self.preview.state {
            PreviewState::Open => ("Check before you confirm", self.open()),
            PreviewState::Expired => {
                let cause = "this preview is over an hour old, so nothing was done";
                ("Not done", self.not_done(cause))
            }
            PreviewState::Unfinished => {
                let cause = "this was confirmed, and still runs or was cut off. Load this page \
                             again, or make a new preview to see what is left to do";
                ("Not finished", self.not_done(cause))
            }
            PreviewState::Ended(Ending::Outdated(cause) | Ending::Failed(cause)) => {
                ("That did not work", self.not_done(cause))
            }
            PreviewState::Ended(Ending::Done(result)) => self.result(result).await?,
        };
        Ok(framed(self.request, title, content))
    }

    /// The form stands above the tables, which can be long, since the summary has their sums.
    fn open(&self) -> Markup {
        let shown = &self.preview.shown;
        // The focus must not scroll past a warning.
        let has_warnings = shown.unmended > 0 || !shown.notices.is_empty();
        html! {
            @if let Some(warning) = &self.warning {
                (alert(warning))
            }
            p .notice role="status" {
                strong { (self.action_in_words) ": " }
                (shown.summary()) ". This is a preview; nothing has changed yet."
            }
            (warnings(self.request, shown))
            form .filters method="post" action=(self.query.url(&self.preview.id)) {
                (self.request.csrf_field())
                label .wide {
                    "Why, for the record"
                    input name="reason" maxlength="500" required autofocus[!has_warnings];
                }
                button .primary { "Confirm" }
                a href=(self.query.back()) { "Cancel" }
            }
            (effects(self.request, shown))
        }
    }

    fn not_done(&self, cause: &str) -> Markup {
        let again = Button::new("Make a new preview", self.preview.action.clone());
        html! {
            p { strong { (self.action_in_words) } }
            (alert(cause))
            div .actions { (buttons_from(self.request, self.query.back(), &[again])) }
            (self.way_back())
        }
    }

    async fn result(&self, stored: &Correction) -> Result<(&'static str, Markup), ApiError> {
        let mut result = stored.clone();
        let aftermath = Aftermath::take_from(&self.request.admin.context, &mut result).await?;

        let verdict = result.verdict().max(aftermath.verdict());
        let (title, tone) = match verdict {
            Verdict::Done => ("Done", "good"),
            Verdict::Pending => ("Under way", "wary"),
            Verdict::ProblemsLeft => ("A problem is left", "bad"),
        };
        // Where all was left to others, the table below is the whole result.
        let has_summary = !result.is_empty() || aftermath.events.is_empty();

        let content = html! {
            p .notice.(tone) role="status" {
                strong { (self.action_in_words) }
                @if has_summary { ": " (result.summary()) }
                "."
            }
            (self.way_back())
            (warnings(self.request, &result))
            (self.aftermath(&aftermath))
            (effects(self.request, &result))
        };
        Ok((title, content))
    }

    fn aftermath(&self, aftermath: &Aftermath) -> Markup {
        html! {
            @if !aftermath.events.is_empty() {
                h2 { "What has happened since" }
                (table_of(self.request, &aftermath.events))
            }
            @if aftermath.unlisted > 0 {
                p {
                    "Any of the other " (aftermath.unlisted) " that fails will be among the "
                    a href="/dead-letters" { "dead letters" } "."
                }
            }
            @if aftermath.verdict() == Verdict::Pending {
                p { "Load this page again to see how they end." }
            }
        }
    }

    fn way_back(&self) -> Markup {
        html! {
            p {
                a href=(self.query.back()) autofocus { "Go back" }
            }
        }
    }
}
