//! Lists: rows that are filtered, and read a page at a time, newest first.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::cell::Button;
use super::table::Row;
use crate::config::Config;
use crate::db::browse::Page;
use crate::db::{self, Session};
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

    /// Its fields are both the command's flags and the query's keys.
    type Filter: clap::Args + DeserializeOwned + JsonSchema + Send + Sync;

    fn query(
        conn: &mut Session,
        filter: &Self::Filter,
        page: Page,
    ) -> impl Future<Output = db::Result<Vec<Self>>> + Send;

    /// The number by which the query orders its rows. It is the cursor, and names the row's
    /// [detail](super::Detail).
    fn number(&self) -> i64;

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
#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct NoFilter {}

pub struct PageOfRows<L> {
    pub rows: Vec<L>,
    /// The cursor of the next page, if there may be one.
    pub next: Option<i64>,
}

impl<L: List> PageOfRows<L> {
    pub async fn read(context: &Context, filter: &L::Filter, page: Page) -> db::Result<Self> {
        let mut conn = context.db.conn().await?;
        let rows = L::query(&mut conn, filter, page).await?;

        let is_full = rows.len() as i64 == page.limit;
        let next = match rows.last() {
            Some(last) if is_full => Some(last.number()),
            _ => None,
        };
        Ok(Self { rows, next })
    }
}

/// One input of the console's filter form.
pub struct FilterField {
    pub label: &'static str,
    /// The field of the list's filter that it sets.
    pub key: &'static str,
    /// The values to choose from, or `None` for free text.
    pub choices: Option<Vec<String>>,
}

impl FilterField {
    pub fn text(label: &'static str, key: &'static str) -> Self {
        Self {
            label,
            key,
            choices: None,
        }
    }

    pub fn choice(
        label: &'static str,
        key: &'static str,
        choices: impl IntoIterator<Item: ToString>,
    ) -> Self {
        let choices = choices.into_iter().map(|choice| choice.to_string());
        Self {
            label,
            key,
            choices: Some(choices.collect()),
        }
    }
}
