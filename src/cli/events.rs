use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::correction::Reasoned;
use super::environment::Environment;
use super::output::{self, Tabular, fields, maybe, the_one, time};
use super::reconcile::report_options::ReportOptions;
use super::time_zone::TimeZone;
use crate::services::browse::TimeArgument;
use crate::services::browse::events::{Event, Filter};
use crate::services::browse::{EventDetail, Page, Scope};
use crate::services::{self, recovery::Action};

#[derive(clap::Subcommand)]
pub enum Events {
    /// List events, newest first
    #[command(after_help = "Example: hookledger events list --status waiting")]
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        page: Page,
    },
    /// Show one event with its body
    #[command(after_help = "Example: hookledger events show evt_1NG8Du2eZvKYlo2C")]
    Show {
        /// Its number in the inbox, or the provider's event ID
        id: String,
        /// Print only the body, byte for byte as it was received, unless that is to a terminal
        #[arg(long)]
        raw: bool,
        #[command(flatten)]
        scope: Scope,
    },
    /// Retract the facts of one event, of all that a key verified or of a whole account, and book the reversal
    ///
    /// With --key, the provider is asked first. What it confirms keeps its money, and your app hears nothing of it.
    #[command(
        after_help = "Example: hookledger events discard --key key_1a2b3c4d --since 2h --reason 'leaked key' --dry-run"
    )]
    Discard(Box<Discard>),
    /// Keep workers from an event that has had no effect yet
    #[command(after_help = "Example: hookledger events hold 42 --reason 'asking the provider'")]
    Hold(OneEvent),
    /// Apply a held event
    #[command(after_help = "Example: hookledger events release 42 --dry-run")]
    Release(OneEvent),
}

#[derive(clap::Args)]
pub struct Discard {
    /// Its number in the inbox, or the provider's event ID
    #[arg(required_unless_present_any = ["key", "all"], conflicts_with_all = ["key", "all"])]
    id: Option<String>,
    /// The ID of a key, as `events show` gives it
    #[arg(long, visible_alias = "key-id", value_name = "KEY_ID", requires = "since", conflicts_with_all = ["provider", "account", "mode"])]
    key: Option<String>,
    /// With --key: from when it was in the wrong hands
    #[arg(long, value_name = "TIME", requires = "key")]
    since: Option<TimeArgument>,
    /// With --key: the report that confirms payments, for a provider without an API
    #[arg(long, value_name = "CSV", requires = "key")]
    file: Option<PathBuf>,
    #[command(flatten)]
    report_options: ReportOptions,
    /// With --key: do not ask the provider, and reverse its honest payments too
    #[arg(long, requires = "key", conflicts_with = "file")]
    no_lookup: bool,
    /// All the money of the --provider, --account and --mode that you name. Your app hears nothing of it
    #[arg(long, requires_all = ["provider", "account", "mode"], conflicts_with = "key")]
    all: bool,
    /// With --all: only what was received before this time
    #[arg(long, value_name = "TIME", requires = "all", conflicts_with_all = ["id", "key"])]
    until: Option<TimeArgument>,
    #[command(flatten)]
    time_zone: TimeZone,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    consent: Reasoned,
}

impl Discard {
    async fn perform(mut self, context: &services::Context, env: &Environment) -> Result<()> {
        self.time_zone
            .resolve_span(context, self.since.as_mut(), self.until.as_mut())
            .await?;
        let action = match (self.key.zip(self.since), self.scope) {
            (Some((key_id, since)), _) => {
                let report = self.file.map(|path| self.report_options.for_file(path));
                Action::DiscardByKey {
                    key_id,
                    since,
                    no_lookup: self.no_lookup,
                    report,
                }
            }
            (
                _,
                Scope {
                    provider: Some(provider),
                    account: Some(account),
                    mode: Some(mode),
                },
            ) if self.all => Action::DiscardAccount {
                provider,
                account,
                mode,
                until: self.until,
            },
            (_, scope) => {
                let event = find(context, &self.id.unwrap_or_default(), &scope).await?;
                Action::Discard { event: event.id }
            }
        };
        self.consent.perform(context, env.out, action).await
    }
}

#[derive(clap::Args)]
pub struct OneEvent {
    /// Its number in the inbox, or the provider's event ID
    id: String,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    consent: Reasoned,
}

impl OneEvent {
    pub async fn perform(
        self,
        context: &services::Context,
        env: &Environment,
        action: fn(i64) -> Action,
    ) -> Result<()> {
        self.consent
            .perform(
                context,
                env.out,
                action(find(context, &self.id, &self.scope).await?.id),
            )
            .await
    }
}

impl Events {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::List { filter, page } => {
                env.out
                    .page(&context.events(&filter, page).await?, page.limit, |e| e.id)
            }
            Self::Show { id, raw, scope } => {
                let event = find(&context, &id, &scope).await?;
                if raw {
                    let body = context
                        .body(event.id)
                        .await?
                        .context("the body was erased")?;
                    if std::io::stdout().is_terminal() {
                        return output::say(&output::printable_lines(&String::from_utf8_lossy(
                            &body,
                        )));
                    }
                    return Ok(std::io::stdout().write_all(&body)?);
                }
                env.out.show(
                    &context
                        .event_detail(event.id)
                        .await?
                        .context("the event is gone")?,
                    describe,
                )
            }
            Self::Discard(discard) => discard.perform(&context, env).await,
            Self::Hold(one) => {
                one.perform(&context, env, |event| Action::Hold { event })
                    .await
            }
            Self::Release(one) => {
                one.perform(&context, env, |event| Action::Release { event })
                    .await
            }
        }
    }
}

pub async fn find(context: &services::Context, id: &str, scope: &Scope) -> Result<Event> {
    the_one(context.find_events(id, scope).await?, "event", id)
}

impl Tabular for Event {
    const HEADINGS: &[&str] = &[
        ">ID", "RECEIVED", "TYPE", "STATUS", "OUTCOME", "PAYMENT", "EVENT",
    ];
    const NONE: &str = "No events.";

    fn cells(&self) -> Vec<String> {
        vec![
            self.id.to_string(),
            time(self.received_at),
            maybe(&self.event_type),
            self.status.clone(),
            maybe(&self.outcome),
            maybe(&self.payment_id),
            self.event_id.clone(),
        ]
    }
}

fn describe(EventDetail { event, body }: &EventDetail) -> String {
    let summary = fields(&[
        ("ID", event.id.to_string()),
        ("Event", event.event_id.clone()),
        ("Type", maybe(&event.event_type)),
        (
            "Account",
            output::account(&event.provider, &event.account, &event.mode),
        ),
        ("Source", format!("{} at {}", event.source, event.endpoint)),
        ("Key", maybe(&event.key_id)),
        ("API version", maybe(&event.schema_version)),
        ("Occurred", maybe(&event.occurred_at.map(time))),
        ("Received", time(event.received_at)),
        ("Processed", maybe(&event.processed_at.map(time))),
        ("Status", event.status.clone()),
        ("Outcome", maybe(&event.outcome)),
        ("Proves", event.proves()),
        ("Attempts", event.attempts.to_string()),
        ("Last error", maybe(&event.last_error)),
        ("Payment", maybe(&event.payment_id)),
        ("Content hash", event.content_hash.clone()),
    ]);
    with_body(summary, body)
}

pub fn with_body(summary: String, body: &Option<String>) -> String {
    format!(
        "{summary}\n\n{}",
        body.as_deref()
            .map_or("The body was erased.".to_owned(), output::printable_lines)
    )
}
