//! `discard`: takes events' facts back. A dry run does the same work, and rolls it back.

use super::held::release_held;
use super::other_proof;
use super::rederive::{self, Announcing, Rederivation, in_groups_of_entities};
use crate::config::Config;
use crate::db::events::Selection;
use crate::db::{self, Tx};
use crate::domain::account::Account;
use crate::domain::outcome::EventStatus;
use crate::domain::{InboxId, Timestamp};
use crate::services::correction::Correction;
use crate::services::notice::{NoticeKind, Offer};
use crate::services::run::Run;
use crate::services::translation::reread;
use crate::services::{Context, Error, unfinished};

/// Bounds the transaction of a discard that names its events.
pub const MOST_NAMED_EVENTS: usize = 1000;

/// Discards these events together. If others keep their money in the ledger, it says so.
pub async fn discard_events(
    context: &Context,
    ids: &[InboxId],
    reason: Option<&str>,
    run: &Run,
) -> Result<Correction, Error> {
    let request = Rederivation {
        discarded: ids,
        ..Rederivation::default()
    };
    let mut correction = Correction::new(run.is_dry());

    let mut tx = context.db.begin().await?;
    let proofs = other_proof::read(&mut tx, &context.config, ids).await?;
    discard(&mut tx, &context.config, &request, reason, &mut correction).await?;

    let others = Vec::from_iter(other_proof::keeping_money(proofs, &correction));
    if !others.is_empty() {
        offer_to_discard_too(&mut tx, ids, &others, &mut correction).await?;
    }
    run.commit(tx, &mut correction).await?;
    Ok(correction)
}

/// The offer has the `discarded` events too, so that it does the whole job from a preview.
async fn offer_to_discard_too(
    tx: &mut Tx,
    discarded: &[InboxId],
    others: &[InboxId],
    correction: &mut Correction,
) -> db::Result<()> {
    let kind = NoticeKind::MoneyStays;
    for &other in others {
        correction.add_to_notice(tx, kind, other).await?;
    }

    let events = [discarded, others].concat();
    if events.len() <= MOST_NAMED_EVENTS {
        correction.notice(kind).offer = Some(Offer::DiscardEvents { events });
    }
    Ok(())
}

/// Discards all that an account was told of money, by any source, and tells the app nothing. That
/// is for money which belongs under another name, or was never real.
pub async fn discard_account(
    context: &Context,
    account: &Account,
    until: Option<Timestamp>,
    reason: Option<&str>,
    run: &Run,
) -> Result<Correction, Error> {
    let mut search = context.db.begin_long().await?;
    let events = db::audit::events_of_account(&mut search, account, until).await?;
    search.commit().await?;

    let mut correction = Correction::new(run.is_dry());
    for ids in in_groups_of_entities(&events, run, &mut correction) {
        let request = Rederivation {
            discarded: &ids,
            announcing: Announcing::Nothing,
            ..Rederivation::default()
        };
        let mut tx = context.db.begin().await?;
        discard(&mut tx, &context.config, &request, reason, &mut correction).await?;
        run.commit(tx, &mut correction).await?;
    }
    Ok(correction)
}

/// Takes back the facts of the request's discarded events, and books the difference. Their keys
/// stay, so a resend is still a duplicate.
pub async fn discard(
    tx: &mut Tx,
    config: &Config,
    request: &Rederivation<'_>,
    reason: Option<&str>,
    correction: &mut Correction,
) -> Result<(), Error> {
    let ids = request.discarded;
    db::queue::enqueue_and_lock(tx, ids).await?;

    let involved = [ids, request.new_answers].concat();
    rederive::entities_of_events(tx, config, &involved, request, correction).await?;

    let mut outcomes = Vec::new();
    for event in reread(tx, config, Selection::These(ids)).await? {
        let mut outcome = event.stored.outcome;
        if outcome.status != EventStatus::Discarded {
            outcome.discard(reason);
            outcomes.push(outcome);
        }
    }
    db::outcomes::mark(tx, &outcomes, ids).await?;
    correction.events += outcomes.len() as u64;

    // Some of them may have been dead letters.
    db::mismatches::close_without_dead_letter(tx).await?;
    let held = release_held(tx, config, &outcomes, correction).await?;
    Ok(unfinished::report(tx, &held, correction).await?)
}
