//! A subscription's life in one provider's words.

use super::records::Record;
use super::rendered::Webhook;
use crate::testkit::provider::life::LifeTruth;

/// All that a provider sends and keeps about one subscription, its invoices and its payments.
pub struct RenderedLife {
    pub truth: LifeTruth,
    /// In the order in which they happened.
    pub webhooks: Vec<Webhook>,
    /// What the read API holds. Of two with one kind and ID, the later stands.
    pub(crate) records: Vec<Record>,
}
