//! Sales, refunds and fees by day, as CSV.

use schemars::JsonSchema;
use serde::Deserialize;

use super::files::Files;
use crate::db::browse::Scope;
use crate::domain::accounting::month::Month;
use crate::domain::money::Currency;
use crate::services::months::reading;
use crate::services::{Context, Error};
use crate::views::spreadsheet::{BYTE_ORDER_MARK, DecimalMark};

const HEADINGS: [&str; 9] = [
    "date",
    "time_zone",
    "mode",
    "currency",
    "sales",
    "refunds",
    "disputes",
    "fees",
    "net",
];

#[derive(Default, clap::Args, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DaysOptions {
    /// Write 12,50 and separate by semicolons, as spreadsheets in much of Europe expect
    #[arg(long)]
    pub decimal_comma: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub scope: Scope,
}

pub async fn export_days(
    context: &Context,
    month: Month,
    options: &DaysOptions,
) -> Result<Files, Error> {
    let period = reading::period(context, month).await?;
    let mode = options.scope.mode.unwrap_or(period.mode);
    let mark = DecimalMark::comma_if(options.decimal_comma);

    let mut files = Files::new(format!("days-{month}-{mode}"), "csv")?;
    files.write(BYTE_ORDER_MARK)?;
    files.write_row(mark, &HEADINGS)?;

    for day in reading::days(context, &period, &options.scope).await? {
        let unknown = |_| Error::Refused(format!("{:?} is no currency", day.currency));
        let currency: Currency = day.currency.parse().map_err(unknown)?;
        let cells: [&str; HEADINGS.len()] = [
            &day.date.to_string(),
            &period.settings.time_zone,
            mode.into_str(),
            currency.code(),
            &mark.write(currency, day.sales),
            &mark.write(currency, day.refunds),
            &mark.write(currency, day.disputes),
            &mark.write(currency, day.fees),
            &mark.write(currency, day.net),
        ];
        files.write_row(mark, &cells)?;
    }
    Ok(files)
}
