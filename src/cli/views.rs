//! The `list` command of any list, and the `show` command of any detail.

use std::marker::PhantomData;

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::Value;

use super::correction::operator;
use super::output::{self, Output, not_found, only_match};
use crate::services::Context;
use crate::services::browse::{Page, Scope};
use crate::views::{Detail, HasProviderId, List, read_detail, read_page};

#[derive(clap::Args)]
pub struct ListCommand<L: List> {
    #[command(flatten)]
    pub filter: L::Filter,
    #[command(flatten)]
    pub page: Page,
}

impl<L: List> ListCommand<L> {
    /// Lists one page, and says how to get the next.
    pub async fn run(self, context: &Context, out: Output) -> Result<()> {
        let page = read_page::<L>(context, &operator(None), &self.filter, self.page).await?;
        out.list(&page.rows)?;

        if page.rows.is_empty() && !out.json {
            say_filters(&self.filter)?;
        }

        // A program takes the cursor from the last row. A search for text can end elsewhere.
        let last_number = page.rows.last().map(List::number);
        if let Some(cursor) = page.next
            && (!out.json || page.next != last_number)
        {
            eprintln!("\nThere may be more. For the next page, add --before {cursor}");
        }
        Ok(())
    }
}

/// Names the filters that are on, since one of them may be why a list is empty.
fn say_filters(filter: &impl Serialize) -> Result<()> {
    let Value::Object(fields) = serde_json::to_value(filter)? else {
        return Ok(());
    };

    let mut filters = Vec::new();
    for (name, value) in fields {
        if !matches!(value, Value::Null | Value::Bool(false)) {
            filters.push(format!("{} {value}", name.replace('_', " ")));
        }
    }
    if !filters.is_empty() {
        eprintln!("Filters: {}", output::printable(&filters.join(", ")));
    }
    Ok(())
}

// Shows a detail that is asked for by its number.
#[derive(clap::Args)]
pub struct ShowCommand<D: Detail> {
    #[arg(help = D::ID_HELP)]
    id: i64,
    #[arg(skip)]
    detail: PhantomData<D>,
}

impl<D: Detail> ShowCommand<D> {
    pub async fn run(self, context: &Context, out: Output) -> Result<()> {
        let Some(detail) = read_detail::<D>(context, &operator(None), self.id).await? else {
            return Err(not_found(D::NOUN, self.id));
        };
        out.show(&detail, describe)
    }
}

// Shows a detail that is asked for by its number or by the provider's ID.
#[derive(clap::Args)]
pub struct ShowByAnyIdCommand<D: HasProviderId> {
    #[arg(help = D::ID_HELP)]
    id: String,
    #[command(flatten)]
    scope: Scope,
    #[arg(skip)]
    detail: PhantomData<D>,
}

impl<D: HasProviderId> ShowByAnyIdCommand<D> {
    pub async fn run(self, context: &Context, out: Output) -> Result<()> {
        let number = self.find_number(context).await?;
        let Some(detail) = read_detail::<D>(context, &operator(None), number).await? else {
            bail!(D::candidate_without_detail(&self.id));
        };
        out.show(&detail, describe)
    }

    /// The number of the one row that the arguments name.
    pub async fn find_number(&self, context: &Context) -> Result<i64> {
        let candidates = D::find(context, &self.id, &self.scope).await?;
        let candidate = only_match(candidates, D::NOUN, &self.id)?;
        Ok(candidate.number())
    }
}

pub fn describe<D: Detail>(detail: &D) -> String {
    output::sections(&detail.sections())
}
