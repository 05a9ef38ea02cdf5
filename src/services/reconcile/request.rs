//! What a caller asks of a reconciliation.

use chrono::Weekday;

use super::progress::Progress;
use crate::db::reconciliations::IfLeased;
use crate::domain::Timestamp;
use crate::domain::account::Account;

pub struct ReconcileRequest<'a> {
    pub since: Timestamp,
    /// The span ends now, unless this is given and earlier.
    pub until: Option<Timestamp>,
    /// An interrupted run is resumed by a request with the same label.
    pub label: String,
    /// Book what is found, and tell the app nothing.
    pub quiet: bool,
    /// Go on even if nothing shows that the API key is this account's.
    pub trust_key: bool,
    /// Ask about every payment that is still open, and not only those whose daily check is due.
    pub asks_about_all_open: bool,
    pub sweep: Sweep,
    /// What to do about a run with the same label that is still going.
    pub if_leased: IfLeased,
    /// Called after each page.
    pub on_progress: &'a (dyn Fn(&Account, &Progress) + Sync),
}

/// How much a run reads of the subscriptions and invoices that no list can narrow to its span.
#[derive(Clone, Copy, PartialEq)]
pub enum Sweep {
    /// The whole lists, and then each unfinished one of ours that they have not shown.
    Full,
    /// The same, but it asks one by one about only the seventh whose turn it is.
    Daily(Weekday),
    None,
}

impl ReconcileRequest<'_> {
    /// The label of the run's row. A quiet run and one that announces never resume each other.
    pub(super) fn stored_label(&self) -> String {
        let suffix = if self.quiet { ", no-emit" } else { "" };
        format!("since {}{suffix}", self.label)
    }
}
