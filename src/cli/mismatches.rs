use anyhow::Result;

use super::correction::Reasoned;
use super::environment::Environment;
use super::output::{self, Tabular, fields, maybe, not_found, time};
use crate::services::browse::Page;
use crate::services::browse::mismatches::{Filter, Mismatch};
use crate::services::explain::figures;
use crate::services::recovery::Action;

#[derive(clap::Subcommand)]
pub enum Mismatches {
    /// List open mismatches, newest first
    #[command(after_help = "Example: hookledger mismatches list --all")]
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        page: Page,
    },
    /// Show one mismatch
    #[command(after_help = "Example: hookledger mismatches show 7")]
    Show { id: i64 },
    /// Close a mismatch that you have checked. It changes no money
    #[command(after_help = "Example: hookledger mismatches close 7")]
    Close {
        id: i64,
        #[command(flatten)]
        consent: Reasoned,
    },
}

impl Mismatches {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::List { filter, page } => {
                env.out
                    .page(&context.mismatches(&filter, page).await?, page.limit, |m| {
                        m.id
                    })
            }
            Self::Show { id } => env.out.show(
                &context
                    .mismatch(id)
                    .await?
                    .ok_or_else(|| not_found("mismatch", id))?,
                describe,
            ),
            Self::Close { id, consent } => {
                consent
                    .perform(&context, env.out, Action::CloseMismatch { mismatch: id })
                    .await
            }
        }
    }
}

impl Tabular for Mismatch {
    const HEADINGS: &[&str] = &[
        ">ID",
        "FOUND",
        "KIND",
        "PAYMENT",
        "RESOLUTION",
        "OURS",
        "THEIRS",
    ];
    const NONE: &str = "No mismatches.";

    fn cells(&self) -> Vec<String> {
        let Self {
            id,
            found_at,
            kind,
            payment_id,
            resolution,
            ours,
            theirs,
            ..
        } = self;
        vec![
            id.to_string(),
            time(*found_at),
            kind.clone(),
            payment_id.clone(),
            maybe(resolution),
            figures(ours),
            figures(theirs),
        ]
    }
}

fn describe(mismatch: &Mismatch) -> String {
    fields(&[
        ("ID", mismatch.id.to_string()),
        ("Kind", mismatch.kind.clone()),
        ("Payment", mismatch.payment_id.clone()),
        (
            "Account",
            output::account(&mismatch.provider, &mismatch.account, &mismatch.mode),
        ),
        ("Ours", figures(&mismatch.ours)),
        ("Theirs", figures(&mismatch.theirs)),
        ("Found", time(mismatch.found_at)),
        ("Resolved", maybe(&mismatch.resolved_at.map(time))),
        ("Resolution", maybe(&mismatch.resolution)),
    ])
}
