//! Takes the answers through the inbox, and reads what has come of them.

use std::collections::BTreeMap;

use super::ask::Answered;
use super::known::Known;
use crate::db::browse::{Scope, events, payments};
use crate::db::lookups::booked::{self, NewestRows};
use crate::db::{self, Session};
use crate::domain::InboxId;
use crate::domain::account::PaymentKey;
use crate::domain::message_filter::Heading;
use crate::domain::order;
use crate::domain::order::message::OrderSummary;
use crate::domain::outcome::EventStatus;
use crate::providers;
use crate::services::Context;
use crate::services::booking::{Booker, apply_now};
use crate::services::correction::{Correction, NewMessage, NewTransfer};
use crate::services::findings::{Findings, FoundPayment, Note, NoteKind};
use crate::services::lookups::requested::{self, RecordedAnswer};

/// What was booked, and how things stand afterwards.
pub struct Booked {
    pub correction: Correction,
    pub findings: Findings,
}

/// Returns once the answers are committed. A dry run books them in a transaction that it rolls
/// back.
pub async fn book(
    context: &Context,
    known: &Known,
    answers: &[Answered<'_>],
    dry_run: bool,
) -> db::Result<Booked> {
    let mut tx = context.db.begin().await?;
    let mut stored = StoredAnswers {
        rows_before: booked::newest_rows(&mut tx).await?,
        answers: Vec::new(),
    };
    for answered in answers {
        let Answered {
            target_id,
            answer,
            facts,
        } = answered;
        let recorded = requested::record(&mut tx, target_id, answer, facts).await?;
        stored.answers.push((answered, recorded));
    }

    if dry_run {
        // Nobody else can see these events, so their queue rows need no lock.
        let new_events = stored.new_events();
        let mut unused = Correction::default();
        apply_now(&mut tx, &context.config, &new_events, |_| (), &mut unused).await?;

        let preview = stored.read_result(&mut tx, known, dry_run).await?;
        tx.rollback().await?;
        return Ok(preview);
    }

    tx.commit().await?;
    // An answer that another caller has just stored may be in the queue still, so that is booked
    // too.
    let mut booker = Booker::new(context.clone());
    Box::pin(booker.book_these(&stored.events())).await?;

    let mut conn = context.db.conn().await?;
    stored.read_result(&mut conn, known, dry_run).await
}

struct StoredAnswers<'a> {
    rows_before: NewestRows,
    answers: Vec<(&'a Answered<'a>, RecordedAnswer)>,
}

impl StoredAnswers<'_> {
    fn events(&self) -> Vec<InboxId> {
        let recorded = self.answers.iter().map(|(_, recorded)| recorded);
        recorded.filter_map(|recorded| recorded.event).collect()
    }

    fn new_events(&self) -> Vec<InboxId> {
        let recorded = self.answers.iter().map(|(_, recorded)| recorded);
        let new = recorded.filter(|recorded| recorded.is_new);
        new.filter_map(|recorded| recorded.event).collect()
    }

    async fn read_result(
        &self,
        conn: &mut Session,
        known: &Known,
        dry_run: bool,
    ) -> db::Result<Booked> {
        let mut correction = Correction::new(dry_run);
        self.add_entries(conn, &mut correction).await?;

        // Whether the provider has confirmed each payment that is shown.
        let mut shown = BTreeMap::new();
        for payment in &known.payments {
            let key = payment.whole_account().payment(&payment.payment_id);
            shown.insert(key, false);
        }

        let mut findings = Findings::default();
        for (answered, recorded) in &self.answers {
            let (key, note) = read_outcome(conn, answered, recorded).await?;
            shown.insert(key, note.is_none());
            findings.notes.extend(note);
        }

        for (key, confirmed) in shown {
            let scope = Scope::of_account(&key.account);
            for payment in payments::with_id(conn, &key.id, &scope).await? {
                findings.add_payment(FoundPayment { payment, confirmed });
            }
        }
        findings.orders = read_orders(conn, known, &findings.payments).await?;
        Ok(Booked {
            correction,
            findings,
        })
    }

    /// The transfers and messages are read back, since a worker may have booked the answers.
    async fn add_entries(&self, conn: &mut Session, correction: &mut Correction) -> db::Result<()> {
        let new_events = self.new_events();
        if new_events.is_empty() {
            return Ok(());
        }
        correction.events = new_events.len() as u64;

        for transfer in booked::transfers(conn, &new_events, &self.rows_before).await? {
            correction.add_transfer(NewTransfer {
                account: transfer.account.to_string(),
                payment_id: transfer.payment_id,
                kind: transfer.kind,
                amount: transfer.amount,
                currency: transfer.currency,
            });
        }
        for message in booked::messages(conn, &new_events, &self.rows_before).await? {
            correction.add_message(NewMessage {
                heading: Heading::new(
                    &message.kind,
                    &message.account,
                    message.payment_id.as_deref(),
                ),
                data: message.data,
                kind: message.kind,
                payment_id: message.payment_id,
                mode: message.account.mode,
                destinations: Vec::new(),
            });
        }
        Ok(())
    }
}

/// The answer's payment, and a note if the answer has not taken its full effect there.
async fn read_outcome(
    conn: &mut Session,
    answered: &Answered<'_>,
    recorded: &RecordedAnswer,
) -> db::Result<(PaymentKey, Option<Note>)> {
    let mut key = answered.answer.account.payment(&answered.facts.payment);
    let event = match recorded.event {
        Some(id) => events::get(conn, id).await?,
        None => None,
    };

    if let Some(event) = event {
        // A sub-account can turn out to be its parent under another name.
        key.account.name = event.account;

        let status = event.status.parse();
        if let Ok(status @ (EventStatus::Failed | EventStatus::Retrying | EventStatus::Held)) =
            status
        {
            let cause = event
                .last_error
                .unwrap_or_else(|| format!("it is {status}"));
            let detail = format!("the answer, event {}, is not booked: {cause}", event.id);
            let note = Note::new(&key.account, NoteKind::Failed, detail);
            return Ok((key, Some(note)));
        }
    }

    let lag = recorded.lag.as_ref();
    let note = lag.map(|cause| Note::new(&key.account, NoteKind::Behind, cause));
    Ok((key, note))
}

/// The orders that were asked for, and those that count one of the payments.
async fn read_orders(
    conn: &mut Session,
    known: &Known,
    payments: &[FoundPayment],
) -> db::Result<Vec<OrderSummary>> {
    let mut summaries = BTreeMap::new();

    // These are read again, since the answers may have changed them.
    for key in known.orders.keys() {
        if let Some(order) = db::orders::get(conn, key).await? {
            summaries.insert(key.clone(), order.summary(key));
        }
    }

    for FoundPayment { payment, .. } in payments {
        let Some(reference) = &payment.reference else {
            continue;
        };
        let account = payment.whole_account();
        let key = order::key(account.mode, reference);
        if summaries.contains_key(&key) || payments::inherits_reference(conn, payment.id).await? {
            continue;
        }

        let is_connected = providers::is_connected_account(&account);
        if let Some(order) = db::orders::get(conn, &key).await?
            && order.terms.accounts.include(&account, is_connected)
        {
            summaries.insert(key.clone(), order.summary(&key));
        }
    }
    Ok(summaries.into_values().collect())
}
