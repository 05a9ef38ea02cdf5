//! One problem, as `status` shows it.

use schemars::JsonSchema;
use serde::Serialize;

use super::remedies::Remedy;
use crate::domain::Timestamp;
use crate::domain::attention::{Cause, Stake, Urgency};

#[derive(Serialize, JsonSchema)]
pub struct Attention {
    pub cause: Cause,
    /// The destination, endpoint, account or the like that it is about.
    pub subject: Option<String>,
    pub problem: String,
    /// The problem without any error or note that it quotes. Those can hold anything, so only this
    /// goes into a message.
    #[serde(skip)]
    pub(super) headline: String,
    pub urgency: Urgency,
    /// How many things it is about.
    pub count: Option<i64>,
    #[serde(flatten)]
    pub stake: Stake,
    /// When a replica's check first found it. Null until then.
    pub opened_at: Option<Timestamp>,
    /// What to do about it.
    pub advice: &'static str,
    /// The command that shows more, without `hookledger`.
    pub command: &'static str,
    /// The console's page for it.
    pub page: &'static str,
}

impl Attention {
    pub(super) fn new(problem: String, remedy: Remedy) -> Self {
        Self {
            cause: remedy.cause,
            subject: None,
            headline: problem.clone(),
            problem,
            urgency: remedy.urgency,
            count: None,
            stake: Stake::default(),
            opened_at: None,
            advice: remedy.advice,
            command: remedy.command,
            page: remedy.page,
        }
    }

    pub(super) fn about(&mut self, subject: &str) -> &mut Self {
        self.subject = Some(subject.to_owned());
        self
    }

    /// A platform's sub-accounts fail together, so they share the subject of their parent.
    /// `account` is like `stripe:default/acct_1:live`.
    pub(super) fn about_account(&mut self, account: &str) -> &mut Self {
        let Some((parent, sub_account_and_mode)) = account.split_once('/') else {
            return self.about(account);
        };
        let mode = sub_account_and_mode.rsplit(':').next().unwrap_or_default();
        self.about(&format!("{parent}:{mode}"))
    }

    pub(super) fn counting(&mut self, count: i64) -> &mut Self {
        self.count = Some(count);
        self
    }

    /// Adds an error to the problem, and not to its headline.
    pub(super) fn quoting(&mut self, error: &str) -> &mut Self {
        self.problem = format!("{}: {error}", self.headline);
        self
    }

    /// What the problem's own words leave out, like `€12.50 at stake. Since 2026-01-31 09:00Z.`
    pub fn circumstances(&self) -> Option<String> {
        let mut sentences = Vec::new();
        if let Some(amounts) = self.stake.in_words()
            && !self.problem.contains(&amounts)
        {
            sentences.push(format!("{amounts} at stake."));
        }
        if let Some(opened_at) = self.opened_at {
            sentences.push(format!("Since {}.", opened_at.format("%F %RZ")));
        }
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }
}

/// Adds a problem, and gives it for its details to be filled in.
pub(super) fn add(found: &mut Vec<Attention>, problem: String, remedy: Remedy) -> &mut Attention {
    found.push(Attention::new(problem, remedy));
    found.last_mut().expect("one was just added")
}
