//! A provider's API can lag behind its own webhooks. Such an answer must not undo money or settle a doubt.

use std::time::Duration;

use serde_json::json;

use crate::db::lookups::notices::{self, Notice};
use crate::db::mismatches::Mismatch;
use crate::db::{self};
use crate::domain::Timestamp;
use crate::domain::account::{Account, PaymentKey};
use crate::domain::ledger::Movement;
use crate::domain::payment::Payment;
use crate::domain::payment::doubt::DoubtKind;
use crate::domain::payment::event_facts::{EventFacts, Fact};
use crate::providers::api::Answers;
use crate::providers::endpoint::Endpoint;
use crate::providers::{self, Meaning, Provider};
use crate::services::translation;

pub const API_BEHIND: &str = "api_behind";
/// An answer that differs from an older notice than this is taken to be ahead of it, unless one is awaited.
const LONGEST_LAG: Duration = Duration::from_secs(3600);

/// An answer that does not yet show what a signed notice tells of.
pub struct Lag {
    payment: PaymentKey,
    notice: Notice,
    /// The answer lacks only refunds, so it is right about the sale.
    pub shows_the_sale: bool,
}

/// Compares an answer, which proves `evidence`, with its payment's notices. `subject` is what was asked for.
pub async fn find(
    conn: &mut db::Session,
    account: &Account,
    subject: &str,
    answers: &Answers,
    event_facts: &EventFacts,
) -> db::Result<Option<Lag>> {
    let Some(provider) = providers::named(&account.provider) else {
        return Ok(None);
    };
    let payment = account.payment(&event_facts.payment);
    let subjects: Vec<&str> = names_in(event_facts).chain([subject]).collect();
    let notices = notices::newest(conn, &payment, &subjects, LONGEST_LAG).await?;
    let is_waited_for = notices.iter().any(|notice| notice.is_waiting);

    let mut unmet = not_superseded(provider, notices);
    // What cannot be compared is not worth waiting for: asking again would not help.
    unmet.retain(|notice| {
        provider
            .api()
            .is_some_and(|api| api.is_behind(&notice.body, answers) == Some(true))
    });
    if unmet.is_empty() {
        return Ok(None);
    }

    // The payment may have moved on without a notice. That is believed once nothing is open about the last one.
    let open_kinds = [
        API_BEHIND,
        DoubtKind::UnorderedEvents.into_str(),
        DoubtKind::ConflictingSources.into_str(),
    ];
    if !is_waited_for && !db::mismatches::is_any_open(conn, &payment, &open_kinds).await? {
        unmet.retain(|notice| notice.is_fresh);
    }
    let lacks_only_refunds = unmet
        .iter()
        .all(|notice| reports_a_refund(provider, notice));
    let shows_the_sale = lacks_only_refunds && event_facts.shows_money(Movement::Capture);
    Ok(unmet.into_iter().next().map(|notice| Lag {
        payment,
        notice,
        shows_the_sale,
    }))
}

/// For a reconciliation, which does not ask again: whether the answer must be left aside. It opens the
/// payment's mismatch if so, and otherwise closes it.
pub async fn hold_back(
    conn: &mut db::Session,
    endpoint: &Endpoint,
    account: &Account,
    answers: &Answers,
    began_at: Timestamp,
) -> db::Result<bool> {
    let Ok(Meaning::Facts(event_facts)) =
        translation::of_answers(endpoint, account, answers, began_at)
    else {
        return Ok(false);
    };
    let Some(lag) = find(conn, account, &event_facts.payment, answers, &event_facts).await? else {
        db::mismatches::close(conn, &[(account.payment(&event_facts.payment), API_BEHIND)]).await?;
        return Ok(false);
    };
    lag.open_mismatch(conn, &event_facts).await?;
    Ok(true)
}

/// All by which a notice can name the payment.
fn names_in(event_facts: &EventFacts) -> impl Iterator<Item = &str> {
    let references = event_facts.facts.iter().filter_map(|fact| match fact {
        Fact::Reference(reference) => Some(reference.text.as_str()),
        _ => None,
    });
    event_facts.names().chain(references)
}

/// The newest notices say how the payment stands. An older one still counts if it reports a refund, which
/// no later change takes away.
fn not_superseded(provider: &dyn Provider, mut notices: Vec<Notice>) -> Vec<Notice> {
    let newest = notices.iter().map(|notice| notice.made_at).max();
    notices.retain(|notice| Some(notice.made_at) == newest || reports_a_refund(provider, notice));
    notices
}

fn reports_a_refund(provider: &dyn Provider, notice: &Notice) -> bool {
    let Some(translator) = provider.translator() else {
        return false;
    };
    translator.reported_movement(&notice.event_type, &notice.body) == Some(Movement::Refund)
}

impl Lag {
    pub fn cause(&self) -> String {
        let Notice {
            inbox_id,
            event_type,
            ..
        } = &self.notice;
        format!(
            "the provider's API does not yet show what event {inbox_id} ({event_type}) tells of"
        )
    }

    /// `evidence` is the answer's.
    pub async fn open_mismatch(
        &self,
        conn: &mut db::Session,
        event_facts: &EventFacts,
    ) -> db::Result<()> {
        let mut answered = Payment::default();
        answered.merge(event_facts, 0);
        let state = answered.state;
        let mismatch = Mismatch {
            payment: self.payment.clone(),
            kind: API_BEHIND,
            ours: json!({ "event": self.notice.inbox_id, "event_type": self.notice.event_type }),
            theirs: json!({
                "status": state.status,
                "currency": state.currency,
                "captured": state.amounts.captured,
                "refunded": state.amounts.refunded,
                "cause": self.cause(),
            }),
        };
        db::mismatches::open(conn, &[mismatch]).await
    }
}
