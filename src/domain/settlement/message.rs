//! The messages about a payout. Each carries its whole state.

use chrono::NaiveDate;
use serde::Serialize;

use super::payout::{Payout, PayoutStatus};
use crate::domain::account::{Account, Mode};
use crate::domain::announce::Cause;
use crate::domain::message::{Message, message_id};
use crate::domain::money::Currency;
use crate::domain::{InboxId, Timestamp};

pub const PAID: &str = "payout.paid";
pub const FAILED: &str = "payout.failed";
pub const DEPOSITED: &str = "payout.deposited";
pub const PAYOUT_TYPES: [&str; 3] = [PAID, FAILED, DEPOSITED];

/// The type of the message that tells of a payout's new status, if one does.
pub fn type_for(status: PayoutStatus) -> Option<&'static str> {
    match status {
        PayoutStatus::Paid => Some(PAID),
        PayoutStatus::Failed => Some(FAILED),
        PayoutStatus::Pending | PayoutStatus::Canceled => None,
    }
}

#[derive(Serialize)]
struct MessageData<'a> {
    provider: &'a str,
    account: &'a str,
    mode: Mode,
    payout_id: &'a str,
    status: PayoutStatus,
    currency: Currency,
    amount: i64,
    arrival_date: NaiveDate,
    cause: Cause,
}

/// What brought a message about.
#[derive(Clone, Copy)]
pub struct Occasion {
    pub inbox_id: InboxId,
    pub at: Timestamp,
    pub cause: Cause,
}

/// The message's ID follows from its type and its time, so an event that is booked again after a
/// restore gives the same one.
pub fn about(
    account: &Account,
    payout: &Payout,
    message_type: &str,
    occasion: Occasion,
) -> Message {
    let key = account.entity(&payout.payout_id);
    let data = MessageData {
        provider: &account.provider,
        account: &account.name,
        mode: account.mode,
        payout_id: &payout.payout_id,
        status: payout.status,
        currency: payout.currency,
        amount: payout.amount,
        arrival_date: payout.arrival_date,
        cause: occasion.cause,
    };

    Message {
        id: message_id(&format!(
            "payout\0{key}\0{message_type}\0{}",
            occasion.at.timestamp()
        )),
        kind: message_type.to_owned(),
        account: account.clone(),
        entity_id: Some(key.id),
        inbox_id: occasion.inbox_id,
        timestamp: occasion.at,
        data: Some(serde_json::to_string(&data).expect("plain fields serialise")),
    }
}
