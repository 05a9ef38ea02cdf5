//! What a rebuild or a discard asks of every subject.

use crate::domain::InboxId;

/// Why some entities are derived again, and what the app is to hear of it.
#[derive(Default)]
pub struct Rederivation<'a> {
    /// The events that no longer count. Their own outcomes are left to the caller.
    pub discarded: &'a [InboxId],
    /// The events whose first body has made way for another. What that body has told the app is in
    /// doubt, as after a discard.
    pub replaced: &'a [InboxId],
    /// The provider's answers that are filed under the entities, and take effect only now.
    pub new_answers: &'a [InboxId],
    pub announcing: Announcing,
}

impl Rederivation<'_> {
    /// The events whose word no longer counts.
    pub(super) fn discredited(&self) -> impl Iterator<Item = InboxId> {
        self.discarded.iter().chain(self.replaced).copied()
    }
}

/// Which corrections the app hears of.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Announcing {
    #[default]
    All,
    /// All but the sales that change because their events have another meaning now. The app has
    /// long dealt with those orders.
    AllButOldSales,
    Nothing,
}
