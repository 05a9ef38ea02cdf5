//! What a change of state adds to the outbox and to the ledger, whatever its subject.

use std::collections::BTreeSet;

use super::account::EntityKey;
use super::ledger::Transfer;
use super::message::Message;
use super::settlement::journal::JournalTransfer;

/// The new entries of one transaction, in the order in which they are written.
#[derive(Default)]
pub struct NewEntries {
    pub messages: Vec<Message>,
    pub transfers: Vec<Transfer>,
    /// The transfers of settlement. They are written with their lines, and only reported from here.
    pub posted: Vec<JournalTransfer>,
    /// The sales that have changed, and whose messages were left out on purpose.
    pub unannounced_sales: BTreeSet<EntityKey>,
}

impl NewEntries {
    /// Moves `later`'s entries to the end of these.
    pub fn append(&mut self, later: &mut Self) {
        self.messages.append(&mut later.messages);
        self.transfers.append(&mut later.transfers);
        self.posted.append(&mut later.posted);
        self.unannounced_sales.append(&mut later.unannounced_sales);
    }
}
