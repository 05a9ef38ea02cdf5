//! `months`.

use anyhow::Result;

use super::correction::ConsentWithReason;
use super::environment::Environment;
use super::output;
use crate::domain::accounting::month::Month;
use crate::services::browse::Scope;
use crate::services::months::reading::{self, MonthReport};
use crate::services::recovery::Action;
use crate::views;

#[derive(clap::Subcommand)]
pub enum Months {
    /// List the months, newest first
    #[command(after_help = "Example: hookledger months list")]
    List,
    /// Show what is unexplained in a month, its late transfers and its sums
    #[command(after_help = "Example: hookledger months show 2026-01")]
    Show {
        #[arg(value_name = "YYYY-MM")]
        month: Month,
        #[command(flatten)]
        scope: Scope,
    },
    /// Freeze a month for ever. Money that we learn of later is posted to the first open month
    #[command(after_help = "Example: hookledger months close 2026-01")]
    Close {
        #[arg(value_name = "YYYY-MM")]
        month: Month,
        /// Close it although something is unexplained. That takes a --reason
        #[arg(long)]
        accept: bool,
        /// Also close the open months before it
        #[arg(long)]
        with_earlier: bool,
        #[command(flatten)]
        consent: ConsentWithReason,
    },
}

impl Months {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::List => env.out.list(&reading::list(&context).await?),
            Self::Show { month, scope } => {
                let report = reading::report(&context, month, &scope).await?;
                env.out.show(&report, describe)
            }
            Self::Close {
                month,
                accept,
                with_earlier,
                consent,
            } => {
                let action = Action::CloseMonth {
                    month,
                    accept,
                    with_earlier,
                };
                consent.perform(&context, env.out, action).await
            }
        }
    }
}

fn describe(report: &MonthReport) -> String {
    let mut sections = views::months::standing(report);
    sections.extend(views::months::sums(report));
    output::sections(&sections)
}
