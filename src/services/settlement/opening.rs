//! What stands in the journal for all that happened before an account's start.

use std::collections::HashMap;

use crate::db::settlement::accounts::SettledAccount;
use crate::db::settlement::balances;
use crate::db::{self, Session};
use crate::domain::settlement::checks::PayoutLines;
use crate::domain::settlement::journal::{Links, Source, Wanted};
use crate::domain::settlement::payout::PayoutRecord;
use crate::domain::settlement::settled::PaymentSettlement;
use crate::domain::settlement::start::{Opening, Start};
use crate::domain::time_span::TimeSpan;

/// The time in which the account's lines are complete, once there is any.
pub fn complete_span(settled: &SettledAccount) -> Option<TimeSpan> {
    Some(TimeSpan {
        from: settled.start.at,
        until: settled.complete_until?,
    })
}

/// What the provider held at the start, if a balance shows that. It is worked out once for a start,
/// and then stands for as long as its event does, so no later check can be made to pass by it.
pub async fn of_funds(conn: &mut Session, settled: &SettledAccount) -> db::Result<Option<Opening>> {
    let (account, start_at) = (&settled.account, settled.start.at);
    if let Some(stored) = &settled.opening
        && stored.start_at == start_at
        && balances::of_event(conn, stored.inbox_id).await?.is_some()
    {
        return Ok(Some(stored.clone()));
    }

    let Some(span) = complete_span(settled) else {
        return Ok(None);
    };
    let Some((inbox_id, _)) = balances::first_and_last(conn, account, span).await? else {
        return Ok(None);
    };
    let Some(first) = balances::of_event(conn, inbox_id).await? else {
        return Ok(None);
    };

    let since_start = balances::net_of_lines(conn, account, start_at, Some(first.at)).await?;
    Ok(Some(Opening {
        start_at,
        inbox_id,
        amounts: first.amounts.less(&since_start),
    }))
}

pub fn wanted_for_funds(opening: Option<&Opening>) -> Wanted {
    let Some(opening) = opening else {
        return Wanted::nothing(Source::OpeningFunds);
    };
    Wanted {
        source: Source::OpeningFunds,
        links: Links {
            inbox_id: Some(opening.inbox_id),
            ..Links::default()
        },
        postings: opening.postings(),
    }
}

pub fn wanted_for_payments(
    ids: &[String],
    payments: &HashMap<String, PaymentSettlement>,
    start: Start,
) -> Vec<Wanted> {
    let wanted_for = |id: &String| {
        let source = Source::OpeningPayment(id.clone());
        let Some(payment) = payments.get(id) else {
            return Wanted::nothing(source);
        };
        Wanted {
            source,
            links: Links {
                inbox_id: payment.last_inbox_id,
                payment_id: Some(id.clone()),
                payout_id: None,
            },
            postings: payment.opening_postings(start),
        }
    };
    ids.iter().map(wanted_for).collect()
}

pub fn wanted_for_payouts(
    ids: &[String],
    records: &[PayoutRecord],
    sums: &HashMap<String, PayoutLines>,
    start: Start,
) -> Vec<Wanted> {
    let wanted_for = |id: &String| {
        let source = Source::OpeningPayout(id.clone());
        let record = records.iter().find(|record| record.payout.payout_id == *id);
        let (Some(record), Some(lines)) = (record, sums.get(id)) else {
            return Wanted::nothing(source);
        };
        Wanted {
            source,
            links: Links {
                inbox_id: record.inbox_ids.last().copied(),
                payment_id: None,
                payout_id: Some(id.clone()),
            },
            postings: Vec::from_iter(start.posting_for_old_payout(&record.payout, lines.own_gross)),
        }
    };
    ids.iter().map(wanted_for).collect()
}
