use anyhow::Result;
use serde_json::Value;

use super::environment::Environment;
use super::output::{self, Tabular, fields, maybe, money, not_found, time};
use crate::services::browse::Page;
use crate::services::browse::mismatches::{Filter, Mismatch};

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
    Close { id: i64 },
}

impl Mismatches {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        let id = match self {
            Self::List { filter, page } => {
                return env.out.page(&context.mismatches(&filter, page).await?, page.limit, |m| m.id);
            }
            Self::Close { id } if !context.close_mismatch(id).await? => {
                return Err(not_found("open mismatch", id));
            }
            Self::Close { id } | Self::Show { id } => id,
        };
        env.out.show(&context.mismatch(id).await?.ok_or_else(|| not_found("mismatch", id))?, describe)
    }
}

/// One side's figures, like `captured 12.50 USD, refunded 2.00 USD`.
fn side(figures: &Option<Value>) -> String {
    let Some(Value::Object(figures)) = figures else { return "nothing".to_owned() };
    let currency = figures.get("currency").and_then(Value::as_str);
    let part = |(name, value): (&String, &Value)| match value {
        Value::Number(amount) => Some(format!("{name} {}", money(amount.as_i64()?, currency))),
        Value::String(text) if name != "currency" => Some(format!("{name} {text}")),
        _ => None,
    };
    figures.iter().filter_map(part).collect::<Vec<_>>().join(", ")
}

impl Tabular for Mismatch {
    const HEADINGS: &[&str] = &[">ID", "FOUND", "KIND", "PAYMENT", "RESOLUTION", "OURS", "THEIRS"];
    const NONE: &str = "No mismatches.";

    fn cells(&self) -> Vec<String> {
        let Self { id, found_at, kind, payment_id, resolution, ours, theirs, .. } = self;
        vec![
            id.to_string(),
            time(*found_at),
            kind.clone(),
            payment_id.clone(),
            maybe(resolution),
            side(ours),
            side(theirs),
        ]
    }
}

fn describe(mismatch: &Mismatch) -> String {
    fields(&[
        ("ID", mismatch.id.to_string()),
        ("Kind", mismatch.kind.clone()),
        ("Payment", mismatch.payment_id.clone()),
        ("Account", output::account(&mismatch.provider, &mismatch.account, &mismatch.mode)),
        ("Ours", side(&mismatch.ours)),
        ("Theirs", side(&mismatch.theirs)),
        ("Found", time(mismatch.found_at)),
        ("Resolved", maybe(&mismatch.resolved_at.map(time))),
        ("Resolution", maybe(&mismatch.resolution)),
    ])
}
