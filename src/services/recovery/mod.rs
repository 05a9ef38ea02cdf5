//! Everything that an operator can change. The command line, the API and the console all come through
//! [`perform`], which records who did what and why.

mod conflicts;
mod erasure;
mod events;
mod leak;
pub mod retention;
mod settings;
mod wrong_mode;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::browse::{Scope, TimeArgument, dead_letters, deliveries};
use super::delivery::control;
use super::derive::correction::Correction;
use super::derive::rebuild::rebuild;
use super::derive::repair;
use super::reconcile::report::ReportFile;
use super::{Context, Error, restore};
use crate::db;
use crate::domain::InboxId;
use crate::domain::account::{Account, Mode};
use leak::Leak;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum Action {
    /// Applies a dead letter again. An event that has succeeded is left as it is.
    Replay {
        event: InboxId,
    },
    ReplayMatching {
        filter: dead_letters::Filter,
    },
    /// Keeps workers from an event that has had no effect yet.
    Hold {
        event: InboxId,
    },
    Release {
        event: InboxId,
    },
    /// Retracts an event's facts, and books the reversal.
    Discard {
        event: InboxId,
    },
    /// Discards all that a key verified. What the provider's API confirms keeps its money.
    DiscardByKey {
        key_id: String,
        since: TimeArgument,
        /// Ask nobody, and reverse all of it.
        #[serde(default)]
        no_lookup: bool,
        /// Only the command line can name a file.
        #[serde(skip)]
        report: Option<ReportFile>,
    },
    /// Discards all that an account and its sub-accounts were told of money. The app hears nothing of it.
    DiscardAccount {
        provider: String,
        account: String,
        mode: Mode,
        /// Only what was received before this time.
        until: Option<TimeArgument>,
    },
    KeepFirst {
        conflict: i64,
    },
    TakeOther {
        conflict: i64,
    },
    CloseMismatch {
        mismatch: i64,
    },
    /// Books what an audit finds, of one payment ID or of all.
    Rebuild {
        payment_id: Option<String>,
        /// Also tell the app of old sales that a new reading of their events books or takes back.
        #[serde(default)]
        announce_sales: bool,
    },
    /// Reads the events that an endpoint received in a span under its `capture` and `reference_from` of today.
    ApplySettings {
        endpoint: String,
        since: TimeArgument,
        until: Option<TimeArgument>,
    },
    RetryDelivery {
        delivery: i64,
    },
    /// The filter must have `failed` or a `status`.
    RetryDeliveries {
        filter: deliveries::Filter,
    },
    Backfill {
        destination: String,
        since: TimeArgument,
    },
    Pause {
        destination: String,
    },
    Resume {
        destination: String,
    },
    /// Cancels what still waits for a destination that has left the configuration.
    ForgetDestination {
        destination: String,
    },
    Prune {},
    EraseEvent {
        event: InboxId,
    },
    /// `payment` is the payment's row number.
    ErasePayment {
        payment: i64,
    },
    /// The same by the provider's ID, which also finds a payment that was discarded or never booked.
    ErasePaymentById {
        payment_id: String,
        provider: Option<String>,
        account: Option<String>,
        mode: Option<Mode>,
    },
}

impl Action {
    /// Whether it reaches more than the one thing that it names.
    pub fn is_bulk(&self) -> bool {
        use Action::*;
        matches!(
            self,
            ReplayMatching { .. }
                | DiscardByKey { .. }
                | DiscardAccount { .. }
                | Rebuild {
                    payment_id: None,
                    ..
                }
                | ApplySettings { .. }
                | RetryDeliveries { .. }
                | Backfill { .. }
                | ForgetDestination { .. }
        )
    }
}

#[derive(Clone)]
pub struct Operator {
    pub name: String,
    pub via: &'static str,
    pub reason: Option<String>,
}

/// A dry run changes nothing, and is not recorded.
pub async fn perform(
    context: &Context,
    operator: &Operator,
    action: &Action,
    dry_run: bool,
) -> Result<Correction, Error> {
    let work = Box::pin(carry_out(
        context,
        action,
        operator.reason.as_deref(),
        dry_run,
    ));
    if dry_run {
        return work.await;
    }
    recorded(
        context,
        operator,
        &serde_json::json!(action),
        work,
        Correction::summary,
    )
    .await
}

/// Writes the record before the work begins, so that work which is cut off leaves a trace too.
pub async fn recorded<T, E: From<db::Error> + std::fmt::Display>(
    context: &Context,
    operator: &Operator,
    details: &serde_json::Value,
    work: impl Future<Output = Result<T, E>>,
    summary: impl Fn(&T) -> String,
) -> Result<T, E> {
    let Operator { name, via, reason } = operator;
    // This also fails if a later release has migrated the database.
    restore::begin_if_copied(&context.db).await?;
    let mut conn = context.db.conn().await?;
    let id = db::activity::begin_action(&mut conn, name, via, details, reason.as_deref()).await?;
    drop(conn);
    let result = work.await;
    let said = result
        .as_ref()
        .map_or_else(|error| format!("failed: {error}"), summary);
    db::activity::end_action(&mut *context.db.conn().await?, id, &said).await?;
    result
}

async fn carry_out(
    context: &Context,
    action: &Action,
    reason: Option<&str>,
    dry_run: bool,
) -> Result<Correction, Error> {
    let nothing = Correction::new(dry_run);
    let queued = |deliveries_queued| Correction {
        deliveries_queued,
        ..Correction::new(dry_run)
    };
    let no_destination = |name| Error::NotFound(format!("destination {name}"));
    Ok(match action {
        Action::Replay { event } => {
            events::replay(
                context,
                &[events::existing(context, *event).await?.id],
                dry_run,
            )
            .await?
        }
        Action::ReplayMatching { filter } => {
            events::replay(context, &events::matching(context, filter).await?, dry_run).await?
        }
        Action::Hold { event } => {
            events::hold(
                context,
                events::existing(context, *event).await?.id,
                dry_run,
            )
            .await?
        }
        Action::Release { event } => {
            events::release(
                context,
                events::existing(context, *event).await?.id,
                dry_run,
            )
            .await?
        }
        Action::Discard { event } => {
            repair::discard(
                context,
                events::existing(context, *event).await?.id,
                reason,
                dry_run,
            )
            .await?
        }
        Action::DiscardByKey {
            key_id,
            since,
            no_lookup,
            report,
        } => {
            let leak = Leak {
                key_id,
                since: since.at,
                no_lookup: *no_lookup,
                report: report.as_ref(),
            };
            leak::discard(context, &leak, reason, dry_run).await?
        }
        Action::DiscardAccount {
            provider,
            account,
            mode,
            until,
        } => {
            let account = Account {
                provider: provider.clone(),
                name: account.clone(),
                mode: *mode,
            };
            let until = until.as_ref().map(|until| until.at);
            repair::discard_account(context, &account, until, reason, dry_run).await?
        }
        Action::KeepFirst { conflict } => {
            conflicts::resolve(context, *conflict, false, dry_run).await?
        }
        Action::TakeOther { conflict } => {
            conflicts::resolve(context, *conflict, true, dry_run).await?
        }
        Action::CloseMismatch { mismatch } => {
            let mut tx = context.db.begin().await?;
            let closed = db::mismatches::dismiss(&mut tx, *mismatch).await?;
            tx.finish(dry_run).await?;
            closed
                .then_some(Correction {
                    resolved: 1,
                    ..nothing
                })
                .ok_or(Error::NotFound(format!("open mismatch {mismatch}")))?
        }
        Action::Rebuild {
            payment_id,
            announce_sales,
        } => rebuild(context, payment_id.clone(), *announce_sales, dry_run).await?,
        Action::ApplySettings {
            endpoint,
            since,
            until,
        } => {
            let until = until.as_ref().map(|until| until.at);
            settings::apply(context, endpoint, since.at, until, dry_run).await?
        }
        Action::RetryDelivery { delivery } => {
            let found = context
                .delivery(*delivery)
                .await?
                .ok_or(Error::NotFound(format!("delivery {delivery}")))?;
            queued(
                control::retry(context, &found.delivery.destination, &[*delivery], dry_run).await?,
            )
        }
        Action::RetryDeliveries {
            filter:
                deliveries::Filter {
                    failed: false,
                    status: None,
                    ..
                },
        } => {
            return Err(Error::Refused(
                "say which deliveries: one by its ID, the failed ones, or those of a status".into(),
            ));
        }
        Action::RetryDeliveries { filter } => {
            queued(control::retry_matching(context, filter, dry_run).await?)
        }
        Action::Backfill { destination, since } => {
            queued(control::backfill(context, destination, since.at, dry_run).await?)
        }
        Action::ForgetDestination { destination } => {
            let deliveries_canceled = control::forget(context, destination, dry_run).await?;
            Correction {
                destinations_forgotten: 1,
                deliveries_canceled,
                ..nothing
            }
        }
        Action::Pause { destination } | Action::Resume { destination } => {
            let paused = matches!(action, Action::Pause { .. })
                .then(|| reason.unwrap_or("by an operator").to_owned());
            let found = control::set_paused(context, destination, paused, dry_run).await?;
            found
                .then_some(Correction {
                    destinations: 1,
                    ..nothing
                })
                .ok_or_else(|| no_destination(destination))?
        }
        Action::Prune {} => retention::prune(context, dry_run, || ()).await?,
        Action::EraseEvent { event } => {
            erasure::erase(
                context,
                vec![events::existing(context, *event).await?],
                dry_run,
            )
            .await?
        }
        Action::ErasePayment { payment } => {
            let found = context
                .payment(*payment)
                .await?
                .ok_or(Error::NotFound(format!("payment {payment}")))?;
            let scope = Scope::of(&found.provider, &found.account, &found.mode);
            erasure::erase_payment(context, &found.payment_id, scope, dry_run).await?
        }
        Action::ErasePaymentById {
            payment_id,
            provider,
            account,
            mode,
        } => {
            let scope = Scope {
                provider: provider.clone(),
                account: account.clone(),
                mode: *mode,
            };
            erasure::erase_payment(context, payment_id, scope, dry_run).await?
        }
    })
}
