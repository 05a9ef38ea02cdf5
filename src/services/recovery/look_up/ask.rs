//! Asks one account's provider. No connection to Postgres is held while an answer is awaited.

use std::time::Duration;

use super::plan::Inquiry;
use super::request::LookUp;
use crate::db::browse::payments::Payment;
use crate::domain::Timestamp;
use crate::domain::failure::{Failure, Reason};
use crate::domain::ledger::Movement;
use crate::domain::payment::event_facts::EventFacts;
use crate::domain::payment::state::PaymentStatus;
use crate::providers::Meaning;
use crate::providers::api::LookupTarget;
use crate::services::Context;
use crate::services::findings::{Note, NoteKind};
use crate::services::lookups::LookupAnswer;
use crate::services::provider_api::ApiClient;

/// With a longer line at the account's `rate`, the caller is told to come back.
pub const LONGEST_WAIT_FOR_A_TURN: Duration = Duration::from_secs(3);
pub const ASKING_DEADLINE: Duration = Duration::from_secs(25);
/// For each account.
const MOST_TARGETS: usize = 25;

/// An answer that tells of a payment in the account's mode.
pub struct Answered<'a> {
    pub target_id: String,
    pub answer: LookupAnswer<'a>,
    pub facts: EventFacts,
}

#[derive(Default)]
pub struct Replies<'a> {
    pub answers: Vec<Answered<'a>>,
    pub notes: Vec<Note>,
}

/// The answers that came before a failure are kept.
pub async fn ask<'a>(
    context: &'a Context,
    request: &LookUp,
    inquiry: &Inquiry<'a>,
    began_at: Timestamp,
) -> Replies<'a> {
    let account = &inquiry.account;
    let client = match ApiClient::new(context, inquiry.endpoint, account.clone()) {
        Ok(client) => client,
        Err(error) => {
            return Replies {
                answers: Vec::new(),
                notes: vec![Note::new(account, NoteKind::NoApi, error.to_string())],
            };
        }
    };

    let mut asker = Asker {
        client,
        began_at,
        replies: Replies::default(),
    };
    match tokio::time::timeout(ASKING_DEADLINE, asker.run(request, inquiry)).await {
        Ok(Ok(())) => {}
        Ok(Err(failure)) => asker.note(NoteKind::Failed, failure.to_string()),
        Err(_elapsed) => {
            let seconds = ASKING_DEADLINE.as_secs();
            asker.note(
                NoteKind::Failed,
                format!("the API took more than {seconds} s"),
            );
        }
    }
    asker.replies
}

struct Asker<'a> {
    client: ApiClient<'a>,
    began_at: Timestamp,
    replies: Replies<'a>,
}

impl Asker<'_> {
    async fn run(&mut self, request: &LookUp, inquiry: &Inquiry<'_>) -> Result<(), Failure> {
        if !self.client.get_in_line(LONGEST_WAIT_FOR_A_TURN).await? {
            let detail = "too many requests wait for their turn at its `api.rate`. Try again soon";
            self.note(NoteKind::Busy, detail);
            return Ok(());
        }

        let mut targets = self.unseen_refunds(&inquiry.payments).await?;
        if inquiry.by_id && self.enter_account_of_key(request).await? {
            let found = self.client.targets_of(&request.id).await;
            targets.extend(self.unless_absent(found)?.unwrap_or_default());
        }

        // A search that fails must not keep us from asking about the payments that we know.
        if inquiry.by_reference {
            match self.search(&request.id).await {
                Ok(found) => targets.extend(found),
                Err(failure) => self.note(NoteKind::Failed, failure.to_string()),
            }
        }

        for target in self.targets_to_ask(&inquiry.payments, targets) {
            let is_ours = |payment: &&&Payment| payment.payment_id == target.id;
            let ours = inquiry.payments.iter().find(is_ours).copied();
            self.look_up(target, ours).await?;
        }
        Ok(())
    }

    /// Where a payment's answer leaves its refunds out, they are found as for an ID that is new to
    /// us. Otherwise a refunded payment would be confirmed as paid.
    async fn unseen_refunds(&self, ours: &[&Payment]) -> Result<Vec<LookupTarget>, Failure> {
        let left_out = self.client.api.provider.movements_not_in_lookup();
        if !left_out.contains(&Movement::Refund) {
            return Ok(Vec::new());
        }

        let mut targets = Vec::new();
        for payment in ours.iter().filter(|payment| payment.refunded == 0) {
            targets.extend(self.client.targets_of(&payment.payment_id).await?);
        }
        Ok(targets)
    }

    /// Where a key reads one sub-account and nothing else, its payments belong there. Returns false
    /// if the request is for another.
    async fn enter_account_of_key(&mut self, request: &LookUp) -> Result<bool, Failure> {
        let Some(holder) = self.client.key_holder().await? else {
            return Ok(true);
        };
        let account = self.client.endpoint.account.with_sub_account(Some(&holder));
        if !request.covers(&account) {
            self.note(NoteKind::NoApi, format!("the API key reads only {account}"));
            return Ok(false);
        }
        self.client.account = account;
        Ok(true)
    }

    async fn search(&mut self, reference: &str) -> Result<Vec<LookupTarget>, Failure> {
        match self.client.search(reference).await {
            // Stripe, for one, has no search in some countries.
            Err(Failure::Permanent(Reason::Rejected, cause)) => {
                self.note(NoteKind::NotSearched, cause);
                Ok(Vec::new())
            }
            found => Ok(self.unless_absent(found)?.unwrap_or_default()),
        }
    }

    /// Our own payments, and then what was found besides them, up to the limit.
    fn targets_to_ask(&mut self, ours: &[&Payment], found: Vec<LookupTarget>) -> Vec<LookupTarget> {
        let mut kept = Vec::new();
        for payment in ours {
            kept.push(LookupTarget::payment(&payment.payment_id));
        }
        for target in found {
            // A search gives the payments that we know again, and may name their kind.
            let is_ours = ours.iter().any(|payment| payment.payment_id == target.id);
            if !is_ours && !kept.contains(&target) {
                kept.push(target);
            }
        }

        if kept.len() > MOST_TARGETS {
            let detail = format!(
                "only {MOST_TARGETS} of {} payments were asked about. `reconcile` reads them all",
                kept.len()
            );
            self.note(NoteKind::Failed, detail);
            kept.truncate(MOST_TARGETS);
        }
        kept
    }

    /// `ours` is the target's payment, if we know it.
    async fn look_up(
        &mut self,
        target: LookupTarget,
        ours: Option<&Payment>,
    ) -> Result<(), Failure> {
        let objects = if ours.is_some_and(|ours| self.is_unfinished(ours)) {
            self.client.look_up_unfinished(&target).await
        } else {
            self.client.look_up(&target).await
        };
        let Some(objects) = self.unless_absent(objects)? else {
            return Ok(());
        };

        let answer = LookupAnswer::new(&self.client, objects, self.began_at);
        let id = target.id;
        match &answer.meaning {
            Ok(Meaning::Facts(facts)) => self.replies.answers.push(Answered {
                target_id: id,
                facts: facts.clone(),
                answer,
            }),
            Ok(Meaning::WrongMode) => {
                let mode = self.client.account.mode.other();
                self.note(NoteKind::NotFound, format!("{id} is a {mode} payment"));
            }
            Ok(_) => self.note(NoteKind::NotFound, format!("{id} belongs to no sale")),
            Err(untranslatable) => {
                let failure = &untranslatable.failure;
                let detail = format!("the answer about {id} cannot be read: {failure}");
                self.note(NoteKind::Failed, detail);
            }
        }
        Ok(())
    }

    /// Whether money that the answer shows must have moved lately, as in a reconciliation.
    fn is_unfinished(&self, ours: &Payment) -> bool {
        let status = ours.status.parse();
        let is_open = matches!(
            status,
            Ok(PaymentStatus::Pending | PaymentStatus::Authorized)
        );
        is_open && self.began_at - ours.updated_at < self.client.api.provider.revisit_for()
    }

    /// Notes that the provider does not know something, which is no failure. Some answer 400 to an
    /// ID that is not theirs.
    fn unless_absent<T>(&mut self, result: Result<T, Failure>) -> Result<Option<T>, Failure> {
        match result {
            Ok(found) => Ok(Some(found)),
            Err(Failure::Permanent(Reason::NotFound | Reason::Rejected, cause)) => {
                self.note(NoteKind::NotFound, cause);
                Ok(None)
            }
            Err(failure) => Err(failure),
        }
    }

    fn note(&mut self, kind: NoteKind, detail: impl Into<String>) {
        let note = Note::new(&self.client.account, kind, detail);
        self.replies.notes.push(note);
    }
}
