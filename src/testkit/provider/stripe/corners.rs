//! What Stripe does in the corners that it has, beyond the steps of their stories.

use super::objects::{Change, Objects, Subject};
use crate::testkit::provider::StoryName;
use crate::testkit::provider::story::Action;

pub const CORNERS: &[StoryName] = &[
    StoryName::SlowPayment,
    StoryName::SlowRefund,
    StoryName::ConvertedDispute,
    StoryName::DestinationCharge,
    StoryName::OrganizationEvents,
];

/// The numbers of the accounts in [`super::ids::Ids::connected_account`].
const DESTINATION: u8 = 0;
const OWN_ACCOUNT: u8 = u8::MAX;

impl Objects<'_> {
    pub fn is_in(&self, corner: StoryName) -> bool {
        self.story.corner == Some(corner)
    }

    /// Lets happen what Stripe does by itself after a step, and returns the events that it sends for that.
    pub fn follow_up(&mut self, action: Action) -> Vec<Change> {
        match action {
            Action::Refund(_) if self.is_in(StoryName::SlowRefund) => self.send_held_refund(),
            Action::Pay if self.is_in(StoryName::DestinationCharge) => {
                vec![("payment.created", Subject::TransferCharge)]
            }
            _ => Vec::new(),
        }
    }

    /// The balance covers the refund at last.
    fn send_held_refund(&mut self) -> Vec<Change> {
        let index = self.refunds.len() - 1;
        self.refunds[index].is_held = false;
        let mut changes = vec![("charge.refund.updated", Subject::Refund(index))];
        if self.version.has_refund_events() {
            changes.push(("refund.updated", Subject::Refund(index)));
        }
        changes
    }

    /// The connected account to which the sale is transferred, if it is.
    pub fn destination(&self) -> Option<String> {
        self.is_in(StoryName::DestinationCharge)
            .then(|| self.ids.connected_account(DESTINATION))
    }

    /// The connected account that holds the object, if one does.
    pub fn account_of(&self, subject: Subject) -> Option<String> {
        match subject {
            Subject::TransferCharge => self.destination(),
            _ => self.account.clone(),
        }
    }

    /// The merchant's own account ID, which only an organisation's events show.
    pub fn context(&self) -> Option<String> {
        self.is_in(StoryName::OrganizationEvents)
            .then(|| self.ids.connected_account(OWN_ACCOUNT))
    }

    /// The ID of the charge that the transfer creates in the connected account.
    pub fn transfer_charge_id(&self) -> String {
        self.intent.id.replacen("pi", "py", 1)
    }

    /// A dispute's movement in the balance's own currency. The rate falls between withdrawal and return.
    pub fn settled(&self, amount: i64) -> (i64, &str) {
        if !self.is_in(StoryName::ConvertedDispute) {
            return (amount, &self.currency);
        }
        let rate_per_mille = if amount < 0 { 920 } else { 905 };
        (amount * rate_per_mille / 1000, "chf")
    }
}
