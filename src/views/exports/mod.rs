//! A month's journal as files, for the command line, the API and the console alike.
//!
//! An export is written to a temporary file before any of it is handed out. So one that is refused
//! or fails leaves nothing that looks like the month, and a slow reader holds no transaction open.
//!
//! A closed month's export is promised to stay the same, byte for byte. That binds the layouts and
//! the wording here too.

mod beancount;
mod books;
mod days;
mod files;
mod full_csv;
mod options;

use serde_json::json;

use crate::db::browse::Scope;
use crate::db::months::entries::Selection;
use crate::domain::accounting::month::Month;
use crate::services::months::reading;
use crate::services::record::{Operator, note_reading};
use crate::services::{Context, Error};
pub use days::{DaysOptions, export_days};
pub use files::Files;
pub use options::{ExportOptions, Format};

pub async fn export_journal(
    context: &Context,
    operator: &Operator,
    month: Month,
    options: &ExportOptions,
) -> Result<Files, Error> {
    let format = options.format;
    if options.decimal_comma && format != Format::Csv {
        let problem = format!("only csv can have a decimal comma, and {format} cannot");
        return Err(Error::Invalid(problem));
    }

    let period = reading::period(context, month).await?;
    let mode = options.scope.mode.unwrap_or(period.mode);
    let scope = Scope {
        mode: Some(mode),
        ..options.scope.clone()
    };
    let record = json!({
        "action": "export_journal",
        "month": month,
        "format": format,
        "provider": scope.provider,
        "account": scope.account,
        "mode": mode,
    });
    note_reading(context, operator, &record).await?;

    let selection = Selection {
        period: &period,
        scope: &scope,
        grouping: options.grouping(),
        is_in_book_currency: matches!(format, Format::Xero | Format::Quickbooks),
    };
    let mut files = Files::new(options.file_stem(month, mode), format.extension())?;
    match format {
        Format::Csv => full_csv::write(context, &selection, options, &mut files).await?,
        Format::Beancount => beancount::write(context, &selection, options, &mut files).await?,
        Format::Xero | Format::Quickbooks => {
            books::write(context, &selection, options, &mut files).await?;
        }
    }

    if period.closing.is_none() {
        let note = format!("{month} is still open, so its export can change.");
        files.notes.push(note);
    }
    Ok(files)
}
