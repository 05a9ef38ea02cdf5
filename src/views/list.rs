//! Lists: rows that are filtered, and read a page at a time, newest first.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::cell::Button;
use super::table::Row;
use crate::config::Config;
use crate::db::browse::Page;
use crate::db::{self, Session};
use crate::domain::access::Right;
use crate::services::Context;

/// All that the command line, the API and the console need to list rows of this type.
pub trait List: Row + Serialize + JsonSchema + Sized + Send + Sync + 'static {
    /// Its path in the API and the console, such as `dead-letters`.
    const NAME: &'static str;
    /// Its title in the console.
    const TITLE: &'static str;
    /// Its description in the OpenAPI document.
    const SUMMARY: &'static str;
    /// Whether resolved rows are left out unless the filter has `all`. The console then offers a
    /// link to them.
    const HIDES_RESOLVED: bool = false;
    /// Whether the query orders its rows by their [numbers](Self::number), and not by a date.
    const IS_ORDERED_BY_NUMBER: bool = true;

    /// Its fields are both the command's flags and the query's keys.
    type Filter: clap::Args + Serialize + DeserializeOwned + JsonSchema + Send + Sync;

    fn query(
        conn: &mut Session,
        filter: &Self::Filter,
        page: Page,
    ) -> impl Future<Output = db::Result<Vec<Self>>> + Send;

    /// Only a list whose short page need not be its last has its own.
    fn query_page(
        conn: &mut Session,
        filter: &Self::Filter,
        page: Page,
    ) -> impl Future<Output = db::Result<PageOfRows<Self>>> + Send {
        async move {
            let rows = Self::query(conn, filter, page).await?;
            Ok(PageOfRows::of(rows, page))
        }
    }

    /// It is the cursor, and names the row's [detail](super::Detail).
    fn number(&self) -> i64;

    /// Whether the filter looks into bodies, which only some roles may.
    fn searches_bodies(_filter: &Self::Filter) -> bool {
        false
    }

    /// The narrower filter for whoever may not read bodies, if some rows are kept from them.
    fn filter_without_bodies(_filter: &Self::Filter) -> Option<Self::Filter> {
        None
    }

    /// The fields of the console's filter form.
    fn filter_form(_config: &Config) -> Vec<FilterField> {
        Vec::new()
    }

    /// A sentence that the console shows above the rows.
    fn hint(_filter: &Self::Filter) -> Option<&'static str> {
        None
    }

    /// What the console offers to do where the filter finds no row.
    fn buttons_if_empty(_filter: &Self::Filter) -> Vec<Button> {
        Vec::new()
    }
}

/// The filter of a list that has none.
#[derive(clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct NoFilter {}

pub struct PageOfRows<L> {
    pub rows: Vec<L>,
    /// The cursor of the next page, if there may be one.
    pub next: Option<i64>,
}

impl<L: List> PageOfRows<L> {
    /// For a filter of our own. One that someone has typed goes through
    /// [`read_page`](super::read_page).
    pub async fn read(context: &Context, filter: &L::Filter, page: Page) -> db::Result<Self> {
        let mut conn = context.db.conn().await?;
        L::query_page(&mut conn, filter, page).await
    }

    pub fn of(rows: Vec<L>, page: Page) -> Self {
        let next = cursor_after(&rows, page);
        Self { rows, next }
    }
}

/// The cursor of the next page, if these rows fill theirs. Rows that the query ordered by their
/// numbers may have been sorted in another way since.
pub(super) fn cursor_after<L: List>(rows: &[L], page: Page) -> Option<i64> {
    let is_full = rows.len() as i64 == page.limit;
    let oldest = if L::IS_ORDERED_BY_NUMBER {
        rows.iter().map(List::number).min()
    } else {
        rows.last().map(List::number)
    };
    oldest.filter(|_| is_full)
}

/// One input of the console's filter form.
pub struct FilterField {
    pub label: &'static str,
    /// The field of the list's filter that it sets.
    pub key: &'static str,
    /// The values to choose from, or `None` for free text.
    pub choices: Option<Vec<String>>,
    /// What people are shown for a value.
    pub wording: fn(&str) -> &str,
    /// Whoever lacks it is not shown the field.
    pub right: Right,
}

impl FilterField {
    pub fn text(label: &'static str, key: &'static str) -> Self {
        Self {
            label,
            key,
            choices: None,
            wording: |value| value,
            right: Right::Browse,
        }
    }

    pub fn choice(
        label: &'static str,
        key: &'static str,
        choices: impl IntoIterator<Item: ToString>,
    ) -> Self {
        let choices = choices.into_iter().map(|choice| choice.to_string());
        Self {
            choices: Some(choices.collect()),
            ..Self::text(label, key)
        }
    }

    /// The fields of a filter that is only a [`Scope`](crate::db::browse::Scope).
    pub fn for_scope(config: &Config) -> Vec<Self> {
        let endpoints = config.endpoints.values();
        let providers: BTreeSet<_> = endpoints.map(|one| &one.account.provider).collect();
        vec![
            Self::choice("Provider", "provider", providers),
            Self::text("Account", "account"),
            Self::choice("Mode", "mode", ["live", "test"]),
        ]
    }

    pub fn only_with(mut self, right: Right) -> Self {
        self.right = right;
        self
    }

    pub fn worded(mut self, wording: fn(&str) -> &str) -> Self {
        self.wording = wording;
        self
    }
}
