//! Builds the statement of a list from its filter and its page.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::postgres::PgRow;
use sqlx::{Encode, FromRow, Postgres, QueryBuilder, Type};

use super::typed;
use crate::db::{Result, Session};
use crate::domain::account::{Account, Mode};

/// How many rows of one provider's ID are offered to choose from.
pub(super) const CANDIDATES: Page = Page::first(20);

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

// The part of a filter that narrows it to some accounts.
#[derive(Clone, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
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
    pub mode: Option<Mode>,
}

impl Scope {
    /// Exactly this account.
    pub fn of_account(account: &Account) -> Self {
        Self::of(&account.provider, &account.name, account.mode.into_str())
    }

    pub fn contains(&self, account: &Account) -> bool {
        let allows =
            |only: &Option<String>, value: &str| only.as_ref().is_none_or(|it| it == value);
        allows(&self.provider, &account.provider)
            && allows(&self.account, &account.name)
            && self.mode.is_none_or(|mode| mode == account.mode)
    }

    /// Exactly one account, as a row names it.
    pub fn of(provider: &str, account: &str, mode: &str) -> Self {
        Self {
            provider: Some(provider.into()),
            account: Some(account.into()),
            mode: mode.parse().ok(),
        }
    }
}

/// A SELECT that gains a condition for each filter that is given, so that Postgres plans for those
/// alone. A statement without filters is a `sqlx::query!`, which the compiler checks.
pub(super) struct Select {
    query: QueryBuilder<Postgres>,
}

impl Select {
    pub fn new(select_from: &'static str) -> Self {
        let mut query = QueryBuilder::new(select_from);
        query.push(" WHERE true");
        Self { query }
    }

    pub fn require(mut self, condition: &'static str) -> Self {
        self.query.push(format_args!(" AND ({condition})"));
        self
    }

    /// Adds the condition if there is a value. Each `?` in it stands for that value.
    pub fn filter<'t, T>(mut self, condition: &'static str, value: Option<T>) -> Self
    where
        T: Encode<'t, Postgres> + Type<Postgres> + Clone,
    {
        let Some(value) = value else {
            return self;
        };

        self.query.push(" AND (");
        for (index, piece) in condition.split('?').enumerate() {
            if index > 0 {
                self.query.push_bind(value.clone());
            }
            self.query.push(piece);
        }
        self.query.push(")");
        self
    }

    pub fn scope(self, scope: &Scope) -> Self {
        self.filter("provider = ?", scope.provider.as_deref())
            .filter("account = ?", scope.account.as_deref())
            .filter("mode = ?", scope.mode.map(|mode| mode.into_str()))
    }

    /// The finished statement, for all of its rows.
    pub fn order_by(mut self, columns: &'static str) -> QueryBuilder<Postgres> {
        self.query.push(format_args!(" ORDER BY {columns}"));
        self.query
    }

    /// The finished statement, with one row for each value of these columns, in their order.
    pub fn group_by(mut self, columns: &'static str) -> QueryBuilder<Postgres> {
        self.query.push(format_args!(" GROUP BY {columns}"));
        self.order_by(columns)
    }

    /// Reads the row that has this number.
    pub async fn one<T>(
        self,
        conn: &mut Session,
        has_number: &'static str,
        number: i64,
    ) -> Result<Option<T>>
    where
        T: for<'r> FromRow<'r, PgRow> + Send + Unpin,
    {
        let mut query = self.filter(has_number, Some(number)).query;
        Ok(query.build_query_as().fetch_optional(conn).await?)
    }

    /// Reads one page, from the highest value of the cursor's column down.
    pub async fn page<T>(
        mut self,
        conn: &mut Session,
        cursor_column: &'static str,
        page: Page,
    ) -> Result<Vec<T>>
    where
        T: for<'r> FromRow<'r, PgRow> + Send + Unpin,
    {
        if let Some(before) = page.before {
            self.query.push(format_args!(" AND {cursor_column} < "));
            self.query.push_bind(before);
        }

        let mut query = self.order_by(cursor_column);
        query.push(" DESC LIMIT ").push_bind(page.limit);
        Ok(query.build_query_as().fetch_all(conn).await?)
    }

    /// Reads one page, from the latest `time` down, for rows that are not stored in that order.
    /// The cursor is still a number: that of the row of `table` which ended the page before.
    pub async fn page_by_time<T>(
        mut self,
        conn: &mut Session,
        table: &'static str,
        time: &'static str,
        page: Page,
    ) -> Result<Vec<T>>
    where
        T: for<'r> FromRow<'r, PgRow> + Send + Unpin,
    {
        if let Some(before) = page.before {
            let is_earlier = format!("({time}, id) < (SELECT {time}, id FROM {table} WHERE id = ");
            self.query.push(" AND ").push(is_earlier);
            self.query.push_bind(before).push(")");
        }

        let order = format!(" ORDER BY {time} DESC, id DESC LIMIT ");
        self.query.push(order).push_bind(page.limit);
        Ok(self.query.build_query_as().fetch_all(conn).await?)
    }
}

/// The rows of the scope that have this ID of the provider's, or else this row number.
pub(super) async fn by_id_or_number<T>(
    conn: &mut Session,
    select_from: &'static str,
    has_id: &'static str,
    id: &str,
    scope: &Scope,
) -> Result<Vec<T>>
where
    T: for<'r> FromRow<'r, PgRow> + Send + Unpin,
{
    let id = id.trim();
    let in_scope = || Select::new(select_from).scope(scope);
    let with_id = in_scope().filter(has_id, Some(id));
    let by_provider_id = with_id.page(conn, "id", CANDIDATES).await?;
    if !by_provider_id.is_empty() {
        return Ok(by_provider_id);
    }

    let Some(number) = typed::row_number(id) else {
        return Ok(Vec::new());
    };
    let by_number = in_scope().one(conn, "id = ?", number).await?;
    Ok(Vec::from_iter(by_number))
}
