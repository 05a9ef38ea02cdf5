//! "The customer says that they paid": asks the providers now, and books what they answer.
//!
//! A checkout may call this many times for one order. So it makes no job and opens no mismatch, and
//! an answer that tells nothing new is not stored.

mod ask;
mod billing;
mod book;
mod known;
mod orders;
mod plan;
mod request;

pub use billing::{BillingLookUp, look_up_billing};
use futures_util::future::join_all;
pub use request::LookUp;
use tokio::sync::Semaphore;

use crate::db;
use crate::providers::endpoint::Endpoint;
use crate::services::correction::Correction;
use crate::services::findings::{Findings, NoteKind};
use crate::services::run::Run;
use crate::services::{Context, Error};
use book::Booked;
use known::Known;
use plan::Plan;

/// In one process. An API's `rate` bounds those that wait for a turn, but not those that wait for a
/// provider which has stopped answering.
const MOST_AT_ONCE: usize = 64;
static PLACES: Semaphore = Semaphore::const_new(MOST_AT_ONCE);

pub async fn look_up(context: &Context, request: &LookUp, run: &Run) -> Result<Correction, Error> {
    request.check()?;
    let Ok(_place) = PLACES.try_acquire() else {
        let cause = format!("{MOST_AT_ONCE} look-ups are running already. Try again soon");
        return Err(Error::Busy(cause));
    };

    let endpoint = named_endpoint(context, request)?;
    let known = Known::read(context, request, endpoint).await?;
    let plan = Plan::new(&context.config, request, endpoint, &known)?;

    let began_at = db::now(&mut *context.db.conn().await?).await?;
    let inquiries = plan.inquiries.values();
    let asking = inquiries.map(|inquiry| ask::ask(context, request, inquiry, began_at));
    let mut answers = Vec::new();
    let mut notes = plan.notes;
    for replies in join_all(asking).await {
        answers.extend(replies.answers);
        notes.extend(replies.notes);
    }

    // The real booking may be a worker's, so it is tried out first.
    if run.is_confirmed() {
        let dry_run = true;
        let mut trial = book::book(context, &known, &answers, dry_run).await?;
        run.check_transfers(&mut trial.correction)?;
    }
    let Booked {
        mut correction,
        mut findings,
    } = book::book(context, &known, &answers, run.is_dry()).await?;
    findings.notes.extend(notes);
    if run.is_dry() {
        run.check_transfers(&mut correction)?;
    }

    let has_answer = !answers.is_empty() && !findings.payments.is_empty();
    if !has_answer {
        check_without_answer(request, &known, &findings)?;
    }
    correction.add_findings(findings);
    Ok(correction)
}

fn named_endpoint<'c>(
    context: &'c Context,
    request: &LookUp,
) -> Result<Option<&'c Endpoint>, Error> {
    let Some(name) = &request.endpoint else {
        return Ok(None);
    };
    match context.config.endpoints.get(name) {
        Some(endpoint) => Ok(Some(endpoint)),
        None => Err(Error::Invalid(format!(
            "the configuration has no endpoint {name}"
        ))),
    }
}

/// No provider has told of a payment. That is an error, unless the ID is a reference under which we
/// have something of our own to show.
fn check_without_answer(request: &LookUp, known: &Known, findings: &Findings) -> Result<(), Error> {
    let notes = &findings.notes;
    let has = |kind| notes.iter().any(|note| note.kind == kind);
    let causes: Vec<String> = notes.iter().map(|note| note.in_words()).collect();
    let causes = causes.join("; ");
    let id = &request.id;

    // While one account has not answered, nobody can say that there is no payment.
    if has(NoteKind::Failed) || has(NoteKind::Behind) {
        return Err(Error::Provider(format!(
            "{id} could not be looked up. {causes}"
        )));
    }
    if has(NoteKind::Busy) {
        return Err(Error::Busy(format!("{id} was not looked up. {causes}")));
    }

    let has_any_api = has(NoteKind::NotFound) || has(NoteKind::NotSearched);
    if !has_any_api {
        return Err(Error::Refused(format!(
            "{id} cannot be looked up. {causes}"
        )));
    }
    let has_own_to_show = !findings.payments.is_empty() || !findings.orders.is_empty();
    if known.is_reference && has_own_to_show {
        return Ok(());
    }
    Err(Error::NotFound(format!(
        "payment to be found for {id}. {causes}"
    )))
}
