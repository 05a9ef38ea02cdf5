//! Sending a destination earlier messages: those that it never had, and on request the others too.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::control::{DELIVERIES_A_TRANSACTION, forget_failures, lock_existing};
use super::replay::{check_span, checked_types, new_id_suffix};
use super::{Routes, routing};
use crate::db::browse::TimeArgument;
use crate::db::deliveries::{self, RetryTerms, Selection};
use crate::db::destinations::LockedDestination;
use crate::db::{self, Tx};
use crate::services::run::Run;
use crate::services::{Context, Error};

// Its fields are both the command's arguments and the action's keys.
#[derive(Clone, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[group(skip)]
pub struct Backfill {
    /// The destination to send to
    #[arg(long)]
    pub destination: String,
    /// The messages written since: a date, an RFC 3339 time, or a span such as 7d
    #[arg(long, value_name = "TIME", required_unless_present = "payment")]
    pub since: Option<TimeArgument>,
    /// Only those written before this time. A date means the start of that day
    #[arg(long, value_name = "TIME")]
    pub until: Option<TimeArgument>,
    /// Only these types, separated by commas, such as payment.refunded or order.*
    #[arg(long = "type", value_name = "TYPES")]
    #[serde(rename = "type")]
    pub types: Option<String>,
    /// Only the messages of this payment, order, subscription, invoice or payout
    #[arg(long, value_name = "ID")]
    pub payment: Option<String>,
    /// Also send those that the destination has already had
    #[arg(long)]
    #[serde(default)]
    pub again: bool,
    /// Send them all again, each under a new webhook-id, so that your app does not drop them
    #[arg(long)]
    #[serde(default)]
    pub new_ids: bool,
}

impl Backfill {
    /// New IDs are of use only for what the app has seen, so to ask for them is to ask for that.
    pub fn repeats(&self) -> bool {
        self.again || self.new_ids
    }

    /// What it asks for, or what is wrong with it.
    pub fn selection(&self) -> Result<Selection<'_>, Error> {
        let entity_id = self.payment.as_deref().map(str::trim);
        if entity_id == Some("") {
            let problem = "`payment` is empty. Give an ID, or leave it out";
            return Err(Error::Invalid(problem.into()));
        }
        if self.since.is_none() && entity_id.is_none() {
            let problem = "say which messages: give `since`, or a `payment`";
            return Err(Error::Invalid(problem.into()));
        }
        check_span(self.since.as_ref(), self.until.as_ref())?;

        Ok(Selection {
            since: self.since.as_ref().map(|since| since.at),
            until: self.until.as_ref().map(|until| until.at),
            types: checked_types(self.types.as_deref())?,
            entity_id,
        })
    }
}

#[derive(Default)]
pub struct Backfilled {
    pub queued: u64,
    /// The messages that were left out, since the destination has had them.
    pub already_had: u64,
}

/// Queues the selected messages that the destination wants, as replays. It ends at the last message
/// that there was when it began.
pub async fn backfill(
    context: &Context,
    request: &Backfill,
    run: &Run,
) -> Result<Backfilled, Error> {
    let name = &request.destination;
    let selection = request.selection()?;
    let suffix = request.new_ids.then(new_id_suffix);
    let dry_run = run.is_dry();

    let mut conn = context.db.conn().await?;
    let routes = Routes::to(&mut conn, &context.config, &[name.to_owned()]).await?;
    let last_message = run.last_message(deliveries::last_message_id(&mut conn).await?);
    let feed_end = db::feed::end(&mut conn).await?;
    drop(conn);

    let mut done = Backfilled::default();
    let mut first_message = 0;
    loop {
        let range = first_message..=last_message;
        let mut search = context.db.begin_long().await?;
        let selected =
            deliveries::selected_messages(&mut search, &selection, range, DELIVERIES_A_TRANSACTION)
                .await?;
        let sendable = deliveries::sendable_messages(&mut search, &selected).await?;
        let wanted = routes.wanted(&mut search, &sendable).await?;
        search.commit().await?;

        let mut tx = context.db.begin().await?;
        let mut destination = lock_existing(&mut tx, name).await?;
        // Checked only now, so that a name which does not exist is reported as that.
        if routes.are_unknown() {
            return Err(Error::Refused(format!(
                "no replica with the destination {name} is running, so its `events` are not \
                 known. Give a --config that has it"
            )));
        }

        let had = deliveries::of_messages(&mut tx, &destination, &wanted).await?;
        let added = add_missing(&mut tx, &destination, &wanted, &had).await?;
        deliveries::mark_as_replays(&mut tx, &destination, &added, suffix.as_deref()).await?;
        done.queued += added.len() as u64;

        if request.repeats() {
            let terms = RetryTerms {
                only_status: None,
                new_id_suffix: suffix.as_deref(),
            };
            forget_failures(&mut destination);
            done.queued += deliveries::retry(&mut tx, &destination, &had, terms).await?;
        } else {
            done.already_had += had.len() as u64;
        }

        // What the feed still holds for the destination can be older than these messages.
        while !dry_run && destination.is_behind_feed && destination.position < feed_end {
            let step = routing::follow_feed(&mut tx, &routes, destination.position).await?;
            destination.position = step.position;
            destination.is_behind_feed = step.is_behind_feed;
        }
        deliveries::put_oldest_first(&mut tx, &destination, &wanted).await?;
        destination.save(&mut tx).await?;
        tx.commit_unless_dry_run(dry_run).await?;

        let was_full = selected.len() as i64 == DELIVERIES_A_TRANSACTION;
        match selected.last() {
            Some(last) if was_full => first_message = last + 1,
            _ => return Ok(done),
        }
    }
}

/// Makes deliveries of those of these messages that have none, and returns their IDs. `had` are the
/// deliveries of the others, in order.
async fn add_missing(
    tx: &mut Tx,
    destination: &LockedDestination,
    message_ids: &[i64],
    had: &[i64],
) -> db::Result<Vec<i64>> {
    deliveries::add(tx, destination, message_ids).await?;

    let mut added = deliveries::of_messages(tx, destination, message_ids).await?;
    added.retain(|id| had.binary_search(id).is_err());
    Ok(added)
}
