//! The way to a detail or a list for whoever may not read bodies, or must be recorded doing so.

use super::{Detail, List, PageOfRows};
use crate::db::browse::Page;
use crate::domain::access::Right;
use crate::services::record::{self, Operator};
use crate::services::{Context, Error};

/// Reads a detail as this reader may see it.
pub async fn read_detail<D: Detail>(
    context: &Context,
    reader: &Operator,
    number: i64,
) -> Result<Option<D>, Error> {
    let Some(mut detail) = D::read(context, number).await? else {
        return Ok(None);
    };

    if reader.require(Right::ReadBodies).is_err() {
        detail.withhold_bodies();
    } else if detail.has_body() {
        record::note_opened_body(context, reader, D::NOUN, number).await?;
    }
    Ok(Some(detail))
}

/// Reads a page of a list, if this reader may use its filter.
pub async fn read_page<L: List>(
    context: &Context,
    reader: &Operator,
    filter: &L::Filter,
    page: Page,
) -> Result<PageOfRows<L>, Error> {
    // Such a search could spell a body out, letter by letter.
    if L::searches_bodies(filter) {
        reader.require(Right::ReadBodies)?;
        record::note_search_in_bodies(context, reader).await?;
    }

    let may_read_bodies = reader.require(Right::ReadBodies).is_ok();
    let narrowed = L::filter_without_bodies(filter).filter(|_| !may_read_bodies);
    let filter = narrowed.as_ref().unwrap_or(filter);
    Ok(PageOfRows::read(context, filter, page).await?)
}
