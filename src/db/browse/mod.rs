//! What people read: pages of the public tables and views, newest first.

pub mod conflicts;
pub mod dead_letters;
pub mod deliveries;
pub mod events;
pub mod ledger;
pub mod mismatches;
pub mod operations;
pub mod payments;
mod time_argument;

pub use time_argument::TimeArgument;

use sqlx::postgres::PgRow;
use sqlx::{Encode, FromRow, Postgres, QueryBuilder, Type};

use super::{Conn, Result};

#[derive(Clone, Copy, clap::Args)]
pub struct Page {
    /// Show at most this many rows
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(i64).range(1..=100_000))]
    pub limit: i64,
    /// Show only rows whose ID is below this one, to read the next page
    #[arg(long, value_name = "ID")]
    pub before: Option<i64>,
}

impl Page {
    pub const fn first(limit: i64) -> Self {
        Self {
            limit,
            before: None,
        }
    }
}

#[derive(
    Clone, Default, clap::Args, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
)]
#[serde(default)]
pub struct Scope {
    /// Only this provider
    #[arg(long)]
    pub provider: Option<String>,
    /// Only this account
    #[arg(long)]
    pub account: Option<String>,
    /// Only live or only test
    #[arg(long)]
    pub mode: Option<crate::domain::account::Mode>,
}

impl Scope {
    pub fn of(provider: &str, account: &str, mode: &str) -> Self {
        Self {
            provider: Some(provider.into()),
            account: Some(account.into()),
            mode: mode.parse().ok(),
        }
    }
}

/// A SELECT that gains a condition for each filter that is given, so that Postgres plans for those alone.
struct Select(QueryBuilder<Postgres>);

impl Select {
    fn new(select: &'static str) -> Self {
        let mut query = QueryBuilder::new(select);
        query.push(" WHERE true");
        Self(query)
    }

    /// Each `?` in the condition stands for the value.
    fn filter<'t, T: Encode<'t, Postgres> + Type<Postgres> + Clone>(
        mut self,
        condition: &'static str,
        value: Option<T>,
    ) -> Self {
        if let Some(value) = value {
            let mut parts = condition.split('?');
            self.0.push(" AND (").push(parts.next().unwrap_or_default());
            for part in parts {
                self.0.push_bind(value.clone()).push(part);
            }
            self.0.push(")");
        }
        self
    }

    fn scope(self, scope: &Scope) -> Self {
        self.filter("provider = ?", scope.provider.as_deref())
            .filter("account = ?", scope.account.as_deref())
            .filter("mode = ?", scope.mode.map(|mode| mode.into_str()))
    }

    async fn page<T>(mut self, conn: &mut Conn, id: &'static str, page: Page) -> Result<Vec<T>>
    where
        T: for<'r> FromRow<'r, PgRow> + Send + Unpin,
    {
        if let Some(before) = page.before {
            self.0.push(format_args!(" AND {id} < ")).push_bind(before);
        }
        self.0
            .push(format_args!(" ORDER BY {id} DESC LIMIT "))
            .push_bind(page.limit);
        Ok(self.0.build_query_as().fetch_all(conn).await?)
    }
}
