//! Where a payment stands after each step of its story, and the spellings that providers share.

use chrono::{DateTime, FixedOffset, SecondsFormat};
use sha2::{Digest, Sha256};

use crate::testkit::provider::{Action, Status, Story, Truth};

#[derive(Clone)]
pub struct Moment {
    pub number: usize,
    pub at: i64,
    pub action: Action,
    pub truth: Truth,
    pub captured_at: Option<i64>,
    pub refunds: Vec<Refund>,
    /// Only the last one changes.
    pub disputes: Vec<Dispute>,
}

#[derive(Clone, Copy)]
pub struct Refund {
    pub amount: i64,
    pub at: i64,
    pub failed: bool,
}

#[derive(Clone, Copy)]
pub struct Dispute {
    pub amount: i64,
    pub at: i64,
    pub is_inquiry: bool,
}

impl Moment {
    pub fn is_paid(&self) -> bool {
        self.truth.captured > 0
    }

    pub fn is(&self, status: Status) -> bool {
        self.truth.status == status
    }

    /// The refund that this step made or failed, and its position.
    pub fn refund(&self) -> Option<(usize, Refund)> {
        match self.action {
            Action::Refund(_) => self.refunds.iter().copied().enumerate().next_back(),
            Action::FailRefund(position) => Some((position, self.refunds[position])),
            _ => None,
        }
    }

    /// The dispute that this step moved, and its position.
    pub fn dispute(&self) -> Option<(usize, Dispute)> {
        use Action::*;
        let moved = matches!(
            self.action,
            OpenInquiry(_) | CloseInquiry | OpenDispute(_) | WinDispute | LoseDispute
        );
        self.disputes
            .iter()
            .copied()
            .enumerate()
            .next_back()
            .filter(|_| moved)
    }
}

impl Story {
    pub(super) fn moments(&self) -> Vec<Moment> {
        let mut moments: Vec<Moment> = Vec::new();
        for (number, step) in self.steps.iter().enumerate() {
            let (at, before) = (step.at, moments.last());
            let truth = Self {
                steps: self.steps[..=number].to_vec(),
                ..self.clone()
            }
            .as_told();
            let captured_at = (truth.captured > 0)
                .then(|| before.and_then(|before| before.captured_at).unwrap_or(at));
            let (mut refunds, mut disputes) = before
                .map(|before| (before.refunds.clone(), before.disputes.clone()))
                .unwrap_or_default();
            match step.action {
                Action::Refund(amount) => refunds.push(Refund {
                    amount,
                    at,
                    failed: false,
                }),
                Action::FailRefund(position) => refunds[position].failed = true,
                Action::OpenInquiry(amount) => disputes.push(Dispute {
                    amount,
                    at,
                    is_inquiry: true,
                }),
                Action::OpenDispute(amount) => {
                    let was_inquiry = before
                        .is_some_and(|before| matches!(before.action, Action::OpenInquiry(_)));
                    let at = disputes
                        .pop_if(|_| was_inquiry)
                        .map_or(at, |inquiry| inquiry.at);
                    disputes.push(Dispute {
                        amount,
                        at,
                        is_inquiry: false,
                    });
                }
                _ => {}
            }
            moments.push(Moment {
                number,
                at,
                action: step.action,
                truth,
                captured_at,
                refunds,
                disputes,
            });
        }
        moments
    }

    pub(super) fn began_at(&self) -> i64 {
        self.steps[0].at
    }

    /// Twenty hex digits that name one thing of this story.
    pub(super) fn id(&self, thing: &str, position: usize) -> String {
        hex::encode(
            &Sha256::digest(format!("{} {} {thing} {position}", self.seed, self.serial))[..10],
        )
    }

    /// The same, after a time, for lists that are ordered by ID.
    pub(super) fn dated_id(&self, thing: &str, position: usize, at: i64) -> String {
        format!("{thing}_{at:09x}{}", self.id(thing, position))
    }

    /// An amount in major units, such as `12.50`.
    pub(super) fn decimal(&self, amount: i64) -> String {
        let places = match self.currency {
            "JPY" | "KRW" | "ISK" => return amount.to_string(),
            "KWD" => 3,
            _ => 2,
        };
        let (sign, unit) = (if amount < 0 { "-" } else { "" }, 10_i64.pow(places as u32));
        format!(
            "{sign}{}.{:0places$}",
            amount.abs() / unit,
            amount.abs() % unit
        )
    }
}

pub fn zoned(at: i64, hours_east: i32) -> DateTime<FixedOffset> {
    let zone = FixedOffset::east_opt(hours_east * 3600).expect("within a day");
    DateTime::from_timestamp(at, 0)
        .expect("a story's time")
        .with_timezone(&zone)
}

pub fn utc(at: i64) -> String {
    zoned(at, 0).to_rfc3339_opts(SecondsFormat::Secs, true)
}
