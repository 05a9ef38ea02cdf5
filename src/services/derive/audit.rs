//! `audit`: compares all that is stored with what the stored bytes give. It reads a page at a time,
//! each in a snapshot of its own, so memory stays small and the workers can go on.

use std::collections::VecDeque;

use serde::Serialize;
use strum::VariantArray;

use crate::db::events::Selection;
use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::account::{EntityKey, Subject};
use crate::domain::outcome::EventStatus;
pub use crate::services::subjects::CheckedCounts;
use crate::services::subjects::{self, CheckedEntities, Problem};
use crate::services::translation::{RereadEvent, reread};
use crate::services::{Context, Error, bank, settlement};

const EVENTS_A_PAGE: i64 = 5000;

#[derive(Clone, Serialize)]
pub struct AuditFinding {
    /// The entity that has to be derived again to mend it.
    #[serde(skip)]
    pub entity: Option<EntityKey>,
    pub account: Option<String>,
    pub payment_id: Option<String>,
    pub inbox_id: Option<InboxId>,
    pub problem: String,
    /// Whether `rebuild` can mend it.
    pub mendable: bool,
    /// To mend it, its event has to be applied as a worker would apply it.
    #[serde(skip)]
    pub needs_applying: bool,
    /// To mend it, its payout has to be matched again.
    #[serde(skip)]
    pub needs_matching: bool,
}

/// One page of an audit.
enum Page {
    EventsWithoutEntity { after: InboxId },
    Entities { subject: Subject, after: String },
    OneEntity { subject: Subject, id: String },
    Deposits { after: String },
    Balances,
}

pub struct Audit<'a> {
    context: &'a Context,
    /// The next page of each part that is not finished, in order.
    to_do: VecDeque<Page>,
    pub checked: CheckedCounts,
}

impl<'a> Audit<'a> {
    /// An audit of everything, or only of one subject's entities with one ID.
    pub fn new(context: &'a Context, only: Option<(Subject, String)>) -> Self {
        let to_do = match only {
            Some((subject, id)) => VecDeque::from([Page::OneEntity { subject, id }]),
            None => first_pages(),
        };
        Self {
            context,
            to_do,
            checked: CheckedCounts::default(),
        }
    }

    /// The findings of the next page, or `None` at the end. After an error the audit is incomplete,
    /// and must be begun again.
    pub async fn next_page(&mut self) -> db::Result<Option<Vec<AuditFinding>>> {
        let Some(page) = self.to_do.pop_front() else {
            return Ok(None);
        };
        let mut tx = match page {
            Page::Balances => self.context.db.begin_long().await?,
            _ => self.context.db.snapshot().await?,
        };

        let findings = match page {
            Page::EventsWithoutEntity { after } => self.check_events_after(&mut tx, after).await?,
            Page::Entities { subject, after } => {
                self.check_entities_after(&mut tx, subject, &after).await?
            }
            Page::OneEntity { subject, id } => {
                let ids = subjects::ids_meant_by(&mut tx, subject, &id).await?;
                self.check_entities(&mut tx, subject, &ids).await?
            }
            Page::Deposits { after } => self.check_deposits_after(&mut tx, &after).await?,
            Page::Balances => {
                let mut problems = db::audit::wrong_balances(&mut tx).await?;
                problems.extend(settlement::audit::check_journal(&mut tx).await?);
                problems.into_iter().map(AuditFinding::of_balance).collect()
            }
        };
        tx.commit().await?;
        Ok(Some(findings))
    }

    async fn check_events_after(
        &mut self,
        tx: &mut Tx,
        after: InboxId,
    ) -> db::Result<Vec<AuditFinding>> {
        let page_end = db::events::nth_after(tx, after, EVENTS_A_PAGE).await?;
        if let Some(after) = page_end {
            self.to_do.push_front(Page::EventsWithoutEntity { after });
        }

        let last = page_end.unwrap_or(InboxId::MAX);
        let selection = Selection::WithoutEntity { after, last };
        let events = reread(tx, &self.context.config, selection).await?;

        self.checked.events += events.len() as u64;
        Ok(events.iter().filter_map(check_event).collect())
    }

    async fn check_entities_after(
        &mut self,
        tx: &mut Tx,
        subject: Subject,
        after: &str,
    ) -> db::Result<Vec<AuditFinding>> {
        let page = subjects::ids_after(tx, subject, after).await?;
        if let Some(after) = page.goes_on_after {
            self.to_do.push_front(Page::Entities { subject, after });
        }
        self.check_entities(tx, subject, &page.ids).await
    }

    async fn check_deposits_after(
        &mut self,
        tx: &mut Tx,
        after: &str,
    ) -> db::Result<Vec<AuditFinding>> {
        let page = bank::audit::check_after(tx, after).await?;
        if let Some(after) = page.goes_on_after {
            self.to_do.push_front(Page::Deposits { after });
        }
        Ok(page
            .problems
            .into_iter()
            .map(AuditFinding::of_deposit)
            .collect())
    }

    async fn check_entities(
        &mut self,
        tx: &mut Tx,
        subject: Subject,
        ids: &[String],
    ) -> db::Result<Vec<AuditFinding>> {
        // This selects by ID, and an order's reference can be a payment's ID too.
        let mut events = reread(tx, &self.context.config, Selection::OfEntities(ids)).await?;
        events.retain(|event| event.subject() == subject);

        let mut entities = CheckedEntities {
            counts: self.checked,
            problems: Vec::new(),
        };
        subjects::check(
            tx,
            &self.context.config,
            subject,
            ids,
            &events,
            &mut entities,
        )
        .await?;
        if subject == Subject::Payments {
            for entity in settlement::audit::payments_with_wrong_opening(tx, ids).await? {
                entities.problems.push(Problem {
                    entity,
                    text: "its opening in the journal is not what its lines give".to_owned(),
                    is_mendable: true,
                });
            }
        }
        self.checked = entities.counts;
        self.checked.events += events.len() as u64;

        let mut findings: Vec<AuditFinding> = events.iter().filter_map(check_event).collect();
        findings.extend(entities.problems.into_iter().map(AuditFinding::of_entity));
        Ok(findings)
    }
}

/// What an audit or a rebuild is narrowed to, if either of these is given.
pub fn only_entity(
    payment_id: Option<String>,
    order: Option<String>,
) -> Result<Option<(Subject, String)>, Error> {
    match (payment_id, order) {
        (None, None) => Ok(None),
        (Some(id), None) => Ok(Some((Subject::Payments, id))),
        (None, Some(reference)) => Ok(Some((Subject::Orders, reference))),
        (Some(_), Some(_)) => Err(Error::Invalid(
            "name a payment or an order, not both".into(),
        )),
    }
}

/// The events come first, so that a rebuild applies a lost event before it corrects that event's
/// entity. The balances come last, since correcting an entity changes them.
fn first_pages() -> VecDeque<Page> {
    let mut pages = VecDeque::from([Page::EventsWithoutEntity { after: 0 }]);
    for &subject in Subject::VARIANTS {
        let after = String::new();
        pages.push_back(Page::Entities { subject, after });
    }
    pages.push_back(Page::Deposits {
        after: String::new(),
    });
    pages.push_back(Page::Balances);
    pages
}

/// The first thing that is wrong with the event itself.
fn check_event(event: &RereadEvent) -> Option<AuditFinding> {
    let outcome = &event.stored.outcome;

    if let Some(problem) = &event.problem {
        return Some(AuditFinding::of_event(event, problem).unmendable());
    }
    if let Some(problem) = event.why_unapplied {
        return Some(AuditFinding::of_unapplied_event(event, problem));
    }
    if outcome.status == EventStatus::Processing && !event.stored.queued {
        let problem = "it is neither queued nor finished";
        return Some(AuditFinding::of_unapplied_event(event, problem));
    }
    if event.facts.is_some() && outcome.entity_id.is_none() {
        let problem = "it is filed under no payment";
        return Some(AuditFinding::of_event(event, problem).unmendable());
    }
    if event.has_other_facts() {
        let problem = "its body gives other facts than those stored";
        return Some(AuditFinding::of_event(event, problem));
    }
    None
}

impl AuditFinding {
    fn of_balance(problem: String) -> Self {
        Self {
            entity: None,
            account: None,
            payment_id: None,
            inbox_id: None,
            problem,
            mendable: true,
            needs_applying: false,
            needs_matching: false,
        }
    }

    fn of_entity(problem: Problem) -> Self {
        Self {
            account: Some(problem.entity.account.to_string()),
            payment_id: Some(problem.entity.id.clone()),
            entity: Some(problem.entity),
            inbox_id: None,
            problem: problem.text,
            mendable: problem.is_mendable,
            needs_applying: false,
            needs_matching: false,
        }
    }

    fn of_deposit((payout, problem): (EntityKey, &str)) -> Self {
        let problem = Problem {
            entity: payout,
            text: problem.to_owned(),
            is_mendable: true,
        };
        Self {
            needs_matching: true,
            ..Self::of_entity(problem)
        }
    }

    fn of_event(event: &RereadEvent, problem: &str) -> Self {
        Self {
            entity: event.filed_under(),
            account: Some(event.stored.account.to_string()),
            payment_id: event.stored.outcome.entity_id.clone(),
            inbox_id: Some(event.id()),
            problem: format!("event {}: {problem}", event.stored.event_id),
            mendable: true,
            needs_applying: false,
            needs_matching: false,
        }
    }

    fn of_unapplied_event(event: &RereadEvent, problem: &str) -> Self {
        let mut finding = Self::of_event(event, problem);
        finding.needs_applying = true;
        if finding.payment_id.is_none() {
            finding.payment_id.clone_from(&event.unapplied_entity_id);
        }
        finding
    }

    fn unmendable(self) -> Self {
        Self {
            mendable: false,
            ..self
        }
    }

    pub(super) fn is_about_a_balance(&self) -> bool {
        self.account.is_none()
    }
}
