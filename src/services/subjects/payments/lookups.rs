//! Judges the provider's answer about a payment.
//!
//! An API can lag behind its own webhooks. Such an answer must not undo money or settle a doubt.

use std::time::Duration;

use serde_json::json;

use crate::db::lookups::notices::{self, Notice};
use crate::db::mismatches::Mismatch;
use crate::db::reconciliations::PaymentSummary;
use crate::db::{self, Session, Tx};
use crate::domain::account::{Account, PaymentKey};
use crate::domain::ledger::Movement;
use crate::domain::payment::doubt::DoubtKind;
use crate::domain::payment::event_facts::EventFacts;
use crate::domain::payment::state::PaymentState;
use crate::domain::payment::{Payment, confirmation};
use crate::providers::api::Answers;
use crate::providers::{self, Provider};

/// The kind of a mismatch for an API that does not catch up.
pub const API_BEHIND: &str = "api_behind";
/// An answer that differs from an older notice than this is taken to be ahead of that notice.
const LONGEST_LAG: Duration = Duration::from_secs(3600);

/// An answer that does not yet show what a signed notice tells of.
pub struct Lag {
    payment: PaymentKey,
    notice: Notice,
    /// The payment as the answer has it.
    answered: PaymentState,
    /// The answer lacks only refunds, so it is right about the sale.
    shows_the_sale: bool,
}

pub async fn find_lag(
    conn: &mut Session,
    account: &Account,
    target_id: &str,
    answers: &Answers,
    facts: &EventFacts,
) -> db::Result<Option<Lag>> {
    let Some(provider) = providers::named(&account.provider) else {
        return Ok(None);
    };
    let Some(api) = provider.api() else {
        return Ok(None);
    };
    let payment = account.payment(&facts.payment);
    let names: Vec<&str> = names_in(facts).chain([target_id]).collect();
    let notices = notices::newest(conn, &payment, &names, LONGEST_LAG).await?;
    let is_waited_for = notices.iter().any(|notice| notice.is_waiting);

    // A notice that cannot be compared is not worth waiting for: asking again would not help.
    let mut unmet = not_superseded(provider, notices);
    unmet.retain(|notice| api.is_behind(&notice.body, answers) == Some(true));
    if unmet.is_empty() {
        return Ok(None);
    }

    // The payment may have moved on without a notice. That is believed once the last notice is old,
    // and nothing is open about it.
    if !is_waited_for && !has_open_question(conn, &payment).await? {
        unmet.retain(|notice| notice.is_fresh);
    }

    let lacks_only_refunds = unmet.iter().all(|notice| reports_refund(provider, notice));
    let Some(notice) = unmet.into_iter().next() else {
        return Ok(None);
    };
    let mut answered = Payment::default();
    answered.merge(facts, 0);

    Ok(Some(Lag {
        payment,
        notice,
        answered: answered.state,
        shows_the_sale: lacks_only_refunds && facts.shows_money(Movement::Capture),
    }))
}

/// All by which a notice can name the payment.
fn names_in(facts: &EventFacts) -> impl Iterator<Item = &str> {
    let references = facts.references().map(|reference| reference.text.as_str());
    facts.names().chain(references)
}

/// The newest notices say how the payment stands. An older one still counts if it reports a refund,
/// which no later change takes away.
fn not_superseded(provider: &dyn Provider, mut notices: Vec<Notice>) -> Vec<Notice> {
    let newest = notices.iter().map(|notice| notice.made_at).max();
    notices.retain(|notice| Some(notice.made_at) == newest || reports_refund(provider, notice));
    notices
}

fn reports_refund(provider: &dyn Provider, notice: &Notice) -> bool {
    let Some(translator) = provider.translator() else {
        return false;
    };
    translator.reported_movement(&notice.event_type, &notice.body) == Some(Movement::Refund)
}

/// Whether the payment has a mismatch that an up-to-date answer would settle.
async fn has_open_question(conn: &mut Session, payment: &PaymentKey) -> db::Result<bool> {
    let kinds = [
        API_BEHIND,
        DoubtKind::UnorderedEvents.into_str(),
        DoubtKind::ConflictingSources.into_str(),
    ];
    db::mismatches::is_any_open(conn, payment, &kinds).await
}

impl Lag {
    pub fn cause(&self) -> String {
        let id = self.notice.inbox_id;
        let event_type = &self.notice.event_type;
        format!("the provider's API does not yet show what event {id} ({event_type}) tells of")
    }

    /// A sale need not wait because the API is late with its refund. If the answer is to be stored
    /// for that reason, this gives the revision of the payment that lacks the sale.
    pub async fn revision_to_store_anyway(&self, tx: &mut Tx) -> db::Result<Option<i64>> {
        if !self.shows_the_sale {
            return Ok(None);
        }
        let Some(ours) = read_ours(tx, &self.payment.account, &self.payment.id).await? else {
            return Ok(Some(0));
        };
        let lacks_the_sale = ours.state.amounts.captured == 0 && ours.open_mismatches.is_empty();
        Ok(lacks_the_sale.then_some(ours.revision))
    }

    pub fn mismatch(&self) -> Mismatch {
        Mismatch {
            entity: self.payment.clone(),
            kind: API_BEHIND,
            ours: json!({ "event": self.notice.inbox_id, "event_type": self.notice.event_type }),
            theirs: json!({
                "status": self.answered.status,
                "currency": self.answered.currency,
                "captured": self.answered.amounts.captured,
                "refunded": self.answered.amounts.refunded,
                "cause": self.cause(),
            }),
        }
    }
}

pub async fn revision(tx: &mut Tx, account: &Account, facts: &EventFacts) -> db::Result<i64> {
    let ours = read_ours(tx, account, &facts.payment).await?;
    Ok(ours.map_or(0, |ours| ours.revision))
}

async fn read_ours(tx: &mut Tx, account: &Account, id: &str) -> db::Result<Option<PaymentSummary>> {
    let found = db::reconciliations::payment_summaries(tx, account, &[id]).await?;
    Ok(found.into_values().next())
}

pub fn contradiction(
    claim: &EventFacts,
    reported: Option<Movement>,
    answer: Option<&EventFacts>,
) -> Option<&'static str> {
    let Some(answer) = answer else {
        let claims_anything = !claim.facts.is_empty();
        return claims_anything.then_some("the payment");
    };
    if reported == Some(Movement::Capture) && !answer.shows_money(Movement::Capture) {
        return Some("the capture");
    }
    confirmation::contradiction(claim, answer)
}
