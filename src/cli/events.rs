//! `events`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::correction::{ConsentWithReason, operator};
use super::environment::Environment;
use super::output::{Output, only_match, printable_lines, say};
use super::reconcile::report_options::ReportOptions;
use super::time_zone::TimeZone;
use super::views::{ListCommand, ShowByAnyIdCommand};
use crate::domain::InboxId;
use crate::services::Context;
use crate::services::browse::events::Event;
use crate::services::browse::{Scope, TimeArgument};
use crate::services::record::note_opened_body;
use crate::services::recovery::Action;
use crate::views::events::EventDetail;

#[derive(clap::Subcommand)]
pub enum Events {
    /// List events, newest first
    #[command(after_help = "Example: hookledger events list --status waiting")]
    List(ListCommand<Event>),
    /// Show one event with its body
    #[command(after_help = "Example: hookledger events show evt_1NG8Du2eZvKYlo2C")]
    Show {
        /// Print only the body, byte for byte as it was received, unless that is to a terminal
        #[arg(long)]
        raw: bool,
        #[command(flatten)]
        show: ShowByAnyIdCommand<EventDetail>,
    },
    /// Retract the facts of some events, of all that a key verified or of a whole account, and
    /// book the reversal
    ///
    /// With --key, the provider is asked first. What it confirms keeps its money, and your app
    /// hears nothing of it.
    #[command(
        after_help = "Example: hookledger events discard --key key_1a2b3c4d --since 2h \
                      --reason 'leaked key' --dry-run"
    )]
    Discard(Box<Discard>),
    /// Keep workers from an event that has had no effect yet
    #[command(after_help = "Example: hookledger events hold 42 --reason 'asking the provider'")]
    Hold(OneEvent),
    /// Apply a held event
    #[command(after_help = "Example: hookledger events release 42 --dry-run")]
    Release(OneEvent),
}

impl Events {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::List(list) => list.run(&context, env.out).await,
            Self::Show { raw: false, show } => show.run(&context, env.out).await,
            Self::Show { raw: true, show } => {
                let event = show.find_number(&context).await?;
                print_body(&context, event).await
            }
            Self::Discard(discard) => discard.run(&context, env.out).await,
            Self::Hold(named) => {
                let hold = |event| Action::Hold { event };
                named.perform(&context, env.out, hold).await
            }
            Self::Release(named) => {
                let release = |event| Action::Release { event };
                named.perform(&context, env.out, release).await
            }
        }
    }
}

async fn print_body(context: &Context, event: InboxId) -> Result<()> {
    let Some(body) = context.body(event).await? else {
        bail!("the body was erased, or has expired");
    };
    note_opened_body(context, &operator(None), "event", event).await?;

    if io::stdout().is_terminal() {
        return say(&printable_lines(&String::from_utf8_lossy(&body)));
    }
    io::stdout().write_all(&body)?;
    Ok(())
}

/// The one event that has this number or this ID of the provider's.
pub async fn find(context: &Context, id: &str, scope: &Scope) -> Result<Event> {
    only_match(context.find_events(id, scope).await?, "event", id)
}

// The arguments of an action on one event.
#[derive(clap::Args)]
pub struct OneEvent {
    /// Its number in the inbox, or the provider's event ID
    id: String,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    consent: ConsentWithReason,
}

impl OneEvent {
    pub async fn perform(
        self,
        context: &Context,
        out: Output,
        action_on: fn(InboxId) -> Action,
    ) -> Result<()> {
        let event = find(context, &self.id, &self.scope).await?;
        let action = action_on(event.id);
        self.consent.perform(context, out, action).await
    }
}

#[derive(clap::Args)]
pub struct Discard {
    /// Its number in the inbox, or the provider's event ID. Several are discarded together
    #[arg(required_unless_present_any = ["key", "all"], conflicts_with_all = ["key", "all"])]
    id: Vec<String>,
    /// The ID of a key, as `events show` gives it
    #[arg(
        long,
        visible_alias = "key-id",
        value_name = "KEY_ID",
        requires = "since",
        conflicts_with_all = ["provider", "account", "mode"]
    )]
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
    /// All the money of the --provider, --account and --mode that you name. Your app hears nothing
    /// of it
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
    consent: ConsentWithReason,
}

impl Discard {
    async fn run(mut self, context: &Context, out: Output) -> Result<()> {
        self.time_zone
            .resolve_span(context, self.since.as_mut(), self.until.as_mut())
            .await?;

        let consent = self.consent.clone();
        let action = self.into_action(context).await?;
        consent.perform(context, out, action).await
    }

    /// The flags' rules leave three forms: `--key`, `--all`, or IDs.
    async fn into_action(self, context: &Context) -> Result<Action> {
        if let Some(key_id) = self.key
            && let Some(since) = self.since
        {
            return Ok(Action::DiscardByKey {
                key_id,
                since,
                no_lookup: self.no_lookup,
                report: self.file.map(|path| self.report_options.for_file(path)),
            });
        }

        if self.all
            && let Some(provider) = &self.scope.provider
            && let Some(account) = &self.scope.account
            && let Some(mode) = self.scope.mode
        {
            return Ok(Action::DiscardAccount {
                provider: provider.clone(),
                account: account.clone(),
                mode,
                until: self.until,
            });
        }

        let mut events = Vec::new();
        for id in &self.id {
            events.push(find(context, id, &self.scope).await?.id);
        }
        match events[..] {
            [event] => Ok(Action::Discard { event }),
            _ => Ok(Action::DiscardEvents { events }),
        }
    }
}
